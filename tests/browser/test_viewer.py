import io
import re
from urllib.parse import parse_qs, urlsplit

import numpy as np
import openslide
import pytest
from PIL import Image, ImageCms
from playwright.sync_api import expect

from coverslip.synthetic.svs import write_svs
from coverslip.synthetic.tissue import draw_tissue
from devtools.browser import SHARP_SLIDE, stroke
from devtools.waiting import eventually
from tests.platform.slide_files import (
    PINK,
    decoded,
    distance,
    scanner_profile,
    spot_centre,
    spotted,
)

pytestmark = pytest.mark.once


def add(team, name="a.svs", pixels=None, **options):
    pixels = spotted() if pixels is None else pixels
    path = write_svs(team.folder / name, pixels, **{"mpp": 0.5} | options)
    return team.owner.add_slides(team.project, path)[0]


def open_viewer(team, slide, query="", **options):
    page = team.page(team.owner, f"/slides/{slide}?{query}", **options)
    page.locator(SHARP_SLIDE).first.wait_for()
    return page


def middle(page, pane=0):
    box = page.locator(".slide-view").nth(pane).bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def seen(page, side=200, pane=0):
    """The screen's pixels around a pane's centre."""
    x, y = (middle(page, pane) - side / 2).round()
    return decoded(page.screenshot(clip={"x": x, "y": y, "width": side, "height": side}))


def expect_spot(page, offset=(0, 0), side=300, pane=0):
    """Wait until the landmark lies at this offset from the pane's centre."""

    def is_there():
        pixels = seen(page, side, pane)
        is_shown = pixels[..., 0].min() < 120
        return is_shown and np.abs(spot_centre(pixels) - side / 2 - offset).max() < 1.5

    eventually(is_there, 15)


def expect_address(page, *camera):
    def is_there():
        at = parse_qs(urlsplit(page.evaluate("location.href")).query)["at"][0]
        return [float(number) for number in at.split(",")] == pytest.approx(camera, rel=0.01)

    eventually(is_there, 15)


def assert_colours_are_openslides(team, path, is_stored=True):
    slide = team.owner.add_slides(team.project, path)[0]
    reference = openslide.OpenSlide(path)
    whole = reference.read_region((0, 0), 0, reference.dimensions).convert("RGB")
    if profile := reference.color_profile:
        intent = ImageCms.getDefaultIntent(profile)
        corrected = ImageCms.profileToProfile(
            whole, profile, ImageCms.createProfile("sRGB"), intent
        )
        assert distance(corrected, whole) > 4
        whole = corrected
    url, area = f"/api/slides/{slide}", (380, 380, 580, 580)
    tile = Image.open(io.BytesIO(team.owner.http.get(f"{url}/tiles/0/1_1.jpg").content))
    assert ("adobe" in tile.info) == is_stored
    assert ("icc_profile" in tile.info) == bool(profile and is_stored)

    page = open_viewer(team, slide, "at=480,480,1,0")

    def assert_alike(shown, expected):
        blocks = [image.resize((10, 10), Image.Resampling.BOX) for image in (shown, expected)]
        assert distance(*blocks) < 2

    assert_alike(Image.fromarray(seen(page)), whole.crop(area))
    routes = {
        "thumbnail.jpg": whole,
        "region.jpg?x=380&y=380&width=200&height=200": whole.crop(area),
    }
    for route, expected in routes.items():
        page.goto(f"{url}/{route}")
        assert_alike(Image.fromarray(decoded(page.locator("img").screenshot())), expected)


@pytest.mark.parametrize(
    ("codec", "profile"),
    [("jpeg", None), ("jpeg-ycbcr", None), ("jpeg", scanner_profile())],
    ids=["rgb", "ycbcr", "profile"],
)
def test_viewer_thumbnail_and_crop_show_openslides_colours(team, codec, profile):
    pixels = draw_tissue(1024, 1024, diagnosis="DCIS", seed=1).pixels
    path = write_svs(team.folder / "a.svs", pixels, mpp=0.5, codec=codec, colour_profile=profile)
    assert_colours_are_openslides(team, path)


@pytest.mark.parametrize(
    ("source", "is_stored"),
    # No compact profile is faithful to the darkest stain, so the server converts those tiles.
    [("bach/Benign/b077.jpg", True), ("slides/CMU-1-Small-Region.svs", False)],
)
def test_a_real_scanners_profile_on_a_jpeg_slide(team, real_data, source, is_stored):
    profile = openslide.OpenSlide(real_data / "slides/aperio-jp2k-33003.svs").color_profile
    tissue = openslide.open_slide(real_data / source)
    corner = [(side - 720) // 2 for side in tissue.dimensions]
    pixels = np.asarray(tissue.read_region(corner, 0, (720, 720)).convert("RGB"))
    options = {"codec": "jpeg-ycbcr", "colour_profile": profile.tobytes()}
    path = write_svs(team.folder / "a.svs", pixels, mpp=0.5, **options)
    assert_colours_are_openslides(team, path, is_stored)


@pytest.mark.parametrize("downsamples", [(1, 3, 9), (1, 4, 16)])
def test_a_landmark_stays_put_on_screen_at_each_level(team, downsamples):
    pixels = spotted((4001, 3503), (2100, 1900))
    slide = add(team, pixels=pixels, downsamples=downsamples, tile=(256, 128))
    page = team.page(team.owner, "/")
    for level, downsample in enumerate(downsamples):
        with page.expect_response(re.compile(f"/tiles/{level}/")):
            page.goto(f"/slides/{slide}?at=2060,1920,{1 / downsample},0")
        page.locator(SHARP_SLIDE).wait_for()
        expect_spot(page, (40 / downsample, -20 / downsample), side=190)


def test_keys_magnify_and_turn_and_the_address_keeps_the_view(team):
    page = open_viewer(team, add(team), "at=677,555,1,0")
    for key, power in (("5", "×20"), ("3", "×5"), ("4", "×10")):
        page.keyboard.press(f"Shift+Digit{key}")
        expect(page.get_by_label("Magnification", exact=True)).to_have_text(power)
    expect(page.get_by_label("Scale bar")).to_have_text("100 µm")
    assert page.get_by_label("Scale bar").bounding_box()["width"] == pytest.approx(100, abs=2)
    for _ in range(6):
        page.keyboard.press(".")
    expect_address(page, 677, 555, 0.5, 90)
    page.reload()
    expect_spot(page, (0, 50))


@pytest.mark.parametrize(("mpp", "length"), [(0.5, "150 µm"), (None, "300 px")])
def test_the_ruler_measures_in_microns_only_with_a_scale(team, mpp, length):
    page = open_viewer(team, add(team, mpp=mpp), "at=777,555,1,30")
    page.get_by_role("button", name="Ruler").click()
    stroke(page, [middle(page), middle(page) + np.array([180, 240])])
    expect(page.get_by_role("tabpanel")).to_contain_text(length)


def test_brightness_and_gamma_reach_the_screen_and_the_snapshot(team):
    page = open_viewer(team, add(team), "at=300,300,2,0")
    page.get_by_role("button", name="Display").click()
    page.get_by_role("slider", name="Brightness").press("Home")
    page.get_by_role("slider", name="Gamma").press("End")
    expected = 255 * 0.5 * (np.array(PINK) / 255) ** (1 / 3)
    eventually(lambda: distance(seen(page, 20), expected) < 3, 15)
    with page.expect_download() as download:
        page.get_by_role("button", name="Snapshot").click()
    snapshot = decoded(download.value.path().read_bytes())
    assert distance(snapshot[400:420, 500:520], expected) < 3
    assert (snapshot[-24, :, 0] < 30).sum() == 80  # 20 µm at 0.25 µm a screen pixel
    assert (snapshot[-15, 20] == 255).all()


def test_two_slides_of_different_scale_move_in_step(team):
    first = add(team, pixels=spotted((1200, 1000), (600, 500)))
    second = add(team, "b.svs", spotted((2400, 2000), (1200, 1000)), mpp=0.25)
    page = open_viewer(team, first, f"at=600,500,1,0&beside={second}")
    expect_spot(page, pane=1)
    expect(page.get_by_label("Magnification", exact=True)).to_have_text(["×20", "×20"])

    def drag(pane, by):
        stroke(page, [middle(page, pane), middle(page, pane) + by], release=False)
        page.wait_for_timeout(300)  # Released in motion, the slide would glide on.
        page.mouse.up()

    drag(1, (60, 30))
    expect_spot(page, (60, 30), pane=0)
    page.get_by_role("switch", name="In step").click()
    drag(0, (-60, -30))
    expect_spot(page, pane=0)
    expect_spot(page, (60, 30), pane=1)


def test_next_and_previous_follow_the_filter_without_a_reload(team):
    slides = [add(team, f"{name}.svs", mpp=mpp) for name, mpp in zip("abc", (1, 2, 3), strict=True)]
    team.owner.post(f"projects/{team.project}/slides/edit/", {"slides": slides[::2], "site": "X"})
    page = open_viewer(team, slides[0], "site=X")
    page.evaluate("window.sameDocument = true")
    for button, key, name in (("Next", "n", "c.svs"), ("Previous", "Shift+N", "a.svs")):
        expect(page.get_by_role("button", name=f"{button} slide")).to_be_enabled()
        page.keyboard.press(key)
        expect(page.get_by_role("banner")).to_contain_text(name)
    assert page.evaluate("window.sameDocument")


def test_fingers_pan_and_pinch(team):
    tablet = {"has_touch": True, "viewport": {"width": 820, "height": 1180}}
    page = open_viewer(team, add(team), "at=777,555,1,0", **tablet)
    device, centre = page.context.new_cdp_session(page), middle(page)

    def touch(*steps):
        for number, offsets in enumerate(steps):
            points = [dict(zip("xy", centre + offset, strict=True)) for offset in offsets]
            event = {"type": "touchMove" if number else "touchStart", "touchPoints": points}
            device.send("Input.dispatchTouchEvent", event)
        page.wait_for_timeout(300)
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    touch(*([(0, down)] for down in range(0, 81, 20)))
    expect_spot(page, (0, 80))
    touch(*([(-reach, 0), (reach, 0)] for reach in range(120, 59, -20)))
    expect(page.get_by_label("Magnification", exact=True)).to_have_text("×10")


def test_tiles_that_fail_are_reported_and_can_be_loaded_again(team):
    page = team.page(team.owner, "/")
    page.route("**/tiles/**", lambda route: route.abort())
    page.goto(f"/slides/{add(team)}?at=777,555,1,0")
    again = page.get_by_role("button", name="Load again")
    again.wait_for()
    page.unroute("**/tiles/**")
    again.click()
    expect_spot(page)
