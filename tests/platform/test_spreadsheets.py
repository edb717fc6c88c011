import csv
import io

from hypothesis import example, given
from hypothesis import strategies as st

from coverslip.spreadsheets import write_csv


def written(*cells):
    write_csv([cells], out := io.BytesIO())
    return out.getvalue().decode("utf-8-sig")


@given(st.text('=+-@;,"\t\n a1', max_size=8), st.sampled_from(",;\t"))
@example("fine;=1+1", ";")
def test_no_cell_is_a_formula_whichever_separator_opens_the_file(text, separator):
    rows = csv.reader(io.StringIO(written("first", text, "last"), newline=""), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.startswith(tuple("=+-@"))]


def test_plain_text_and_numbers_stay_as_they_are():
    assert written("look-alike; a = b", -1.5) == "look-alike; a = b,-1.5\r\n"
