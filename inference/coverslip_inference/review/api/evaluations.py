import io
from dataclasses import dataclass, field
from datetime import datetime
from typing import BinaryIO, cast

from django.http import FileResponse
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import DOWNLOAD, File, View, download, reply, schema, within
from coverslip.errors import BadInput, NotFound
from coverslip.jobs.api import JobStatus, job_status
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides.models import Split
from coverslip.spreadsheets import write_csv
from coverslip_inference.review import comparing, curves, importing, next_work, operations, tables
from coverslip_inference.review.mitosis_results import MitosisResult
from coverslip_inference.review.models import Evaluation
from coverslip_inference.review.slide_results import EvaluationResult
from coverslip_inference.runs import operations as runs
from coverslip_inference.runs.api import ModelDetail, model_detail
from coverslip_inference.runs.recipes import TUMOUR, FamilyName


@dataclass
class NewEvaluation:
    """`slides` takes the split's place. `for_learning` lists the errors on the train split."""

    split: Split = Split.TEST
    slides: list[int] | None = None
    for_learning: bool = False


@dataclass
class EvaluationSummary:
    id: int
    project: int
    model: int
    model_name: str
    family: FamilyName
    split: str
    title: str
    is_for_learning: bool
    job: JobStatus
    created_at: datetime


@dataclass
class EvaluationDetail(EvaluationSummary):
    """A tumour model has `result`, and a mitosis model `mitosis_result`."""

    classes: list[str]
    result: EvaluationResult | None
    mitosis_result: MitosisResult | None


@dataclass
class WhichEvaluations:
    """Their ids, with commas."""

    evaluations: str


@dataclass
class PredictionFiles:
    """`classes` says what the files' own names mean, as in `Tumor=IDC, Other=benign`."""

    name: str
    files: list[File]
    threshold: float = field(default=0.5, metadata=within(0, 1))
    classes: str = ""


def _summary(evaluation: Evaluation) -> EvaluationSummary:
    return EvaluationSummary(
        id=evaluation.pk,
        project=evaluation.model.project_id,
        model=evaluation.model_id,
        model_name=evaluation.model.name,
        family=evaluation.model.family.name,
        split=evaluation.split,
        title=evaluation.title,
        is_for_learning=evaluation.is_for_learning,
        job=job_status(evaluation.job),
        created_at=evaluation.created_at,
    )


class EvaluationsView(View):
    @schema(returns=list[EvaluationSummary])
    def get(self, request: Request, project_id: int) -> Response:
        """The project's evaluations, newest first."""
        project = project_for(self.user, project_id, Role.VIEWER)
        found = Evaluation.objects.filter(model__project=project).select_related("model", "job")
        light = found.defer("labels", "result", "model__card", "model__history", "model__mined")
        return reply([_summary(each) for each in light.order_by("-pk")])


class EvaluateView(View):
    @schema(body=NewEvaluation, returns=EvaluationSummary, status=202)
    def post(self, request: Request, model_id: int) -> Response:
        """Evaluate the model on a split, or on chosen slides."""
        new = self.body(NewEvaluation)
        evaluation = operations.start_evaluation(
            self.user, model_id, new.split, new.slides, for_learning=new.for_learning
        )
        return reply(_summary(evaluation), 202)


class EvaluationView(View):
    @schema(returns=EvaluationDetail)
    def get(self, request: Request, evaluation_id: int) -> Response:
        """An evaluation, with its figures once its job is done."""
        evaluation = operations.evaluation_for(self.user, evaluation_id)
        model, result = evaluation.model, evaluation.result
        summary = _summary(evaluation)
        results = {"result": None, "mitosis_result": None, "job": vars(summary.job)}
        results["result" if model.family is TUMOUR else "mitosis_result"] = result
        return Response(
            vars(summary) | results | {"classes": (model.card or {}).get("classes", [])}
        )


class SeveralEvaluationsView(View):
    def evaluations(self, project_id: int) -> list[Evaluation]:
        project = project_for(self.user, project_id, Role.VIEWER)
        ids = self.query(WhichEvaluations).evaluations.split(",")
        if not all(each.isdecimal() and len(each) < 18 for each in ids):
            raise BadInput("evaluations: give their ids, with commas.")
        return comparing.comparable(self.user, project.pk, [int(each) for each in ids])


class ComparisonView(SeveralEvaluationsView):
    @schema(query=WhichEvaluations, returns=comparing.Comparison)
    def get(self, request: Request, project_id: int) -> Response:
        """Compare evaluations on the slides that they share."""
        return reply(comparing.compare(self.evaluations(project_id)))


class ChartsView(SeveralEvaluationsView):
    @schema(query=WhichEvaluations, returns=list[curves.Chart])
    def get(self, request: Request, project_id: int) -> Response:
        """The evaluations' curves, as points."""
        return reply(curves.charts_of(self.evaluations(project_id)))


class FiguresView(SeveralEvaluationsView):
    @schema(query=WhichEvaluations, returns=DOWNLOAD)
    def get(self, request: Request, project_id: int, file_name: str) -> FileResponse:
        """table.csv, curves.svg or curves.png."""
        evaluations, content = self.evaluations(project_id), io.BytesIO()
        if file_name == "table.csv":
            write_csv(tables.table_2(evaluations), content)
        elif file_name in ("curves.svg", "curves.png") and (
            charts := curves.charts_of(evaluations)
        ):
            content.write(curves.figure_of(charts, file_name[-3:]))
        else:
            raise NotFound("There is no such export.")
        return download(content, f"{evaluations[-1].model.name} {file_name}")


class ImportView(View):
    parser_classes = [MultiPartParser]
    streams_body = True

    @schema(body=PredictionFiles, returns=ModelDetail, status=202)
    def post(self, request: Request, project_id: int) -> Response:
        """Slide scores, WSInfer's tile scores or detections, as a model's predictions."""
        project_for(self.user, project_id, Role.OWNER)
        sent = self.body(PredictionFiles)
        pairs = [each.partition("=") for each in sent.classes.split(",") if each.strip()]
        if not all(meaning.strip() for *_, meaning in pairs):
            raise BadInput("classes: write each as in Tumor=IDC.")
        renamed = {name.strip(): meaning.strip() for name, _, meaning in pairs}
        files = [(str(file.name), cast(BinaryIO, file)) for file in sent.files]
        model = importing.start_import(
            self.user, project_id, sent.name, files, sent.threshold, renamed
        )
        return reply(model_detail(model), 202)


class LearnAgainView(View):
    @schema(returns=ModelDetail, status=202)
    def post(self, request: Request, model_id: int) -> Response:
        """The new model. Its job's result names the two evaluations to compare."""
        return reply(model_detail(operations.learn_again(self.user, model_id)), 202)


class LeastSureView(View):
    @schema(returns=list[next_work.Unsure])
    def get(self, request: Request, model_id: int) -> Response:
        """Unlabelled slides or figures whose score is nearest to the model's threshold."""
        model = runs.finished(runs.model_for(self.user, model_id))
        return reply(next_work.least_sure(self.user, model))
