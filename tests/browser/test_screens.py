"""Every screen, tab, dialog and empty state: by axe, by keyboard, and at laptop and tablet size.

With COVERSLIP_SCREENSHOTS set to a folder, a picture of each is saved there.
"""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from devtools.browser import SHARP_SLIDE
from devtools.scene import Scene, take_step
from devtools.server import PASSWORD
from devtools.waiting import eventually
from tests.annotations.shapes import geometry_of
from tests.browser.test_models import saved_shapes

ROOT = Path(__file__).parents[2]
SCRIPTS = [ROOT / "frontend/node_modules/axe-core/axe.min.js", ROOT / "tests/browser/audit.js"]
SIZES = [(820, 1180), (1180, 820), (1366, 768)]
OVERLAY = "[aria-modal=true], [role=menu], [role=dialog]"
LEAVE = "key Escape"

pytestmark = pytest.mark.once


def empty_states(s):
    project = f"/projects/{s.empty_project}"
    return [
        [project, "button Add slides", LEAVE, "link Outlining", "link Studies", "link New study"],
        ["link Models", "button Train a model", LEAVE, "button Import", LEAVE, "link Labels"],
        ["link All projects", "button New project", LEAVE, "button Account", LEAVE],
        ["/no/such/page", "/slides/999999", "/account", "button Change password", LEAVE],
    ]


def full_states(s):
    project = f"/projects/{s.project}"
    evaluations = f"{project}/models/evaluations"
    return [
        [project, "checkbox Tick synthetic-01", "button Diagnosis", LEAVE],
        ["button Run or evaluate", LEAVE, "checkbox Bin", "checkbox Tick binned"],
        ["button Delete for good", LEAVE],
        ["link Outlining", "tab Submitted", "button Import", LEAVE, "button Export", LEAVE],
        ["link People", "button Invite", LEAVE, f"{project}/members/audit"],
        ["link Studies", "link Next study", "button Start the study", LEAVE],
        [f"{project}/studies/{s.open_study}", "button Close the study", LEAVE],
        ["link Start reading", "button Comment", LEAVE],
        [f"{project}/studies/{s.closed_study}", r"button \d", LEAVE, "button Adjudicate", LEAVE],
        ["link Models", "button Train a model", LEAVE, "link Demo model", "button More"],
        ["menuitem Delete", LEAVE],
        [f"{evaluations}/{s.evaluation}", f"{evaluations}/{s.empty_evaluation}"],
        [f"{project}/models/compare?evaluations={s.evaluation},{s.other_evaluation}"],
        [f"{evaluations}/{s.other_evaluation}", "link Review these", "button Previous"],
        ["button edit the list", LEAVE, "key o"],
        [f"{evaluations}/{s.mitosis_evaluation}", "link Review these"],
        [f"/slides/{s.outlined}", "button DCIS", "button History", "button Display", LEAVE],
        ["button Keys", LEAVE, "button Drawing protocol", LEAVE, "button Free-hand", "tab Model"],
        ["switch Demo model", "button Side by side", "tab Slide", "button Show label", LEAVE],
        [f"/slides/{s.invasive}?detections={s.detections}", "button Count in", "button Change"],
        [LEAVE, "button Send to a study", LEAVE, "button Gallery"],
        [f"/slides/{s.lost}", "button Export", LEAVE, "/jobs", "button Log", LEAVE],
    ]


class Walk:
    def __init__(self):
        self.faults, self.paths, self.steps = [], set(), 0

    def go(self, page, lines):
        """Each step is taken by keyboard, and what it leads to is checked."""
        opener = None
        for step in (step for line in lines for step in line):
            take_step(page, step)
            if step == LEAVE:
                found = self.after_leaving(page)
            else:
                found, opener = self.check(page, step), step
            self.faults += [f"{urlsplit(page.url).path}, {opener}: {fault}" for fault in found]

    @staticmethod
    def after_leaving(page):
        page.locator(OVERLAY).wait_for(state="hidden")
        is_lost = page.evaluate("document.activeElement === document.body")
        return ["Escape loses the focus"] * is_lost

    def check(self, page, step):
        self.paths.add(urlsplit(page.url).path)
        self.steps += 1
        if not page.evaluate("'audit' in window"):
            for script in SCRIPTS:
                page.evaluate(script.read_text())
        found = page.evaluate("audit.keyboard()")
        for width, height in SIZES:
            page.set_viewport_size({"width": width, "height": height})
            found += [f"at {width} px, {fault}" for fault in page.evaluate("audit.layout()")]
            if folder := os.environ.get("COVERSLIP_SCREENSHOTS"):
                name = re.sub(r"\W+", "-", step)
                page.screenshot(path=Path(folder, f"{self.steps:02}-{width}-{name}.png"))
        return found + page.evaluate("audit.standards()")


def routes():
    """A pattern for each address in routes.tsx, but for the one that takes all others."""
    text, stack = (ROOT / "frontend/src/routes.tsx").read_text(), []
    for brace, path in re.findall(r'([{}])|path: "/?([^"*]*)"|index: true', text):
        if brace:
            stack = [*stack, ""] if brace == "{" else stack[:-1]
        else:
            stack[-1] = re.sub(r":\w+", r"[\\da-f-]+", path)
            yield "/" + "/".join(filter(None, stack))


@pytest.fixture(scope="module")
def scene(server):
    return Scene(server, server.root)


def test_every_screen_meets_the_standards(server, scene, open_page):
    walk = Walk()
    owner, reviewer, reader, stranger = (
        open_page(server.url, member, has_touch=True, reduced_motion="reduce")
        for member in (scene.owner, scene.reviewer, scene.reader, None)
    )
    walk.go(stranger, [["/", "/sign-in-problem", f"/join#{scene.invitation}"]])
    walk.go(owner, empty_states(scene))
    scene.finish()
    walk.go(owner, full_states(scene))
    take_step(owner, f"/projects/{scene.project}")
    table = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"file,site\nlost,x\nnone,y"}
    owner.get_by_label("Labels table").set_input_files(table)
    walk.go(owner, [["key Tab"]])
    walk.go(reviewer, [[f"/slides/{scene.submitted}", "button Send back", LEAVE]])
    server.root.call("PATCH", f"users/{scene.reviewer.id}/", {"is_admin": True})
    walk.go(reviewer, [["/admin", "button Manage", LEAVE, "/admin/audit"]])
    walk.go(reader, [[f"/projects/{scene.project}"]])
    assert not walk.faults, "\n".join(walk.faults)
    assert "/projects/[\\da-f-]+/studies/new" in routes()
    assert [r for r in routes() if not any(re.fullmatch(r, path) for path in walk.paths)] == []


def reach(page, role, name, key="Enter"):
    """By the Tab key alone."""
    control = page.get_by_role(role, name=name).first.element_handle()
    for _ in range(150):
        if control.evaluate("control => control === document.activeElement"):
            return page.keyboard.press(key)
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {name}")


def type_keys(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def test_the_main_jobs_need_no_pointer(server, scene, open_page):
    """Free-hand strokes, rectangles, the ruler and dragging a vertex do need one."""
    scene.finish()
    page = open_page(server.url, reduced_motion="reduce")
    page.goto(f"/projects/{scene.project}")
    reach(page, "textbox", "Name", "End")
    page.keyboard.type(scene.owner.name)
    page.keyboard.press("Tab")
    page.keyboard.type(f"{PASSWORD}\n")
    for job in (outline_a_lesion, read_a_figure, review_an_error, decide_a_detection):
        job(page, scene)


def outline_a_lesion(page, scene):
    reach(page, "link", "synthetic-03")
    page.wait_for_selector(SHARP_SLIDE)
    page.get_by_role("group", name="Verification").wait_for()
    type_keys(page, "Shift+5 p")
    reach(page, "button", "Enter clicks at the cross")
    type_keys(page, "Shift+ArrowRight " * 3 + "Enter " + "Shift+ArrowDown " * 4 + "Enter Enter")
    slide = urlsplit(page.url).path.rpartition("/")[2]
    expect(page.get_by_role("group", name="Selected shape")).to_be_visible()
    (saved,) = saved_shapes(scene, page, slide)
    assert geometry_of(saved).area == pytest.approx(30 * 40 / 2, rel=0.1)
    reach(page, "button", "Submit for verification")
    expect(page.get_by_role("group", name="Verification")).to_contain_text("0 of 1 verified")
    reach(page, "link", "Demo")


def read_a_figure(page, scene):
    reach(page, "link", "Studies")
    reach(page, "link", "Start reading")

    def vote():
        """A vote counts only once the picture has been seen for a moment."""
        page.keyboard.press("3")
        return page.get_by_role("heading", name="Item 2 of").is_visible()

    eventually(vote)
    expect(page.get_by_role("status", name="Saving")).to_have_text("Saved")
    assert scene.owner.get(f"studies/{scene.open_study}/")["own"]["answered"] == 1
    reach(page, "link", "Studies")


def review_an_error(page, scene):
    reach(page, "link", "Models")
    reach(page, "button", "Verify")
    reach(page, "link", "Made-up detections")
    reach(page, "button", "Evaluate on the test slides")
    page.get_by_role("tab", name="False positives (1)").wait_for()
    evaluation = urlsplit(page.url).path.rpartition("/")[2]
    reach(page, "link", "Review these")
    page.get_by_role("button", name="2 artefact").wait_for()
    type_keys(page, "2 m")
    (verdict,) = eventually(lambda: scene.owner.get(f"evaluations/{evaluation}/verdicts/"))
    assert (verdict["finding"], verdict["cause"]) == ("model-wrong", "artefact")


def decide_a_detection(page, scene):
    page.goto(f"/slides/{scene.invasive}?detections={scene.detections}")
    reach(page, "button", "Gallery")
    expect(page.get_by_role("region", name="Gallery")).to_contain_text("Accept as metaphase")
    page.keyboard.press("r")
    expect(page.get_by_role("region", name="Gallery")).to_contain_text("marked as look-alike")
    mark = saved_shapes(scene, page, scene.invasive)[-1]
    assert mark["properties"]["classification"]["name"] == "look-alike"
