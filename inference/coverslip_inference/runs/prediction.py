"""Runs a finished model. This imports torch, so the web process must not import it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from cachetools import LRUCache, cached
from numpy.typing import NDArray

from coverslip.errors import BadInput, Refusal
from coverslip.jobs.running import Report, Run
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip_inference.learning.checkpoints import load_weights
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.tiling.grid import Mask, Place, Progress, Readable, TileGrid

NOT_IMPORTED = "the imported predictions say nothing of it."

Made = TypeVar("Made")


@dataclass
class FileResult:
    status: str
    scores: dict[str, float] = field(default_factory=dict)
    detections: list[dict[str, Any]] = field(default_factory=list)


class BasePredictor(ABC):
    def __init__(self, model: TrainedModel) -> None:
        self.model = model

    @cached_property
    def network(self) -> Any:
        load_weights(network := self._new_network(), self.model.weights_file)
        return network.eval()

    @abstractmethod
    def _new_network(self) -> Any: ...

    @abstractmethod
    def of_file(self, reader: SlideReader, mpp: float, on_progress: Progress) -> FileResult: ...

    @abstractmethod
    def layer(self, slide: Slide, on_progress: Progress, run: Run) -> Any:
        """The layer of the whole slide, made now unless it exists."""

    @abstractmethod
    def grid(self, reader: Readable, mpp: float) -> TileGrid: ...

    @abstractmethod
    def scan(
        self, reader: Readable, grid: TileGrid, wanted: Mask, on_progress: Progress
    ) -> Iterable[tuple[Place, NDArray[Any]]]:
        """The bulk of the work on a slide, which can be done a portion at a time."""

    def refuse_if_imported(self, slide: Slide) -> None:
        if self.model.recipe == self.model.family.imported_recipe:
            raise BadInput(f"{slide.name}: {NOT_IMPORTED}")


@cached(LRUCache(2), key=lambda model: model.uid)
def warm_predictor(model: TrainedModel) -> BasePredictor:
    """Loading a network takes longer than a part of a slide does."""
    return predictor_for(model)


def predictor_for(model: TrainedModel) -> BasePredictor:
    predictor: BasePredictor = model.family.part("prediction.Predictor")(model)
    return predictor


def known_scale(name: str, mpp: float | None) -> float:
    if not mpp:
        raise BadInput(f"{name}: its scale is unknown. Give its µm/px first.")
    return mpp


def scored(model_id: int, count: int, problems: Sequence[str] = ()) -> dict[str, Any]:
    """The result of a job that runs a model on slides."""
    return {"model": model_id, "scored": count, "problems": list(problems)}


def each_slide(
    work: Callable[[Slide, Progress], Made], slides: Sequence[Slide], report: Report
) -> Iterator[tuple[Slide, Made | Refusal]]:
    """One bad slide fails alone."""
    for number, slide in enumerate(slides):
        progress = slide_progress(report, slide.name, number, slides)
        progress(0)
        try:
            yield slide, work(slide, progress)
        except Refusal as error:
            yield slide, error


def slide_progress(report: Report, name: str, number: int, batch: Sequence[object]) -> Progress:
    message = f"{name} ({number + 1} of {len(batch)})"
    return lambda share: report((number + share) / len(batch), message)
