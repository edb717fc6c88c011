"""The whole loop in Chromium, from a fresh server with its workers to the model's errors."""

import math
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from coverslip.synthetic.svs import write_svs
from coverslip.synthetic.tissue import draw_tissue
from devtools.browser import SHARP_SLIDE, stroke
from devtools.server import PASSWORD, Server

SIZE = (1024, 768)
# File, what it shows, and the table's diagnosis and split. The last two test slides are labelled
# against their looks, so that a model which has learnt anything makes one error of each kind.
COHORT = [
    *((f"dcis-{n}.svs", "DCIS", "DCIS", "train") for n in range(3)),
    *((f"benign-{n}.svs", "benign", "benign", "train") for n in range(3)),
    ("dcis-jp2k.svs", "DCIS", "dcis", "Validation"),
    ("benign-plain.png", "benign", "Benign", "validation"),
    ("test-dcis.svs", "DCIS", "DCIS", "test"),
    ("test-benign.svs", "benign", "benign", "test"),
    ("looks-like-dcis.svs", "DCIS", "benign", "test"),
    ("looks-benign.svs", "benign", "DCIS", "test"),
]


@pytest.fixture
def files(tmp_path):
    folder = tmp_path / "files"
    folder.mkdir()
    for seed, (name, looks, *_) in enumerate(COHORT):
        pixels = draw_tissue(*SIZE, diagnosis=looks, seed=seed).pixels
        if name.endswith(".png"):
            Image.fromarray(pixels).save(folder / name)
        else:
            write_svs(folder / name, pixels, mpp=0.5, codec="jp2k" if "jp2k" in name else "jpeg")
    (folder / "truncated.svs").write_bytes((folder / "dcis-0.svs").read_bytes()[:50_000])
    rows = [f"{name};{diagnosis};{split}" for name, _, diagnosis, split in COHORT]
    (folder / "labels.csv").write_text("\n".join(["File;Diagnosis;Split", *rows, "lost.svs;IDC;"]))
    return sorted(folder.iterdir())


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def make_account(page, link, name):
    page.goto(link)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    press(page, "Make account")


def read_study(page, keys):
    follow(page, "Start reading")
    for number, key in enumerate(keys, 1):
        expect(page.get_by_role("heading", name=f"Item {number} of {len(keys)}")).to_be_visible()
        expect(page.get_by_role("img", name="Crop", exact=True)).to_have_attribute(
            "aria-busy", "false"
        )
        page.wait_for_timeout(400)
        page.keyboard.press(key)
    press(page, "Submit my votes")
    expect(page.get_by_text("Your votes are submitted")).to_be_visible()


def heatmap_pixels(page):
    return page.locator("canvas.overlay[style*='z-index: 1']").evaluate_all(
        """canvases => canvases
            .flatMap(c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data)
            .reduce((sum, data) => sum + data.filter((v, i) => i % 4 == 3 && v).length, 0)"""
    )


def colour_at_the_centre(page):
    pixels = page.locator(".slide-view canvas").first.evaluate(
        """c => [...c.getContext("2d")
            .getImageData(c.width / 2 - 100, c.height / 2 - 100, 200, 200).data]"""
    )
    return np.reshape(pixels, (-1, 4)).mean(0)[:3]


def test_from_the_first_account_to_the_models_errors(tmp_path, open_page, files):
    with Server(tmp_path / "data") as server:
        owner, colleague = open_page(server.url), open_page(server.url)
        make_project_and_invite(server, owner, colleague)
        add_slides(owner, files)
        draw_and_mark(owner)
        run_study(owner, colleague)
        train_and_see_heatmap(owner)
        review_errors(owner)


def make_project_and_invite(server, owner, colleague):
    make_account(owner, re.search(r"http\S+/join#\S+", server.log.read_text())[0], "first reader")
    press(owner, "New project")
    owner.get_by_label("Name").fill("Breast")
    press(owner, "Make project")
    follow(owner, "People")
    press(owner, "Invite a colleague")
    press(owner, "Make link")
    make_account(colleague, owner.get_by_label("Invitation link").input_value(), "second reader")
    expect(colleague.get_by_text("No slides yet")).to_be_visible()

    owner.reload()
    with owner.expect_response(lambda response: response.request.method == "PUT"):
        owner.get_by_label("Role of second reader").select_option("reader")
    colleague.get_by_role("button", name="Account of").click()
    colleague.get_by_role("menuitem", name="Sign out").click()
    colleague.get_by_label("Name").fill("Second Reader")
    colleague.get_by_label("Password", exact=True).fill(PASSWORD)
    press(colleague, "Sign in")
    follow(colleague, "Breast")
    expect(colleague.get_by_text("When a study is given to you")).to_be_visible()


def add_slides(owner, files):
    follow(owner, "Slides")
    press(owner, "Add slides")
    owner.get_by_label("Scale in µm/px").fill("0.5")
    owner.get_by_label("Slide files").set_input_files(files)
    preview = owner.get_by_role("dialog", name="Labels from labels.csv")
    expect(preview).to_contain_text("12 slides matched, 24 changes")
    expect(preview).to_contain_text("line 14: 'lost.svs' is missing")
    press(owner, "Apply")
    expect(preview).to_be_hidden()
    expect(owner.get_by_text("truncated.svs: the file is truncated")).to_be_visible()
    expect(owner.get_by_role("row", name="dcis-jp2k.svs")).to_contain_text("DCISvalidation")

    for name in ("dcis-jp2k.svs", "benign-plain.png", "dcis-0.svs"):
        follow(owner, name)
        owner.wait_for_selector(SHARP_SLIDE)
        expect(owner.get_by_role("img", name="Scale bar")).to_have_text("50 µm")
        expect(owner.get_by_role("img", name="Overview map")).to_be_visible()
        red, green, blue = colour_at_the_centre(owner)
        assert green + 15 < min(red, blue), f"{name} is not stained"
        if name != "dcis-0.svs":
            owner.go_back()


def draw_and_mark(owner):
    owner.keyboard.press("Shift+5")
    expect(owner.get_by_label("Magnification")).to_have_text("×20")
    owner.wait_for_timeout(600)
    owner.keyboard.press("f")
    turns = np.linspace(0, 2 * math.pi, 60)
    stroke(owner, [(600 + 200 * math.cos(t), 480 + 200 * math.sin(t)) for t in turns])
    owner.keyboard.press("m")
    owner.keyboard.press("8")
    for x in (450, 550, 650, 750):
        owner.mouse.click(x, 480)
    expect(owner.get_by_role("status", name="Saving")).to_have_text("Saved")
    owner.reload()
    shapes = owner.get_by_role("group", name="Shapes", exact=True)
    expect(shapes).to_contain_text("DCIS 1, mitosis 4")
    # A circle of 100 µm radius has 0.0314 mm².
    expect(shapes).to_contain_text(re.compile(r"0\.031[2-4] mm²"))


def run_study(owner, colleague):
    follow(owner, "Breast")
    follow(owner, "Studies")
    follow(owner, "New study")
    owner.get_by_role("checkbox", name="first reader").check()
    owner.get_by_role("checkbox", name="second reader").check()
    press(owner, "Start the study")
    press(owner, "Start")
    expect(owner.get_by_text("everyone sees progress only")).to_be_visible()
    study = owner.url

    colleague.reload()
    read_study(colleague, "1133")
    expect(owner.get_by_role("row", name="second reader")).to_contain_text("4 of 4")
    expect(owner.locator("body")).not_to_contain_text("metaphase")
    read_study(owner, "3333")
    owner.goto(study)
    press(owner, "Close the study")
    press(owner, "Close and unblind")
    matrix = owner.get_by_role("table", name="second reader against first reader")
    expect(matrix.locator("tbody tr")).to_have_text(["atypical02", "metaphase02"])
    expect(owner.get_by_role("row", name="Agreement").first).to_contain_text("50.00%")
    expect(owner.get_by_role("row", name="Cohen's κ")).to_contain_text("0.0000")


def train_and_see_heatmap(owner):
    follow(owner, "Models")
    press(owner, "Train a model")
    owner.get_by_label("Recipe").select_option("ws-x10")
    owner.get_by_label("Network").select_option("small")
    owner.get_by_label("At most, epochs").fill("30")
    press(owner, "Start training")
    expect(owner.get_by_text(re.compile(r"Epoch \d+: "))).to_be_visible(timeout=120_000)
    owner.get_by_role("button", name="Run on all slides").click(timeout=180_000)
    expect(owner.get_by_text("Scored 12 slides")).to_be_visible()
    expect(owner.get_by_role("img", name="Loss by epoch")).to_be_visible()
    model = owner.url

    follow(owner, "Slides")
    follow(owner, "test-dcis.svs")
    owner.wait_for_selector(SHARP_SLIDE)
    owner.get_by_role("tab", name="Model").click()
    assert heatmap_pixels(owner) == 0
    owner.get_by_role("switch", name="Model 1").check()
    expect(owner.get_by_role("img", name="Heatmap legend")).to_be_visible()
    owner.get_by_role("slider", name="Hide below").press("Home")
    owner.wait_for_timeout(300)
    assert heatmap_pixels(owner) > 100_000
    owner.goto(model)


def review_errors(owner):
    press(owner, "Evaluate on the test slides")
    expect(owner.get_by_role("tab", name="False negatives (1)")).to_be_visible(timeout=60_000)
    for kind, name in (("positives", "looks-like-dcis.svs"), ("negatives", "looks-benign.svs")):
        owner.get_by_role("tab", name=f"False {kind} (1)").click()
        follow(owner, name)
        score = owner.get_by_role("row", name=re.compile(r"^Model ")).inner_text().split()[-1]
        owner.keyboard.press("o")
        owner.wait_for_selector(SHARP_SLIDE)
        expect(owner.get_by_role("img", name="Heatmap legend")).to_be_visible()
        box = owner.locator(".slide-view").bounding_box()
        owner.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        # The view opens with the slide's highest score under its centre.
        expect(owner.get_by_role("img", name="Heatmap legend")).to_contain_text(score)
        follow(owner, "Model 1")
