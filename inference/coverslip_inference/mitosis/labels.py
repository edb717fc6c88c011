"""What is known of the figures on an image, and of the tissue between them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from coverslip_inference.tiling.grid import Readable

ATYPICAL, NORMAL = "atypical", "normal"
PHASES = ("prometaphase", "metaphase", "ring", "anaphase-telophase")
SUBTYPES = (ATYPICAL, *PHASES)  # the order of every array of subtype scores
MITOSIS, LOOK_ALIKE = "mitosis", "look-alike"
KINDS = (MITOSIS, *SUBTYPES, NORMAL)

# Rows of x and y in level-0 pixels, the score, and the scores by SUBTYPES, which may be NaN.
Detections = NDArray[np.float32]


@dataclass(frozen=True)
class Figure:
    """None is unknown. `votes` counts the readers' answers, where a study read it."""

    x: float
    y: float
    is_mitosis: bool | None = True
    level_1: str | None = None
    level_2: str | None = None
    votes: Mapping[str, int] = field(default_factory=dict)
    is_hard: bool = False

    def subtype_targets(self, *, by_votes: bool) -> NDArray[np.float32]:
        """By SUBTYPES: the share of atypical, and the shares of the phases. NaN is unknown."""
        agreed = self.level_2 or self.level_1
        votes = self.votes if by_votes and self.votes else {agreed or MITOSIS: 1}
        counts = np.array([votes.get(name, 0) for name in SUBTYPES], np.float32)
        if self.is_mitosis is False:
            counts[:] = np.nan
        with np.errstate(invalid="ignore"):
            atypical = counts[0] / (counts.sum() + np.float32(votes.get(NORMAL, 0)))
            return np.array([atypical, *counts[1:] / counts[1:].sum()], np.float32)


@dataclass(frozen=True)
class LabelledImage:
    open: Callable[[], Readable]
    width: int
    height: int
    mpp: float
    figures: Sequence[Figure]
    complete: BaseGeometry = field(default_factory=shapely.Polygon)  # every mitosis in it is marked
    is_crop: bool = False

    @cached_property
    def points(self) -> NDArray[np.float64]:
        return places_of(self.figures)

    @cached_property
    def index(self) -> KDTree:
        return KDTree(self.points)

    @property
    def complete_mm2(self) -> float:
        return self.complete.area * self.mpp**2 / 1e6


def learnt_subtypes(figures: Iterable[Figure]) -> list[str]:
    """A level is learnt only from figures of two of its classes, and a phase only from its own."""
    levels = {(figure.level_1, figure.level_2) for figure in figures if figure.is_mitosis}
    phases = [name for name in PHASES if (NORMAL, name) in levels]
    has_both = {ATYPICAL, NORMAL} <= {first for first, _ in levels}
    return [ATYPICAL] * has_both + (phases if len(phases) > 1 else [])


def no_detections() -> Detections:
    return np.empty((0, 3 + len(SUBTYPES)), np.float32)


def inside(found: Detections, area: BaseGeometry) -> Detections:
    return found[shapely.intersects_xy(area, found[:, 0], found[:, 1])]


def split_by(area: BaseGeometry, figures: Sequence[Figure]) -> tuple[list[Figure], list[Figure]]:
    """Those inside the area, and the others."""
    is_in = np.ravel(shapely.intersects_xy(area, *places_of(figures).T))
    return list(compress(figures, is_in)), list(compress(figures, ~is_in))


def places_of(figures: Iterable[Figure]) -> NDArray[np.float64]:
    return np.array([(figure.x, figure.y) for figure in figures], float).reshape(-1, 2)


def kinds_of(found: Detections, thresholds: Mapping[str, float]) -> NDArray[np.intp]:
    """Indices into KINDS: the finest class that each row's scores speak of."""
    atypical, phases = found[:, 3], np.nan_to_num(found[:, 4:], nan=-1)
    return np.select(
        [atypical >= thresholds.get(ATYPICAL, 0.5), phases.max(1) >= 0, atypical >= 0],
        [KINDS.index(ATYPICAL), KINDS.index(PHASES[0]) + phases.argmax(1), KINDS.index(NORMAL)],
        KINDS.index(MITOSIS),
    )


def named_scores(row: Iterable[float]) -> dict[str, float]:
    pairs = zip(SUBTYPES, row, strict=True)
    return {name: float(value) for name, value in pairs if not np.isnan(value)}
