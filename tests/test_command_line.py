"""The commands of the public interface, each in a process of its own."""

import json
import re
import subprocess
import sys
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest
from PIL import Image

from coverslip.synthetic.svs import write_svs
from devtools.server import Api, Server
from devtools.waiting import eventually
from tests.conftest import cached_tissue

ROOT = Path(__file__).parents[1]


@pytest.fixture
def server(tmp_path):
    """Not started."""
    return Server(tmp_path / "data")


@pytest.fixture
def cohort(tmp_path):
    folder = tmp_path / "cohort"
    folder.mkdir()
    rows = ["file,diagnosis,split"]
    for seed, split in enumerate(["train"] * 2 + ["validation"] * 2 + ["test"] * 2):
        diagnosis = ("DCIS", "benign")[seed % 2]
        pixels = cached_tissue(640, 512, diagnosis=diagnosis, seed=seed).pixels
        write_svs(folder / f"{seed}.svs", pixels, mpp=0.5)
        rows.append(f"{seed}.svs,{diagnosis},{split}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def add_cohort(server, cohort):
    return server.json("slides", "add", cohort, "--project", "P", "--labels", cohort / "labels.csv")


def test_the_loop_without_a_server(server, cohort, tmp_path):
    added = add_cohort(server, cohort)
    assert added[0] == {"id": 1, "name": "0.svs", "width": 640, "height": 512, "mpp": 0.5}
    quick = ["--set", "encoder=small", "--set", "max_epochs=2"]
    assert server.json("train", "ws-x10", "--project", "P", "--name", "M", *quick)["name"] == "M"
    result = server.json("evaluate", "M", "--project", "P", "--split", "test")
    assert sorted(slide["name"] for slide in result["slides"]) == ["4.svs", "5.svs"]

    Image.fromarray(np.full((600, 600, 3), 242, np.uint8)).save(tmp_path / "glass.png")
    (tmp_path / "notes.svs").write_text("not a slide")
    files = [cohort / "4.svs", tmp_path / "glass.png", tmp_path / "notes.svs"]
    done = server.run("predict", "M", *files, "--mpp", "0.5", "--json")
    rows = json.loads(done.stdout)
    assert [row["status"] for row in rows] == ["ok", "no_tissue", "failed"]
    evaluated = next(slide for slide in result["slides"] if slide["name"] == "4.svs")
    assert rows[0]["scores"] == pytest.approx(evaluated["scores"])
    assert done.returncode == 1
    assert done.stderr.strip().splitlines()[-1].startswith("Error: notes.svs: it is not a slide")


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        (["evaluate", "M", "--project", "Q"], "Error: There is no project 'Q'."),
        (["predict", "M", "a.svs"], "Error: There is no model 'M'."),
        (["slides", "add", "a.svs"], "Error: Missing option '--project'."),
    ],
)
def test_a_failure_is_one_line(server, arguments, line):
    done = server.run(*arguments)
    assert (done.returncode, done.stdout, done.stderr) == (1, "", line + "\n")


def test_serve_is_safe_by_default_and_ctrl_c_stops_all_of_it(server):
    with server:
        assert re.search(rf"{server.url}/join#\S{{32}}", server.log.read_text())
        assert httpx.get(f"{server.url}/healthz").json() == {"status": "ok"}
        assert httpx.get(f"{server.url}/api/projects/").status_code == 401
        assert "/api/slides/{slide_id}/" in httpx.get(f"{server.url}/api/schema/").json()["paths"]
        assert httpx.get(server.url, headers={"Host": "elsewhere.example"}).status_code == 400
        assert server.data.stat().st_mode & 0o077 == 0
        assert "Address already in use" in server.run("serve", "--port", server.port).stderr

        family = [psutil.Process(server.process.pid)]
        family += family[0].children(recursive=True)
        listening = [c.laddr for p in family for c in p.net_connections() if c.status == "LISTEN"]
        assert {address.ip for address in listening} == {"127.0.0.1"}
        assert sum("worker" in process.cmdline() for process in family) == 4
    eventually(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 10)
    assert server.process.returncode == 0


@pytest.mark.once
def test_training_in_a_worker_outlives_a_restart(server, cohort):
    add_cohort(server, cohort)
    api = Api(server.url, server.json("users", "add", "script", "--admin")["token"])
    settings = {"encoder": "small", "max_epochs": "40", "patience": "40"}
    with server:
        model = api.post(
            "projects/1/models/", {"name": "M", "recipe": "ws-x10", "settings": settings}
        )
        before = eventually(lambda: api.get(f"models/{model['id']}/")["history"])
    assert len(before) < 40
    with server:
        assert api.ended(model["job"])["state"] == "done"
        history = api.get(f"models/{model['id']}/")["history"]
    assert history[: len(before)] == before
    assert [epoch["number"] for epoch in history] == list(range(1, 41))


@pytest.mark.once
def test_the_demo_fills_every_screen_without_a_network(server):
    server.environment["HF_HUB_OFFLINE"] = "1"
    project = f"projects/{server.json('demo')['id']}"
    api = server.admin()
    server.options = ["--no-workers"]
    with server:
        assert api.get(f"{project}/")["is_synthetic"]
        slides = api.get(f"{project}/slides/")["results"]
        assert len(slides) == 27
        assert all(api.get(f"slides/{slide['id']}/layers/") for slide in slides)
        assert api.get(f"slides/{slides[0]['id']}/annotations/")["features"]
        studies = {study["state"]: study["id"] for study in api.get(f"{project}/studies/")}
        assert studies.keys() == {"open", "closed"}
        (pair,) = api.get(f"studies/{studies['closed']}/results/")["scales"][0]["agreement"][
            "pairs"
        ]
        assert all(name.startswith("Synthetic") for name in pair["raters"])
        (evaluation,) = api.get(f"{project}/evaluations/")
        assert api.get(f"evaluations/{evaluation['id']}/")["result"]["n"] == 12


def test_the_web_process_never_imports_torch(server):
    script = "import sys, coverslip.wsgi, coverslip.urls; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], env=server.environment).returncode == 0


def test_the_migrations_match_the_models(server):
    done = server.run("django", "makemigrations", "--check", "--dry-run")
    assert (done.returncode, done.stdout) == (0, "No changes detected\n")


def test_the_platform_folder_does_not_hide_pythons_platform_module(server):
    command = [sys.executable, "manage.py", "--version"]
    done = subprocess.run(command, cwd=ROOT, env=server.environment, capture_output=True)
    assert not (ROOT / "platform" / "__init__.py").exists()
    assert done.stdout.startswith(b"coverslip, version")
