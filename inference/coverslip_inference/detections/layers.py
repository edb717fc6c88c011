"""A detection layer's files: its rows, their index, and the tissue that was examined."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from django.db.models import F, Q, QuerySet
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from coverslip.accounts.models import User
from coverslip.files import publishing
from coverslip.projects.access import fetch
from coverslip.projects.models import Role
from coverslip.slides.models import Slide
from coverslip.slides.reading.source import Box
from coverslip_inference.detections.models import DetectionLayer
from coverslip_inference.mitosis import point_index
from coverslip_inference.mitosis.counting import CELL_MICRONS, CELL_MM2
from coverslip_inference.mitosis.labels import KINDS, MITOSIS, Detections, kinds_of, named_scores
from coverslip_inference.runs import recipes
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.tiling.grid import Mask, Readable
from coverslip_inference.tiling.tissue import share_on_slide, stained_share

HUNDREDTHS = (np.arange(101) / 100).astype(np.float32)
LEAST_STAINED_SHARE = 0.25


def layer_for(user: User, layer_id: int, needed: Role = Role.VIEWER) -> DetectionLayer:
    rows = DetectionLayer.objects.select_related("model", "slide")
    return fetch(user, rows, layer_id, needed, via="slide__project_id")


def current_layers() -> QuerySet[DetectionLayer]:
    """The newest first. A corrected scale outdates a model's, but not what was imported."""
    is_imported = Q(model__recipe=recipes.MITOSIS.imported_recipe, slide__mpp__isnull=False)
    rows = DetectionLayer.objects.filter(
        Q(mpp=F("slide__mpp")) | is_imported, model__card__isnull=False
    )
    return rows.filter(slide__binned_at=None).select_related("model", "slide").order_by("-pk")


def searched_layers() -> QuerySet[DetectionLayer]:
    """Without those that only give subtypes to people's marks."""
    return current_layers().exclude(scope=DetectionLayer.Scope.MARKS)


def threshold_of(model: TrainedModel) -> float:
    """A model that only gives subtypes has none."""
    return model.thresholds.get(MITOSIS, 0)


def cells_inside(cells: Mask, area: BaseGeometry, mpp: float) -> Mask:
    """Those of the count's cells whose middle lies in the area."""
    inside, (rows, columns) = np.zeros_like(cells), np.nonzero(cells)
    middles = ((each + 0.5) * CELL_MICRONS / mpp for each in (columns, rows))
    inside[rows, columns] = shapely.intersects_xy(area, *middles)
    return inside


def cell_areas(slide: Slide) -> NDArray[np.float64]:
    """In mm², by row and column."""
    return CELL_MM2 * share_on_slide(slide.width, slide.height, CELL_MICRONS / (slide.mpp or 1))


def examined_tissue(slide: Readable, mpp: float, area: BaseGeometry | None) -> Mask:
    cells = stained_share(slide, CELL_MICRONS / mpp) >= LEAST_STAINED_SHARE
    return cells if area is None else cells_inside(cells, area, mpp)


def _counts(rows: Detections, thresholds: Mapping[str, float]) -> dict[str, list[int]]:
    kinds, counts = kinds_of(rows, thresholds), {}
    for kind in np.unique(kinds):
        scores = rows[kinds == kind, 2][::-1]
        counts[KINDS[kind]] = (len(scores) - np.searchsorted(scores, HUNDREDTHS)).tolist()
    return counts


def write_layer(
    model: TrainedModel, slide: Slide, scope: str, found: Detections, examined: Mask
) -> DetectionLayer:
    """Its files are written. Saving its row publishes it."""
    rows = found[np.argsort(-found[:, 2], kind="stable")]
    layer = DetectionLayer(
        model=model,
        slide=slide,
        mpp=slide.mpp or 0,
        scope=scope,
        examined_mm2=float(cell_areas(slide)[examined.nonzero()].sum()),
        counts=_counts(rows, model.thresholds),
    )
    index = point_index.build_index(rows, max(slide.width, slide.height))
    for name, array in (("rows", rows), ("index", index), ("examined", examined)):
        with publishing(layer.folder / f"{name}.npy") as draft:
            np.save(draft, array)
    return layer


@dataclass
class Found:
    rank: int
    x: float
    y: float
    score: float
    kind: str
    scores: dict[str, float]


class StoredLayer:
    def __init__(self, layer: DetectionLayer) -> None:
        self.layer = layer

    def _array(self, name: str) -> NDArray[np.generic]:
        return np.asarray(np.load(self.layer.folder / f"{name}.npy", mmap_mode="r"))

    @cached_property
    def rows(self) -> Detections:
        return self._array("rows").view(np.float32)

    @property
    def examined(self) -> Mask:
        """On the count's cells at the slide's present scale."""
        cells, slide = self._array("examined").astype(bool), self.layer.slide
        if not slide.mpp or slide.mpp == self.layer.mpp:
            return cells
        rows, columns = (
            np.minimum((np.arange(now) + 0.5) * self.layer.mpp / slide.mpp, then - 1).astype(int)
            for now, then in zip(cell_areas(slide).shape, cells.shape, strict=True)
        )
        return np.asarray(cells[np.ix_(rows, columns)], bool)

    def above(self, threshold: float) -> Detections:
        return self.rows[: point_index.count_from(self.rows, threshold)]

    def described(self, ranks: Sequence[int]) -> list[Found]:
        rows = self.rows[np.array(ranks, np.intp)]
        kinds = kinds_of(rows, self.layer.model.thresholds)
        return [
            Found(rank, x, y, score, KINDS[kind], named_scores(rest))
            for rank, (x, y, score, *rest), kind in zip(ranks, rows.tolist(), kinds, strict=True)
        ]

    def glimpse(self, view: Box, threshold: float) -> point_index.Glimpse:
        side, index = max(self.layer.slide.width, self.layer.slide.height), self._array("index")
        return point_index.glimpse(self.rows, index.view(np.int64), side, view, threshold)
