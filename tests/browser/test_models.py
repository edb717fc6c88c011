"""Layers, the mitotic count and the loop of review, in Chromium with real workers."""

import re

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from coverslip.synthetic.svs import write_svs
from devtools.browser import SHARP_SLIDE
from tests.annotations.shapes import geometry_of
from tests.browser.test_loop import follow, press
from tests.conftest import cached_tissue
from tests.inference.modelling import PINK, feature

TRAINING_MS = 180_000


def add_slide(team, name, pixels, mpp=0.5, **labels):
    (slide,) = team.owner.add_slides(team.project, write_svs(team.folder / name, pixels, mpp=mpp))
    if labels:
        team.owner.post(f"projects/{team.project}/slides/edit/", {"slides": [slide], **labels})
    return slide


def import_predictions(team, name, text):
    (team.folder / name).write_text(text)
    page = team.page(team.owner, f"/projects/{team.project}/models")
    press(page, "Import")
    page.get_by_label("Model or predictions").set_input_files(team.folder / name)
    page.get_by_role("dialog").get_by_label("Name").fill("Theirs")
    page.get_by_role("dialog").get_by_role("button", name="Import").click()
    expect(page.get_by_text("Scored 1 slide")).to_be_visible(timeout=TRAINING_MS)
    return page


def saved_shapes(team, page, slide):
    expect(page.get_by_role("status", name="Saving")).to_have_text("Saved")
    return team.owner.get(f"slides/{slide}/annotations/")["features"]


def test_an_import_that_fails_says_why_in_its_dialog_and_leaves_no_model(team):
    page = team.page(team.owner, f"/projects/{team.project}/models")
    press(page, "Import")
    table = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"file,IDC\nnone,0.5"}
    page.get_by_label("Model or predictions").set_input_files(table)
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name").fill("Theirs")
    dialog.get_by_role("button", name="Import").click()
    expect(dialog.get_by_role("alert")).to_contain_text("No prediction belongs to a slide")
    expect(page.get_by_text("No model yet")).to_be_visible()


def test_keys_hop_between_hot_spots_and_turn_one_into_an_outline(team):
    slide = add_slide(team, "a.svs", np.full((1000, 2000, 3), PINK, np.uint8))
    hot = {(2, 2): 0.7, (3, 2): 0.7, (16, 7): 0.9}
    rows = [f"{100 * x},{100 * y},100,100,{hot.get((x, y), 0.1)}" for x, y in np.ndindex(20, 10)]
    page = import_predictions(team, "a.csv", "\n".join(["minx,miny,width,height,prob_DCIS", *rows]))
    page.goto(f"/slides/{slide}")
    page.wait_for_selector(SHARP_SLIDE)
    page.get_by_role("tab", name="Model").click()
    page.get_by_role("switch", name="Theirs").check()
    spots = page.get_by_role("status", name="Hot spots")
    expect(spots).to_have_text("2 hot spots")
    for number in (1, 2):
        page.keyboard.press("t")
        expect(spots).to_have_text(f"Hot spot {number} of 2")
    page.keyboard.press("a")
    page.keyboard.press("a")
    page.get_by_role("tab", name="Shapes").click()
    expect(page.get_by_role("group", name="Selected shape")).to_contain_text("the model Theirs")
    (saved,) = saved_shapes(team, page, slide)
    assert shapely.hausdorff_distance(geometry_of(saved), shapely.box(200, 200, 400, 300)) < 15
    assert saved["properties"]["classification"]["name"] == "DCIS"
    assert saved["properties"]["coverslip"]["origin"] == "model"


def test_detections_are_decided_by_key_counted_and_sent_to_a_study(team):
    slide = add_slide(team, "a.svs", np.full((1000, 2000, 3), PINK, np.uint8), mpp=2)
    rows = [f"a,{1400 + 20 * n},500,metaphase,{0.99 - n / 100}" for n in range(9)]
    rows += ["a,100,100,atypical,0.6", "a,200,900,metaphase,0.2"]
    page = import_predictions(team, "found.csv", "\n".join(["file,x,y,label,score", *rows]))
    reader = team.member("reader")
    page.goto(f"/slides/{slide}")
    page.get_by_role("tab", name="Mitoses").click()
    page.get_by_label("Layer of detections").select_option(index=1)
    page.wait_for_selector("[data-detections=points]")
    counts = page.get_by_role("status", name="Detections")
    expect(counts).to_have_text("10 detections in 8.00 mm²atypical1metaphase9")
    page.get_by_role("slider", name="Score from").press("Home")
    expect(counts).to_contain_text("11 detections")

    press(page, "Count in the busiest 2 mm²")
    score = page.get_by_role("status", name="Nottingham score")
    figures = page.get_by_role("table", name="Mitotic count").get_by_role("row", name="Mitoses")
    expect(figures).to_have_text("Mitoses09")
    page.get_by_label("This field is invasive carcinoma").click()
    expect(score).to_contain_text("9 unconfirmed figures could raise it from 1 to 2")
    press(page, "Check its figures")
    for number, key in enumerate("ar1aaaaaa", 1):
        expect(page.get_by_role("region", name="Gallery")).to_contain_text(f"{number} of 9")
        page.keyboard.press(key)
    expect(figures).to_have_text("Mitoses80")
    expect(score).to_contain_text("Nottingham mitotic score 2")
    labels = [
        each["properties"]["classification"]["name"] for each in saved_shapes(team, page, slide)
    ]
    assert labels == ["metaphase", "look-alike", "atypical", *["metaphase"] * 6]

    page.keyboard.press("Escape")
    page.keyboard.press("y")
    expect(page.get_by_role("region", name="Gallery")).to_contain_text(
        "10 of 11 · the model says atypical"
    )
    page.keyboard.press("k")
    expect(figures).to_have_text("Mitoses01")
    expect(score).to_contain_text("Nobody has called this tissue invasive")

    press(page, "Send to a study")
    for name in (team.owner.name, reader.name):
        page.get_by_role("checkbox", name=name).check()
    press(page, "Start the study")
    expect(page.get_by_role("row", name=reader.name)).to_contain_text("0 of 11")


def fill_with_tumours(team):
    """The pool's two slides look like DCIS, and are labelled benign."""
    cohort = [
        (split, looks, looks)
        for split in ("train", "train", "validation", "test")
        for looks in ("DCIS", "benign")
    ]
    for seed, (split, looks, diagnosis) in enumerate([*cohort, *[("pool", "DCIS", "benign")] * 2]):
        pixels = cached_tissue(1024, 768, diagnosis=looks, seed=seed).pixels
        add_slide(team, f"{seed}.svs", pixels, split=split, diagnosis=diagnosis)
    return "dcis", "mpp=1 max_epochs=3 patches_per_epoch=96"


def fill_with_mitoses(team):
    """Three of the pool's mitoses are not marked."""
    for seed, split in enumerate(["train"] * 4 + ["validation", "test", "pool"]):
        tissue = cached_tissue(640, 512, diagnosis="IDC", seed=seed)
        slide = add_slide(team, f"{seed}.svs", tissue.pixels, split=split)
        marks = [
            feature(shapely.Point(m.x, m.y), "mitosis")
            for m in tissue.mitoses[3 * (split == "pool") :]
        ]
        area = feature(shapely.box(0, 0, 640, 512), "mitosis", complete_area=True)
        team.owner.post(
            f"slides/{slide}/annotations/",
            {"type": "FeatureCollection", "features": [area, *marks]},
        )
    return "mitosis", "max_epochs=3 patches_per_epoch=320 learning_rate=0.01 batch_size=16"


@pytest.mark.parametrize("fill", [fill_with_tumours, fill_with_mitoses])
def test_evaluate_review_correct_train_again_and_compare(team, fill):
    (recipe, settings), reviewer = fill(team), team.member("reviewer")
    page = team.page(team.owner, f"/projects/{team.project}/models")
    press(page, "Train a model")
    page.get_by_label("Recipe").select_option(recipe)
    page.get_by_label("Network").select_option("small")
    page.get_by_label("Other settings").fill(settings)
    expect(page.get_by_text(re.compile(r"It should take about \d+ s"))).to_be_visible()
    press(page, "Start training")
    page.get_by_role("button", name="Run on all slides").wait_for(timeout=TRAINING_MS)
    expect(page.get_by_role("region", name="Mined").get_by_role("link").first).to_be_visible()
    press(page, "More")
    page.get_by_role("menuitem", name="in the pool").click()
    page.get_by_role("link", name="Review these").wait_for(timeout=TRAINING_MS)
    results = page.url

    second = team.page(reviewer, results)
    follow(second, "Review these")
    place = second.get_by_role("status", name="Place in the queue")
    expect(place).to_contain_text("1 of")
    cause = {"dcis": "papilloma", "mitosis": "apoptosis"}[recipe]
    second.get_by_role("button", name=f"1 {cause}").wait_for()
    second.keyboard.press("u")
    expect(place).to_contain_text("2 of")
    second.keyboard.press("Backspace")
    expect(place).to_contain_text("1 of")
    expect(second.get_by_role("region", name="Verdicts")).to_have_text("")
    second.keyboard.press("r")
    expect(place).to_contain_text("2 of")
    second.keyboard.press("1")
    second.keyboard.press("c")
    second.keyboard.type("my remark")
    expect(second.get_by_role("status", name="Saving")).to_have_text("Saved")
    second.reload()
    expect(second.get_by_label("Comment")).to_have_value("my remark")
    second.keyboard.press("m")
    expect(second.get_by_role("status", name="Saving")).to_have_text("Saved")

    page.reload()
    causes = page.get_by_role("region", name="Errors by cause")
    expect(causes.get_by_role("row", name=cause)).to_contain_text("model wrong: 1")
    page.get_by_role("region", name="Corrections").get_by_role("button", name="Verify").click()
    expect(causes).to_contain_text("2 hard examples")
    evaluation = results.rpartition("/")[2]
    assert {each["comment"] for each in team.owner.get(f"evaluations/{evaluation}/verdicts/")} == {
        "",
        "my remark",
    }
    press(page, "Train again and compare")
    compare = page.get_by_role("link", name="Compare with Model 1")
    compare.wait_for(timeout=TRAINING_MS)
    expect(page.get_by_role("row", name="From reviews")).to_contain_text("2 hard examples")
    compare.click()
    table = page.get_by_role("table", name="Comparison")
    expect(table.get_by_role("row").first).to_have_text("MeasureModel 1Model 1, round 2Difference")
    row = table.get_by_role("row", name=re.compile(r"^(F1|DCIS: AUC) "))
    before, after, difference = map(float, re.findall(r"[-+]?\d\.\d{3}", row.inner_text()))
    assert difference == pytest.approx(after - before, abs=0.0015)
