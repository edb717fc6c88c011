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
from coverslip_inference.review import pictures, queues, summary, verdicts
from coverslip_inference.review.items import Item, QueueName
from coverslip_inference.review.models import Correction, Verdict
from coverslip_inference.review.operations import finished_evaluation
from coverslip_inference.runs.recipes import FamilyName


@dataclass
class WhichQueue:
    name: QueueName


@dataclass
class Queue:
    """`total` counts those that are not listed too. `labels` can replace a wrong reference."""

    items: list[Item]
    total: int
    labels: list[str]


@dataclass
class Look:
    plain: bool = False


@dataclass
class WhichCauses:
    family: FamilyName = "tumour"


@dataclass
class GivenVerdict:
    """`correction` is the state of the proposed `label`."""

    key: str
    finding: Verdict.Finding
    label: str
    cause: str
    comment: str
    user: str
    is_own: bool
    correction: Correction.State | None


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
        """The items of one review queue."""
        evaluation = finished_evaluation(self.user, evaluation_id)
        name = self.query(WhichQueue).name
        items = list(map(vars, queues.queue(evaluation, name)))
        total = queues.totals(evaluation).get(name, len(items))
        labels = verdicts.correct_labels(evaluation)
        return Response({"items": items, "total": total, "labels": labels})


class PictureView(View):
    @schema(query=Look, returns=JPEG)
    def get(self, request: Request, evaluation_id: int, key: str) -> HttpResponse:
        """A picture of an item."""
        evaluation = finished_evaluation(self.user, evaluation_id)
        item = queues.item_of(evaluation, key)
        return jpeg(encode(pictures.picture_of(evaluation, item, is_plain=self.query(Look).plain)))


class VerdictsView(View):
    @schema(returns=list[GivenVerdict])
    def get(self, request: Request, evaluation_id: int) -> Response:
        """Each reviewer's latest for each item, the oldest first."""
        evaluation = finished_evaluation(self.user, evaluation_id)
        return reply(
            [
                GivenVerdict(
                    key=each.key,
                    finding=Verdict.Finding(each.finding),
                    label=each.proposal.label if each.proposal else "",
                    cause=each.cause,
                    comment=each.comment,
                    user=each.user.name,
                    is_own=each.user_id == self.user.pk,
                    correction=Correction.State(each.proposal.state) if each.proposal else None,
                )
                for each in verdicts.standing(evaluation.verdicts.all())
            ]
        )

    @schema(body=verdicts.NewVerdict)
    def post(self, request: Request, evaluation_id: int) -> Response:
        """Give a verdict on an item."""
        verdicts.give_verdict(self.user, evaluation_id, self.body(verdicts.NewVerdict))
        return reply()


class SummaryView(View):
    @schema(returns=summary.Summary)
    def get(self, request: Request, evaluation_id: int) -> Response:
        """What the review has found so far."""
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
            file_name = summary.verdicts_file_name(evaluation)
        else:
            raise NotFound("There is no such export.")
        return download(content, f"{evaluation.model.name} {file_name}")


class CausesView(View):
    @schema(query=WhichCauses, returns=verdicts.Causes)
    def get(self, request: Request, project_id: int) -> Response:
        """The causes of error that reviewers choose from."""
        project = project_for(self.user, project_id, Role.VIEWER)
        return reply(
            verdicts.Causes(verdicts.causes_of(project.pk, self.query(WhichCauses).family))
        )

    @schema(query=WhichCauses, body=verdicts.Causes)
    def put(self, request: Request, project_id: int) -> Response:
        """Replace the causes of error."""
        family = self.query(WhichCauses).family
        verdicts.set_causes(self.user, project_id, family, self.body(verdicts.Causes).names)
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
        """Verify or reject a proposed correction."""
        verdicts.decide(self.user, correction_id, is_right=self.body(Decision).is_right)
        return reply()
