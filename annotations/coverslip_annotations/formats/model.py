"""What every format reads into and writes from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from shapely.geometry.base import BaseGeometry


@dataclass(frozen=True)
class RaterVote:
    rater: str
    label: str


@dataclass(slots=True)
class Annotation:
    geometry: BaseGeometry
    """Valid, in level-0 pixels."""
    label: str | None = None
    name: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    votes: list[RaterVote] = field(default_factory=list)
    image: str | None = None
    """The file's name for its slide, with the folder where the file has one."""
    colour: str | None = None
    """As #rrggbb."""
    is_complete_area: bool = False
    """Not a lesion, but the mark that this area is completely labelled for the label."""
    id: str | None = None
    proposed_by: str = ""
    """The model whose prediction a person accepted as this shape."""
    score: float | None = None
    """A prediction's, where the file gives one."""


@dataclass
class Reading:
    format: str
    annotations: list[Annotation] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """One sentence each, with the place."""
    images: list[str] = field(default_factory=list)
    """Every image that the file names, also those without shapes."""


@dataclass(frozen=True)
class SlideFrame:
    name: str
    width: int
    height: int
    mpp: float | None
    properties: Mapping[str, str] = field(default_factory=dict)
    """OpenSlide's properties."""


Slides = Iterable[tuple[SlideFrame, Sequence[Annotation]]]
