"""A layer's file of tile scores, and what is drawn from it."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from coverslip.api import Json
from coverslip.files import publishing
from coverslip.jobs.models import Job
from coverslip.slides.models import Slide
from coverslip_inference.dcis.calls import Scores
from coverslip_inference.metrics.classification import Floats
from coverslip_inference.runs.models import Layer, TrainedModel
from coverslip_inference.runs.recipes import TUMOUR
from coverslip_inference.tiling.grid import NEIGHBOURS, Mask, TileGrid, cell_scores

PREVIEW_SECONDS = 1.0
MAX_HOT_SPOTS = 200


def current_layers() -> QuerySet[Layer]:
    """A corrected scale outdates a model's layers, but not those that were imported."""
    is_at_scale = Q(mpp=Coalesce(F("slide__mpp"), 0.0))
    return Layer.objects.filter(is_at_scale | Q(model__recipe=TUMOUR.imported_recipe))


@dataclass(frozen=True)
class TileMap:
    """Scores by row, column and lesion, on a grid whose corner is at x and y."""

    grid: TileGrid
    scores: Scores
    x: float = 0
    y: float = 0

    @staticmethod
    def of(layer: Layer) -> "TileMap":
        place = dict(layer.grid or {})
        x, y = place.pop("x"), place.pop("y")
        return TileMap(TileGrid(**place), np.load(layer.file), x, y)

    @property
    def cell_size(self) -> float:
        return self.grid.stride * self.grid.scale

    def cells(self, lesion: int) -> Scores:
        own = self.scores[..., lesion]
        return cell_scores(own) if self.grid.tile > self.grid.stride else own

    def box(self, row: int, column: int) -> list[float]:
        x, y, width, height = self.grid.box(row, column)
        return [x + self.x, y + self.y, width, height]

    def highest(self, lesion: int, count: int) -> list[list[float]]:
        """The highest tiles that do not overlap, the hottest first."""
        own = self.scores[..., lesion].copy()
        boxes: list[list[float]] = []
        reach = self.grid.tile // self.grid.stride - 1
        while len(boxes) < count and not np.isnan(own).all():
            row, column = divmod(int(np.nanargmax(own)), own.shape[1])
            boxes.append(self.box(row, column))
            own[
                max(0, row - reach) : row + reach + 1, max(0, column - reach) : column + reach + 1
            ] = np.nan
        return boxes

    def _borders(self) -> list[Floats]:
        """Each place belongs to the tile whose middle is nearest: the borders across and down."""
        grid, borders = self.grid, []
        for starts, origin, length in (
            (grid.xs, self.x, grid.width),
            (grid.ys, self.y, grid.height),
        ):
            middles = (starts + grid.tile / 2) * grid.scale
            borders.append(origin + np.array([0, *(middles[1:] + middles[:-1]) / 2, length]))
        return borders

    def region(self, tiles: Mask) -> BaseGeometry:
        (xs, ys), (rows, columns) = self._borders(), np.nonzero(tiles)
        squares = shapely.box(xs[columns], ys[rows], xs[columns + 1], ys[rows + 1])
        return shapely.coverage_union_all(squares).buffer(0).simplify(0)


@dataclass
class HotSpot:
    score: float
    tile: list[float]
    outline: Json  # GeoJSON


def hot_spots(tiles: TileMap, lesion: int, threshold: float) -> list[HotSpot]:
    """Each connected region of tiles that reach the threshold, the hottest first."""
    scores = tiles.scores[..., lesion]
    regions, count = ndimage.label(scores >= threshold, NEIGHBOURS)
    peaks: Any = ndimage.maximum_position(np.nan_to_num(scores), regions, range(1, count + 1))
    # Rounded, since the corners of a grid would claim a precision that the model has not.
    radius = 0.3 * tiles.cell_size
    spots = []
    for peak in sorted(peaks, key=lambda place: -scores[place])[:MAX_HOT_SPOTS]:
        area = tiles.region(regions == regions[peak])
        rounded = area.buffer(radius, 4).buffer(-2 * radius, 4).buffer(radius, 4)
        outline = shapely.set_precision((rounded or area).simplify(radius / 20), 1)
        spots.append(HotSpot(float(scores[peak]), tiles.box(*peak), outline.__geo_interface__))
    return spots


def tumour_area(layer: Layer) -> BaseGeometry:
    """Where the heatmap of any lesion reaches the model's threshold."""
    if layer.grid is None:
        return shapely.Polygon()
    tiles, model = TileMap.of(layer), layer.model
    is_hot = (tiles.scores >= [model.thresholds[name] for name in model.classes.lesions]).any(-1)
    boxes = [tiles.box(*place) for place in np.argwhere(is_hot)]
    return shapely.union_all([shapely.box(x, y, x + w, y + h) for x, y, w, h in boxes])


def store_layer(
    model: TrainedModel, slide: Slide, scores: dict[str, float], tiles: TileMap | None
) -> Layer:
    """Without scores, the slide has no tissue."""
    key = {"model": model, "slide": slide, "mpp": slide.mpp or 0}
    facts: dict[str, object] = {"scores": scores, "hottest": {}}
    facts["status"] = Layer.Status.OK if scores else Layer.Status.NO_TISSUE
    if tiles:
        with publishing(Layer(**key).file) as draft:
            np.save(draft, tiles.scores)
        facts["grid"] = asdict(tiles.grid) | {"x": tiles.x, "y": tiles.y}
        lesions = enumerate(model.classes.lesions if scores else ())
        facts["hottest"] = {name: tiles.highest(index, 1)[0] for index, name in lesions}
    return Layer.objects.get_or_create(**key, defaults=facts)[0]


class Preview:
    """What a running job has scored so far. It is no layer: nothing can be made of it."""

    def __init__(self, model: TrainedModel, slide: Slide) -> None:
        self._model, self._slide = model, slide
        self._file: Path = model.folder / "previews" / f"{slide.digest}-{slide.mpp!r}.npy"
        self._shown_at = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._shown_at >= PREVIEW_SECONDS

    def show(self, scores: Scores) -> None:
        with publishing(self._file, durable=False) as draft:
            np.save(draft, scores)
        self._shown_at = time.monotonic()

    def remove(self) -> None:
        self._file.unlink(missing_ok=True)

    def read(self) -> TileMap | None:
        model, slide = self._model, self._slide
        if not slide.mpp or not model.project.jobs.filter(state=Job.State.RUNNING).exists():
            return None
        try:
            scores = np.load(self._file)
        except FileNotFoundError:
            return None
        return TileMap(
            TileGrid(slide.width, slide.height, model.settings["mpp"] / slide.mpp), scores
        )
