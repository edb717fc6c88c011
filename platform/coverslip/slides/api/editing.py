import json
from dataclasses import asdict, dataclass, field
from typing import Literal

from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import File, View, at_most, reply, schema
from coverslip.errors import BadInput
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides import bin as slide_bin
from coverslip.slides import labels
from coverslip.tables import MAX_TABLE_BYTES, read_table

MANY_SLIDES = {"serializer_kwargs": {"max_length": 30_000, "allow_empty": False}}
LABEL = at_most(labels.MAX_LABEL_LENGTH)


@dataclass
class SlideEdit:
    """Only the fields that are sent change."""

    slides: list[int] = field(metadata=MANY_SLIDES)
    case: str = field(default="", metadata=LABEL)
    diagnosis: str = field(default="", metadata=LABEL)
    split: str = field(default="", metadata=LABEL)
    specimen: str = field(default="", metadata=LABEL)
    site: str = field(default="", metadata=LABEL)
    mpp: float | None = None
    assignee: int | None = None


@dataclass
class LabelsUpload:
    """`mapping` is a JSON object from a label, or "file", to the table's column for it."""

    table: File
    mapping: str = "{}"
    apply: bool = False


@dataclass
class BinAction:
    action: Literal["bin", "restore", "delete"]
    slides: list[int] = field(metadata=MANY_SLIDES)


class EditView(View):
    @schema(body=SlideEdit)
    def post(self, request: Request, project_id: int) -> Response:
        """Set labels, scale or assignee on many slides, all or none."""
        edit = asdict(self.body(SlideEdit))
        slides = edit.pop("slides")
        sent = {name: value for name, value in edit.items() if name in request.data}
        labels.edit_slides(self.user, project_id, slides, sent)
        return reply()


class LabelsTableView(View):
    parser_classes = [MultiPartParser]

    @schema(body=LabelsUpload, returns=labels.LabelsReport)
    def post(self, request: Request, project_id: int) -> Response:
        """What a labels table would change; with `apply`, what it has changed."""
        project_for(self.user, project_id, Role.OWNER)
        upload = self.body(LabelsUpload)
        try:
            mapping = {name: str(column) for name, column in json.loads(upload.mapping).items()}
        except (ValueError, AttributeError) as error:
            raise BadInput("The mapping must be a JSON object.") from error
        table = read_table(
            upload.table.read(MAX_TABLE_BYTES + 1),
            name=str(upload.table.name),
            expected=labels.expected_columns(mapping),
        )
        return reply(
            labels.label_from_table(self.user, project_id, table, mapping, apply=upload.apply)
        )


class BinView(View):
    @schema(body=BinAction)
    def post(self, request: Request, project_id: int) -> Response:
        """Move slides to the bin, put them back, or delete binned ones with their annotations."""
        body = self.body(BinAction)
        act = {
            "bin": slide_bin.move_to_bin,
            "restore": slide_bin.restore,
            "delete": slide_bin.delete_for_good,
        }[body.action]
        act(self.user, project_id, body.slides)
        return reply()
