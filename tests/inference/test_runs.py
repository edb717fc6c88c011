import numpy as np
import pytest
import shapely
from PIL import Image

from coverslip.jobs.running import Run
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip.slides.reading.source import Box
from coverslip.synthetic.svs import write_svs
from coverslip_inference.runs import operations
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.tumours.examples import example_of
from coverslip_inference.tumours.prediction import Predictor
from tests.inference.modelling import (
    DarknessNetwork,
    add_cohort,
    layer_of,
    outline,
    start,
    trained,
)


@pytest.fixture
def cohort(lab):
    return add_cohort(lab)


def draft_snapshot(lab):
    drafted = operations.draft(
        operations.order_of(lab.owner.user, lab.project.pk, recipe="ws-x10", settings={})
    )
    return drafted.entries, drafted.plan


@pytest.mark.parametrize("recipe", ["ws-x10", "ws-x10-rnn", "dcis"])
def test_the_same_seed_gives_the_same_model(lab, cohort, recipe):
    models = [
        trained(lab, name, recipe, seed=seed) for name, seed in zip("abc", "001", strict=True)
    ]
    first, again, other = (model.weights_file.read_bytes() for model in models)
    assert first == again != other


def test_a_model_learns_from_its_snapshot_and_never_from_test_slides(lab, cohort):
    started = start(lab)
    Slide.objects.update(diagnosis="IDC", split="train")
    lab.finish(started["job"])
    card = TrainedModel.objects.get().card
    assert card["learnt_classes"] == ["DCIS", "benign"]
    assert card["cases"] == ["train benign", "train dcis", "validation benign", "validation dcis"]
    assert card["colours"].startswith("sRGB: 0 of 4 slides")


@pytest.mark.parametrize("recipe", ["ws-x10", "dcis"])
def test_cancelled_training_resumes_from_its_checkpoint(lab, cohort, monkeypatch, recipe):
    unbroken = trained(lab, "unbroken", recipe, max_epochs="3")
    started = start(lab, "m", recipe, max_epochs="3")
    epochs = []

    def cancel_in_the_second_epoch(run, progress, message):
        epochs.append(message.partition(":")[0])
        if message.startswith("Epoch 2") and run.job.pk == started["job"]["id"]:
            lab.owner.ok("POST", f"jobs/{run.job.pk}/cancel/")

    monkeypatch.setattr(Run, "report", cancel_in_the_second_epoch)
    assert lab.finish(started["job"]).state == "cancelled"
    lab.owner.refused(409, "POST", f"models/{started['id']}/predict/", {})
    epochs.clear()
    assert (
        lab.finish(lab.owner.ok("POST", f"models/{started['id']}/resume/")["job"]).state == "done"
    )
    assert {name for name in epochs if name.startswith("Epoch")} == {"Epoch 2", "Epoch 3"}
    resumed = TrainedModel.objects.get(name="m")
    assert resumed.weights_file.read_bytes() == unbroken.weights_file.read_bytes()


def test_only_verified_outlines_confine_training_tiles(lab, cohort):
    slide = lab.slide(size=(1600, 1200), diagnosis="DCIS", split="train")
    outline(lab, slide, shapely.box(500, 400, 1200, 800), "DCIS")
    outline(lab, slide, shapely.box(1000, 0, 1600, 1200), "uncertain")

    def training_tiles():
        entries, plan = draft_snapshot(lab)
        entry = next(each for each in entries if each.id == slide.pk)
        found = example_of(entry, slide, lambda: SlideReader(slide.file), 1.0, "stain")
        boxes = [found.grid.box(*place) for place in np.argwhere(found.tiles)]
        return {(box.x + box.width / 2, box.y + box.height / 2) for box in boxes}, plan.notes

    centres, notes = training_tiles()
    assert notes == ["Outlines left out because they are not verified: 1."]
    assert (min(centres)[0], max(centres)[0]) == (224, 896)
    lab.owner.ok("POST", f"slides/{slide.pk}/work/", {"action": "submit", "seen_sequence": 2})
    assert training_tiles() == ({(672, 448), (896, 448), (672, 672), (896, 672)}, [])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mpp": None}, "is unknown"),
        ({"diagnosis": "benign"}, "needs benign slides and DCIS or IDC"),
        ({"case": "P7"}, "Case 'P7' would be in both"),
    ],
)
def test_training_is_refused_with_the_cause(lab, cohort, change, cause):
    Slide.objects.update(**change)
    body = {"name": "m", "recipe": "ws-x10"}
    assert cause in lab.owner.refused(400, "POST", f"{lab.url}/models/", body)


def test_without_a_validation_split_whole_cases_are_held_out(lab):
    for number in range(8):
        lab.slide(diagnosis=("DCIS", "benign")[number // 4], case=f"P{number // 2}")
    entries, _ = draft_snapshot(lab)
    sides = {(entry.case, entry.diagnosis, entry.split) for entry in entries}
    assert len(sides) == len({side[1:] for side in sides}) == 4


def test_targets_in_all_four_corners_light_up_in_place(lab, cohort, monkeypatch):
    model = trained(lab)
    monkeypatch.setattr(Predictor, "network", DarknessNetwork())
    width, height, side = 4301, 3607, 260
    pixels = np.full((height, width, 3), (230, 170, 210), np.uint8)
    corners = [(x, y) for x in (0, width - side) for y in (0, height - side)]
    for x, y in corners:
        pixels[y : y + side, x : x + side] = (70, 20, 90)
    slide = lab.add_file(write_svs(lab.folder / "corners.svs", pixels, mpp=0.243))

    heatmap = lab.owner.ok("GET", f"layers/{layer_of(lab, model, slide)['id']}/heatmap/")
    cells = np.reshape(heatmap["values"]["DCIS"], (heatmap["rows"], heatmap["columns"]))
    assert heatmap["cell_size"] == pytest.approx(112 / 0.243)

    def value_at(x, y):
        return cells[int(y / heatmap["cell_size"]), int(x / heatmap["cell_size"])]

    assert all(value_at(x + side / 2, y + side / 2) > 990 for x, y in corners)
    between = [
        (width / 2, 100),
        (100, height / 2),
        (width / 2, height - 100),
        (width / 2, height / 2),
    ]
    assert all(value_at(*point) < 10 for point in between)


@pytest.mark.parametrize("recipe", ["ws-x10", "dcis"])
def test_the_same_tissue_scores_alike_at_two_scales(lab, cohort, recipe):
    model = trained(lab, recipe=recipe, max_epochs="6")
    coarse = lab.slide(size=(900, 700))
    pixels = SlideReader(coarse.file).picture(Box(0, 0, 900, 700), (900, 700))
    doubled = np.asarray(pixels.resize((1800, 1400), Image.Resampling.LANCZOS))
    fine = lab.add_file(write_svs(lab.folder / "fine.svs", doubled, mpp=0.25))
    scores = [layer_of(lab, model, slide)["scores"] for slide in (coarse, fine)]
    assert scores[0] == pytest.approx(scores[1], abs=0.02)


def test_a_layer_flags_a_seen_case_and_goes_when_the_scale_is_corrected(lab, cohort):
    model = trained(lab)
    sibling = lab.slide(case="TRAIN dcis")
    assert layer_of(lab, model, sibling)["trained_on_case"]
    assert not layer_of(lab, model, cohort[-1])["trained_on_case"]
    lab.owner.ok("POST", f"{lab.url}/slides/edit/", {"slides": [sibling.pk], "mpp": 0.25})
    assert lab.owner.ok("GET", f"slides/{sibling.pk}/layers/") == []


def test_an_evaluation_names_every_slide_that_it_does_not_count(lab, cohort):
    model = trained(lab)
    glass = np.full((600, 600, 3), 242, np.uint8)
    blank = lab.add_file(write_svs(lab.folder / "blank.svs", glass, mpp=0.5))
    lab.slide("lost.svs", diagnosis="DCIS", split="test").file.unlink()
    lab.slide("unscaled.svs", mpp=None, diagnosis="DCIS", split="test")
    lab.slide("unlabelled.svs", split="test")
    moved = {"slides": [blank.pk, cohort[0].pk], "split": "test", "diagnosis": "benign"}
    lab.owner.ok("POST", f"{lab.url}/slides/edit/", moved)

    evaluation = lab.owner.ok("POST", f"models/{model.pk}/evaluate/", {})
    Slide.objects.update(diagnosis="IDC")
    lab.finish(evaluation["job"])
    result = lab.owner.ok("GET", f"evaluations/{evaluation['id']}/")["result"]
    assert sorted(slide["diagnosis"] for slide in result["slides"]) == ["DCIS", "benign"]
    reasons = {slide["name"]: slide["reason"] for slide in result["left_out"]}
    causes = {
        "blank.svs": "No tissue",
        "lost.svs": "missing",
        "unscaled.svs": "scale is unknown",
        "unlabelled.svs": "diagnosis",
        cohort[0].name: "trained",
    }
    assert reasons.keys() == causes.keys()
    assert all(cause in reasons[name] for name, cause in causes.items())


def test_deleting_a_model_leaves_peoples_work(lab, cohort, django_capture_on_commit_callbacks):
    model = trained(lab)
    outline(lab, cohort[0], shapely.box(0, 0, 99, 99), "DCIS")
    layer_of(lab, model, cohort[0])
    with django_capture_on_commit_callbacks(execute=True):
        lab.owner.ok("DELETE", f"models/{model.pk}/")
    assert not model.folder.exists()
    assert len(lab.owner.ok("GET", f"slides/{cohort[0].pk}/annotations/")["features"]) == 1
