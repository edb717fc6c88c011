from dataclasses import dataclass, field

import numpy as np
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import View, reply, schema, within
from coverslip.errors import BadInput, NotFound
from coverslip.projects.access import fetch
from coverslip.projects.models import Role
from coverslip.slides.access import slide_for
from coverslip_inference.runs.cards import Past
from coverslip_inference.runs.models import Layer
from coverslip_inference.runs.operations import model_for
from coverslip_inference.tumours.layers import HotSpot, Preview, TileMap, current_layers, hot_spots

FULL = 1000


@dataclass
class LayerSummary:
    id: int
    model: int
    model_name: str
    status: Layer.Status
    lesions: list[str]
    has_heatmap: bool
    call: str | None
    scores: dict[str, float]
    thresholds: dict[str, float]
    hottest: dict[str, list[float]]
    trained_on_case: bool


@dataclass
class Heatmap:
    """Square cells from x and y, row by row, in thousandths; -1 is no tissue."""

    x: float
    y: float
    cell_size: float
    columns: int
    rows: int
    values: dict[str, list[int]]


@dataclass
class HotSpotChoice:
    lesion: str
    threshold: float = field(metadata=within(0, 1))


def _summary(layer: Layer) -> LayerSummary:
    model, slide = layer.model, layer.slide
    return LayerSummary(
        id=layer.pk,
        model=model.pk,
        model_name=model.name,
        status=Layer.Status(layer.status),
        lesions=list(model.classes.lesions),
        has_heatmap=layer.grid is not None,
        call=model.classes.call(layer.scores, model.thresholds) if layer.scores else None,
        scores=layer.scores,
        thresholds=model.thresholds,
        hottest=layer.hottest,
        trained_on_case=Past(model).has_seen(slide.case_key, slide.digest),
    )


def _heatmap(tiles: TileMap, lesions: tuple[str, ...]) -> Response:
    cells = [tiles.cells(index) for index in range(len(lesions))]
    values = {
        name: np.nan_to_num((own * FULL).round(), nan=-1).astype(int).ravel().tolist()
        for name, own in zip(lesions, cells, strict=True)
    }
    rows, columns = cells[0].shape
    return Response(vars(Heatmap(tiles.x, tiles.y, tiles.cell_size, columns, rows, values)))


class LayersView(View):
    @schema(returns=list[LayerSummary])
    def get(self, request: Request, slide_id: int) -> Response:
        """The slide's layers, without those that a corrected scale has outdated."""
        slide = slide_for(self.user, slide_id)
        layers = current_layers().filter(slide=slide, model__card__isnull=False)
        return reply([_summary(layer) for layer in layers.order_by("-model_id")])


class LayerView(View):
    def layer(self, layer_id: int) -> Layer:
        rows = Layer.objects.all()
        layer = fetch(self.user, rows, layer_id, Role.VIEWER, via="slide__project_id")
        if layer.grid is None:
            raise NotFound("The layer has no tile scores.")
        return layer


class HeatmapView(LayerView):
    @schema(returns=Heatmap)
    def get(self, request: Request, layer_id: int) -> Response:
        """The layer's scores as a grid."""
        layer = self.layer(layer_id)
        return _heatmap(TileMap.of(layer), layer.model.classes.lesions)


class HotSpotsView(LayerView):
    @schema(query=HotSpotChoice, returns=list[HotSpot])
    def get(self, request: Request, layer_id: int) -> Response:
        """Where the layer's scores for a lesion pass a threshold."""
        layer = self.layer(layer_id)
        choice, lesions = self.query(HotSpotChoice), layer.model.classes.lesions
        if choice.lesion not in lesions:
            raise BadInput(f"The layer's classes are {', '.join(lesions)}.")
        return reply(hot_spots(TileMap.of(layer), lesions.index(choice.lesion), choice.threshold))


class PreviewView(View):
    @schema(returns=Heatmap)
    def get(self, request: Request, slide_id: int, model_id: int) -> Response:
        """What a running job has scored of the slide so far, or no content."""
        slide, model = slide_for(self.user, slide_id), model_for(self.user, model_id)
        if model.project_id != slide.project_id:
            raise NotFound("The slide's project has no such model.")
        tiles = Preview(model, slide).read()
        return _heatmap(tiles, model.classes.lesions) if tiles else reply()


urlpatterns = [
    path("slides/<int:slide_id>/layers/", LayersView.as_view()),
    path("slides/<int:slide_id>/previews/<int:model_id>/", PreviewView.as_view()),
    path("layers/<int:layer_id>/heatmap/", HeatmapView.as_view()),
    path("layers/<int:layer_id>/hot-spots/", HotSpotsView.as_view()),
]
