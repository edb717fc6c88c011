"""The Python client, against one real server. All tissue is synthetic."""

import socket
import socketserver
import subprocess
import sys
import threading
import tomllib
import tracemalloc
import uuid
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from PIL import Image

from coverslip.synthetic.svs import write_svs
from coverslip_client import Coverslip, CoverslipError, projects
from devtools.server import COMMAND, Server
from devtools.waiting import free_port
from tests.conftest import cached_tissue

pytestmark = pytest.mark.once

ROOT = Path(__file__).parents[1]
MEGABYTE = 2**20
numbers = count(1)


def token_of(api):
    return api.headers["Authorization"].removeprefix("Token ")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """With a worker for short jobs, and none for training."""
    server = Server(tmp_path_factory.mktemp("client") / "data", ["--no-workers"])
    with subprocess.Popen([*COMMAND, "worker", "short"], env=server.environment) as worker:
        try:
            with server:
                server.root = server.admin()
                yield server
        finally:
            worker.terminate()


@pytest.fixture
def client(server):
    with Coverslip(server.url, token_of(server.root)) as connected:
        yield connected


@pytest.fixture
def project(client):
    return client.project(f"Project {next(numbers)}", create=True)


def write_slide(path, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_svs(path, cached_tissue(640, 512, diagnosis="DCIS", seed=seed).pixels, mpp=0.5)


def waves(width, height):
    """Smooth enough for JPEG, and steep enough to show a shift of one pixel."""
    y, x = np.mgrid[:height, :width]
    grey = 128 + 50 * (np.sin(x / 6) + np.sin(y / 6))
    return (grey[..., None] + (20, 0, -20)).astype(np.uint8)


@contextmanager
def unreliable_line(server, drops):
    """An address that leads to the server, and hangs up whenever `drops(bytes, total)` says so."""
    sent = []

    def forward(source, target, watched):
        with suppress(OSError):
            while data := source.recv(MEGABYTE):
                if watched:
                    sent.append(len(data))
                    if drops(data, sum(sent)):
                        break
                target.sendall(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", server.port)) as far:
                threading.Thread(target=forward, args=(far, self.request, False)).start()
                forward(self.request, far, True)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as line:
        threading.Thread(target=line.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{line.server_address[1]}", sent
        finally:
            line.shutdown()


def test_it_imports_only_what_it_declares():
    script = "import sys, coverslip_client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "coverslip_client.projects" in loaded
    assert not {"django", "torch", "coverslip"} & set(loaded)
    own, whole = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT / "client", ROOT)
    )
    names = [each.partition(">")[0] for each in own["dependencies"]]
    assert names == ["httpx", "numpy", "pandas", "pillow"]
    assert own["version"] == whole["version"]


def test_a_folder_is_added_with_its_labels(project, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(projects, "PAGE_SLIDES", 2)
    scans = tmp_path / "scans"
    for seed, name in enumerate(["a/1.svs", "b/1.svs", "é 2.svs", ".hidden/3.svs"]):
        write_slide(scans / name, seed)
    (scans / "labels.csv").write_text("file,diagnosis\na/1.svs,DCIS\nb/1.svs,benign\n")
    added = project.add_slides(scans, labels=scans / "labels.csv")
    assert {slide.file: slide.diagnosis for slide in added} == {
        "scans/a/1.svs": "DCIS",
        "scans/b/1.svs": "benign",
        "scans/é 2.svs": "",
    }
    assert not caplog.messages
    assert sorted(project.slides(), key=str) == sorted(added, key=str)
    assert pd.DataFrame(project.slides(diagnosis="DCIS"))[["folder", "mpp"]].values.tolist() == [
        ["scans/a", 0.5]
    ]

    project.label_slides(pd.DataFrame({"file": ["é 2"], "case": ["007"]}).set_index("file"))
    assert project.slide("é 2.svs").case == "007"
    assert project.slide(added[-1].id) == added[-1]
    with pytest.raises(CoverslipError, match=r"More than one slide is called '1\.svs'"):
        project.slide("1.svs")


def test_a_bad_file_is_named_and_the_rest_is_kept(project, tmp_path):
    (tmp_path / "notes.svs").write_text("not a slide")
    with pytest.raises(CoverslipError, match=r"^notes\.svs: it is not a slide"):
        project.add_slides(write_slide(tmp_path / "a.svs"), tmp_path / "notes.svs")
    assert [slide.name for slide in project.slides()] == ["a.svs"]


def test_a_refused_batch_leaves_no_upload(server, project, tmp_path):
    with pytest.raises(CoverslipError, match="µm/px") as refusal:
        project.add_slides(write_slide(tmp_path / "a.svs"), mpp=-1)
    assert refusal.value.status == 400
    assert not list((server.data / "uploads").iterdir())


def test_a_large_slide_outlasts_dropped_connections_in_little_memory(server, project, tmp_path):
    path = tmp_path / "large.tif"
    tifffile.imwrite(path, waves(512, 512), tile=(256, 256))
    with path.open("ab") as file:
        file.write(np.random.default_rng(0).bytes(70 * MEGABYTE))
    cuts, polls = [20 * MEGABYTE, 50 * MEGABYTE], count()

    def drops(data, total):
        if cuts and total > cuts[0]:
            return cuts.pop(0)
        return data.startswith(b"GET /api/jobs/") and next(polls) == 0

    with (
        unreliable_line(server, drops) as (url, sent),
        Coverslip(url, token_of(server.root)) as far,
    ):
        tracemalloc.start()
        far.project(project.id).add_slides(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert not cuts
    assert next(polls) >= 2
    (stored,) = server.data.glob("slides/*/large.tif")
    assert stored.read_bytes() == path.read_bytes()
    assert sum(sent) < 85 * MEGABYTE
    assert peak < 15 * MEGABYTE


def test_an_upload_gives_up_on_a_line_that_stays_down(server, project, tmp_path):
    with (
        unreliable_line(server, lambda data, _: data.startswith(b"PATCH")) as (url, _),
        Coverslip(url, token_of(server.root), patience=0.3) as far,
        pytest.raises(CoverslipError, match="cannot be reached"),
    ):
        far.project(project.id).add_slides(write_slide(tmp_path / "a.svs"))


def test_regions_of_any_size_have_no_seams(project, tmp_path):
    pixels = waves(4600, 2100)
    tifffile.imwrite(tmp_path / "waves.tif", pixels, tile=(256, 256))
    (slide,) = project.add_slides(tmp_path / "waves.tif", mpp=0.25)
    whole = Image.fromarray(pixels)

    for (x, y, width, height), scale, size in [
        ((7, 3, 4501, 200), {}, (4501, 200)),
        ((3, 7, 200, 2060), {}, (200, 2060)),
        ((100, 50, 4400, 300), {"mpp": 0.5}, (2200, 150)),
        ((0, 0, 4600, 301), {"downsample": 1.7}, (2706, 177)),
    ]:
        region = slide.read_region(x, y, width, height, **scale)
        expected = np.asarray(whole.resize(size, box=(x, y, x + width, y + height)))
        assert (region.shape, region.dtype) == (expected.shape, np.uint8)
        error = np.abs(region.astype(int) - expected)
        # The worst row or column. A shift of one pixel gives 8.
        assert max(error.mean((0, 2)).max(), error.mean((1, 2)).max()) < 4
    assert slide.read_region(-64.3, np.float64(-63.6), 128, 128)[:56].min() > 250


def test_a_region_at_a_scale_needs_the_slides_own(project, tmp_path):
    Image.fromarray(waves(64, 64)).save(tmp_path / "a.png")
    (slide,) = project.add_slides(tmp_path / "a.png")
    for options, line in [
        ({"mpp": 1}, "its scale is unknown"),
        ({"mpp": 1, "downsample": 2}, "not both"),
        ({"downsample": 0}, "must be positive"),
    ]:
        with pytest.raises(CoverslipError, match=line):
            slide.read_region(0, 0, 8, 8, **options)


def test_annotations_are_a_frame(client, project, tmp_path):
    slide, blank = project.add_slides(*(write_slide(tmp_path / f"{n}.svs", n) for n in (0, 1)))
    triangle = {"type": "Polygon", "coordinates": [[[0, 0], [90, 0], [0, 90], [0, 0]]]}
    point = {"type": "Point", "coordinates": [10.5, 20]}
    labelled = {"classification": {"name": "DCIS"}}
    features = [
        {"type": "Feature", "geometry": triangle, "properties": labelled},
        {"type": "Feature", "geometry": point, "properties": {}},
    ]
    client.post(f"slides/{slide.id}/annotations/", features)
    frame = project.annotations()
    assert frame.label.fillna("-").tolist() == ["DCIS", "-"]
    assert frame.geometry.tolist() == [triangle, point]
    facts = frame.loc[1, ["file", "x", "y", "author", "verified", "complete_area"]].tolist()
    assert facts == ["0.svs", 10.5, 20, "admin", False, False]
    assert frame.equals(slide.annotations())
    assert blank.annotations().empty
    assert blank.annotations().dtypes.equals(frame.dtypes)


def test_votes_come_only_once_the_study_is_closed(server, client, project, tmp_path):
    labels = pd.DataFrame({"file": ["a.svs"], "case": ["007"]})
    (slide,) = project.add_slides(write_slide(tmp_path / "a.svs"), labels=labels)
    readers = [server.member(server.root, project.id, f"reader {n}", "reader") for n in (1, 2)]
    design = {
        "readers": [reader.id for reader in readers],
        "source": "detections",
        "detections": [{"slide": slide.id, "x": 100, "y": 200}],
    }
    study = client.post(f"projects/{project.id}/studies/", {"name": "S", "design": design})["id"]
    client.post(f"studies/{study}/start/")
    for reader, comment in zip(readers, ["=1+1", "NA"], strict=True):
        reading = reader.get(f"projects/{project.id}/studies/")[0]["own"]["reading"]
        vote = {"id": str(uuid.uuid4()), "position": 0, "answer": "ring", "comment": comment}
        reader.post(f"readings/{reading}/votes/", {"votes": [vote]})
        reader.post(f"readings/{reading}/submit/")
    for table in (project.votes, project.consensus):
        with pytest.raises(CoverslipError, match=r"^Votes stay hidden until the study is closed"):
            table("S")

    client.post(f"studies/{study}/close/", {})
    votes = project.votes("S")
    assert votes[["rater", "case", "x", "answer", "comment", "flagged"]].values.tolist() == [
        ["reader 1", "007", 100, "ring", "=1+1", False],
        ["reader 2", "007", 100, "ring", "NA", False],
    ]
    assert (pd.Timestamp.now("UTC") - votes["cast at"]).max() < pd.Timedelta(minutes=5)
    agreed = project.consensus(study)[["reader 1", "reader 2", "consensus", "adjudicated"]]
    assert agreed.values.tolist() == [["ring", "ring", "ring", False]]
    with Coverslip(server.url, token_of(readers[0])) as own, pytest.raises(CoverslipError) as no:
        own.project(project.id).votes("S")
    assert no.value.status == 404


def test_each_kind_of_prediction_becomes_a_layer(client, project, tmp_path, caplog):
    (slide,) = project.add_slides(write_slide(tmp_path / "a.svs"))
    scores = pd.DataFrame({"file": ["a.svs", "other.svs"], "Tumor": [0.75, 0.1]})
    tiles = pd.DataFrame({"minx": [0, 256], "miny": 0, "width": 256, "height": 256})
    by_slide = project.push_predictions("slides", scores, classes={"Tumor": "IDC"})
    by_tile = project.push_predictions("tiles", {"a.svs": tiles.assign(prob_DCIS=[0.25, 0.5])})
    layers = {each["model"]: each["scores"] for each in client.get(f"slides/{slide.id}/layers/")}
    assert layers == {
        by_slide: {"benign": 0.25, "IDC": 0.75},
        by_tile: {"benign": 0.5, "DCIS": 0.5},
    }
    assert caplog.messages == ["'other.svs' is missing: the project has no slide of that name."]

    points = pd.DataFrame({"file": "a.svs", "x": [50, 300], "y": 60, "score": [0.9, 0.4]})
    finder = project.push_predictions("points", points, threshold=0.3)
    (layer,) = client.get(f"slides/{slide.id}/detection-layers/")["layers"]
    assert (layer["model"], layer["threshold"]) == (finder, 0.3)

    with pytest.raises(CoverslipError, match="a probability lies between 0 and 1"):
        project.push_predictions("mended", pd.DataFrame({"file": ["a.svs"], "IDC": [7]}))
    project.push_predictions("mended", pd.DataFrame({"file": ["a.svs"], "IDC": [0.7]}))


def test_a_job_without_a_worker_is_not_awaited_for_ever(client, project, tmp_path):
    labels = pd.DataFrame({"file": range(4), "diagnosis": ["DCIS", "benign"] * 2})
    labels["split"] = ["train", "train", "validation", "validation"]
    project.add_slides(*(write_slide(tmp_path / f"{n}.svs", n) for n in range(4)), labels=labels)
    training = {"name": "M", "recipe": "ws-x10", "settings": {"encoder": "small"}}
    job = client.post(f"projects/{project.id}/models/", training)["job"]
    client.patience = 0
    with pytest.raises(CoverslipError, match=rf"^No worker is running\..* job {job['id']}\.$"):
        client.wait(job)


def test_every_failure_is_one_kind_of_error(server, client, project, monkeypatch):
    monkeypatch.delenv("COVERSLIP_URL", raising=False)
    monkeypatch.delenv("COVERSLIP_TOKEN", raising=False)
    token = token_of(server.root)
    failures = {
        "set COVERSLIP_URL": lambda: Coverslip(),
        "set COVERSLIP_TOKEN": lambda: Coverslip(server.url),
        "token": lambda: Coverslip(server.url, "wrong").projects(),
        "cannot be reached": lambda: Coverslip(f"http://127.0.0.1:{free_port()}", token).projects(),
        "There is no project 'Nowhere'": lambda: client.project("Nowhere"),
        "There is no study 'S'": lambda: project.votes("S"),
        "There is no file or folder": lambda: project.add_slides("nothing.svs"),
        "There is no file nothing.csv": lambda: project.label_slides("nothing.csv"),
    }
    for line, fail in failures.items():
        with pytest.raises(CoverslipError, match=line):
            fail()
