"""A study's results. Every route here refuses until the study is closed."""

import io
from dataclasses import dataclass, field

from django.http import FileResponse, HttpResponse
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import DOWNLOAD, JPEG, View, download, jpeg, reply, schema, within
from coverslip.errors import NotFound
from coverslip.spreadsheets import write_csv, write_workbook
from coverslip_annotations.studies import blinding, exports, pictures
from coverslip_annotations.studies.figures import matrix_figure
from coverslip_annotations.studies.report import study_report
from coverslip_annotations.studies.results import Outcome, Results
from coverslip_annotations.studies.training_labels import AgreedFigure, agreed_figures

CELL_PAGE = 60


@dataclass
class Cell:
    scale: str
    first_rater: str
    first_said: str
    second_rater: str
    second_said: str
    offset: int = field(default=0, metadata=within(0, 10**7))


@dataclass
class CellItem:
    number: int
    slide: int
    file: str
    x: float
    y: float
    answers: dict[str, str]
    consensus: str


@dataclass
class CellItems:
    count: int
    items: list[CellItem]


@dataclass
class WhichMatrix:
    """For figures: the scale's id, the index of the pair, and whether to drop "cannot tell"."""

    scale: str = ""
    pair: int = field(default=0, metadata=within(0, 10**4))
    sure_only: bool = False


class ClosedStudyView(View):
    def outcome(self, study_id: int) -> Outcome:
        return Outcome(self.user, blinding.unblinded_study(self.user, study_id))


class ResultsView(ClosedStudyView):
    @schema(returns=Results)
    def get(self, request: Request, study_id: int) -> Response:
        """Agreement and consensus, once the study is closed."""
        return reply(self.outcome(study_id).results())


class CellView(ClosedStudyView):
    @schema(query=Cell, returns=CellItems)
    def get(self, request: Request, study_id: int) -> Response:
        """The items in one cell of a matrix, a page at a time."""
        outcome = self.outcome(study_id)
        cell = self.query(Cell)
        said = {cell.first_rater: cell.first_said, cell.second_rater: cell.second_said}
        numbers = outcome.items_where(cell.scale, said)
        page = outcome.study.items.filter(number__in=numbers[cell.offset :][:CELL_PAGE])
        rows = page.order_by("number").values_list("number", "slide", "slide__name", "x", "y")
        items = [
            CellItem(
                *row,
                answers={name: said for name, said in outcome.answers_to(row[0]).items() if said},
                consensus=str(outcome.consensus[row[0]]),
            )
            for row in rows
        ]
        return reply(CellItems(len(numbers), items))


class ItemCropView(View):
    @schema(returns=JPEG)
    def get(self, request: Request, study_id: int, number: int) -> HttpResponse:
        """An item of a closed study."""
        study = blinding.unblinded_study(self.user, study_id)
        crop = pictures.crop(study, pictures.item_numbered(study, number))
        return jpeg(crop, cache_control="private, max-age=60")


class ExportView(ClosedStudyView):
    @schema(query=WhichMatrix, returns=DOWNLOAD)
    def get(self, request: Request, study_id: int, file_name: str) -> FileResponse:
        """votes.csv, consensus.csv, study.xlsx, report.html, matrix.svg or matrix.png."""
        outcome = self.outcome(study_id)
        content = io.BytesIO()
        match file_name:
            case "votes.csv":
                write_csv(exports.vote_rows(self.user, outcome), content)
            case "consensus.csv":
                write_csv(exports.consensus_rows(outcome), content)
            case "study.xlsx":
                sheets = {
                    "Consensus": exports.consensus_rows(outcome),
                    "Votes": exports.vote_rows(self.user, outcome),
                    "Agreement": exports.agreement_rows(outcome.results()),
                }
                write_workbook(sheets, content)
            case "report.html":
                content.write(study_report(self.user, outcome).encode())
            case "matrix.svg" | "matrix.png":
                content.write(self._figure(outcome.results(), is_png=file_name.endswith("png")))
            case _:
                raise NotFound("There is no such export.")
        return download(content, f"{outcome.study.name} {file_name}")

    def _figure(self, results: Results, *, is_png: bool) -> bytes:
        which = self.query(WhichMatrix)
        scale = next((each for each in results.scales if which.scale in (each.id, "")), None)
        found = scale and ((which.sure_only and scale.without_cannot_tell) or scale.agreement)
        if not found or which.pair >= len(found.pairs) or not found.pairs[which.pair].n:
            raise NotFound("There is no such matrix, or it is empty.")
        return matrix_figure(found.pairs[which.pair], found.classes, "png" if is_png else "svg")


class TrainingLabelsView(View):
    @schema(returns=list[AgreedFigure])
    def get(self, request: Request, project_id: int) -> Response:
        """The labels that closed studies give to training."""
        return reply(agreed_figures(self.user, project_id))
