"""Backups and upgrades, each command in a process of its own."""

import io
import json
import shutil
import sqlite3
import tarfile
import threading
from contextlib import closing

import pytest

from coverslip.backups.archive import back_up
from coverslip.synthetic.svs import write_svs
from devtools.server import Api, Server
from tests.conftest import cached_tissue
from tests.test_upgrade import released_folder

pytestmark = pytest.mark.once

OWN_TABLES = (
    "accounts",
    "projects",
    "slides",
    "regions",
    "studies",
    "runs",
    "review",
    "detections",
)


def rows_in(database):
    with closing(sqlite3.connect(database)) as opened:
        names = [
            name
            for (name,) in opened.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        ]
        own = [name for name in names if name.startswith(OWN_TABLES)]
        return {name: sorted(opened.execute(f"SELECT * FROM {name}"), key=str) for name in own}


def files_in(data):
    files = (path for folder in ("slides", "models") for path in (data / folder).rglob("*"))
    return {path.relative_to(data): path.read_bytes() for path in files if path.is_file()}


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory):
    """A server, its token, and a backup that was made while marks were being saved."""
    folder = tmp_path_factory.mktemp("backups")
    server = Server(released_folder(folder), ["--no-workers"])
    pixels = cached_tissue(640, 512, diagnosis="IDC", seed=1).pixels
    outside = write_svs(folder / "outside.svs", pixels, mpp=0.5)
    server.json("slides", "add", outside, "--project", "Released", "--in-place")
    api, is_done = server.admin(), threading.Event()

    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [5, 5]}}

    def keep_marking():
        while not is_done.wait(0.01):
            api.post("slides/1/annotations/", point)

    with server:
        api.post("slides/1/annotations/", point)  # A server's first write can outlast a backup.
        (marking := threading.Thread(target=keep_marking)).start()
        manifest = server.json("backup", folder / "busy.tar")
        is_done.set()
        marking.join()
    assert (manifest["only_referred_to"], manifest["missing"]) == ([str(outside)], [])
    server.json("backup", folder / "quiet.tar")
    return server, api.headers["Authorization"].split()[1], folder


def test_a_backup_made_while_serving_is_of_one_moment_and_serves_again(backed_up, tmp_path):
    _, token, folder = backed_up
    restored = Server(tmp_path / "data", ["--no-workers"])
    restored.json("restore", folder / "busy.tar")
    rows = rows_in(restored.data / "coverslip.sqlite3")
    with restored:
        api = Api(restored.url, token)
        marks = api.get("slides/1/annotations/")["features"]
        assert len(marks) == len(rows["regions_write"]) > 0
        assert api.get("layers/1/heatmap/")["rows"] > 0
        assert api.post("projects/", {"name": "Another"})["id"] == 2


def test_restoring_gives_back_every_row_and_file_and_never_overwrites(backed_up, tmp_path):
    server, _, folder = backed_up
    restored = Server(tmp_path / "data")
    restored.json("restore", folder / "quiet.tar")
    assert rows_in(restored.data / "coverslip.sqlite3") == rows_in(
        server.data / "coverslip.sqlite3"
    )
    assert files_in(restored.data) == files_in(server.data)
    assert "never overwrites" in restored.run("restore", folder / "busy.tar").stderr
    assert "exists" in server.run("backup", folder / "quiet.tar").stderr


def test_a_cut_or_foreign_backup_is_refused_and_leaves_nothing(backed_up, tmp_path):
    whole, restored = backed_up[2] / "quiet.tar", Server(tmp_path / "deep" / "data")
    (tmp_path / "cut.tar").write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    with tarfile.open(shutil.copy(whole, tmp_path / "escaping.tar"), "a") as archive:
        archive.addfile(tarfile.TarInfo("../../escaped"), io.BytesIO())
    for name in ("cut.tar", "escaping.tar"):
        assert "no backup of Coverslip's" in restored.run("restore", tmp_path / name).stderr
    assert not files_in(restored.data)
    assert not list(tmp_path.rglob("escaped"))


def test_an_upgrade_leaves_a_copy_and_newer_data_is_refused(backed_up, tmp_path):
    (copy,) = (backed_up[0].data / "before-upgrades").iterdir()
    newer = Server(released_folder(tmp_path))
    assert rows_in(copy) == rows_in(newer.data / "coverslip.sqlite3")
    (newer.data / "format").write_text("2")
    assert "A newer Coverslip" in newer.run("slides", "list", "--project", "Released").stderr
    (newer.data / "format").unlink()
    with closing(sqlite3.connect(newer.data / "coverslip.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations VALUES (999, 'slides', '9999_later', '2030-01-01')"
        )
    assert "A newer Coverslip" in newer.run("slides", "list", "--project", "Released").stderr


def test_through_postgresql_an_upgrade_there_and_back(backed_up, department, tmp_path):
    server, token, folder = backed_up
    there, back = Server(tmp_path / "there", ["--no-workers"]), Server(tmp_path / "back")
    there.environment |= department.settings_for(there.data)
    there.json("restore", folder / "quiet.tar")
    there.run("django", "migrate", "jobs", "0001").check_returncode()
    there.json("backup", tmp_path / "there.tar")
    (copy,) = (there.data / "before-upgrades").iterdir()
    assert len(rows_in(copy)["slides_slide"]) == len(
        rows_in(server.data / "coverslip.sqlite3")["slides_slide"]
    )
    with there:
        assert Api(there.url, token).post("projects/", {"name": "Another"})["id"] == 2
    back.json("restore", tmp_path / "there.tar")
    before, after = (each.run("django", "dumpdata", *OWN_TABLES).stdout for each in (server, back))
    assert json.loads(after) == json.loads(before) != []


@pytest.mark.django_db(transaction=True)
def test_a_slide_that_is_deleted_during_a_backup_is_in_it_whole(lab, tmp_path):
    slide = lab.slide()
    content = slide.file.read_bytes()
    manifest = back_up(tmp_path / "a.tar", lambda *_: slide.file.unlink(missing_ok=True))
    assert (manifest.missing, slide.file.exists()) == ([], False)
    with tarfile.open(tmp_path / "a.tar") as archive:
        assert archive.extractfile(slide.path).read() == content
