"""Reads a table as people really save it: CSV with any usual separator, or a workbook."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from coverslip.errors import BadInput, TooLarge
from coverslip.workbooks import read_sheets

MAX_TABLE_BYTES = 100 * 10**6
MAX_CELLS = 50 * 10**6
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
SEPARATORS = ",;\t|"
HEADER_SEARCH_ROWS = 30
NO_VALUE = {"na", "n/a", "#n/a", "nan", "null", "-"}

Grid = list[list[str]]


def fold(text: str) -> str:
    """The form in which names compare: letter case, spaces and underscores do not count."""
    return " ".join(text.replace("_", " ").casefold().split())


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: list[Row]

    def find(self, *names: str) -> str | None:
        """The first of the names that is a column, spelt as the table spells it."""
        spelt = {fold(column): column for column in self.columns}
        return next((spelt[fold(name)] for name in names if fold(name) in spelt), None)

    def require(self, *names: str) -> str:
        if column := self.find(*names):
            return column
        shown = ", ".join(self.columns[:20])[:400]
        raise BadInput(f"{self.name}: there is no column '{names[0]}'. Its columns are: {shown}.")

    def number(self, row: Row, column: str) -> float:
        text = row.cells[column]
        place = f"{self.name}, line {row.line}: {column} is '{text}'"
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise BadInput(f"{place}, which reads two ways. Use a decimal point and no commas.")
        if not re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?", text):
            raise BadInput(f"{place}, which is not a number.")
        return float(text.replace(",", "."))


def read_table_file(path: Path, *, expected: Collection[str]) -> Table:
    with path.open("rb") as file:
        return read_table(file.read(MAX_TABLE_BYTES + 1), name=path.name, expected=expected)


def read_table(content: bytes, *, name: str, expected: Collection[str]) -> Table:
    """`expected` column names tell the header from a title above it; none of them is required."""
    wanted = {fold(column) for column in expected}
    grid = read_grid(content, name=name, wanted=wanted)
    if not any(any(cells) for cells in grid):
        raise BadInput(f"{name}: the table is empty.")
    return _table(grid, _header(grid, wanted)[1], name)


def read_grid(content: bytes, *, name: str, wanted: set[str]) -> Grid:
    """All cells, with no row taken for the header."""
    if len(content) > MAX_TABLE_BYTES:
        raise TooLarge(f"{name}: a table may have at most {MAX_TABLE_BYTES // 10**6} MB.")
    if content.startswith(WORKBOOK_SIGNATURES):
        return max(read_sheets(content, name), key=lambda sheet: _header(sheet, wanted)[0])
    return _delimited(content, name, wanted)


def _delimited(content: bytes, name: str, wanted: set[str]) -> Grid:
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise BadInput(f"{name}: not a table. Save it as CSV or as an Excel workbook.")

    def split(part: str, separator: str, strict: bool) -> Grid:
        lines = io.StringIO(part, newline=None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            return [[cell.strip() for cell in cells] for cells in reader]
        except csv.Error as error:
            raise BadInput(f"{name}, line {reader.line_num}: {error}. Check its quotes.") from error

    start = text[:100_000]
    separator = max(SEPARATORS, key=lambda option: _header(split(start, option, False), wanted)[0])
    return split(text, separator, True)


def _header(grid: Grid, wanted: set[str]) -> tuple[tuple[int, int], int]:
    """How much the likeliest row looks like the header, and its index."""
    top = grid[:HEADER_SEARCH_ROWS]
    widths = [sum(map(bool, cells)) for cells in top]
    named = [len(wanted & {fold(cell) for cell in cells}) for cells in top]
    if any(named):
        index = max(range(len(top)), key=lambda row: (named[row], widths[row]))
    else:
        # A title fills a cell or two; a header fills nearly as many as the rows below it.
        usual = Counter(filter(None, widths)).most_common(1)
        enough = min(usual[0][0], max(2, usual[0][0] - 1)) if usual else 0
        index = next((row for row, width in enumerate(widths) if width >= enough), 0)
    return ((named[index], widths[index]) if top else (0, 0)), index


def _table(grid: Grid, header_index: int, name: str) -> Table:
    header, body = grid[header_index], grid[header_index + 1 :]
    if len(header) * len(body) > MAX_CELLS:
        raise TooLarge(f"{name}: a table may have at most {MAX_CELLS:,} cells, empty ones too.")
    counts = Counter(fold(title) for title in header if title)
    if repeated := [title for title, count in counts.items() if count > 1]:
        raise BadInput(f"{name}: two columns are called '{repeated[0]}'. Rename one.")
    columns = {
        index: title or f"column {index + 1}"
        for index, title in enumerate(header)
        if title or any(index < len(cells) and cells[index] for cells in body)
    }
    # Where there are pluses, a minus is an answer.
    no_value = NO_VALUE - {"-"} if any("+" in cells for cells in body) else NO_VALUE
    rows = []
    for line, cells in enumerate(body, header_index + 2):
        if any(cells[len(header) :]):
            raise BadInput(f"{name}, line {line}: it has more cells than the header has columns.")
        if any(cells) and cells != header:
            filled = ["" if cell.casefold() in no_value else cell for cell in cells]
            filled += [""] * (len(header) - len(cells))
            rows.append(Row(line, {title: filled[index] for index, title in columns.items()}))
    return Table(name, list(columns.values()), rows)
