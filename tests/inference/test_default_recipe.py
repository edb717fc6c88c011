"""`dcis`, its cached features, its encoders, and models that travel."""

import json
import subprocess
import sys

import numpy as np
import pytest
import shapely
import timm
import torch
from safetensors.torch import save_file

from coverslip.accounts.operations import create_user
from coverslip.jobs.running import Run
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip.synthetic.svs import write_svs
from coverslip_inference.dcis.examples import Example
from coverslip_inference.dcis.features import FeatureStore
from coverslip_inference.dcis.network import Encoder
from coverslip_inference.dcis.paper_network import TileNetwork
from coverslip_inference.learning.encoders import Architecture
from coverslip_inference.learning.runners import Compiled, Eager
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.prediction import predictor_for
from coverslip_inference.tiling.grid import TileGrid
from coverslip_inference.tumours import layers
from coverslip_inference.tumours.prediction import Predictor
from tests.conftest import Client, cached_tissue
from tests.inference.modelling import (
    PINK,
    DarknessNetwork,
    add_cohort,
    done,
    downloaded,
    evaluated,
    layer_of,
    outline,
    start,
    trained,
    upload,
)


@pytest.fixture
def cohort(lab):
    return add_cohort(lab)


def test_it_learns_from_diagnoses_alone_where_the_lesions_are(lab):
    splits = ["train"] * 4 + ["validation"] + ["test"] * 2
    for split in splits:
        for looks in ("DCIS", "benign"):
            lab.slide(size=(1100, 900), looks=looks, diagnosis=looks, split=split)
    model = trained(lab, "m", "dcis", mpp="1", max_epochs="3", patches_per_epoch="96")
    result = evaluated(lab, model)["result"]
    assert [slide["call"] == slide["diagnosis"] for slide in result["slides"]] == [True] * 4
    for found in result["slides"]:
        assert sum(found["scores"].values()) == pytest.approx(1, abs=1e-5)
        if found["diagnosis"] == "DCIS":
            seed = int(found["name"].removesuffix(".svs").partition("-")[2])
            lesions = cached_tissue(1100, 900, diagnosis="DCIS", seed=seed).lesions
            x, y, side, _ = found["hottest"]
            assert shapely.union_all(lesions).intersects(shapely.box(x, y, x + side, y + side))
    shown = lab.owner.ok("GET", f"models/{model.pk}/")["mined"]
    assert {tile["label"] for tile in shown} == {"DCIS", "benign"}


def test_learning_again_reads_no_pixel_and_follows_the_new_labels(lab, cohort, monkeypatch):
    first = trained(lab, "first", "dcis")
    before = layer_of(lab, first, cohort[-2])["scores"]["DCIS"]
    for slide in cohort:
        swapped = {"DCIS": "benign", "benign": "DCIS"}[slide.diagnosis]
        Slide.objects.filter(pk=slide.pk).update(diagnosis=swapped)
    with monkeypatch.context() as patch:
        patch.delattr(SlideReader, "pixels")
        again = trained(lab, "again", "dcis", parent=first.pk)
    assert again.card["began_with"] == "first"
    assert (layer_of(lab, again, cohort[-2])["scores"]["DCIS"] - 0.5) * (before - 0.5) < 0


def test_a_model_has_seen_what_its_first_weights_saw(lab, cohort):
    extra = lab.slide(diagnosis="DCIS", split="train", case="gone")
    first = trained(lab, "first", "dcis")
    lab.owner.ok("POST", f"{lab.url}/slides/edit/", {"slides": [extra.pk], "split": "test"})
    again = trained(lab, "again", "dcis", parent=first.pk)
    assert [each["name"] for each in evaluated(lab, again)["result"]["left_out"]] == [extra.name]
    body = {"name": "x", "recipe": "dcis", "parent": first.pk, "settings": {"mpp": "1"}}
    assert "must keep its mpp" in lab.owner.refused(400, "POST", f"{lab.url}/models/", body)


def test_features_are_never_reused_after_the_encoder_scale_or_file_changes(lab, tmp_path):
    torch.manual_seed(0)
    encoder, (one, other) = Encoder(Architecture("small"), None), (lab.slide() for _ in range(2))
    reads = []

    def features(slide, scale):
        grid = TileGrid(slide.width, slide.height, scale)
        opened = lambda: reads.append(1) or SlideReader(slide.file)  # noqa: E731
        example = Example(opened, grid, np.ones(grid.shape, bool), "", slide.digest)
        return FeatureStore(encoder, tmp_path / "features").of(example, example.tiles)[0].tobytes()

    first = features(one, 2)
    assert (features(one, 2), len(reads)) == (first, 1)
    changed = [features(one, 2.01), features(other, 2)]
    with torch.no_grad():
        next(encoder.parameters()).mul_(1.5)
    assert len({first, *changed, features(one, 2)}) == len(reads) == 4


def test_a_replaced_file_is_refused_though_its_features_are_cached(lab, cohort):
    first = trained(lab, "first", "dcis")
    cohort[0].file.write_bytes(cohort[1].file.read_bytes())
    job = lab.finish(start(lab, "again", "dcis", parent=first.pk)["job"])
    assert (job.state, "another file has taken its place" in job.message) == ("failed", True)


def test_class_names_come_from_the_project(lab):
    for number in range(5):
        lab.slide(looks="IDC", diagnosis=("LCIS", "lcis")[number % 2], split="train")
    for split in ("train", "validation"):
        lab.slide(looks="benign", diagnosis="Normal", split=split)
        lab.slide(diagnosis="DCIS", split=split)
    stray = lab.slide(diagnosis="see report", split="train")
    plan = lab.owner.ok("GET", f"{lab.url}/training-plan/", {"recipe": "dcis"})
    assert plan["classes"] == ["Normal", "LCIS", "DCIS"]
    assert {"split": "train", "diagnosis": "LCIS", "slides": 5} in plan["counts"]
    assert stray.name in plan["notes"][0]
    layer = layer_of(lab, trained(lab, "m", "dcis"), stray)
    assert (layer["lesions"], set(layer["scores"])) == (
        ["LCIS", "DCIS"],
        {"LCIS", "DCIS", "Normal"},
    )
    for classes in ("Normal", "DCIS,Normal"):
        body = {"name": "x", "recipe": "dcis", "settings": {"classes": classes}}
        assert "harmless one first" in lab.owner.refused(400, "POST", f"{lab.url}/models/", body)


def test_the_plan_follows_the_chosen_slides_and_this_servers_pace(lab, cohort):
    def plan(**body):
        choice = {"recipe": "dcis", "settings": {"encoder": "small"}} | body
        return lab.owner.ok("POST", f"{lab.url}/training-plan/", choice)

    some = plan(slides=[slide.pk for slide in cohort[:2]])
    assert sum(each["slides"] for each in some["counts"]) == 2
    assert "too few cases" in some["obstacles"][0]
    assert plan(settings={"max_minutes": "1"})["expected_seconds"] == 60
    before, model = plan()["expected_seconds"], trained(lab, "m", "dcis")
    assert plan()["expected_seconds"] == pytest.approx(before * model.card["pace"])
    trained(lab, "refitted", "dcis", parent=model.pk)
    lab.owner.ok("DELETE", f"models/{model.pk}/")
    assert plan()["expected_seconds"] == pytest.approx(before), "a refit says nothing of a full run"


@pytest.fixture
def encoder_folder(tmp_path):
    arguments = {"depth": 2, "embed_dim": 24, "num_heads": 2}
    network = timm.create_model("vit_tiny_patch16_224", num_classes=0, **arguments)
    folder = tmp_path / "foundation"
    folder.mkdir()
    save_file(network.state_dict(), folder / "model.safetensors")
    config = {"architecture": "vit_tiny_patch16_224", "num_classes": 0, "model_args": arguments}
    (folder / "config.json").write_text(json.dumps(config | {"pretrained_cfg": {"num_classes": 0}}))
    return folder


def test_a_model_with_a_local_encoder_travels_as_one_file(lab, make_lab, cohort, encoder_folder):
    body = {"name": "m", "recipe": "dcis"}
    body["settings"] = {
        "encoder": "small",
        "patches_per_epoch": "0",
        "second_encoder": str(encoder_folder),
    }
    assert "administrator" in lab.owner.refused(403, "POST", f"{lab.url}/models/", body)
    administrator = Client(create_user("administrator", is_admin=True))
    done(lab, administrator.ok("POST", f"{lab.url}/models/", body)["job"])
    model = TrainedModel.objects.get()
    scores = layer_of(lab, model, cohort[0])["scores"]
    content = downloaded(lab.owner, f"models/{model.pk}/export/")
    assert b"train dcis" not in content
    assert str(encoder_folder).encode() not in content
    (encoder_folder / "model.safetensors").unlink()

    other = make_lab("elsewhere")
    sent = {"file": upload("m.coverslip", content)}
    imported = other.owner.ok("POST", f"{other.url}/models/import/", sent, format="multipart")
    done(other, imported["job"])
    there = TrainedModel.objects.get(pk=imported["id"])
    layer = layer_of(other, there, other.add_file(cohort[0].file))
    assert (layer["scores"], layer["trained_on_case"]) == (pytest.approx(scores), True)
    assert layer_of(other, there, other.slide(size=(600, 520), case="Train DCIS"))[
        "trained_on_case"
    ]
    job = lab.finish(administrator.ok("POST", f"{lab.url}/models/", body | {"name": "n"})["job"])
    assert "has no model.safetensors" in job.message


def test_a_file_that_is_no_whole_model_is_refused_and_leaves_nothing(lab, cohort):
    model = trained(lab)
    content = downloaded(lab.owner, f"models/{model.pk}/export/")
    url, newer = (
        f"{lab.url}/models/import/",
        content.replace(b'{\\"format\\": 1', b'{\\"format\\": 9', 1),
    )
    for wrong, cause in (
        (content[:-100], "damaged"),
        (b"\x80\x04pickle", "damaged"),
        (model.weights_file.read_bytes(), "no model that Coverslip exported"),
        (newer, "Upgrade first"),
    ):
        sent = {"file": upload("m.coverslip", wrong), "name": "copy"}
        assert cause in lab.owner.refused(400, "POST", url, sent, format="multipart")
    assert list(model.folder.parent.iterdir()) == [model.folder]
    renamed = {
        "file": upload("m.coverslip", content.replace(b"body.0.", b"bodY.0.")),
        "name": "copy",
    }
    job = lab.finish(lab.owner.ok("POST", url, renamed, format="multipart")["job"])
    assert (job.state, TrainedModel.objects.get(name="copy").card) == ("failed", None)


def test_the_gru_is_trained_after_the_tiles_and_scores_the_slide(lab, cohort):
    tiles = trained(lab, "tiles")
    model = trained(lab, "gru", "ws-x10-rnn", parent=tiles.pk)
    assert [epoch["stage"] for epoch in model.history] == ["GRU", "GRU"]
    one, other = (layer_of(lab, each, cohort[-2]) for each in (tiles, model))
    first, second = (lab.owner.ok("GET", f"layers/{each['id']}/heatmap/") for each in (one, other))
    assert first["values"]["DCIS"] == pytest.approx(second["values"]["DCIS"], abs=1)
    assert other["scores"].keys() == one["scores"].keys()
    assert other["scores"] != pytest.approx(one["scores"], abs=1e-3)


def test_compiled_scores_are_within_a_thousandth_of_pytorchs(tmp_path):
    torch.manual_seed(0)
    network = TileNetwork(Architecture("test_efficientnet"), None)
    pixels = cached_tissue(640, 512, diagnosis="IDC", seed=1).pixels
    tiles = [(x, pixels[100:324, x : x + 224].copy()) for x in range(0, 401, 40)]
    torch.nn.init.normal_(network.last_layer.weight, std=3)
    for _ in range(30):  # Batch norm needs statistics, or all tiles look alike.
        network(
            torch.from_numpy(np.stack([tile for _, tile in tiles[::4]])).permute(0, 3, 1, 2) / 255
        )
    plain = dict(Eager(network).map(tiles))
    assert np.ptp(list(plain.values()), 0).min() > 0.1
    for _ in ("compiled", "read from its files"):
        compiled = list(Compiled(network, 224, tmp_path / "network").map(tiles))
        assert [key for key, _ in compiled] == list(plain)
        assert max(np.abs(plain[key] - logits).max() for key, logits in compiled) < 0.004
    assert len(list(tmp_path.glob("network-*"))) == 2


def test_the_compiler_loads_none_of_its_telemetry():
    code = (
        "import sys; from coverslip_inference.learning.runners import _openvino; _openvino();"
        "print([name for name, module in sys.modules.items()"
        " if module and name.startswith('openvino_telemetry')])"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "[]\n"
    )


@pytest.fixture
def two_spots(lab, cohort, monkeypatch):
    """A model that likes darkness, and a slide with a large dark patch and a faint one."""
    model = trained(lab)
    monkeypatch.setattr(Predictor, "network", DarknessNetwork())
    pixels = np.full((1500, 2000, 3), PINK, np.uint8)
    pixels[300:700, 200:700] = pixels[1100:1145, 1500:1545] = (70, 10, 90)
    pixels[np.arange(1500) % 32 < 16, :, 1] += 25  # Evenly dark, it would be ink.
    return model, lab.add_file(write_svs(lab.folder / "spots.svs", pixels, mpp=1))


def test_hot_spots_come_hottest_first_with_an_outline_in_place(lab, two_spots):
    url = f"layers/{layer_of(lab, *two_spots)['id']}/hot-spots/"
    large, faint = lab.owner.ok("GET", url, {"lesion": "DCIS", "threshold": 0.5})
    assert large["score"] > faint["score"] > 0.5
    area, patch = shapely.geometry.shape(large["outline"]), shapely.box(200, 300, 700, 700)
    assert area.is_valid
    assert patch.within(area)
    assert area.within(patch.buffer(224, join_style="mitre"))
    assert shapely.geometry.shape(faint["outline"]).contains(shapely.Point(1522, 1122))
    assert lab.owner.ok("GET", url, {"lesion": "IDC", "threshold": 0.5}) == []

    outline(lab, two_spots[1], area, "DCIS", proposed_by="m")
    lab.owner.ok("DELETE", f"models/{two_spots[0].pk}/")
    (saved,) = lab.owner.ok("GET", f"slides/{two_spots[1].pk}/annotations/")["features"]
    details = saved["properties"]["coverslip"]
    assert (details["origin"], details["proposed_by"], details["verified"]) == ("model", "m", False)


def test_a_preview_fills_in_while_the_job_runs_and_is_no_layer(lab, two_spots, monkeypatch):
    model, slide = two_spots
    url, filled = f"slides/{slide.pk}/previews/{model.pk}/", []

    def look(*_):
        assert lab.owner.ok("GET", f"slides/{slide.pk}/layers/") == []
        if preview := lab.owner.ok("GET", url):
            filled.append(sum(value >= 0 for value in preview["values"]["DCIS"]))

    monkeypatch.setattr(layers, "PREVIEW_SECONDS", 0.01)
    monkeypatch.setattr(Run, "report", look)
    layer_of(lab, model, slide)
    assert filled == sorted(filled)
    assert filled[0] < filled[-1]
    assert lab.owner.ok("GET", url) is None


def test_one_bad_slide_fails_alone(lab, cohort):
    model = trained(lab, "m", "dcis")
    lab.slide("unscaled.svs", mpp=None)
    cohort[-1].file.unlink()
    glass = lab.add_file(
        write_svs(lab.folder / "glass.svs", np.full((600, 600, 3), 242, np.uint8), mpp=0.5)
    )
    result = done(lab, lab.owner.ok("POST", f"models/{model.pk}/predict/", {}))
    assert result["scored"] == 6
    assert [problem.partition(":")[0] for problem in result["problems"]] == [
        cohort[-1].name,
        "unscaled.svs",
    ]
    layer = layer_of(lab, model, glass)
    assert (layer["status"], layer["call"], layer["scores"]) == ("no_tissue", None, {})


def test_only_a_close_call_gets_the_full_grid(lab, cohort, monkeypatch):
    monkeypatch.setattr("coverslip_inference.dcis.scoring.SUSPICIOUS", 2)
    monkeypatch.setattr("coverslip_inference.dcis.scoring.ALWAYS_REFINED", 1)
    model, reader = trained(lab, "m", "dcis"), SlideReader(cohort[0].file)
    predictor, mpp = predictor_for(model), 2 * 900 / reader.width

    def scan(thresholds):
        model.card["thresholds"] = thresholds
        scores, tiles = predictor.predict(reader, mpp, lambda *_: None)
        return scores, np.isfinite(tiles.scores).sum()

    scores, coarse = scan({"DCIS": 2})
    close = scan({"DCIS": scores["DCIS"] + 0.01})
    model.settings["scan"] = "full"
    assert close[1] == scan({"DCIS": 2})[1] > coarse
