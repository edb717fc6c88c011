"""Runs a finished model. This imports torch, so the web process must not import it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from coverslip.errors import BadInput, Refusal
from coverslip.jobs.running import Report
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip_inference.learning.checkpoints import load_weights
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.tiling.grid import Progress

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
    def layer(self, slide: Slide, on_progress: Progress) -> Any:
        """The layer of the whole slide, made now unless it exists."""

    def refuse_if_imported(self, slide: Slide) -> None:
        if self.model.recipe == self.model.family.imported_recipe:
            raise BadInput(f"{slide.name}: the imported predictions say nothing of it.")


def predictor_for(model: TrainedModel) -> BasePredictor:
    predictor: BasePredictor = model.family.part("prediction.Predictor")(model)
    return predictor


def known_scale(name: str, mpp: float | None) -> float:
    if not mpp:
        raise BadInput(f"{name}: its scale is unknown. Give its µm/px first.")
    return mpp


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
