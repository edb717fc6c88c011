from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coverslip.errors import UnreadableSlide
from coverslip.jobs.models import Job
from coverslip.slides.reading.reader import SlideReader
from coverslip.synthetic.svs import write_svs
from coverslip_inference.detections.layers import StoredLayer
from coverslip_inference.runs import spreading, tasks
from coverslip_inference.runs.prediction import predictor_for
from coverslip_inference.tiling.grid import TileGrid
from coverslip_inference.tumours.layers import TileMap
from tests.conftest import cached_tissue
from tests.inference.modelling import add_cohort, done, layer_of, marked_slide, trained


@given(st.integers(50, 6000), st.integers(50, 6000), st.integers(1, 300), st.integers(0, 99))
def test_portions_hold_each_wanted_tile_once(width, height, tiles, seed):
    grid = TileGrid(width, height, 1)
    wanted = np.random.default_rng(seed).random(grid.shape) < 0.5
    portions = grid.portions(wanted, tiles * grid.tile**2)
    assert sorted(place for each in portions for place in each) == [
        *zip(*wanted.nonzero(), strict=True)
    ]
    assert all(len(each) >= tiles for each in portions[:-1])


@pytest.fixture
def scanned(monkeypatch):
    """The parts that were run. A portion is as small as it can be."""
    parts, scan_job = [], tasks.scan_job
    monkeypatch.setattr(spreading, "PORTION_PIXELS", 1)
    monkeypatch.setattr(
        tasks, "scan_job", lambda run, **given: parts.append(run.job) or scan_job(run, **given)
    )
    return parts


def wide_slide(lab, mpp):
    field = cached_tissue(640, 512, diagnosis="IDC", seed=1).pixels
    return lab.add_file(write_svs(lab.folder / "wide.svs", [[field] * 5], mpp=mpp))


@pytest.mark.parametrize("recipe", ["ws-x10", "ws-x10-rnn", "dcis"])
def test_a_slide_in_parts_gets_the_scores_that_it_gets_whole(lab, scanned, recipe):
    add_cohort(lab)
    model = trained(lab, recipe=recipe, max_epochs="1")
    slide = wide_slide(lab, model.settings["mpp"])
    whole, tiles = predictor_for(model).predict(SlideReader(slide.file), slide.mpp, lambda *_: None)
    assert layer_of(lab, model, slide)["scores"] == pytest.approx(whole, abs=1e-4)
    assert TileMap.of(slide.layers.get()).scores == pytest.approx(
        tiles.scores, abs=1e-4, nan_ok=True
    )
    assert len(scanned) >= 3
    assert not Job.objects.exclude(parent=None).exists()


def test_a_slide_in_parts_gets_the_detections_that_it_gets_whole(lab, scanned):
    for seed, split in enumerate(("train", "validation")):
        marked_slide(lab, seed, split=split)
    model = trained(lab, recipe="hfcos", max_epochs="1", patch="128", width="16")
    slide = wide_slide(lab, model.settings["mpp"])
    whole = predictor_for(model).detect(SlideReader(slide.file), slide.mpp, None, lambda _: None)
    layer_of(lab, model, slide)
    found = StoredLayer(slide.detection_layers.get()).rows
    assert len(scanned) >= 3
    assert len(whole) > 0
    assert np.sort(found[:, :3], 0) == pytest.approx(np.sort(whole[:, :3], 0), abs=1e-3)


def test_a_batch_names_each_slide_that_failed_and_scores_the_rest(lab, scanned):
    slides = [wide_slide(lab, 1), *add_cohort(lab)]
    model = trained(lab, max_epochs="1")
    slides[-1].file.unlink()
    result = done(lab, lab.owner.ok("POST", f"models/{model.pk}/predict/", {}))
    assert len(scanned) >= 3
    assert result["scored"] == model.layers.count() == len(slides) - 1
    assert [problem.split(".")[0] for problem in result["problems"]] == [slides[-1].name[:-4]]


@pytest.mark.parametrize(
    ("error", "state"),
    [(UnreadableSlide("wide.svs: it is cut."), "done"), (MemoryError(), "failed")],
)
def test_only_its_own_fault_leaves_a_slide_out_of_an_evaluation(
    lab, scanned, monkeypatch, error, state
):
    add_cohort(lab)
    model = trained(lab, max_epochs="1")
    labels = {"slides": [wide_slide(lab, 1).pk], "diagnosis": "DCIS", "split": "test"}
    lab.owner.ok("POST", f"{lab.url}/slides/edit/", labels)
    monkeypatch.setattr(tasks, "scan_portion", Mock(side_effect=error))
    evaluation = lab.owner.ok("POST", f"models/{model.pk}/evaluate/", {})
    assert lab.finish(evaluation["job"]).state == state
    result = lab.owner.ok("GET", f"evaluations/{evaluation['id']}/")["result"]
    assert state == "failed" if result is None else len(result["left_out"]) == 1
