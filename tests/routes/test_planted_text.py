"""Names and comments that look like formulas and markup, in whatever the server sends."""

import csv
import io
from email.message import EmailMessage
from xml.etree import ElementTree

import openpyxl
import pytest

from coverslip.projects.models import Project
from tests.routes.furnishing import PLANTED
from tests.routes.table import COMPARED, OWNER, Row


def fetch(world, path, query=None):
    response = world.send(OWNER, Row(OWNER, f"GET {path}", query))
    assert response.status_code == 200
    return response


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("slides/{slide}/annotations/export/", {"format": "csv"}),
        ("projects/{project}/annotations/export/", {"format": "csv"}),
        ("projects/{project}/counts.csv", None),
        ("projects/{project}/audit/export/", None),
        ("projects/{project}/figures/table.csv", COMPARED),
        ("evaluations/{evaluation}/export/verdicts.csv", None),
        ("studies/{study}/export/votes.csv", None),
        ("studies/{study}/export/consensus.csv", None),
    ],
)
def test_no_cell_of_a_csv_file_is_a_formula(world, path, query):
    rows = csv.reader(io.StringIO(fetch(world, path, query).body.decode("utf-8-sig")))
    cells = [cell for row in rows for cell in row if PLANTED in cell]
    assert cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_no_cell_of_a_workbook_is_a_formula(world):
    workbook = openpyxl.load_workbook(
        io.BytesIO(fetch(world, "studies/{study}/export/study.xlsx").body)
    )
    cells = [cell for sheet in workbook for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if PLANTED in str(cell.value)} == {"s"}


@pytest.mark.parametrize(
    ("path", "query"),
    [
        ("slides/{slide}/annotations/export/", {"format": "asap"}),
        ("studies/{study}/export/matrix.svg", None),
    ],
)
def test_a_name_makes_no_element_in_xml(world, path, query):
    document = fetch(world, path, query).body
    assert b"planted" in document
    assert not ElementTree.fromstring(document).findall(".//*[@id='planted']")


@pytest.mark.parametrize("name", [PLANTED, "a\r\nSet-Cookie: b=c", "../µ\\.exe\x7f", "\x01\x1b"])
def test_a_name_in_a_header_stays_a_files_name(world, name):
    Project.objects.filter(pk=world.ours["project"]).update(name=name)
    response = fetch(world, "projects/{project}/annotations/export/", {"format": "csv"})
    assert response["Content-Disposition"].isprintable()
    headers = EmailMessage()
    headers["Content-Disposition"] = response["Content-Disposition"]
    assert headers.is_attachment()
    assert list(headers["Content-Disposition"].params) == ["filename"]
    assert headers.get_filename().endswith(".csv")
    assert "/" not in headers.get_filename()
