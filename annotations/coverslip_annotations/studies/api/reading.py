"""All that a reader can reach. An item is only ever a position in their own order."""

from dataclasses import dataclass
from uuid import UUID

from django.http import HttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import JPEG, View, jpeg, reply, schema
from coverslip.slides.deep_zoom import TILE_SIDE
from coverslip_annotations.studies import blinding, pictures, voting
from coverslip_annotations.studies.design import Design


@dataclass
class Choice:
    name: str
    key: str
    parent: str
    definition: str
    examples: list[str]


@dataclass
class OwnVote:
    position: int
    version: int
    answer: str | None
    is_flagged: bool
    comment: str


@dataclass
class ReadingSheet:
    project: int
    study_name: str
    instructions: str
    choices: list[Choice]
    field_microns: float | None
    starts_with_context: bool
    total: int
    practice_items: int
    is_adjudication: bool
    is_open: bool
    is_submitted: bool
    votes: list[OwnVote]


@dataclass
class Ballots:
    votes: list[voting.Ballot]


@dataclass
class Context:
    """A Deep Zoom image without overlap. A marked figure is at its centre."""

    width: int
    height: int
    tile_size: int
    mpp: float | None


class ReadingView(View):
    @schema(returns=ReadingSheet)
    def get(self, request: Request, reading_id: UUID) -> Response:
        """The caller's own reading: instructions, choices and votes so far."""
        reading = blinding.own_reading(self.user, reading_id)
        design = Design.stored(reading.study.design)
        names = dict(enumerate(design.tree.answers))
        votes = blinding.visible_votes(self.user, reading.study).filter(reading=reading)
        rows = votes.order_by("position", "version").values_list(
            "position", "version", "answer", "is_flagged", "comment"
        )
        latest = {
            position: OwnVote(position, version, None if code is None else names[code], flag, text)
            for position, version, code, flag, text in rows
        }
        sheet = ReadingSheet(
            project=reading.study.project_id,
            study_name=reading.study.name,
            instructions=design.instructions,
            choices=[Choice(**vars(choice)) for choice in design.choices()],
            field_microns=None if design.source == "slides" else design.field_microns,
            # Around a ready-made crop there is seldom more to see.
            starts_with_context=design.source != "crops",
            total=len(reading.item_numbers),
            practice_items=int((reading.item_numbers < 0).sum()),
            is_adjudication=reading.is_adjudication,
            is_open=voting.is_open(reading),
            is_submitted=bool(reading.submitted_at),
            votes=list(latest.values()),
        )
        return reply(sheet)


class VotesView(View):
    @schema(body=Ballots)
    def post(self, request: Request, reading_id: UUID) -> Response:
        """All of the votes are stored, or none."""
        voting.cast_votes(self.user, reading_id, self.body(Ballots).votes)
        return reply()


class SubmitView(View):
    @schema()
    def post(self, request: Request, reading_id: UUID) -> Response:
        """Hand the reading in."""
        voting.submit_reading(self.user, reading_id)
        return reply()


class CropView(View):
    @schema(returns=JPEG)
    def get(self, request: Request, reading_id: UUID, position: int) -> HttpResponse:
        """The item at this position in the reader's own order."""
        reading = blinding.own_reading(self.user, reading_id)
        return jpeg(pictures.crop(reading.study, pictures.item_at(reading, position)))


class ContextView(View):
    @schema(returns=Context)
    def get(self, request: Request, reading_id: UUID, position: int) -> Response:
        """The size of the zoomable area around an item."""
        reading = blinding.own_reading(self.user, reading_id)
        item = pictures.item_at(reading, position)
        window = pictures.context_window(reading.study, item)
        return reply(Context(int(window.width), int(window.height), TILE_SIDE, item.mpp))


class ContextTileView(View):
    @schema(returns=JPEG)
    def get(
        self, request: Request, reading_id: UUID, position: int, depth: int, column: int, row: int
    ) -> HttpResponse:
        """A tile of the area around an item."""
        reading = blinding.own_reading(self.user, reading_id)
        item = pictures.item_at(reading, position)
        return jpeg(pictures.context_tile(reading.study, item, depth, column, row))
