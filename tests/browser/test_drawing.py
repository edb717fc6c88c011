import pytest
import shapely
from playwright.sync_api import expect
from shapely import LineString, Point, Polygon, box

from devtools.waiting import eventually
from tests.annotations.shapes import geometry_of, label_of, own
from tests.browser.easel import SMALL, Easel, corners

pytestmark = pytest.mark.once


@pytest.fixture
def easel(team):
    return Easel.open(team, team.owner, team.slide(SMALL)[0], has_touch=True)


def test_each_tool_stores_what_was_drawn(easel):
    triangle = [(150, 0), (250, 0), (200, 80)]
    easel.draw("f", [(0, 0), (100, 100), (100, 0), (0, 100)])
    assert easel.areas() == [5000]
    for corner in [*triangle, (300, 90)]:
        easel.draw("p", [corner])
    easel.press("Backspace", "Enter")
    easel.draw("r", [(300, 0), (400, 50)])
    easel.draw("o", [(0, 150), (100, 250)])
    easel.draw("b", [(200, 200), (300, 200), (400, 200), (350, 200), (300, 200)])
    easel.press("8")
    easel.draw("m", [(50, 300)])
    easel.draw("l", [(100, 300), (130, 340)])
    easel.draw("f", corners(200, 300, 300, 400), release=False)
    easel.press("Escape")
    easel.page.mouse.up()
    easel.expect_shapes(
        shapely.make_valid(Polygon([(0, 0), (100, 100), (100, 0), (0, 100)])),
        Polygon(triangle),
        box(300, 0, 400, 50),
        Point(50, 200).buffer(50),
        LineString([(200, 200), (400, 200)]).buffer(18),
        Point(50, 300),
        LineString([(100, 300), (130, 340)]),
        within=0.3,
    )
    assert [label_of(each) for each in easel.saved()] == [*["DCIS"] * 5, "mitosis", None]
    expect(easel.page.get_by_role("button", name="Ruler 25 µm")).to_be_visible()


def test_a_hole_and_its_island_survive_every_edit_and_each_is_one_undo(easel):
    easel.draw("r", [(0, 0), (400, 400)])
    easel.draw("f", corners(100, 100, 200, 200), holding="Alt")
    easel.draw("f", corners(140, 140, 160, 160))
    easel.draw("v", [(20, 20)], holding="Shift")
    easel.press("j")
    steps = [box(0, 0, 400, 400) - box(100, 100, 200, 200) | box(140, 140, 160, 160)]
    for key, points, holding, edited in [
        ("f", corners(350, 50, 450, 100), "Shift", lambda s: s | box(350, 50, 450, 100)),
        ("e", [(300, 300)], None, lambda s: s - Point(300, 300).buffer(18)),
        (
            "d",
            [(100, 400), (150, 450), (200, 400)],
            None,
            lambda s: s | Polygon([(100, 400), (150, 450), (200, 400)]),
        ),
        (
            "v",
            [(0, 0), (0, -20), (0, -40)],
            None,
            lambda s: s | Polygon([(0, 0), (0, -40), (400, 0)]),
        ),
    ]:
        easel.draw(key, points, holding=holding)
        steps.append(edited(steps[-1]))
        easel.expect_shapes(steps[-1], within=0.3)
    easel.draw("s", [(50, -80), (50, 480)])
    easel.expect_shapes(
        steps[-1] & box(50, -99, 500, 500), steps[-1] & box(-9, -99, 50, 500), within=0.3
    )
    for step in reversed(steps):
        easel.press("Control+z")
        easel.expect_shapes(step, within=0.3)
    easel.press("Control+Shift+z")
    easel.expect_shapes(steps[1])


def test_the_brush_adds_only_to_a_lesion_of_its_own_label(easel):
    easel.draw("r", [(100, 100), (300, 300)])
    easel.draw("c", [(0, 0), (500, 500)])
    easel.draw("b", [(300, 200)])
    easel.press("7")
    easel.draw("b", [(200, 200)])
    lesion = box(100, 100, 300, 300) | Point(300, 200).buffer(18)
    easel.expect_shapes(lesion, box(0, 0, 500, 500), Point(200, 200).buffer(18), within=0.3)
    assert [(label_of(each), own(each).get("complete_area")) for each in easel.saved()] == [
        ("DCIS", None),
        ("DCIS", True),
        ("necrosis", None),
    ]


def test_a_stroke_outlives_panning_and_zooming(easel):
    page = easel.page
    easel.draw("f", [(56, 56), (256, 56)], release=False)
    page.keyboard.down("Space")
    page.mouse.move(*easel.on_screen((256, 156)))
    page.keyboard.up("Space")
    page.mouse.down(button="right")
    page.mouse.move(*easel.on_screen((256, 256)))
    page.mouse.up(button="right")
    page.mouse.wheel(0, -100)
    eventually(lambda: "at=256,56,1.35" in page.evaluate("location.search"))
    easel.camera = 256, 56, 1.35
    page.mouse.move(*easel.on_screen((256, 156)))
    page.mouse.move(*easel.on_screen((56, 156)))
    page.mouse.up()
    easel.expect_shapes(box(56, 56, 256, 156), within=1)


def test_a_pen_draws_while_a_finger_pans(easel):
    send = easel.page.context.new_cdp_session(easel.page).send

    def pen(type, point):
        x, y = easel.on_screen(point)
        buttons = {"button": "left", "buttons": int(type != "mouseReleased"), "clickCount": 1}
        send(
            "Input.dispatchMouseEvent",
            {"type": type, "x": x, "y": y, "pointerType": "pen"} | buttons,
        )

    def camera_y():
        return float(easel.page.evaluate("location.search").split(",")[1])

    easel.press("f")
    pen("mousePressed", (100, 100))
    pen("mouseMoved", (200, 100))
    for type, y in [("touchStart", 700), *(("touchMove", y) for y in range(680, 590, -20))]:
        send("Input.dispatchTouchEvent", {"type": type, "touchPoints": [{"x": 900, "y": y}]})
    eventually(lambda: camera_y() > 330)
    easel.camera = 256, camera_y(), 1
    for type, point in [
        ("mouseMoved", (200, 300)),
        ("mouseMoved", (100, 300)),
        ("mouseReleased", (100, 300)),
    ]:
        pen(type, point)
    easel.expect_shapes(box(100, 100, 200, 300), within=1)


def test_measurements_fields_keys_and_history(easel):
    page = easel.page
    easel.draw("g", [(400, 0), (400, 500)])
    easel.draw("r", [(0, 0), (300, 400)])
    for fact in ("Area0.03 mm²", "Greatest extent250 µm", "To the margin50 µm"):
        expect(easel.details).to_contain_text(fact)
    architecture = easel.details.get_by_label("architecture")
    architecture.focus()
    architecture.select_option("solid")
    easel.press("f", "v", "2")
    lesion = easel.saved()[1]
    assert (label_of(lesion), own(lesion)["fields"]) == ("IDC", {"architecture": "solid"})

    easel.click("History")
    expect(page.get_by_role("button", name="Restore")).to_have_count(2)
    page.get_by_role("button", name="Restore").last.click()
    assert (label_of(easel.saved()[1]), "fields" in own(easel.saved()[1])) == ("DCIS", False)
    easel.press("Delete")
    assert easel.areas() == [0]
    easel.click("Deleted")
    easel.click("Restore")
    assert easel.areas() == [0, 120_000]
    easel.press("i")
    expect(page.get_by_role("dialog")).to_contain_text("Leave out large areas of necrosis")


def test_the_wand_follows_each_duct_at_two_magnifications(team):
    slide, tissue = team.slide(seed=5)
    easel = Easel.open(team, team.owner, slide)
    overlaps = []
    for zoom in (0.25, 0.5):
        easel.look(1024, 768, zoom)
        for lesion in tissue.lesions:
            cells = lesion.buffer(-15).representative_point()
            easel.draw("w", [(cells.x, cells.y)])
            found, duct = geometry_of(easel.saved()[len(overlaps)]), Polygon(lesion.exterior)
            overlaps.append((found & duct).area / (found | duct).area)
    assert min(overlaps) > 0.85
