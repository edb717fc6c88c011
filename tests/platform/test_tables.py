import io
import json

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from coverslip.errors import BadInput
from coverslip.slides.models import Slide
from coverslip.tables import read_table
from tests.platform.slide_rows import add_rows


def label(lab, content, apply=True, **mapping):
    body = {"table": SimpleUploadedFile("t", content), "mapping": json.dumps(mapping)}
    return lab.owner.ok(
        "POST", f"{lab.url}/slides/labels/", body | {"apply": apply}, format="multipart"
    )


def labels(*fields):
    return list(Slide.objects.order_by("pk").values_list(*fields))


@pytest.mark.parametrize(
    "content",
    [
        "file,site\na,Zürich\n".encode(),
        "\ufefffile;site\r\n\r\na;Zürich\r\n;\r\n".encode(),
        "file\tsite\na\tZürich".encode("utf-16"),
        "file;site\ra;Zürich\r".encode("cp1252"),
        'Slides, spring\n\nfile;site\n"a"; Zürich \n'.encode(),
        "sep=;\nfile;site;\na;Zürich;\n".encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(content):
    table = read_table(content, name="t", expected=["file"])
    assert [row.cells for row in table.rows] == [{"file": "a", "site": "Zürich"}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the table is empty"),
        (b"\x89PNG\0\0\0\x81", "not a table"),
        (b"PK\x03\x04cut", "not a readable workbook"),
        (b"file,Site,site\na,b,c", "two columns are called 'site'"),
        (b"file,site\na,b,c", "line 2: it has more cells"),
        (b'file,site\na,"b\nc,d', "Check its quotes"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(content, cause):
    with pytest.raises(BadInput, match=f"^t.*{cause}"):
        read_table(content, name="t", expected=["file"])


def test_a_workbook_with_a_cover_sheet_a_title_and_numbers_for_names(lab):
    add_rows(lab, "007.tiff")
    workbook, content = openpyxl.Workbook(), io.BytesIO()
    workbook.active.append(["Read me"])
    sheet = workbook.create_sheet()
    for row in (["Cohort"], [], ["Slide ID", "Patient", "DIAGNOSIS", "Grade"], [7, 12, "idc", 2]):
        sheet.append(row)
    workbook.save(content)
    assert label(lab, content.getvalue())["problems"] == []
    assert labels("case", "diagnosis", "metadata") == [("12", "IDC", {"Grade": "2"})]


def test_a_preview_shows_changes_and_unmatched_rows_and_changes_nothing(lab):
    (slide,) = add_rows(lab, "A-01.svs", diagnosis="benign", site="Leeds")
    report = label(lab, b"Scan,Dx,site\na-1,DCIS,\nb,IDC,\n", False, file="Scan", diagnosis="Dx")
    assert report["changes"] == [
        {"slide": slide, "name": "A-01.svs", "field": "diagnosis", "old": "benign", "new": "DCIS"}
    ]
    assert report["problems"] == [
        "t, line 3: 'b' is missing: the project has no slide of that name."
    ]
    assert labels("diagnosis") == [("benign",)]


@pytest.mark.parametrize(
    ("slides", "typed", "exact"),
    [
        (["a.svs", "a.ndpi"], "a", "A.NDPI"),
        (["01.svs", "001.svs"], "1", "001"),
        (["x/a.svs", "y/a.svs"], "a.svs", r"D:\scans\y\a.svs"),
    ],
)
def test_a_name_that_fits_two_slides_labels_neither(lab, slides, typed, exact):
    add_rows(lab, *slides)
    (problem,) = label(lab, f"file,site\n{typed},Leeds\n{exact},York".encode())["problems"]
    assert problem == f"t, line 2: '{typed}' could be {min(slides)} or {max(slides)}."
    assert labels("site") == [("",), ("York",)]


def test_an_accent_written_two_ways_is_one_case(lab):
    add_rows(lab, "a.svs", "b.svs")
    label(lab, "file,case,split\na,\u00c41,test\nb,A\u03081,".encode())
    assert labels("case", "split") == [("Ä1", "test")] * 2


def test_rows_that_disagree_are_both_left_out(lab):
    add_rows(lab, "a.svs")
    (problem,) = label(lab, b"file,site\na,Leeds\na.svs,York")["problems"]
    assert "Neither row is used" in problem
    assert labels("site") == [("",)]


def test_a_table_without_a_header_does_not_lose_its_first_row_silently(lab):
    add_rows(lab, "a.svs", "b.svs")
    (problem,) = label(lab, b"a.svs,DCIS\nb.svs,IDC", file="a.svs", diagnosis="DCIS")["problems"]
    assert "Add a header row" in problem


@pytest.mark.parametrize(
    ("table", "name", "mapping", "expected"),
    [
        ("midogpp-slides-semicolon", "002.tiff", {"split": "Dataset"}, {"split": "train"}),
        (
            "tcga-brca-er-labels",
            "TCGA-A1-A0SK-01Z-00-DX1.A44D70FA-4D96-43F4-9DD7-A61535786297.svs",
            {},
            {"case": "TCGA-A1-A0SK", "site": "A1", "metadata": {"ER_Status_By_IHC": "negative"}},
        ),
        (
            "bcss-slide-magnifications",
            "TCGA-A1-A0SK-01Z-00-DX1.A44D70FA-4D96-43F4-9DD7-A61535786297.svs",
            {"case": "column 1"},
            {"case": "TCGA-A1-A0SK", "mpp": None},
        ),
        (
            "camelyon17-stage-labels",
            "patient_000_node_1.tif",
            {"file": "patient", "diagnosis": "stage"},
            {"case": "", "diagnosis": "negative"},
        ),
    ],
)
def test_published_tables(lab, real_data, table, name, mapping, expected):
    add_rows(lab, name)
    report = label(lab, (real_data / "tables" / f"{table}.csv").read_bytes(), **mapping)
    assert report["matched"] == 1
    assert Slide.objects.values(*expected).get() == expected


def test_a_minus_is_an_answer_where_there_are_pluses():
    def cells(content):
        return [row.cells["b"] for row in read_table(content, name="t.csv", expected=["a"]).rows]

    assert cells(b"a,b\n+,-\n+,NA") == ["-", ""]
    assert cells(b"a,b\nDCIS,-") == [""]
