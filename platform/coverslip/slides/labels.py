"""A slide's labels: edited in bulk, or taken from a table after a preview."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass

from django.db import transaction

from coverslip.accounts.models import User
from coverslip.errors import BadInput, Conflict
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides.matching import SlideMatcher
from coverslip.slides.models import Slide, Split
from coverslip.tables import Row, Table, fold

MAX_LABEL_LENGTH = 200
MPP_RANGE = (0.01, 100.0)
LABEL_FIELDS = ("case", "diagnosis", "split", "specimen", "site")
COLUMN_NAMES = {
    "file": ("file", "filename", "file name", "slide", "slide id", "slide name", "image", "name"),
    "case": ("case", "case id", "patient", "patient id"),
    "diagnosis": ("diagnosis",),
    "split": ("split",),
    "specimen": ("specimen",),
    "site": ("site",),
}
EXPECTED_COLUMNS = [name for names in COLUMN_NAMES.values() for name in names]
DIAGNOSES = {"benign": "benign", "dcis": "DCIS", "idc": "IDC"}
SPLITS = {split.value: split.value for split in Split} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "testing": "test",
}


@dataclass
class LabelChange:
    slide: int
    name: str
    field: str
    old: str
    new: str


@dataclass
class LabelsReport:
    columns: list[str]
    mapping: dict[str, str]
    matched: int
    changes: list[LabelChange]
    problems: list[str]


def expected_columns(mapping: dict[str, str] | None) -> list[str]:
    return [*EXPECTED_COLUMNS, *filter(None, (mapping or {}).values())]


def clean_label(field: str, value: str) -> str:
    # macOS writes an accent as a character of its own, which would make one case two.
    value = " ".join(unicodedata.normalize("NFC", value).split())
    if len(value) > MAX_LABEL_LENGTH:
        raise BadInput(f"the {field} is longer than {MAX_LABEL_LENGTH} characters.")
    if field == "split" and value:
        if fold(value) not in SPLITS:
            raise BadInput(f"the split '{value}' is none of {', '.join(Split.values)}.")
        return SPLITS[fold(value)]
    return DIAGNOSES.get(fold(value), value) if field == "diagnosis" else value


def clean_mpp(mpp: float | None) -> float | None:
    if mpp is not None and not MPP_RANGE[0] <= mpp <= MPP_RANGE[1]:  # NaN is in no range.
        low, high = MPP_RANGE
        raise BadInput(f"A scale lies between {low:g} and {high:g} µm/px; {mpp:g} does not.")
    return mpp


def settle_splits(slides: Iterable[Slide]) -> list[Slide]:
    """Give each case's split to its slides that have none, and return those.

    A case in two splits would let a model be tested on a patient that it has seen.
    """
    cases = defaultdict(list)
    for slide in slides:
        cases[slide.case_key].append(slide)
    settled = []
    for members in cases.values():
        splits = sorted({slide.split for slide in members} - {""})
        if len(splits) > 1:
            raise Conflict(
                f"Case '{members[0].case}' would be in both {splits[0]} and {splits[1]}. "
                "All slides of a case share one split."
            )
        for slide in members:
            if splits and not slide.split:
                slide.split = splits[0]
                settled.append(slide)
    return settled


def _labelled_slides(project_id: int) -> dict[int, Slide]:
    fields = ("name", "folder", "digest", "metadata", "project_id", *LABEL_FIELDS)
    return Slide.objects.listed().filter(project_id=project_id).only(*fields).in_bulk()


def _store(slides: Iterable[Slide]) -> None:
    for slide in set(slides):
        slide.save(update_fields=[*LABEL_FIELDS, "metadata"])


def enforce_splits(project_id: int) -> None:
    _store(settle_splits(_labelled_slides(project_id).values()))


@transaction.atomic
def edit_slides(
    user: User, project_id: int, slide_ids: Collection[int], values: dict[str, str | float | None]
) -> None:
    """Set any of the labels, `mpp` and `assignee` on many slides, all or none."""
    project = project_for(user, project_id, Role.OWNER)
    columns: dict[str, object] = {
        field: clean_label(field, str(values[field] or ""))
        for field in LABEL_FIELDS
        if field in values
    }
    if "mpp" in values:
        columns["mpp"] = None if values["mpp"] is None else clean_mpp(float(values["mpp"]))
    if "assignee" in values:
        columns["assignee_id"] = values["assignee"]
        able = project.memberships.filter(role__in=Role.ANNOTATOR.and_higher())
        if values["assignee"] not in (None, *able.values_list("user", flat=True)):
            raise BadInput("Slides can be given only to a member who may annotate.")
    chosen = Slide.objects.listed().filter(project=project, pk__in=slide_ids)
    if chosen.update(**columns) != len(set(slide_ids)):
        raise BadInput("Some of these slides are not in the project, or there is nothing to set.")
    if {"case", "split"} & columns.keys():
        enforce_splits(project_id)


def _complete_mapping(table: Table, chosen: dict[str, str]) -> dict[str, str]:
    """Fields that the user left open take a column of their name, unless it has another use."""
    chosen = {field: column and table.require(column) for field, column in chosen.items()}
    found = {field: table.find(*names) for field, names in COLUMN_NAMES.items()}
    guessed = {field: column for field, column in found.items() if column not in chosen.values()}
    return {field: column for field, column in (guessed | chosen).items() if column}


def label_from_table(
    user: User, project_id: int, table: Table, mapping: dict[str, str] | None, *, apply: bool
) -> LabelsReport:
    """Good rows count and the others are reported. An empty cell changes nothing."""
    with transaction.atomic() if apply else nullcontext():
        slides = _labelled_slides(project_for(user, project_id, Role.OWNER).pk)
        if unknown := set(mapping or ()) - set(COLUMN_NAMES):
            raise BadInput(f"'{unknown.pop()}' is none of {', '.join(COLUMN_NAMES)}.")
        mapping = _complete_mapping(table, mapping or {})
        report = LabelsReport(table.columns, mapping, 0, [], [])
        if "file" not in mapping:
            if apply:
                table.require("file")
            report.problems.append("Choose the column that holds the slides' file names.")
            return report

        for slide, values in _values_by_slide(table, slides.values(), report).items():
            report.matched += 1
            for field, value in values.items():
                _change(slide, field, value, report)
        try:
            for slide in settle_splits(slides.values()):
                report.changes.append(LabelChange(slide.pk, slide.name, "split", "", slide.split))
        except Conflict as error:
            if apply:
                raise Conflict(f"{table.name}: {error} No label was changed.") from error
            report.problems.insert(0, str(error))
        if apply:
            _store(slides[change.slide] for change in report.changes)
        return report


def _values_by_slide(
    table: Table, slides: Iterable[Slide], report: LabelsReport
) -> dict[Slide, dict[str, str]]:
    matcher = SlideMatcher(slides)
    found: dict[Slide, dict[str, str]] = {}
    disputed = set()
    with suppress(BadInput):
        first = matcher.find(report.mapping["file"])
        report.problems.append(
            f"{table.name}: the row of {first.name} was taken for the header. Add a header row."
        )
    for row in table.rows:
        try:
            if not (name := row.cells[report.mapping["file"]]):
                raise BadInput("it names no file.")
            slide, values = matcher.find(name), _row_values(row, report.mapping)
            earlier = found.setdefault(slide, {})
            if clash := [key for key in values if earlier.get(key, values[key]) != values[key]]:
                disputed.add(slide)
                raise BadInput(f"'{name}' has another {clash[0]} further up. Neither row is used.")
            earlier.update(values)
        except BadInput as error:
            report.problems.append(f"{table.name}, line {row.line}: {error}")
    return {slide: values for slide, values in found.items() if slide not in disputed}


def _row_values(row: Row, mapping: dict[str, str]) -> dict[str, str]:
    labels = {
        field: clean_label(field, row.cells[mapping[field]])
        for field in LABEL_FIELDS
        if field in mapping
    }
    others = {
        # A column that is called like a label but was not chosen for it must not set it.
        f"{column} (table)" if column in LABEL_FIELDS else column: cell
        for column, cell in row.cells.items()
        if column not in mapping.values()
    }
    return {field: value for field, value in (labels | others).items() if value}


def _change(slide: Slide, field: str, value: str, report: LabelsReport) -> None:
    store = vars(slide) if field in LABEL_FIELDS else slide.metadata
    if (old := store.get(field, "")) != value:
        store[field] = value
        report.changes.append(LabelChange(slide.pk, slide.name, field, old, value))
