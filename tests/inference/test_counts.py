import csv
import io

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from statsmodels.stats.proportion import proportion_confint

from coverslip_inference.mitosis import counting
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
    assert figures(count_of(lab, small)) == (1, 0)

    text = downloaded(lab.owner, f"{lab.url}/counts.csv").decode("utf-8-sig")
    first, second = csv.DictReader(io.StringIO(text))
    assert (first["file"], first["placed by"], first["unconfirmed figures"]) == (
        "'=section.svs",
        "automatic",
        "1",
    )
    assert (second["confirmed figures"], second["Nottingham score"]) == ("1", "")
    assert "less than 2 mm²" in second["remarks"]
