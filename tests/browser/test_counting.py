"""People's work on a count survives second passes, new keys and deleted models."""

import numpy as np
from playwright.sync_api import expect

from devtools.browser import SHARP_SLIDE
from tests.browser.test_loop import press
from tests.browser.test_models import add_slide, import_predictions, saved_shapes
from tests.inference.modelling import PINK


def open_layer(page, slide):
    page.goto(f"/slides/{slide}")
    page.wait_for_selector(SHARP_SLIDE)
    page.get_by_role("tab", name="Mitoses").click()
    page.get_by_label("Layer of detections").select_option(index=1)
    page.wait_for_selector("[data-detections=points]")


def test_nothing_overwrites_a_subtype_or_a_placed_count(team):
    slide = add_slide(team, "a.svs", np.full((1000, 3000, 3), PINK, np.uint8), mpp=2)
    rows = "file,x,y,label,score\na,400,500,metaphase,0.9\na,410,500,metaphase,0.8"
    page = import_predictions(team, "found.csv", rows)
    open_layer(page, slide)
    gallery = page.get_by_role("region", name="Gallery")
    page.keyboard.press("y")
    expect(gallery).to_contain_text("Accept as metaphase")
    page.keyboard.press("1")
    expect(gallery).to_contain_text("2 of 2")
    page.keyboard.press("ArrowLeft")
    expect(gallery).to_contain_text("Keep as atypical")
    page.keyboard.press("a")
    expect(gallery).to_contain_text("2 of 2")
    (shape,) = saved_shapes(team, page, slide)
    assert shape["properties"]["classification"]["name"] == "atypical"

    press(page, "Count in the busiest 2 mm²")
    page.get_by_label("This field is invasive carcinoma").click()
    score = page.get_by_role("status", name="Nottingham score")
    expect(score).to_contain_text("Nottingham mitotic score 1")
    open_layer(page, slide)
    page.keyboard.press("Shift+K")
    expect(page.get_by_text("2.00 mm² of tissue in 2 fields")).to_be_visible()
    page.get_by_label("This field is invasive carcinoma").click()
    expect(score).to_contain_text("Nottingham mitotic score 1")

    (model,) = team.owner.get(f"projects/{team.project}/models/")
    team.owner.call("DELETE", f"models/{model['id']}/")
    page.reload()
    page.get_by_role("tab", name="Mitoses").click()
    press(page, "Show the placed count")
    expect(score).to_contain_text("Nottingham mitotic score 1")
    expect(page.get_by_text("those of a deleted model")).to_be_visible()
