"""For those who set up and run a study."""

from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Count
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.accounts.models import User
from coverslip.api import File, View, at_most, reply, schema, within
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides.matching import SlideMatcher
from coverslip.slides.models import Slide
from coverslip.tables import MAX_TABLE_BYTES, read_table
from coverslip_annotations.regions.models import Shape
from coverslip_annotations.studies import blinding, lifecycle, sampling, voting
from coverslip_annotations.studies.design import Design, Detection, checked
from coverslip_annotations.studies.models import Study


@dataclass
class OwnProgress:
    reading: UUID
    answered: int
    total: int
    is_submitted: bool
    is_open: bool


@dataclass
class StudySummary:
    id: int
    project: int
    name: str
    state: Study.State
    own: OwnProgress | None


@dataclass
class ReaderProgress:
    number: int
    name: str
    user: int | None
    answered: int
    total: int
    is_submitted: bool
    is_replaced: bool
    is_adjudicator: bool
    other_role: str


@dataclass
class StudyDetail(StudySummary):
    design: Design
    items: int
    is_imported: bool
    early_reason: str
    readers: list[ReaderProgress]


@dataclass
class StudyDraft:
    name: str
    design: Design


@dataclass
class StudyOptions:
    default_design: Design
    marks_by_label: dict[str, int]
    folders: list[str]


@dataclass
class Preview:
    items: int
    cases: int
    showings: int


@dataclass
class DetectionsTable:
    table: File
    least_score: float = 0.0


@dataclass
class Replacement:
    number: int = field(metadata=within(0, 1000))
    user: int


@dataclass
class Closing:
    early_reason: str = field(default="", metadata=at_most(voting.MAX_TEXT))


@dataclass
class Adjudicator:
    user: int


def _summary(user: User, study: Study) -> StudySummary:
    own = None
    if reading := study.readings.filter(user=user, replaced_at=None).first():
        counts = blinding.answered_count(reading), len(reading.item_numbers)
        own = OwnProgress(reading.pk, *counts, bool(reading.submitted_at), voting.is_open(reading))
    return StudySummary(study.pk, study.project_id, study.name, Study.State(study.state), own)


def _detail(user: User, study: Study) -> StudyDetail:
    return StudyDetail(
        **vars(_summary(user, study)),
        design=Design.stored(study.design),
        items=study.items.filter(number__gte=0).count(),
        is_imported=study.is_imported,
        early_reason=study.early_reason,
        readers=[
            ReaderProgress(
                number=reading.number,
                name=reading.name,
                user=reading.user_id,
                answered=blinding.answered_count(reading),
                total=len(reading.item_numbers),
                is_submitted=bool(reading.submitted_at),
                is_replaced=bool(reading.replaced_at),
                is_adjudicator=reading.is_adjudication,
                other_role=reading.other_role,
            )
            for reading in study.readings.all()
        ],
    )


class StudiesView(View):
    @schema(returns=list[StudySummary])
    def get(self, request: Request, project_id: int) -> Response:
        """The studies that the caller may see, with their own reading of each."""
        project = project_for(self.user, project_id, Role.READER)
        studies = blinding.visible_studies(self.user, project.pk).defer("design").order_by("-pk")
        return reply([_summary(self.user, study) for study in studies])

    @schema(body=StudyDraft, returns=StudyDetail, status=201)
    def post(self, request: Request, project_id: int) -> Response:
        """Make a draft."""
        draft = self.body(StudyDraft)
        study = lifecycle.create_study(self.user, project_id, draft.name, draft.design)
        return reply(_detail(self.user, study), 201)


class OptionsView(View):
    @schema(returns=StudyOptions)
    def get(self, request: Request, project_id: int) -> Response:
        """The default protocol, and what the project has to make items of."""
        slides = Slide.objects.listed().filter(
            project=project_for(self.user, project_id, Role.OWNER)
        )
        kinds = [Shape.Kind.POINT, Shape.Kind.AREA]
        marks = Shape.objects.live().filter(slide__in=slides, kind__in=kinds).exclude(label=None)
        counts = dict(marks.values_list("label__name").annotate(Count("pk")))
        folders = slides.exclude(folder="").order_by("folder").values_list("folder", flat=True)
        return reply(StudyOptions(Design(), counts, list(folders.distinct())))


class PreviewView(View):
    @schema(body=Design, returns=Preview)
    def post(self, request: Request, project_id: int) -> Response:
        """What a study with this protocol would hold."""
        project = project_for(self.user, project_id, Role.OWNER)
        design = checked(self.body(Design))
        _, counted = sampling.draw_items(sampling.candidates(project.pk, design), design)
        showings = len(sampling.reading_order(design, len(counted), 0))
        return reply(Preview(len(counted), len({c.slide.case_key for c in counted}), showings))


class DetectionsView(View):
    parser_classes = [MultiPartParser]

    @schema(body=DetectionsTable, returns=list[Detection])
    def post(self, request: Request, project_id: int) -> Response:
        """Read a model's detections for a protocol, from a table with file, x, y and score."""
        project = project_for(self.user, project_id, Role.OWNER)
        body = self.body(DetectionsTable)
        content = body.table.read(MAX_TABLE_BYTES + 1)
        table = read_table(content, name=str(body.table.name), expected=["file", "x", "y"])
        file, x, y = (table.require(name) for name in ("file", "x", "y"))
        score = table.require("score") if body.least_score else None
        matcher = SlideMatcher(
            Slide.objects.listed().filter(project=project).only("name", "folder")
        )
        return reply(
            [
                Detection(matcher.find(row.cells[file]).pk, *(table.number(row, c) for c in (x, y)))
                for row in table.rows
                if not score or table.number(row, score) >= body.least_score
            ]
        )


class StudyView(View):
    @schema(returns=StudyDetail)
    def get(self, request: Request, study_id: int) -> Response:
        """The protocol and each reader's progress; never a vote."""
        return reply(_detail(self.user, blinding.study_for(self.user, study_id)))

    @schema(body=StudyDraft, returns=StudyDetail)
    def put(self, request: Request, study_id: int) -> Response:
        """Change a draft."""
        draft = self.body(StudyDraft)
        study = lifecycle.revise_draft(self.user, study_id, draft.name, draft.design)
        return reply(_detail(self.user, study))

    @schema()
    def delete(self, request: Request, study_id: int) -> Response:
        """Delete a draft."""
        lifecycle.delete_draft(self.user, study_id)
        return reply()


class StartView(View):
    @schema(returns=StudyDetail)
    def post(self, request: Request, study_id: int) -> Response:
        """Freeze the protocol, draw the items and open the readings."""
        return reply(_detail(self.user, lifecycle.start_study(self.user, study_id)))


class ReplaceView(View):
    @schema(body=Replacement)
    def post(self, request: Request, study_id: int) -> Response:
        """Give a reader's place to another, who starts afresh."""
        body = self.body(Replacement)
        lifecycle.replace_reader(self.user, study_id, body.number, body.user)
        return reply()


class CloseView(View):
    @schema(body=Closing)
    def post(self, request: Request, study_id: int) -> Response:
        """Close and unblind. Before all have submitted, it needs a reason."""
        lifecycle.close_study(self.user, study_id, self.body(Closing).early_reason)
        return reply()


class AdjudicateView(View):
    @schema(body=Adjudicator)
    def post(self, request: Request, study_id: int) -> Response:
        """Appoint someone to rule on the items without consensus."""
        lifecycle.appoint_adjudicator(self.user, study_id, self.body(Adjudicator).user)
        return reply()
