"""A data folder that release 0.1.0 wrote, of synthetic slides, opens whole."""

import tarfile
from pathlib import Path

import pytest

from devtools.server import Server

pytestmark = pytest.mark.once

RELEASED = Path(__file__).parent / "released" / "0.1.0.tar.xz"


def released_folder(parent):
    with tarfile.open(RELEASED) as archive:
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
