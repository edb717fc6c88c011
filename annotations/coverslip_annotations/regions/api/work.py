from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from uuid import UUID

from django.db.models import Count, F, OuterRef, Q, Subquery, Sum
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import View, at_most, reply, schema, within
from coverslip.projects.access import has_role, project_for
from coverslip.projects.models import Role
from coverslip.slides.access import slide_for
from coverslip.slides.models import Slide, SlideRows
from coverslip_annotations.regions import labels, sheets, verification
from coverslip_annotations.regions.models import Activity, Note, Shape, Sheet

MAX_NOTE = 5000
CORRECTED_SHOWN = 1000
WORK_PAGE = 100


@dataclass
class NoteEntry:
    action: Note.Action
    shape: UUID | None
    user: str
    text: str
    created_at: datetime


@dataclass
class SheetStatus:
    state: Sheet.State
    verifiers_needed: int
    verified_by: list[str]
    may_verify: bool
    corrected: list[UUID]
    notes: list[NoteEntry]


@dataclass
class Step:
    action: Literal["submit", "verify", "send-back"]
    seen_sequence: int
    text: str = field(default="", metadata=at_most(MAX_NOTE))


@dataclass
class NewComment:
    text: str = field(metadata=at_most(MAX_NOTE))
    shape: UUID | None = None


@dataclass
class WorkQuery:
    list: Literal["to-verify", "mine", "draft", "submitted", "returned", "verified"] = "mine"
    offset: int = field(default=0, metadata=within(0, 10**7))


@dataclass
class WorkRow:
    slide: int
    name: str
    assignee: str | None
    state: Sheet.State | None
    shapes: int
    active_minutes: float | None  # for owners


@dataclass
class Progress:
    counts: dict[str, int]
    rows: list[WorkRow]


class SheetView(View):
    @schema(returns=SheetStatus)
    def get(self, request: Request, slide_id: int) -> Response:
        """How far the slide's verification is, with its comments."""
        slide = slide_for(self.user, slide_id)
        sheet = sheets.sheet_of(slide)
        verified_by = list(verification.verifiers(sheet).values_list("name", flat=True))
        since = sheet.sequence if sheet.submitted_sequence is None else sheet.submitted_sequence
        corrected = slide.shapes.filter(sequence__gt=since).values_list("uid", flat=True)
        fields = ("action", "shape__uid", "user__name", "text", "created_at")
        notes = slide.notes.order_by("pk").values_list(*fields)
        status = SheetStatus(
            state=Sheet.State(sheet.state),
            verifiers_needed=verification.verifiers_needed(sheet),
            verified_by=verified_by,
            may_verify=sheets.may_verify(self.user, sheet),
            corrected=list(corrected[:CORRECTED_SHOWN]),
            notes=[NoteEntry(Note.Action(action), *rest) for action, *rest in notes],
        )
        return reply(status)

    @schema(body=Step)
    def post(self, request: Request, slide_id: int) -> Response:
        """Submit, verify or send back. `seen_sequence` comes with the slide's shapes."""
        step = self.body(Step)
        action = Note.Action(step.action)
        verification.take_step(self.user, slide_id, action, step.text, step.seen_sequence)
        return reply()


class CommentsView(View):
    @schema(body=NewComment)
    def post(self, request: Request, slide_id: int) -> Response:
        """Comment on the slide, or on one shape."""
        body = self.body(NewComment)
        verification.comment(self.user, slide_id, body.shape, body.text)
        return reply()


class ActivityView(View):
    @schema()
    def post(self, request: Request, slide_id: int) -> Response:
        """Count the time since the caller's last call as active, if it is short."""
        verification.record_activity(self.user, slide_id)
        return reply()


class DrawingSettingsView(View):
    @schema(returns=labels.DrawingSettings)
    def get(self, request: Request, project_id: int) -> Response:
        """The project's labels and drawing protocol."""
        return reply(labels.drawing_settings(project_for(self.user, project_id, Role.VIEWER).pk))

    @schema(body=labels.DrawingSettings)
    def put(self, request: Request, project_id: int) -> Response:
        """Replace the labels and the protocol. A label without an id is new."""
        labels.save_drawing_settings(self.user, project_id, self.body(labels.DrawingSettings))
        return reply()


class ProgressView(View):
    @schema(query=WorkQuery, returns=Progress)
    def get(self, request: Request, project_id: int) -> Response:
        """How many slides each work list has, and a page of one of them."""
        project = project_for(self.user, project_id, Role.VIEWER)
        query = self.query(WorkQuery)
        slides = Slide.objects.listed().filter(project=project)
        lists = self._lists(slides, project.pk)

        shapes = Shape.objects.live().filter(slide=OuterRef("pk")).values("slide")
        activity = Activity.objects.filter(slide=OuterRef("pk")).values("slide")
        page = lists[query.list].order_by("name", "pk")[query.offset :][:WORK_PAGE]
        rows = page.values_list(
            *("pk", "name", "assignee__name", "sheet__state"),
            Subquery(shapes.annotate(total=Count("pk")).values("total")),
            Subquery(activity.annotate(total=Sum("seconds")).values("total")),
        )
        is_owner = has_role(self.user, project.pk, Role.OWNER)
        progress = Progress(
            counts={"all": slides.count()} | {name: each.count() for name, each in lists.items()},
            rows=[
                WorkRow(
                    pk, name, assignee, state, count or 0, (seconds or 0) / 60 if is_owner else None
                )
                for pk, name, assignee, state, count, seconds in rows
            ],
        )
        return reply(progress)

    def _lists(self, slides: SlideRows, project_id: int) -> dict[str, SlideRows]:
        by_state = {state.value: slides.filter(sheet__state=state) for state in Sheet.State}
        own = Sheet.objects.filter(authors=self.user)
        vouched = Note.objects.filter(
            user=self.user,
            action=Note.Action.VERIFY,
            sequence__gte=F("slide__sheet__edited_sequence"),
        ).filter(sequence__gte=F("slide__sheet__submitted_sequence"))
        waiting = (
            by_state["submitted"].exclude(sheet__in=own).exclude(pk__in=vouched.values("slide"))
        )
        is_reviewer = has_role(self.user, project_id, Role.REVIEWER)
        unfinished = slides.exclude(sheet__state__in=[Sheet.State.SUBMITTED, Sheet.State.VERIFIED])
        return by_state | {
            "to-verify": waiting if is_reviewer else slides.none(),
            "mine": unfinished.filter(Q(assignee=self.user) | Q(sheet__in=own)),
        }
