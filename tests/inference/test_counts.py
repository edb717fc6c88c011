import csv
import io

import numpy as np
import pytest
import shapely
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from statsmodels.stats.proportion import proportion_confint

from coverslip_annotations.regions.models import Shape
from coverslip_inference.mitosis import counting
from tests.annotations.study_helpers import Run
from tests.inference.modelling import detection_layer, downloaded, mark, outline, plain_slide

MPP = 5  # so a cell has 10 px, and a round 2 mm² a radius of 160


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.sampled_from([60, 800]))
def test_the_hot_spot_is_the_one_that_brute_force_finds(seed, wanted):
    rng = np.random.default_rng(seed)
    tissue = ndimage.gaussian_filter(rng.normal(size=(36, 70)), 3) > rng.uniform(-0.1, 0.05)
    figures = rng.poisson(0.05, tissue.shape).astype(np.int32)
    cells = np.argwhere(tissue)

    def count_at(centre):
        squares = ((cells - centre) ** 2).sum(1)
        nearest = np.argsort(squares, kind="stable")[: min(wanted, (squares <= 32**2).sum())]
        return figures[tissue][nearest].sum()

    centre = counting.busiest_centre(tissue, figures, wanted)
    field = counting.field_at(tissue, centre, wanted)
    assert figures[tuple(field.T)].sum() == count_at(centre) == max(map(count_at, cells))


def test_on_a_narrow_core_several_fields_add_up_to_two_square_millimetres():
    core = np.zeros((40, 300), bool)
    core[10:16] = True
    fields = counting.lay_fields(core, np.zeros(core.shape, np.int32), None)
    cells = np.concatenate([field.cells for field in fields])
    assert len(fields) == 3
    assert len(np.unique(cells, axis=0)) == len(cells) == 800
    assert core[tuple(cells.T)].all()


@given(st.integers(0, 60), st.integers(1, 60))
def test_the_ratios_interval_is_clopper_and_pearsons(atypical, normal):
    shares = proportion_confint(atypical, atypical + normal, method="beta")
    assert counting.ratio_interval(atypical, normal) == pytest.approx([p / (1 - p) for p in shares])


def cluster(x, y, count):
    return [(x + 12 * (n % 5), y + 12 * (n // 5)) for n in range(count)]


@pytest.fixture
def slide(lab):
    return plain_slide(lab, "=section.svs", (1200, 600), MPP)


def count_of(lab, slide, **placed):
    url = f"slides/{slide.pk}/count/"
    return lab.owner.ok("POST", url, placed) if placed else lab.owner.ok("GET", url)


def figures(count):
    return count["confirmed"]["count"], count["unconfirmed"]["count"]


def test_the_score_waits_for_confirmed_figures_in_invasive_tissue(lab, slide):
    busy, quiet = cluster(900, 300, 10), cluster(200, 300, 4)
    assert count_of(lab, slide) is None
    rows = [(*place, 0.9, "metaphase") for place in busy + quiet] + [(950, 350, 0.4)]
    layer = detection_layer(lab, slide, rows).pk
    count = count_of(lab, slide)
    assert (figures(count), count["mm2"], count["unconfirmed"]["per_mm2"]) == ((0, 10), 2, 5)
    assert shapely.geometry.shape(count["fields"][0]["outline"]).area * MPP**2 == pytest.approx(2e6)
    assert (count["score"], count["no_score_because"]) == (
        None,
        "Nobody has called this tissue invasive.",
    )

    count = count_of(lab, slide, layer=layer, is_called_invasive=True)
    assert count["no_score_because"] == "10 unconfirmed figures could raise it from 1 to 2."
    mark(lab, slide, "atypical", *busy[:2])
    mark(lab, slide, "look-alike", busy[2])
    assert count_of(lab, slide)["confirmed"]["no_ratio_because"] == "No figure is normal."
    mark(lab, slide, "Metaphase", *busy[3:8], (940, 360))
    count = count_of(lab, slide)
    assert (figures(count), count["score"]) == ((8, 2), 2)
    assert count["confirmed"]["by_kind"] == {"atypical": 2, "metaphase": 6}
    assert count["confirmed"]["ratio_low"] < count["confirmed"]["ratio"] == pytest.approx(1 / 3)
    assert count["rule"] == "In 2 mm²: score 1 is 0 to 7, 2 is 8 to 14, 3 is 15 or more."
    assert {(each["x"], each["y"]) for each in count["unconfirmed_detections"]} == set(busy[8:])

    lab.owner.ok("PUT", f"{lab.url}/score-rule/", {"score_2_from": 11, "score_3_from": 20})
    assert count_of(lab, slide)["score"] == 1
    moved = count_of(lab, slide, layer=layer, centres=[{"x": 200, "y": 300}])
    assert (figures(moved), moved["score"]) == ((0, 4), None)
    both = count_of(lab, slide, layer=layer, centres=[{"x": 200, "y": 300}, {"x": 920, "y": 310}])
    assert (figures(both), [field["mm2"] for field in both["fields"]]) == ((8, 6), [1, 1])


def test_the_count_stays_inside_invasive_outlines_and_out_of_dcis_and_necrosis(lab, slide):
    rows = [
        (*place, 0.9)
        for place in cluster(900, 300, 20) + cluster(200, 300, 5) + cluster(200, 100, 9)
    ]
    layer = detection_layer(lab, slide, rows).pk
    outline(lab, slide, shapely.box(800, 200, 1100, 500), "DCIS")
    assert figures(count_of(lab, slide)) == (0, 14)
    outline(lab, slide, shapely.box(0, 0, 500, 600), "IDC")
    outline(lab, slide, shapely.box(150, 50, 300, 150), "necrosis")
    count = count_of(lab, slide)
    assert (figures(count), count["score"], count["mm2"]) == ((0, 5), 1, 2)
    body = {"layer": layer, "centres": [{"x": 1100, "y": 300}]}
    assert "invasive outlines" in lab.owner.refused(400, "POST", f"slides/{slide.pk}/count/", body)

    count_of(lab, slide, layer=layer, centres=[{"x": 250, "y": 400}])
    outline(lab, slide, shapely.box(190, 290, 290, 390), "necrosis")
    count = count_of(lab, slide)
    assert (figures(count), count["mm2"], count["score"]) == ((0, 0), 1.75, None)


def test_too_little_tissue_is_said_in_words_and_a_placed_count_outlives_the_model(lab, slide):
    small = plain_slide(lab, "biopsy.svs", (200, 150), MPP)
    detection_layer(lab, slide, [(900, 300, 0.9)], "other")
    layer = detection_layer(lab, small, [(50, 50, 0.9)])
    mark(lab, small, "mitosis", (100, 100))
    count = count_of(lab, small, layer=layer.pk, is_called_invasive=True)
    assert count["short_of_area"] == "Only 0.75 mm² were examined, less than 2 mm²."
    assert (count["score"], count["confirmed"]["no_ratio_because"]) == (
        None,
        "No figure has a subtype.",
    )
    lab.owner.ok("DELETE", f"models/{layer.model_id}/")
    assert figures(count_of(lab, small)) == (1, 1)

    text = downloaded(lab.owner, f"{lab.url}/counts.csv").decode("utf-8-sig")
    first, second = csv.DictReader(io.StringIO(text))
    assert (first["file"], first["placed by"], first["unconfirmed figures"]) == (
        "'=section.svs",
        "automatic",
        "1",
    )
    assert (second["confirmed figures"], second["Nottingham score"]) == ("1", "")
    assert "less than 2 mm²" in second["remarks"]


def test_marks_on_one_figure_count_once_and_a_dispute_confirms_nothing(lab, slide):
    places = cluster(600, 300, 4)
    detection_layer(lab, slide, [(*place, 0.9) for place in places])
    mark(lab, slide, "mitosis", *places)
    mark(lab, slide, "metaphase", *((x + 0.4, y) for x, y in places[:3]))
    mark(lab, slide, "ring", places[0])
    mark(lab, slide, "atypical", places[1])
    mark(lab, slide, "look-alike", places[3])
    count = count_of(lab, slide)
    assert figures(count) == (3, 1)
    assert count["confirmed"]["by_kind"] == {"normal": 1, "mitosis": 1, "metaphase": 1}


def test_a_raised_threshold_hides_no_figure_from_the_score(lab, slide):
    layer = detection_layer(lab, slide, [(*place, 0.95) for place in cluster(600, 300, 20)]).pk
    centres = [{"x": 600, "y": 300}]
    count = count_of(lab, slide, layer=layer, centres=centres, threshold=1, is_called_invasive=True)
    assert (figures(count), count["score"]) == ((0, 0), None)
    assert count["no_score_because"].endswith("from 1 to 3. The threshold hides 20 of them.")


def test_calling_the_fields_of_a_core_invasive_leaves_them_where_they_are(lab):
    core = plain_slide(lab, "core.svs", (2000, 100), MPP)
    layer = detection_layer(lab, core, [(x, 50, 0.9) for x in range(400, 1000, 30)]).pk
    before = count_of(lab, core)
    centres = [field["centre"] for field in before["fields"]]
    after = count_of(lab, core, layer=layer, centres=centres, is_called_invasive=True)
    assert before["fields"][0]["mm2"] > 1.5
    assert (after["fields"], figures(after)) == (before["fields"], figures(before))


def test_a_placed_count_keeps_its_score_through_new_and_deleted_models(lab, slide):
    places = cluster(600, 300, 16)
    layer = detection_layer(lab, slide, [(*place, 0.9) for place in places])
    mark(lab, slide, "mitosis", *places[1:])
    placed = count_of(lab, slide, layer=layer.pk, is_called_invasive=True)
    newer = detection_layer(lab, slide, [(100, 100, 0.9)], "newer")
    assert lab.owner.ok("GET", f"slides/{slide.pk}/count/", {"layer": newer.pk}) == placed
    lab.owner.ok("DELETE", f"models/{layer.model_id}/")
    count = count_of(lab, slide)
    assert (figures(count), count["score"], count["fields"]) == ((15, 1), 3, placed["fields"])


def test_a_models_outline_limits_the_field_but_does_not_call_it_invasive(lab, slide):
    detection_layer(lab, slide, [(200, 300, 0.9), (900, 300, 0.9), (910, 300, 0.9)])
    outline(lab, slide, shapely.box(0, 0, 500, 600), "IDC")
    Shape.objects.update(origin=Shape.Origin.MODEL)
    count = count_of(lab, slide)
    assert (figures(count), count["score"]) == ((0, 1), None)
    Shape.objects.update(is_verified=True)
    assert count_of(lab, slide)["score"] == 1


def test_the_examined_area_ends_at_the_images_edge(lab):
    frame = plain_slide(lab, "frame.svs", (76, 67), MPP)
    layer = detection_layer(lab, frame, [(75, 66, 0.9)])
    count = count_of(lab, frame)
    assert layer.examined_mm2 == pytest.approx(76 * 67 * MPP**2 / 1e6)
    assert (figures(count), count["mm2"]) == ((0, 1), round(layer.examined_mm2, 4))


def test_two_studies_of_one_figure_count_once_and_the_later_decides(lab):
    slide = plain_slide(lab, "a.svs", (600, 600), 0.5)
    layer = detection_layer(lab, slide, [(100, 100, 0.9)])
    readers = [lab.member("reader") for _ in range(2)]
    for x, answer in ((100, "atypical"), (101, "metaphase")):
        figure = {"slide": slide.pk, "x": x, "y": 100}
        Run(lab, readers, name=answer, detections=[figure]).finish([answer], [answer])
    assert count_of(lab, slide)["confirmed"]["by_kind"] == {"metaphase": 1}
    assert lab.owner.ok("GET", f"detection-layers/{layer.pk}/decisions/") == [
        {"rank": 0, "meaning": "metaphase", "is_studied": True, "shapes": []}
    ]


def test_the_gallery_is_told_of_the_marks_that_the_count_counts(lab):
    slide = plain_slide(lab, "a.svs", (1000, 400), 0.5)
    layer = detection_layer(lab, slide, [(x, 200, 1 - x / 2000) for x in (100, 300, 500, 700, 900)])
    url = f"detection-layers/{layer.pk}/decisions/"
    assert lab.owner.ok("GET", url) == []
    outline(lab, slide, shapely.box(39, 139, 161, 261), "normal")  # 61 µm
    outline(lab, slide, shapely.box(240, 140, 360, 260), "normal")
    outline(lab, slide, shapely.box(490, 190, 510, 210), "uncertain")
    mark(lab, slide, "atypical", (715, 200), (716, 200), (916, 200))
    decided = [(d["rank"], d["meaning"], len(d["shapes"])) for d in lab.owner.ok("GET", url)]
    assert decided == [(1, "normal", 1), (3, "atypical", 2)]


def test_a_count_reads_the_outlines_once(lab):
    slide = plain_slide(lab, "a.svs", (600, 600), 0.5)
    detection_layer(lab, slide, [(100, 100, 0.9)])
    outline(lab, slide, shapely.box(0, 0, 300, 300), "IDC")
    with CaptureQueriesContext(connection) as queries:
        assert count_of(lab, slide)["is_in_invasive_outlines"]
    assert sum("\"kind\" = 'area'" in query["sql"] for query in queries) == 1


def test_imported_detections_outlast_a_corrected_scale(lab):
    slide = plain_slide(lab, "a.svs", (1000, 600), 0.5)
    detection_layer(lab, slide, [(900, 500, 0.9)])
    for mpp in (1, 0.25):
        lab.owner.ok("POST", f"{lab.url}/slides/edit/", {"slides": [slide.pk], "mpp": mpp})
        (layer,) = lab.owner.ok("GET", f"slides/{slide.pk}/detection-layers/")["layers"]
        count = count_of(lab, slide)
        assert [layer["examined_mm2"], count["mm2"]] == pytest.approx([0.6 * mpp**2] * 2)
        assert figures(count) == (0, 1)
