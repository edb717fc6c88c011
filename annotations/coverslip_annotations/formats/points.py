"""Tables of points, with a header or as bare pairs of numbers. Errors name the file themselves."""

import math
import re
from contextlib import suppress
from pathlib import Path

from coverslip import tables
from coverslip.errors import BadInput
from coverslip.tables import Row, Table
from coverslip_annotations.formats import shapes
from coverslip_annotations.formats.collector import UNBUILT, Collector
from coverslip_annotations.formats.model import Annotation
from coverslip_annotations.formats.values import SCORE_NAMES
from coverslip_annotations.geometry import MAX_COORDINATE

COLUMN_ORDERS = {"points-xy": ["x", "y", "label"], "points-yx": ["y", "x", "label"]}
FILE_COLUMNS = ("file", "filename", "file name", "image", "slide")
LABEL_COLUMNS = ("label", "class", "classification")
_NUMBER = re.compile(r"[-+]?[\d.,]+([eE][-+]?\d+)?")


def read(path: Path, format: str | None, collector: Collector) -> str:
    """Returns the format. A header that names x and y overrules the order that was given."""
    format, table = _table(path, format)
    x, y = table.require("x"), table.require("y")
    file, label = table.find(*FILE_COLUMNS), table.find(*LABEL_COLUMNS)
    score = table.find(*SCORE_NAMES)
    for row in table.rows:
        collector.place = f"line {row.line}"
        image = row.cells[file] if file else ""
        if image:
            collector.images.append(image)
        if image and not (row.cells[x] or row.cells[y]):
            continue
        position = table.number(row, x), table.number(row, y)
        if max(map(abs, position)) > MAX_COORDINATE:
            raise BadInput(collector.locate(f"A coordinate is beyond ±{MAX_COORDINATE:,.0f}."))
        name = row.cells[label] if label else ""
        annotation = Annotation(UNBUILT, name or None, image=image or None)
        if score:
            annotation.score = math.nan
            with suppress(BadInput):  # Only predictions need it, and they say so if it is missing.
                annotation.score = table.number(row, score)
        collector.add(shapes.points([position]), annotation)
    return format


def _table(path: Path, format: str | None) -> tuple[str, Table]:
    expected = ("x", "y", *FILE_COLUMNS, *LABEL_COLUMNS)
    try:
        table = tables.read_table_file(path, expected=expected)
        table.require("x")
    except BadInput:
        lines = _filled_lines(path)
        if _has_header(list(lines.values()), format):
            raise
    else:
        return "points", table
    if format not in COLUMN_ORDERS:
        cause = "the table has no header" if lines else "the file is empty"
        raise BadInput(
            f"{path.name}: {cause}. For bare points give the format: "
            "points-xy, or points-yx where y comes first, as in TUPAC16."
        )
    columns = COLUMN_ORDERS[format]
    rows = []
    for line, cells in lines.items():
        first, second, label, *rest = [*cells, "", ""]
        if any(rest) or _NUMBER.fullmatch(label):
            raise BadInput(
                f"{path.name}, line {line}: it has more than two numbers and a label. "
                "Add a header that names the columns x and y."
            )
        rows.append(Row(line, dict(zip(columns, (first, second, label), strict=True))))
    return format, Table(path.name, columns, rows)


def _has_header(lines: list[list[str]], format: str | None) -> bool:
    if format in COLUMN_ORDERS:
        return any("x" in map(tables.fold, cells) for cells in lines[: tables.HEADER_SEARCH_ROWS])
    return bool(lines) and not all(map(_NUMBER.fullmatch, lines[0][:2]))


def _filled_lines(path: Path) -> dict[int, list[str]]:
    grid = tables.read_grid(path.read_bytes(), name=path.name, wanted=set())
    return {line: cells for line, cells in enumerate(grid, 1) if any(cells)}
