import io
from dataclasses import dataclass, field, fields
from typing import Any, BinaryIO, TypeVar, cast

from django.http import FileResponse
from django.urls import path
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import DOWNLOAD, File, View, download, reply, schema
from coverslip.jobs.api import JobStatus, job_status
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip_inference.runs import archives, operations
from coverslip_inference.runs.cards import Card, EpochLosses
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.plans import TrainingPlan
from coverslip_inference.runs.recipes import FamilyName

Shape = TypeVar("Shape")


@dataclass(kw_only=True)
class TrainingChoice:
    """Without `slides`, all of the project's. `parent` is a model to begin with."""

    recipe: str
    settings: dict[str, str] = field(default_factory=dict)
    slides: list[int] | None = None
    parent: int | None = None


@dataclass(kw_only=True)
class NewModel(TrainingChoice):
    name: str


@dataclass
class RecipeChoice:
    recipe: str = "ws-x10"


@dataclass
class ModelFile:
    file: File
    name: str = ""


@dataclass
class MinedPlace:
    slide: int
    box: list[float]
    label: str
    score: float


@dataclass
class ModelDetail:
    id: int
    project: int
    name: str
    recipe: str
    family: FamilyName
    has_weights: bool
    parent: int | None
    settings: dict[str, str]
    job: JobStatus
    history: list[EpochLosses]
    mined: list[MinedPlace]
    card: Card | None


@dataclass
class SlideChoice:
    """Without `slides`, all of the project's."""

    slides: list[int] | None = None


def _picked(shape: type[Shape], stored: dict[str, Any]) -> Shape:
    return shape(**{f.name: stored[f.name] for f in fields(shape) if f.name in stored})  # type: ignore[arg-type]


def model_detail(model: TrainedModel) -> ModelDetail:
    return ModelDetail(
        id=model.pk,
        project=model.project_id,
        name=model.name,
        recipe=model.recipe,
        family=model.family.name,
        has_weights=model.recipe != model.family.imported_recipe,
        parent=model.parent_id,
        settings={name: str(value) for name, value in model.settings.items()},
        job=job_status(model.job),
        history=[_picked(EpochLosses, epoch) for epoch in model.history],
        mined=[MinedPlace(**place) for place in model.mined],
        card=_picked(Card, model.card) if model.card else None,
    )


class PlanView(View):
    @schema(query=RecipeChoice, returns=TrainingPlan)
    def get(self, request: Request, project_id: int) -> Response:
        """What a model would learn from now, and what stands in the way."""
        recipe = self.query(RecipeChoice).recipe
        order = operations.order_of(self.user, project_id, recipe=recipe, settings={})
        return reply(operations.draft(order).plan)

    @schema(body=TrainingChoice, returns=TrainingPlan)
    def post(self, request: Request, project_id: int) -> Response:
        """The same for a choice of slides and settings. It starts nothing."""
        project_for(self.user, project_id, Role.OWNER)
        order = operations.order_of(self.user, project_id, **vars(self.body(TrainingChoice)))
        return reply(operations.draft(order).plan)


class ModelsView(View):
    @schema(returns=list[ModelDetail])
    def get(self, request: Request, project_id: int) -> Response:
        """The project's models, newest first."""
        models = project_for(self.user, project_id, Role.VIEWER).trained_models
        return reply([model_detail(each) for each in models.select_related("job").order_by("-pk")])

    @schema(body=NewModel, returns=ModelDetail, status=202)
    def post(self, request: Request, project_id: int) -> Response:
        """Start training."""
        choice = vars(self.body(NewModel))
        name = choice.pop("name")
        order = operations.order_of(self.user, project_id, **choice)
        return reply(model_detail(operations.start_training(order, name)), 202)


class ImportView(View):
    parser_classes = [MultiPartParser]
    streams_body = True

    @schema(body=ModelFile, returns=ModelDetail, status=202)
    def post(self, request: Request, project_id: int) -> Response:
        """Takes a file that `export` made. The model has a card once its job has checked it."""
        project_for(self.user, project_id, Role.OWNER)
        sent = self.body(ModelFile)
        model = archives.import_model(
            self.user, project_id, str(sent.file.name), cast(BinaryIO, sent.file), sent.name
        )
        return reply(model_detail(model), 202)


class ModelView(View):
    @schema(returns=ModelDetail)
    def get(self, request: Request, model_id: int) -> Response:
        """A model's settings, job, history and card."""
        return reply(model_detail(operations.model_for(self.user, model_id)))

    @schema()
    def delete(self, request: Request, model_id: int) -> Response:
        """Delete a model with its layers and evaluations."""
        operations.delete_model(self.user, model_id)
        return reply()


class ExportView(View):
    @schema(returns=DOWNLOAD)
    def get(self, request: Request, model_id: int) -> FileResponse:
        """The weights and the card as one file."""
        name, content = archives.exported(self.user, model_id)
        return download(io.BytesIO(content), name)


class ResumeView(View):
    @schema(returns=ModelDetail, status=202)
    def post(self, request: Request, model_id: int) -> Response:
        """Go on with a training that failed or was cancelled."""
        return reply(model_detail(operations.resume_training(self.user, model_id)), 202)


class PredictView(View):
    @schema(body=SlideChoice, returns=JobStatus, status=202)
    def post(self, request: Request, model_id: int) -> Response:
        """Run the model on slides."""
        job = operations.start_prediction(self.user, model_id, self.body(SlideChoice).slides)
        return reply(job_status(job), 202)


urlpatterns = [
    path("projects/<int:project_id>/training-plan/", PlanView.as_view()),
    path("projects/<int:project_id>/models/", ModelsView.as_view()),
    path("projects/<int:project_id>/models/import/", ImportView.as_view()),
    path("models/<int:model_id>/", ModelView.as_view()),
    path("models/<int:model_id>/export/", ExportView.as_view()),
    path("models/<int:model_id>/resume/", ResumeView.as_view()),
    path("models/<int:model_id>/predict/", PredictView.as_view()),
]
