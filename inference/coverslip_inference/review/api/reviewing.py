import io
from dataclasses import dataclass
from datetime import datetime

from django.http import FileResponse, HttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import DOWNLOAD, JPEG, View, download, jpeg, reply, schema
from coverslip.errors import NotFound
from coverslip.projects.access import has_role, project_for
from coverslip.projects.models import Role
from coverslip.slides.pyramid import encode
from coverslip.spreadsheets import write_csv
from coverslip_inference.review import queues, summary, verdicts
from coverslip_inference.review.items import Item, QueueName
from coverslip_inference.review.models import Correction, Verdict
from coverslip_inference.review.operations import finished_evaluation


@dataclass
class WhichQueue:
    name: QueueName


@dataclass
class Queue:
    """`labels` are what a wrong reference can be corrected to."""

    items: list[Item]
    labels: list[str]


@dataclass
class Look:
    plain: bool = False


@dataclass
class GivenVerdict:
    key: str
    finding: Verdict.Finding
    label: str
    cause: str
    comment: str
    user: str
    is_hard_example: bool


@dataclass
class ProposedCorrection:
    id: int
    item: Item
    label: str
    model_name: str
    proposed_by: str
    comment: str
    may_decide: bool
    created_at: datetime


@dataclass
class Decision:
    is_right: bool


class QueueView(View):
    @schema(query=WhichQueue, returns=Queue)
    def get(self, request: Request, evaluation_id: int) -> Response:
        evaluation = finished_evaluation(self.user, evaluation_id)
        items = queues.queue(evaluation, self.query(WhichQueue).name)
        return Response(
            {"items": list(map(vars, items)), "labels": verdicts.correct_labels(evaluation)}
        )


class PictureView(View):
    @schema(query=Look, returns=JPEG)
    def get(self, request: Request, evaluation_id: int, key: str) -> HttpResponse:
        evaluation = finished_evaluation(self.user, evaluation_id)
        item = queues.item_of(evaluation, key)
        return jpeg(encode(queues.picture_of(evaluation, item, is_plain=self.query(Look).plain)))


class VerdictsView(View):
    @schema(returns=list[GivenVerdict])
    def get(self, request: Request, evaluation_id: int) -> Response:
        """The latest for each item."""
        latest = verdicts.latest_verdicts(finished_evaluation(self.user, evaluation_id))
        return reply(
            [
                GivenVerdict(
                    key,
                    Verdict.Finding(each.finding),
                    each.correction.label if hasattr(each, "correction") else "",
                    each.cause,
                    each.comment,
                    each.user.name,
                    each.hard_example_id is not None,
                )
                for key, each in latest.items()
            ]
        )

    @schema(body=verdicts.NewVerdict)
    def post(self, request: Request, evaluation_id: int) -> Response:
        verdicts.give_verdict(self.user, evaluation_id, self.body(verdicts.NewVerdict))
        return reply()


class SummaryView(View):
    @schema(returns=summary.Summary)
    def get(self, request: Request, evaluation_id: int) -> Response:
        return reply(summary.summary_of(finished_evaluation(self.user, evaluation_id)))


class ExportView(View):
    @schema(returns=DOWNLOAD)
    def get(self, request: Request, evaluation_id: int, file_name: str) -> FileResponse:
        """report.html or verdicts.csv."""
        evaluation, content = finished_evaluation(self.user, evaluation_id), io.BytesIO()
        if file_name == "report.html":
            content.write(summary.report_of(evaluation).encode())
        elif file_name == "verdicts.csv":
            write_csv(summary.verdict_rows(evaluation), content)
        else:
            raise NotFound("There is no such export.")
        return download(content, f"{evaluation.model.name} {file_name}")


class CausesView(View):
    @schema(returns=verdicts.Causes)
    def get(self, request: Request, project_id: int) -> Response:
        project = project_for(self.user, project_id, Role.VIEWER)
        return reply(verdicts.Causes(verdicts.causes_of(project.pk)))

    @schema(body=verdicts.Causes)
    def put(self, request: Request, project_id: int) -> Response:
        verdicts.set_causes(self.user, project_id, self.body(verdicts.Causes).names)
        return reply()


class CorrectionsView(View):
    @schema(returns=list[ProposedCorrection])
    def get(self, request: Request, project_id: int) -> Response:
        """Those that wait for verification."""
        project = project_for(self.user, project_id, Role.VIEWER)
        waiting = Correction.objects.filter(
            verdict__slide__project=project, state=Correction.State.PROPOSED
        ).select_related("verdict__user", "verdict__slide")
        is_reviewer = has_role(self.user, project.pk, Role.REVIEWER)
        return reply(
            [
                ProposedCorrection(
                    id=each.pk,
                    item=Item(**each.verdict.item),
                    label=each.label,
                    model_name=each.verdict.model_name,
                    proposed_by=each.verdict.user.name,
                    comment=each.verdict.comment,
                    may_decide=is_reviewer and verdicts.may_decide(self.user, each),
                    created_at=each.verdict.created_at,
                )
                for each in waiting.order_by("pk")
            ]
        )


class CorrectionView(View):
    @schema(body=Decision)
    def post(self, request: Request, correction_id: int) -> Response:
        verdicts.decide(self.user, correction_id, is_right=self.body(Decision).is_right)
        return reply()
