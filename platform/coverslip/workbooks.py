"""Reads a workbook in a process of its own, with bounded memory and time.

A few kilobytes can unpack to gigabytes, or name two cells so far apart that the rectangle between
them takes as much. That memory must not be the server's.
"""

import io
import json
import resource
import subprocess
import sys

from python_calamine import CalamineError, CalamineWorkbook

from coverslip.errors import BadInput, TooLarge

MAX_MEMORY_BYTES = 2 * 10**9
MAX_SECONDS = 60
MAX_TEXT_BYTES = 200 * 10**6


def read_sheets(content: bytes, name: str) -> list[list[list[str]]]:
    command = [sys.executable, "-P", "-m", __name__, str(MAX_MEMORY_BYTES)]
    done = subprocess.run(command, input=content, capture_output=True)
    if done.returncode:
        raise TooLarge(
            f"{name}: the workbook is damaged, or too large once unpacked. "
            "Delete stray cells far from the table, or save it as CSV."
        )
    match json.loads(done.stdout):
        case str(problem):
            raise BadInput(f"{name}: not a readable workbook ({problem}).")
        case sheets:
            return list(sheets) or [[]]


def _cell_text(cell: object) -> str:
    is_whole = isinstance(cell, float) and cell.is_integer()
    return f"{cell:.0f}" if is_whole else str(cell).replace("\0", "").strip()


def _sheets_or_problem(content: bytes) -> list[list[list[str]]] | str:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = (
            workbook.get_sheet_by_name(title, load_merged_cells=False)
            for title in workbook.sheet_names
        )
        return [[list(map(_cell_text, row)) for row in each.to_python(False)] for each in sheets]
    except CalamineError as error:
        return str(error)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    text = json.dumps(_sheets_or_problem(sys.stdin.buffer.read()), separators=(",", ":"))
    if len(text) > MAX_TEXT_BYTES:
        sys.exit(1)
    sys.stdout.write(text)
