import io
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

import numpy as np
from django.http import FileResponse
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import DOWNLOAD, View, download, reply, schema, within
from coverslip.jobs.api import JobStatus, job_status
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides.access import slide_for
from coverslip.slides.reading.source import Box
from coverslip.spreadsheets import write_csv
from coverslip_annotations.regions.models import Label
from coverslip_annotations.studies.design import Detection
from coverslip_inference.detections import counts, layers, operations, tally
from coverslip_inference.detections.marks import label_meanings, marked_slide, name_of, reach_on
from coverslip_inference.detections.models import DetectionLayer
from coverslip_inference.mitosis.labels import KINDS, kinds_of
from coverslip_inference.runs.cards import Past

PAGE, LAYERS_LISTED = 100, 50
FAR = 10**8


@dataclass
class DetectionLayerSummary:
    """`counts` has, by subtype, how many score at least 0, 0.01, … 1."""

    id: int
    model: int
    model_name: str
    scope: DetectionLayer.Scope
    examined_mm2: float
    threshold: float
    counts: dict[str, list[int]]
    trained_on_case: bool
    created_at: datetime


@dataclass
class DetectionLayers:
    """`meanings` says which of the project's labels mark a figure, and as what."""

    layers: list[DetectionLayerSummary]
    meanings: dict[str, str]
    has_placed_count: bool


@dataclass
class Decision:
    """What people have said of a detection's figure. `shapes` are the marks that say it."""

    rank: int
    meaning: str
    is_studied: bool
    shapes: list[UUID]


@dataclass
class Viewport:
    x: float = field(metadata=within(-FAR, FAR))
    y: float = field(metadata=within(-FAR, FAR))
    width: float = field(metadata=within(0, FAR))
    height: float = field(metadata=within(0, FAR))
    threshold: float = field(metadata=within(0, 1))


@dataclass
class InView:
    """Flat lists of x, y and an index into `kinds`; or, of too many, column, row and count."""

    kinds: list[str]
    points: list[float]
    cells: list[int]
    cell_size: float


@dataclass
class Page:
    offset: int = field(default=0, metadata=within(0, 10**9))


@dataclass
class WhichLayer:
    layer: int | None = None


@dataclass
class StartedStudy:
    id: int


class LayersView(View):
    @schema(returns=DetectionLayers)
    def get(self, request: Request, slide_id: int) -> Response:
        slide = slide_for(self.user, slide_id)
        summaries = [
            DetectionLayerSummary(
                id=layer.pk,
                model=layer.model_id,
                model_name=layer.model.name,
                scope=DetectionLayer.Scope(layer.scope),
                examined_mm2=layer.examined_mm2 * ((slide.mpp or 0) / layer.mpp) ** 2,
                threshold=layers.threshold_of(layer.model),
                counts=layer.counts,
                trained_on_case=Past(layer.model).has_seen(slide.case_key, slide.digest),
                created_at=layer.created_at,
            )
            for layer in layers.current_layers().filter(slide=slide)[:LAYERS_LISTED]
        ]
        meanings = label_meanings(slide.project_id)
        names = Label.objects.filter(pk__in=meanings).values_list("pk", "name")
        by_name = {name: meanings[pk] for pk, name in names}
        return reply(DetectionLayers(summaries, by_name, bool(counts.placed_count(slide))))


class DecisionsView(View):
    @schema(returns=list[Decision])
    def get(self, request: Request, detection_layer_id: int) -> Response:
        """The detections that lie on a mark or on a closed study's figure, by rank."""
        layer = layers.layer_for(self.user, detection_layer_id)
        marked = marked_slide(self.user, layer.slide)
        figures = marked.nearest(layers.StoredLayer(layer).rows[:, :2], reach_on(layer.slide))
        return Response(
            [
                vars(Decision(rank, name_of(figure), bool(figure.votes), marked.shapes_of(figure)))
                for rank, figure in figures.items()
            ]
        )


class InViewView(View):
    @schema(query=Viewport, returns=InView)
    def get(self, request: Request, detection_layer_id: int) -> Response:
        stored = layers.StoredLayer(layers.layer_for(self.user, detection_layer_id))
        *box, threshold = vars(self.query(Viewport)).values()
        seen = stored.glimpse(Box(*box), threshold)
        rows = stored.rows[seen.ranks]
        kinds = kinds_of(rows, stored.layer.model.thresholds)
        points = np.column_stack([rows[:, :2], kinds]).round(1).ravel().tolist()
        return Response(
            vars(InView(list(KINDS), points, seen.cells.ravel().tolist(), seen.cell_size))
        )


class GalleryView(View):
    @schema(query=Page, returns=list[layers.Found])
    def get(self, request: Request, detection_layer_id: int) -> Response:
        """A hundred detections, by falling score."""
        stored = layers.StoredLayer(layers.layer_for(self.user, detection_layer_id))
        offset = self.query(Page).offset
        return reply(stored.described(range(offset, min(offset + PAGE, len(stored.rows)))))


class DetectView(View):
    @schema(body=operations.Where, returns=JobStatus, status=202)
    def post(self, request: Request, model_id: int) -> Response:
        job = operations.start_detection(self.user, model_id, self.body(operations.Where))
        return reply(job_status(job), 202)


class DetectionsView(View):
    @schema(query=operations.WhichDetections, returns=list[Detection])
    def get(self, request: Request, model_id: int) -> Response:
        """In the form that a study's design takes."""
        model = operations.mitosis_model(self.user, model_id, Role.VIEWER)
        return reply(operations.detections_of(model, self.query(operations.WhichDetections)))


class StudyView(View):
    @schema(body=operations.StudyOfDetections, returns=StartedStudy, status=201)
    def post(self, request: Request, model_id: int) -> Response:
        """Start a blinded study of the model's detections."""
        wish = self.body(operations.StudyOfDetections)
        return reply(StartedStudy(operations.start_study_of(self.user, model_id, wish).pk), 201)


class CountView(View):
    @schema(query=WhichLayer, returns=tally.CountResult)
    def get(self, request: Request, slide_id: int) -> Response:
        """The count that was placed last, else the hot spot; no content without a layer."""
        return reply(counts.count_of(self.user, slide_id, self.query(WhichLayer).layer))

    @schema(body=counts.CountChoice, returns=tally.CountResult)
    def post(self, request: Request, slide_id: int) -> Response:
        return reply(counts.place_count(self.user, slide_id, self.body(counts.CountChoice)))


class CountsExportView(View):
    @schema(returns=DOWNLOAD)
    def get(self, request: Request, project_id: int) -> FileResponse:
        write_csv(counts.count_rows(self.user, project_id), content := io.BytesIO())
        return download(content, "mitotic counts.csv")


class RuleView(View):
    @schema(returns=tally.Rule)
    def get(self, request: Request, project_id: int) -> Response:
        return reply(tally.rule_of(project_for(self.user, project_id, Role.VIEWER).pk))

    @schema(body=tally.Rule)
    def put(self, request: Request, project_id: int) -> Response:
        counts.set_rule(self.user, project_id, self.body(tally.Rule))
        return reply()


urlpatterns = [
    path("slides/<int:slide_id>/detection-layers/", LayersView.as_view()),
    path("detection-layers/<int:detection_layer_id>/view/", InViewView.as_view()),
    path("detection-layers/<int:detection_layer_id>/gallery/", GalleryView.as_view()),
    path("models/<int:model_id>/detect/", DetectView.as_view()),
    path("models/<int:model_id>/detections/", DetectionsView.as_view()),
    path("models/<int:model_id>/study/", StudyView.as_view()),
    path("detection-layers/<int:detection_layer_id>/decisions/", DecisionsView.as_view()),
    path("slides/<int:slide_id>/count/", CountView.as_view()),
    path("projects/<int:project_id>/counts.csv", CountsExportView.as_view()),
    path("projects/<int:project_id>/score-rule/", RuleView.as_view()),
]
