"""No archive writes or reads outside its folder, or unpacks without bound."""

import io
import stat
import struct
import tarfile
import tracemalloc
import zipfile

import openpyxl
import pytest

from coverslip import tables, workbooks
from coverslip.backups import archive as backups
from coverslip.errors import BadInput, TooLarge
from coverslip.slides import storage
from coverslip.slides.reading.discovery import find_slides
from coverslip_annotations.formats import read_annotations

MEGABYTE = 10**6


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture
def folder(tmp_path):
    """To unpack into. The test fails if it leaves a link, or anything beside the folder."""
    yield (inner := tmp_path / "a" / "b" / "folder")
    for path in tmp_path.rglob("*"):
        assert not path.is_symlink()
        assert path.is_dir() or path.is_relative_to(inner) or path == tmp_path / "archive"


@pytest.fixture
def unzip(tmp_path, folder):
    def unpack(content):
        (tmp_path / "archive").write_bytes(content)
        storage.unpack(tmp_path / "archive", folder)

    return unpack


@pytest.mark.parametrize("name", ["../x", "c/../../x", "..\\x", "c/" * 30 + "x"])
def test_a_zip_of_slides_with_a_path_that_leaves_is_refused_whole(unzip, folder, name):
    with pytest.raises(BadInput, match="cannot be used as a file's name"):
        unzip(zipped([("good.png", "1"), (name, "2")]))
    assert not folder.exists()


def test_an_absolute_path_and_a_link_in_a_zip_become_plain_files_inside(unzip, folder, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    unzip(zipped([(f"{tmp_path}/x", "1"), (link, str(tmp_path))]))
    assert (folder / tmp_path.relative_to("/") / "x").read_text() == "1"
    assert (folder / "link").read_text() == str(tmp_path)


@pytest.mark.parametrize(
    "compression",
    [
        zipfile.ZIP_DEFLATED,
        zipfile.ZIP_BZIP2,
    ],
)
def test_a_zip_that_lies_about_its_size_fills_neither_disk_nor_memory(unzip, folder, compression):
    size = 20 * MEGABYTE
    honest = zipped([("a.tif", bytes(size))], compression)
    lying = honest.replace(struct.pack("<I", size), struct.pack("<I", 9))
    tracemalloc.start()
    try:
        with pytest.raises(BadInput, match="cannot be unpacked"):
            unzip(lying)
        assert tracemalloc.get_traced_memory()[1] < 5 * MEGABYTE
    finally:
        tracemalloc.stop()
    assert not folder.exists()


@pytest.mark.parametrize(
    "lines",
    ["ImageFile=../x.jpg", "A=1\n ImageFile=../x.jpg", "ImageFile=../x.jpg\nimagefile=s.vms"],
)
def test_a_slides_index_cannot_name_a_file_outside(folder, lines):
    folder.mkdir(parents=True)
    (folder / "s.vms").write_text(f"[Virtual Microscope Specimen]\n{lines}\n")
    assert "outside its own folder" in find_slides([folder])[0].problem


@pytest.mark.parametrize(
    ("name", "kind", "mode"),
    [
        ("../x", tarfile.REGTYPE, "w"),
        ("slides/x", tarfile.SYMTYPE, "w"),
        ("slides/x", tarfile.LNKTYPE, "w"),
        ("slides/x", tarfile.FIFOTYPE, "w"),
        ("slides/x", tarfile.REGTYPE, "w:gz"),
    ],
)
def test_a_backup_holds_only_plain_files_inside_and_is_not_compressed(
    tmp_path, folder, name, kind, mode
):
    manifest = b'{"format": 1, "coverslip": "0", "files": 0, "only_referred_to": [], "missing": []}'

    def restore(mode, *extra):
        with tarfile.open(tmp_path / "archive", mode) as archive:
            for each in (
                tarfile.TarInfo(backups.DATABASE),
                tarfile.TarInfo(backups.MANIFEST),
                *extra,
            ):
                each.size = len(manifest) * each.isreg()
                archive.addfile(each, io.BytesIO(manifest))
        backups._unpack(tmp_path / "archive", folder, lambda *_: None)

    restore("w")
    odd = tarfile.TarInfo(name)
    odd.type, odd.linkname = kind, "../../x"
    with pytest.raises(BadInput, match="no backup of Coverslip's"):
        restore(mode, odd)


def workbook(**cells):
    book = openpyxl.Workbook()
    for place, value in cells.items():
        book.active[place] = value
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def read(content):
    return tables.read_table(content, name="t", expected=["file"])


def test_a_workbook_with_a_cell_in_its_far_corner_is_refused():
    with pytest.raises(TooLarge, match="stray cells"):
        read(workbook(A1="file", CU1000000="x"))


def test_a_workbook_that_unpacks_past_its_memory_is_refused(monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_MEMORY_BYTES", 100 * MEGABYTE)
    with zipfile.ZipFile(io.BytesIO(workbook(A1="file", A2="SHORT"))) as small:
        members = [(name, small.read(name)) for name in small.namelist()]
    assert read(zipped(members)).rows[0].cells == {"file": "SHORT"}
    swollen = [(name, part.replace(b"SHORT", b"x" * 40 * MEGABYTE)) for name, part in members]
    with pytest.raises(TooLarge, match="too large once unpacked"):
        read(zipped(swollen))


def test_a_small_table_cannot_stand_for_a_hundred_million_empty_cells():
    header = ",".join(["file", *map(str, range(10**4))])
    with pytest.raises(TooLarge, match="at most 50,000,000 cells"):
        read((header + "\na" * 10**4).encode())


def test_a_zip_given_as_annotations_is_not_unpacked(tmp_path, folder):
    (tmp_path / "archive").write_bytes(zipped([("../x.geojson", "[]")]))
    with pytest.raises(BadInput, match="not a readable workbook"):
        read_annotations(tmp_path / "archive")
