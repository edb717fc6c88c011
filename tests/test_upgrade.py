"""The data folders that releases wrote, of synthetic slides and votes, open whole."""

import tarfile
from pathlib import Path

import httpx
import pytest

from devtools.server import PASSWORD, Server

pytestmark = pytest.mark.once

RELEASED = Path(__file__).parent / "released"


def released_folder(parent, release="0.1.0"):
    with tarfile.open(RELEASED / f"{release}.tar.xz") as archive:
        archive.extractall(parent / "data", filter="data")
    return parent / "data"


def test_its_slides_marks_model_layers_and_evaluation_are_all_there(tmp_path):
    server = Server(released_folder(tmp_path), ["--no-workers"])
    api = server.admin()
    with server:
        (model,) = api.get("projects/1/models/")
        assert (model["card"]["training_slides"], len(model["history"])) == (2, 2)
        old = api.get("evaluations/1/")["result"]
        (missed,) = api.get("evaluations/1/queue/", name="false-negative")["items"]
        (layer,) = api.get(f"slides/{missed['slide']}/layers/")
        heatmap = api.get(f"layers/{layer['id']}/heatmap/")
        assert heatmap["cell_size"] == pytest.approx(112 / 0.6)
        assert max(heatmap["values"]["DCIS"]) == round(1000 * missed["score"])
        for path in (f"items/{missed['key']}/picture.jpg", "export/report.html"):
            assert api.http.get(f"/api/evaluations/1/{path}").status_code == 200
        assert api.get("projects/1/comparison/", evaluations="1,1")["n"] == old["n"] == 2
        assert len(api.get("slides/3/annotations/")["features"]) == 1

    (file,) = (tmp_path / "data").glob("slides/*/test-DCIS.svs")
    assert server.json("predict", "old", file)[0]["scores"] == pytest.approx(
        layer["scores"], abs=1e-3
    )


def test_its_accounts_studies_detections_and_logs_are_all_there(tmp_path):
    server = Server(released_folder(tmp_path, "0.2.0"), ["--no-workers"])
    api = server.admin()
    with server, httpx.Client(base_url=f"{server.url}/api/", trust_env=False) as reader:
        assert api.get("studies/1/results/")["scales"][0]["agreement"]["n"] == 3
        assert api.http.get("/api/studies/2/results/").is_client_error
        reader.post("session/", json={"name": "reader 1", "password": PASSWORD}).raise_for_status()
        study = next(each for each in reader.get("projects/1/studies/").json() if each["id"] == 2)
        (vote,) = reader.get(f"readings/{study['own']['reading']}/").json()["votes"]
        assert vote["answer"] == "atypical"
        (layer,) = api.get("slides/1/detection-layers/")["layers"]
        assert (layer["model_name"], api.get("slides/1/count/")["unconfirmed"]["count"]) == (
            "found",
            1,
        )
        assert api.get("audit/", action="unblinded")["count"] == 1
        assert api.get(f"jobs/{api.get('jobs/')[0]['id']}/log/")[-1]["text"] == "Finished."
