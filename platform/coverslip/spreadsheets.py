"""Writes tables in which users' text stays text and never runs as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

Rows = Iterable[Sequence[object]]
# Where a spreadsheet splits on semicolons or tabs, a cell can also begin within our text.
FORMULA_START = re.compile(r'^(?= *[-=+@\t\r])|(?<=[;\t\r\n])(?="*[-=+@])')
SHEET_ROWS = 2**20


def _as_text(cell: object) -> object:
    return FORMULA_START.sub("'", cell) if isinstance(cell, str) else cell


def write_csv(rows: Rows, out: BinaryIO) -> None:
    # Without the byte-order mark, Excel misreads µ and accented names.
    text = io.TextIOWrapper(out, "utf-8-sig", newline="")
    csv.writer(text).writerows([_as_text(cell) for cell in row] for row in rows)
    text.detach()


def _write_text(sheet: Any, row: int, column: int, text: str, *style: object) -> object:
    """XlsxWriter's own choice would take {=…} for a formula, and <r>…</r> for raw XML."""
    return sheet.write_string(row, column, f"{text} " if text.endswith("</r>") else text, *style)


def write_workbook(sheets: Mapping[str, Rows], out: BinaryIO) -> None:
    """Each table starts with its header. One that is too long for a sheet goes on in the next."""
    import xlsxwriter

    with xlsxwriter.Workbook(out, {"constant_memory": True}) as workbook:
        heading = workbook.add_format({"bold": True})

        def start_sheet(title: str, header: Sequence[object]) -> Any:
            sheet = workbook.add_worksheet(title)
            sheet.add_write_handler(str, _write_text)
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, 30, 18)
            sheet.write_row(0, 0, header, heading)
            return sheet

        for title, table in sheets.items():
            rows = iter(table)
            header = next(rows, ())
            sheet = start_sheet(title, header)
            for number, row in enumerate(rows):
                part, line = divmod(number, SHEET_ROWS - 1)
                if part and not line:
                    sheet = start_sheet(f"{title} {part + 1}", header)
                sheet.write_row(line + 1, 0, row)
