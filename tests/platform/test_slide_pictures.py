import hashlib
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openslide
import pytest
import tifffile
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from coverslip.slides.pyramid import MAX_OPEN_SLIDES
from coverslip.slides.reading.reader import SlideReader
from coverslip.slides.reading.source import Box
from coverslip.synthetic.svs import write_svs
from tests.conftest import cached_tissue
from tests.platform.slide_files import (
    FORMATS,
    PINK,
    PURPLE,
    SPOT_RADIUS,
    WHITE,
    decoded,
    distance,
    scanner_profile,
    served_level,
    spot_centre,
    spotted,
    write_dicom,
    write_mirax,
    write_ome,
    write_picture,
    write_tiff,
)


def picture(lab, slide, route, **query):
    response = lab.owner.call("GET", f"slides/{slide.pk}/{route}", query)
    assert response.status_code == 200, response.content
    return decoded(response.content)


def assert_landmark_stays(lab, slide, spot):
    for index, level in enumerate(slide.levels):
        pixels = served_level(lab.owner, slide.pk, index)
        assert pixels.shape == (level["height"], level["width"], 3)
        # In the file itself, the codec smears the black padding into the field, so look nearby.
        expected, reach = (
            np.divide(spot, level["downsample"]),
            SPOT_RADIUS / level["downsample"] + 4,
        )
        (left, top), (right, bottom) = np.add(expected, [[-reach], [reach]]).clip(0).astype(int)
        centre = spot_centre(pixels[top:bottom, left:right]) + np.array([left, top])
        assert centre == pytest.approx(expected, abs=0.4)


def test_real_slides_have_their_size_and_scale_and_stay_unchanged(lab, real_data):
    expected = json.loads((real_data / "expected.json").read_text())
    for path in sorted((real_data / "slides").iterdir()):
        facts, digest = (
            expected[f"slides/{path.name}"],
            hashlib.sha256(path.read_bytes()).hexdigest(),
        )
        slide = lab.add_file(path)
        assert (slide.width, slide.height) == (facts["width"], facts["height"]), path.name
        assert slide.mpp == (facts["mpp"] and pytest.approx(facts["mpp"], rel=1e-3)), path.name
        served_level(lab.owner, slide.pk, len(slide.levels) - 1)
        for file in (path, slide.file):
            assert hashlib.sha256(file.read_bytes()).hexdigest() == digest


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_has_its_scale_colours_and_landmark_at_every_level(lab, tmp_path, name):
    write, mpp = FORMATS[name]
    slide = lab.add_file(write(tmp_path / name, spotted()))
    assert (slide.width, slide.height, slide.mpp) == (1301, 1003, pytest.approx(mpp))
    assert_landmark_stays(lab, slide, (777, 555))
    assert distance(served_level(lab.owner, slide.pk, 0), spotted()) < 2.5
    for index in range(len(slide.levels)):
        pixels = served_level(lab.owner, slide.pk, index)
        assert max(distance(pixels[-1], PINK), distance(pixels[:, -1], PINK)) < 30, index
    crop = picture(lab, slide, "region.jpg", x=700, y=500, width=200, height=160, size=100)
    assert spot_centre(crop) == pytest.approx((38.5, 27.5), abs=0.3)


@settings(
    max_examples=12,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    size=st.tuples(st.integers(700, 1700), st.integers(700, 1300)),
    place=st.tuples(st.floats(0.15, 0.6), st.floats(0.15, 0.6)),
    downsamples=st.sampled_from([(1,), (1, 3, 9), (1, 4, 16), (1, 2, 8), (1, 16)]),
    tile=st.sampled_from([(240, 240), (256, 128), (128, 512), (64, 64)]),
    codec=st.sampled_from(["jpeg", "jpeg-ycbcr", "jp2k"]),
)
def test_a_landmark_stays_put_in_any_pyramid(lab, tmp_path, size, place, downsamples, tile, codec):
    spot = np.multiply(size, place).astype(int)
    options = {"downsamples": downsamples, "tile": tile, "codec": codec}
    path = write_svs(tmp_path / "any.svs", spotted(size, spot), mpp=0.5, **options)
    assert_landmark_stays(lab, lab.add_file(path), spot)


def test_an_unscanned_margin_is_background_and_moves_no_coordinate(lab, tmp_path):
    pixels = spotted((1536, 1024))
    slide = lab.add_file(write_mirax(tmp_path / "glass.mrxs", pixels, unscanned=2))
    assert (slide.bounds, slide.mpp) == ([512, 512, 1024, 512], 0.25)
    pixels[:512], pixels[:, :512] = WHITE, WHITE
    assert distance(served_level(lab.owner, slide.pk, 0), pixels) < 1
    assert_landmark_stays(lab, slide, (777, (512 + 603) / 2))
    thumbnail = picture(lab, slide, "thumbnail.jpg")
    assert thumbnail.shape == (192, 384, 3)
    assert spot_centre(thumbnail)[0] == pytest.approx((777 - 512) * 384 / 1024, abs=0.3)


@pytest.mark.parametrize("name", ["rgb.svs", "tiled.tif", "2x.ome.tif"])
def test_a_missing_tile_and_the_outside_are_background(lab, tmp_path, name):
    path = FORMATS[name][0](tmp_path / name, spotted())
    with tifffile.TiffFile(path, mode="r+") as tiff:
        for tag in (tiff.pages[0].tags[each] for each in ("TileOffsets", "TileByteCounts")):
            tag.overwrite((tag.value[0], 0, *tag.value[2:]))
    slide = lab.add_file(path)
    pixels = served_level(lab.owner, slide.pk, 0)
    assert distance(pixels[:230, 270:470], WHITE) < 1
    assert distance(pixels[:230, :230], PINK) < 2
    overhang = picture(lab, slide, "region.jpg", x=-64, y=0, width=128, height=64)
    assert distance(overhang[:, :64], WHITE) < 1


@pytest.mark.parametrize("name", ["clear.png", "clear.tif"])
def test_transparency_is_background(lab, tmp_path, name):
    pixels = np.zeros((64, 128, 4), np.uint8)
    pixels[:, 64:] = (*PURPLE, 255)
    served = served_level(lab.owner, lab.add_file(write_picture(tmp_path / name, pixels)).pk, 0)
    assert max(distance(served[:, :64], WHITE), distance(served[:, 64:], PURPLE)) < 2


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        (np.uint8(60), {}),
        (np.uint8(195), {"photometric": "miniswhite"}),
        (np.uint16(60 * 257), {}),
        (np.uint8(60), {"tile": (128, 128)}),
    ],
)
def test_grey_stays_grey(lab, tmp_path, stored, options):
    slide = lab.add_file(write_tiff(tmp_path / "grey.tif", np.full((200, 300), stored), **options))
    assert distance(served_level(lab.owner, slide.pk, 0), (60, 60, 60)) < 1


@pytest.mark.parametrize("codec", ["jpeg", "jpeg-ycbcr"])
def test_stored_tiles_are_sent_as_they_are_in_openslides_colours(lab, tmp_path, codec):
    noise = np.random.default_rng(0).integers(0, 255, (600, 600, 3), np.uint8)
    path = write_svs(tmp_path / "noise.svs", noise, mpp=0.5, codec=codec)
    expected = openslide.OpenSlide(path).read_region((240, 0), 0, (240, 240)).convert("RGB")
    assert distance(picture(lab, lab.add_file(path), "tiles/0/1_0.jpg"), expected) == 0


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.svs", lambda *file, icc: write_svs(*file, mpp=0.5, colour_profile=icc)),
        ("b.svs", lambda *file, icc: write_svs(*file, mpp=0.5, colour_profile=icc, codec="jp2k")),
        ("flat.tif", lambda *file, icc: write_tiff(*file, iccprofile=icc)),
        ("tiled.tif", lambda *file, icc: write_tiff(*file, iccprofile=icc, tile=(256, 256))),
        ("a.ome.tif", lambda *file, icc: write_tiff(*file, iccprofile=icc, ome=True)),
        ("a.png", lambda *file, icc: write_picture(*file, icc_profile=icc)),
    ],
)
def test_a_colour_profile_is_applied_exactly_once(lab, tmp_path, name, write):
    def corrected(image, profile):
        return ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"))

    slide = lab.add_file(write(tmp_path / name, spotted(), icc=scanner_profile()))
    expected = corrected(Image.new("RGB", (1, 1), PINK), scanner_profile())
    assert slide.has_colour_profile
    assert distance(expected, PINK) > 10
    routes = [f"tiles/{level}/0_0.jpg" for level in range(len(slide.levels))]
    routes += ["thumbnail.jpg", "region.jpg?x=0&y=0&width=99&height=99", "slide_files/9/0_0.jpg"]
    for route in routes:
        image = Image.open(io.BytesIO(lab.owner.call("GET", f"slides/{slide.pk}/{route}").content))
        shown = corrected(image, icc) if (icc := image.info.get("icc_profile")) else image
        assert distance(shown.crop((0, 0, 16, 16)), expected) < 2.5, route


def test_a_broken_colour_profile_leaves_the_colours_as_stored(lab, tmp_path):
    broken = scanner_profile()[:150]
    slide = lab.add_file(write_svs(tmp_path / "a.svs", spotted(), mpp=0.5, colour_profile=broken))
    assert not slide.has_colour_profile
    assert distance(picture(lab, slide, "thumbnail.jpg")[:16], PINK) < 2


@pytest.mark.parametrize(("dpi", "mpp"), [(72, None), (96, None), (300, None), (50_800, 0.5)])
def test_a_screens_or_printers_dpi_is_no_scale(lab, tmp_path, dpi, mpp):
    pixels, tags = spotted((300, 300), (99, 99)), {"resolution": (dpi, dpi), "resolutionunit": 2}
    for path in (
        write_tiff(tmp_path / "flat.tif", pixels, **tags),
        write_tiff(tmp_path / "tiled.tif", pixels, tile=(128, 128), **tags),
        write_picture(tmp_path / "a.png", pixels, dpi=(dpi, dpi)),
        write_picture(tmp_path / "a.jpg", pixels, dpi=(dpi, dpi)),
    ):
        assert lab.add_file(path).mpp == (mpp and pytest.approx(mpp, rel=1e-3)), path.name


def test_label_photograph_and_patient_fields_are_for_owners_on_request(lab, tmp_path):
    path = write_svs(tmp_path / "labelled.svs", spotted(), mpp=0.5)
    label = {"description": "Aperio Image Library\nlabel 64x64", "subfiletype": 1, "append": True}
    slide = lab.add_file(write_tiff(path, np.full((64, 64, 3), PURPLE, np.uint8), **label))
    dicom = lab.add_file(write_dicom(tmp_path / "dicom" / "a.dcm", spotted()))
    assert lab.owner.ok("GET", f"slides/{slide.pk}/identity/")["photographs"] == ["label"]
    assert distance(picture(lab, slide, "identity/label.jpg"), PURPLE) < 2
    assert "Test^Patient" in str(lab.owner.ok("GET", f"slides/{dicom.pk}/identity/"))
    assert "Test^Patient" not in str(lab.owner.ok("GET", f"slides/{dicom.pk}/"))
    for client in map(lab.member, ("reviewer", "annotator", "viewer")):
        for route in ("identity/", "identity/label.jpg"):
            client.refused(403, "GET", f"slides/{slide.pk}/{route}")


def test_an_outsider_gets_nothing(lab):
    slide, outsider = lab.slide(), lab.member(None)
    routes = ["", "tiles/0/0_0.jpg", "thumbnail.jpg", "region.jpg?x=0&y=0&width=9&height=9"]
    for route in [*routes, "slide.dzi", "slide_files/0/0_0.jpg", "identity/", "neighbours/"]:
        assert lab.owner.call("GET", f"slides/{slide.pk}/{route}").status_code == 200
        outsider.refused(404, "GET", f"slides/{slide.pk}/{route}")
    for route in ("", "ids/", "summary/"):
        outsider.refused(404, "GET", f"{lab.url}/slides/{route}")


def test_deep_zoom_has_the_standard_geometry(lab, tmp_path):
    slide = lab.add_file(write_ome(tmp_path / "a.ome.tif", spotted(), 3))
    image = ElementTree.fromstring(lab.owner.call("GET", f"slides/{slide.pk}/slide.dzi").content)
    assert image.attrib == {"Format": "jpg", "Overlap": "0", "TileSize": "512"}
    assert image[0].attrib == {"Width": "1301", "Height": "1003"}
    sizes = {"11/2_1": (491, 277), "10/1_0": (502, 139), "9/0_0": (251, 326), "0/0_0": (1, 1)}
    for tile, size in sizes.items():
        assert picture(lab, slide, f"slide_files/{tile}.jpg").shape[:2] == size
    quarter = picture(lab, slide, "slide_files/9/0_0.jpg")
    assert spot_centre(quarter) == pytest.approx((777 / 4, 555 / 4), abs=0.3)
    for tile in ("12/0_0", "11/3_0", "9/0_1"):
        lab.owner.refused(404, "GET", f"slides/{slide.pk}/slide_files/{tile}.jpg")


def test_a_bad_tile_fails_alone(lab, tmp_path):
    path = write_svs(tmp_path / "scratched.svs", spotted((1600, 1000)), mpp=0.5)
    with tifffile.TiffFile(path) as tiff:
        offset = tiff.pages[0].dataoffsets[8]
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(200))
    slide = lab.add_file(path)
    message = lab.owner.refused(422, "GET", f"slides/{slide.pk}/tiles/0/1_1.jpg")
    assert message.startswith("scratched.svs: the file is damaged")
    assert distance(picture(lab, slide, "tiles/0/6_0.jpg"), PINK) < 2


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="open files cannot be counted")
@pytest.mark.parametrize("name", ["rgb.svs", "strips.tif"])
def test_open_files_stay_bounded_over_many_slides(lab, tmp_path, name):
    def view(number):
        path = FORMATS[name][0](tmp_path / name, spotted((256, 256), (60 + number, 99)))
        slide = lab.add_file(path)
        picture(lab, slide, "tiles/0/0_0.jpg")
        picture(lab, slide, "region.jpg", x=0, y=0, width=9, height=9)
        return len(list(Path("/dev/fd").iterdir()))

    counts = [view(number) for number in range(MAX_OPEN_SLIDES + 12)]
    assert max(counts[MAX_OPEN_SLIDES:]) <= counts[MAX_OPEN_SLIDES] + 3


@pytest.mark.parametrize("codec", ["jpeg", "jpeg-ycbcr", "jp2k"])
def test_a_large_area_has_exactly_openslides_pixels(tmp_path, codec):
    pixels = cached_tissue(1100, 900, diagnosis="IDC", seed=1).pixels
    path = write_svs(tmp_path / "a.svs", pixels, mpp=0.5, codec=codec)
    expected = openslide.OpenSlide(path).read_region((130, 50), 0, (970, 850)).convert("RGB")
    assert np.array_equal(SlideReader(path).pixels(Box(130, 50, 970, 850), (970, 850)), expected)
