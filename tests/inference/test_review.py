"""Evaluating, comparing and reviewing, on predictions that the tests choose."""

import csv
import io
import uuid

import numpy as np
import pytest
import shapely
from PIL import Image

from coverslip.slides.models import Slide
from coverslip_inference.review import mitosis_results
from coverslip_inference.review.models import Correction, Evaluation, Verdict
from coverslip_inference.review.tables import table_2
from coverslip_inference.runs import operations
from coverslip_inference.runs.models import HardExample, TrainedModel
from tests.inference.modelling import (
    add_cohort,
    detection_layer,
    done,
    downloaded,
    evaluated,
    import_predictions,
    mark,
    marked_slide,
    outline,
    plain_slide,
    trained,
)

# Diagnosis, site, and the scores for DCIS and IDC.
SLIDES = {
    "sure-fp": ("benign", "North", 0.95, 0.1),
    "fp": ("benign", "south", 0.6, 0.1),
    "tn": ("benign", "north", 0.1, 0.1),
    "fn": ("DCIS", "north", 0.2, 0.1),
    "tp": ("DCIS", "south", 0.9, 0.1),
    "both": ("IDC", "south", 0.8, 0.7),
}


def scores_table(**changes):
    rows = [f"{name},{dcis},{idc}" for name, (*_, dcis, idc) in (SLIDES | changes).items()]
    return {"scores.csv": "\n".join(["file,DCIS,IDC", *rows])}


@pytest.fixture
def slides(lab):
    return {
        name: plain_slide(
            lab, f"{name}.svs", (300, 200), 1, diagnosis=diagnosis, site=site, split="pool"
        )
        for name, (diagnosis, site, *_) in SLIDES.items()
    }


@pytest.fixture
def evaluation(lab, slides):
    return evaluated(lab, import_predictions(lab, scores_table())[0], split="pool")


def queue(lab, evaluation, name):
    return lab.owner.ok("GET", f"evaluations/{evaluation['id']}/queue/", {"name": name})["items"]


def say(client, evaluation, key, finding, **fields):
    body = {"id": uuid.uuid4(), "key": str(key), "finding": finding} | fields
    client.ok("POST", f"evaluations/{evaluation['id']}/verdicts/", body)


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_queues_put_the_most_confident_errors_first(lab, evaluation):
    names = {
        kind: [item["name"].removesuffix(".svs") for item in queue(lab, evaluation, kind)]
        for kind in ("false-positive", "false-negative", "true-positive", "controversial")
    }
    assert names == {
        "false-positive": ["sure-fp", "fp"],
        "false-negative": ["fn"],
        "true-positive": ["tp", "both"],
        "controversial": ["both"],
    }


def test_figures_are_broken_down_by_site_and_drawn_as_curves(lab, evaluation):
    north, south = evaluation["result"]["groups"]
    assert [(group["name"].lower(), group["n"]) for group in (north, south)] == [
        ("north", 3),
        ("south", 3),
    ]
    assert (north["contrasts"][0]["auc"]["value"], south["contrasts"][0]["auc"]["value"]) == (
        0.5,
        1,
    )
    assert north["contrasts"][1]["undefined_because"] == "There is no IDC slide."
    which = {"evaluations": evaluation["id"]}
    roc, calibration = lab.owner.ok("GET", f"{lab.url}/charts/", which)
    area = evaluation["result"]["contrasts"][0]["auc"]["value"]
    assert np.trapezoid(roc["lines"][0]["y"], roc["lines"][0]["x"]) == pytest.approx(area) == 0.5
    assert calibration["lines"][1]["x"] == pytest.approx([0.1, 0.7])
    assert calibration["lines"][1]["y"] == [0, 1]
    table = rows_of(downloaded(lab.owner, f"{lab.url}/figures/table.csv", **which))
    assert [row["DCIS ROC-AUC"][:5] for row in table] == ["0.500", "0.500", "1.000"]
    assert (
        Image.open(
            io.BytesIO(downloaded(lab.owner, f"{lab.url}/figures/curves.png", **which))
        ).width
        > 2000
    )


def test_hot_regions_are_measured_against_verified_outlines_and_shown_with_them(lab):
    slide = plain_slide(lab, "a.svs", (400, 300), 1, diagnosis="DCIS", split="test")
    outline(lab, slide, shapely.box(100, 0, 300, 100), "DCIS")
    lab.owner.ok("POST", f"slides/{slide.pk}/work/", {"action": "submit", "seen_sequence": 1})
    tiles = [
        f"{x},{y},100,100,{0.9 * ((x, y) == (100, 0))}"
        for x in range(0, 400, 100)
        for y in (0, 100, 200)
    ]
    model, _ = import_predictions(
        lab, {"a.csv": "\n".join(["minx,miny,width,height,prob_DCIS", *tiles])}
    )
    evaluation = evaluated(lab, model)
    (overlap,) = evaluation["result"]["overlaps"]
    assert (overlap["dice"], overlap["covered"]) == pytest.approx((2 / 3, 0.5))

    def colours(**query):
        url = f"evaluations/{evaluation['id']}/items/{slide.pk}/picture.jpg"
        picture = Image.open(io.BytesIO(downloaded(lab.owner, url, **query)))
        return [
            picture.getpixel((round(2.8 * x), round(2.8 * y)))
            for x, y in ((150, 50), (300, 50), (350, 250))
        ]

    (hot, edge, cold), plain = colours(), colours(plain=True)
    assert np.abs(np.subtract(plain, cold)).max() < 8
    assert 5 < cold[2] - hot[2] < 20, "tinted, and still H&E"
    assert edge[1] > edge[0] + 50


def test_a_comparison_is_paired_and_names_what_is_fixed_and_broken(lab, slides, evaluation):
    Slide.objects.filter(pk=slides["both"].pk).update(diagnosis="DCIS")
    better = scores_table(fp=("", "", 0.15, 0.1), fn=("", "", 0.99, 0.1), tn=("", "", 0.55, 0.1))
    other = evaluated(lab, import_predictions(lab, better, "better")[0], split="pool")
    found = lab.owner.ok(
        "GET", f"{lab.url}/comparison/", {"evaluations": f"{evaluation['id']},{other['id']}"}
    )
    assert (found["n"], found["not_shared"]) == (5, ["both.svs"])
    first, second = found["models"]
    assert ([each["name"] for each in second["fixed"]], second["broken"][0]["after"]) == (
        ["fp.svs", "fn.svs"],
        "benign, called DCIS",
    )
    values = [
        each[0]["figure"]["value"]
        for each in (first["measures"], second["measures"], second["differences"])
    ]
    assert values == pytest.approx([3 / 6, 5 / 6, 2 / 6])
    assert other["result"]["corrected"] == ["both.svs"]
    which = {"evaluations": f"{evaluation['id']},{other['id']}"}
    table = rows_of(downloaded(lab.owner, f"{lab.url}/figures/table.csv", **which))
    assert [(row["Slides"], row["DCIS ROC-AUC"][:5]) for row in table[:2]] == [
        ("5", "0.500"),
        ("5", "0.833"),
    ]
    roc, _ = lab.owner.ok("GET", f"{lab.url}/charts/", which)
    assert (roc["title"], roc["counted"]) == ("ROC: DCIS", "5 slides")
    assert [np.trapezoid(line["y"], line["x"]) for line in roc["lines"]] == pytest.approx(
        values[:2]
    )


def test_a_verdict_is_kept_once_and_the_latest_counts(lab, slides, evaluation):
    reviewer, key, once = lab.member("reviewer"), slides["fp"].pk, uuid.uuid4()
    for _ in range(2):
        say(
            reviewer,
            evaluation,
            key,
            "model-wrong",
            id=once,
            cause="papilloma",
            comment="=1+1 <b>x</b>",
        )
    say(reviewer, evaluation, slides["fn"].pk, "model-wrong", cause="papilloma")
    say(reviewer, evaluation, slides["sure-fp"].pk, "model-wrong")
    assert (Verdict.objects.count(), HardExample.objects.count()) == (3, 3)
    say(reviewer, evaluation, slides["sure-fp"].pk, "withdrawn")
    say(reviewer, evaluation, slides["fn"].pk, "cannot-tell", cause="papilloma")
    assert list(HardExample.objects.values_list("slide", "label")) == [(key, "benign")]

    url = f"evaluations/{evaluation['id']}"
    summary = lab.owner.ok("GET", f"{url}/summary/")
    (cause,) = summary["causes"]
    assert (summary["errors"], summary["errors_reviewed"], cause["count"]) == (3, 2, 2)
    assert cause["by_finding"] == {"model-wrong": 1, "cannot-tell": 1}
    rows = {
        row["file"]: row for row in rows_of(downloaded(lab.owner, f"{url}/export/verdicts.csv"))
    }
    assert (rows["fp.svs"]["comment"], rows["sure-fp.svs"]["verdict"]) == ("'=1+1 <b>x</b>", "")
    report = downloaded(lab.owner, f"{url}/export/report.html").decode()
    assert report.count("data:image/jpeg") == 2
    assert "&lt;b&gt;x" in report
    assert not any(text in report for text in ('src="/', "model-wrong", "false-pos", "Remarks"))
    body = {"id": uuid.uuid4(), "key": str(key), "finding": "cannot-tell"}
    lab.member("annotator").refused(403, "POST", f"{url}/verdicts/", body)
    lab.owner.ok("DELETE", f"models/{evaluation['model']}/")
    assert (Verdict.objects.count(), HardExample.objects.count()) == (5, 1)


def test_each_reviewers_verdict_stands_and_only_agreement_teaches(lab, slides, evaluation):
    reviewer, key, url = lab.member("reviewer"), slides["fp"].pk, f"evaluations/{evaluation['id']}"
    say(reviewer, evaluation, key, "model-wrong", comment="mine")
    say(lab.owner, evaluation, key, "cannot-tell")
    listed = reviewer.ok("GET", f"{url}/verdicts/")
    assert [(each["finding"], each["comment"], each["is_own"]) for each in listed] == [
        ("model-wrong", "mine", True),
        ("cannot-tell", "", False),
    ]
    summary = reviewer.ok("GET", f"{url}/summary/")
    assert (summary["by_finding"], summary["hard_examples"]) == ({"reviewers-disagree": 1}, 0)
    rows = rows_of(downloaded(reviewer, f"{url}/export/verdicts.csv"))
    assert [row["reviewers disagree"] for row in rows if row["file"] == "fp.svs"] == ["yes"] * 2
    for finding in ("model-wrong", "withdrawn"):
        say(lab.owner, evaluation, key, finding)
        assert HardExample.objects.count() == 1


@pytest.mark.parametrize(("is_right", "state"), [(True, "verified"), (False, "rejected")])
def test_a_correction_outlives_a_new_comment(lab, slides, evaluation, is_right, state):
    reviewer, key, url = lab.member("reviewer"), slides["fp"].pk, f"evaluations/{evaluation['id']}"
    say(reviewer, evaluation, key, "reference-wrong", label="IDC")
    (waiting,) = lab.owner.ok("GET", f"{lab.url}/corrections/")
    say(reviewer, evaluation, key, "reference-wrong", cause="papilloma")
    say(lab.owner, evaluation, key, "cannot-tell")
    lab.owner.ok("POST", f"corrections/{waiting['id']}/", {"is_right": is_right})
    say(reviewer, evaluation, key, "reference-wrong", label="IDC", comment="later")
    listed = reviewer.ok("GET", f"{url}/verdicts/")[-1]
    assert (listed["label"], listed["correction"], listed["comment"]) == ("IDC", state, "later")
    summary = reviewer.ok("GET", f"{url}/summary/")
    assert (summary["corrections"], summary["hard_examples"]) == ({state: 1}, is_right)
    rows = rows_of(downloaded(reviewer, f"{url}/export/verdicts.csv"))
    assert {row["correction"] for row in rows} == {"", state}
    body = {"id": uuid.uuid4(), "key": str(key), "finding": "withdrawn"}
    assert (reviewer.call("POST", f"{url}/verdicts/", body).status_code == 409) == is_right


def test_each_family_has_its_own_causes(lab):
    lab.owner.ok("PUT", f"{lab.url}/causes/?family=mitosis", {"names": ["ink"]})
    firsts = [
        lab.owner.ok("GET", f"{lab.url}/causes/", {"family": family})["names"][0]
        for family in ("tumour", "mitosis")
    ]
    assert firsts == ["papilloma", "ink"]


def test_chosen_test_slides_teach_nothing(lab, slides):
    Slide.objects.filter(name="fp.svs").update(split="test")
    model = import_predictions(lab, scores_table())[0]
    for name, teaches in (("fp", False), ("fn", True)):
        chosen = evaluated(lab, model, slides=[slides[name].pk])
        assert lab.owner.ok("GET", f"evaluations/{chosen['id']}/summary/")["teaches"] == teaches


def test_a_correction_changes_the_label_only_once_another_reviewer_verifies_it(
    lab, slides, evaluation
):
    reviewer, slide = lab.member("reviewer"), slides["sure-fp"]
    say(reviewer, evaluation, slide.pk, "reference-wrong")
    say(reviewer, evaluation, slides["fp"].pk, "reference-wrong", label="IDC")
    first, second = reviewer.ok("GET", f"{lab.url}/corrections/")
    assert (first["label"], second["label"], first["may_decide"]) == ("DCIS", "IDC", False)
    reviewer.refused(403, "POST", f"corrections/{first['id']}/", {"is_right": True})
    assert not Slide.objects.filter(name__contains="fp").exclude(diagnosis="benign").exists()
    lab.owner.ok("POST", f"corrections/{first['id']}/", {"is_right": True})
    lab.owner.ok("POST", f"corrections/{second['id']}/", {"is_right": False})
    lab.owner.refused(409, "POST", f"corrections/{second['id']}/", {"is_right": True})
    assert dict(Slide.objects.filter(name__contains="fp").values_list("name", "diagnosis")) == {
        "sure-fp.svs": "DCIS",
        "fp.svs": "benign",
    }
    assert lab.owner.ok("GET", f"evaluations/{evaluation['id']}/") == evaluation
    later = evaluated(lab, TrainedModel.objects.get(), split="pool")
    assert (evaluation["result"]["corrected"], later["result"]["corrected"]) == (
        [],
        ["sure-fp.svs"],
    )


def test_reviewed_pool_slides_enter_training_and_test_cases_never_do(lab, slides):
    cohort = add_cohort(lab)
    Slide.objects.filter(name="fn.svs").update(split="test")
    theirs = import_predictions(lab, scores_table())[0]
    chosen = evaluated(lab, theirs, slides=[slide.pk for slide in slides.values()])
    for name in ("fp", "sure-fp", "fn", "tn"):
        say(lab.owner, chosen, slides[name].pk, "model-wrong")
    Slide.objects.filter(name="sure-fp.svs").update(split="test")
    Slide.objects.filter(name="fn.svs").update(split="pool")
    order = operations.order_of(lab.owner.user, lab.project.pk, recipe="dcis", settings={})
    entries = operations.draft(order).entries
    assert {entry.name for entry in entries} == {"fp.svs", *(slide.name for slide in cohort[:4])}
    assert [(e.split, e.hard) for e in entries if e.is_hard] == [("train", [(150, 100, "benign")])]


def test_one_step_trains_again_and_evaluates_both_models(lab):
    cohort = add_cohort(lab)
    model = trained(lab, "m", "dcis")
    assert "trained" in lab.owner.refused(
        400, "POST", f"models/{model.pk}/evaluate/", {"split": "train"}
    )
    own = evaluated(lab, model, split="train", for_learning=True)
    assert (own["result"]["n"], own["result"]["contrasts"]) == (2, [])
    assert "no figures" in lab.owner.refused(
        400, "GET", f"{lab.url}/comparison/", {"evaluations": own["id"]}
    )
    again = lab.owner.ok("POST", f"models/{model.pk}/learn-again/")
    ids = ",".join(map(str, done(lab, again["job"])["evaluations"]))
    compared = lab.owner.ok("GET", f"{lab.url}/comparison/", {"evaluations": ids})
    assert ([each["model_name"] for each in compared["models"]], compared["n"]) == (
        ["m", "m, round 2"],
        2,
    )
    assert cohort[-1].digest not in TrainedModel.objects.get(pk=again["id"]).card["slide_digests"]


def test_training_again_keeps_the_chosen_slides_and_adds_the_reviewed(lab, slides):
    chosen = {slide.pk for slide in add_cohort(lab)[:4]}
    Slide.objects.filter(name="tn.svs").update(split="train")
    model = trained(lab, "m", "dcis", slides=sorted(chosen))
    twins = [
        plain_slide(lab, f"{name}.svs", (300, 200), 1, diagnosis=name, split="pool").pk
        for name in ("benign", "DCIS")
    ]
    evaluation = evaluated(lab, model, slides=twins)
    wrong = [s["slide"] for s in evaluation["result"]["slides"] if s["call"] != s["diagnosis"]]
    say(lab.owner, evaluation, wrong[0], "model-wrong")
    again = lab.owner.ok("POST", f"models/{model.pk}/learn-again/")
    entries = TrainedModel.objects.get(pk=again["id"]).snapshot.slides
    assert {entry["id"] for entry in entries} == chosen | {wrong[0]}


def test_the_least_sure_unlabelled_slides_are_offered_but_no_test_slide(lab, slides):
    model = import_predictions(lab, scores_table())[0]
    Slide.objects.exclude(name="both.svs").update(diagnosis="")
    Slide.objects.filter(name="fn.svs").update(split="test")
    offered = lab.owner.ok("GET", f"models/{model.pk}/least-sure/")
    assert (offered[0]["name"], offered[0]["score"]) == ("fp.svs", 0.6)
    assert {each["name"] for each in offered} == {"fp.svs", "tn.svs", "tp.svs", "sure-fp.svs"}


@pytest.fixture
def frame(lab):
    """Its left half is completely labelled."""
    slide = plain_slide(lab, "frame.svs", (1000, 400), 0.5, split="pool")
    outline(lab, slide, shapely.box(0, 0, 500, 400), "mitosis", complete_area=True)
    mark(lab, slide, "atypical", (100, 100))
    mark(lab, slide, "metaphase", (200, 100), (300, 100), (505, 100), (800, 100))
    mark(lab, slide, "uncertain", (100, 300))
    rows = [(104, 100, 0.9, "atypical"), (200, 100, 0.8, "ring"), (300, 100, 0.3, "metaphase")]
    rows += [(400, 200, 0.7), (498, 100, 0.9), (100, 300, 0.9), (900, 300, 0.95), (700, 300, 0.52)]
    return slide, detection_layer(lab, slide, rows).model


def test_mitoses_count_only_in_completely_labelled_areas(lab, frame):
    plain_slide(lab, "unlabelled.svs", (200, 200), 0.5, split="pool")
    evaluation = evaluated(lab, frame[1], split="pool")
    result = evaluation["mitosis_result"]
    assert [(each["name"], each["reason"]) for each in result["left_out"]] == [
        ("unlabelled.svs", "It has no completely labelled area.")
    ]
    figures = {
        each["name"]: each["figure"] and each["figure"]["value"] for each in result["measures"]
    }
    assert [
        figures[name] for name in ("Precision", "Recall", "AR", "Atypical: AUC")
    ] == pytest.approx([2 / 3, 2 / 3, 1, 1])
    said = {(item["outcome"], item["reference"], item["call"]) for item in result["items"]}
    assert said == {
        ("true-positive", "atypical", "atypical"),
        ("wrong-class", "metaphase", "ring"),
        ("false-negative", "metaphase", "nothing"),
        ("false-positive", "nothing", "mitosis"),
    }
    offered = lab.owner.ok("GET", f"models/{frame[1].pk}/least-sure/")
    assert [round(each["score"], 2) for each in offered] == [0.52, 0.95]


def test_verified_corrections_of_figures_are_edits_with_a_history(lab, frame):
    slide, model = frame
    evaluation = evaluated(lab, model, split="pool")
    for name in ("false-positive", "false-negative", "wrong-class"):
        say(lab.owner, evaluation, queue(lab, evaluation, name)[0]["key"], "reference-wrong")
    for correction in Correction.objects.all():
        lab.owner.ok("POST", f"corrections/{correction.pk}/", {"is_right": True})
    shapes = {
        shapely.from_geojson(s.geometry).centroid.x: s for s in slide.shapes.filter(kind="point")
    }
    assert [(shapes[x].label.name, shapes[x].revisions.count()) for x in (400, 300, 200)] == [
        ("mitosis", 0),
        ("look-alike", 1),
        ("ring", 1),
    ]
    later = evaluated(lab, model, split="pool")["mitosis_result"]
    assert ({item["outcome"] for item in later["items"]}, later["corrected"]) == (
        {"true-positive"},
        ["frame.svs"],
    )


@pytest.mark.parametrize("label", ["normal", "uncertain"])
def test_a_correction_spares_a_large_outline_around_the_figure(lab, frame, label):
    slide, model = frame
    evaluation = evaluated(lab, model, split="pool")
    outline(lab, slide, shapely.box(130, 30, 270, 170), label)
    say(lab.owner, evaluation, queue(lab, evaluation, "wrong-class")[0]["key"], "reference-wrong")
    lab.owner.ok("POST", f"corrections/{Correction.objects.get().pk}/", {"is_right": True})
    assert slide.shapes.get(label__name="ring").kind == "point"
    assert slide.shapes.get(kind="area").label.name == label


def test_false_positives_say_what_is_marked_there_and_corrections_add_no_second_mark(lab):
    slide = plain_slide(lab, "frame.svs", (600, 400), 0.5, split="pool")
    outline(lab, slide, shapely.box(0, 0, 600, 400), "mitosis", complete_area=True)
    mark(lab, slide, "mitosis", (100, 200))
    mark(lab, slide, "look-alike", (300, 200), (302, 200))
    rows = [(100, 200, 0.9), (110, 200, 0.8), (306, 200, 0.7), (500, 200, 0.6), (508, 200, 0.55)]
    evaluation = evaluated(lab, detection_layer(lab, slide, rows).model, split="pool")
    twice, *others = queue(lab, evaluation, "false-positive")
    references = [item["reference"] for item in (twice, *others)]
    assert references == ["second detection", "look-alike", "nothing", "nothing"]

    url = f"evaluations/{evaluation['id']}"
    body = {"id": uuid.uuid4(), "key": twice["key"], "finding": "reference-wrong"}
    assert "marked already" in lab.owner.refused(400, "POST", f"{url}/verdicts/", body)
    say(lab.owner, evaluation, twice["key"], "model-wrong")
    assert not HardExample.objects.exists()
    for item in others:
        say(lab.owner, evaluation, item["key"], "reference-wrong")
    for correction in Correction.objects.order_by("pk"):
        lab.owner.ok("POST", f"corrections/{correction.pk}/", {"is_right": True})
    marks = slide.shapes.filter(kind="point")
    assert sorted((shapely.from_geojson(s.geometry).x, s.label.name) for s in marks) == [
        (x, "mitosis") for x in (100, 300, 302, 500)
    ]

    content = downloaded(lab.owner, f"{url}/items/{others[0]['key']}/picture.jpg")
    picture = Image.open(io.BytesIO(content))
    own_ring, its_mark = (picture.getpixel((560 + round(2.8 * x), 420)) for x in (15, -26))
    assert max(own_ring) < 80
    assert its_mark[2] > its_mark[0] + 50


def test_cut_queues_give_the_true_totals_and_say_so(lab, frame, monkeypatch):
    monkeypatch.setattr(mitosis_results, "MOST_ITEMS_A_QUEUE", 2)
    rows = [(400, 50 * n, 0.9) for n in range(1, 6)]
    evaluation = evaluated(lab, detection_layer(lab, frame[0], rows, "poor").model, split="pool")
    url = f"evaluations/{evaluation['id']}"
    found = lab.owner.ok("GET", f"{url}/queue/", {"name": "false-positive"})
    summary = lab.owner.ok("GET", f"{url}/summary/")
    assert (len(found["items"]), found["total"]) == (2, 5)
    assert (summary["errors"], summary["is_cut"]) == (8, True)
    assert "the first" in lab.owner.call("GET", f"{url}/export/verdicts.csv")["Content-Disposition"]


def test_mitosis_tables_and_curves_count_the_shared_slides(lab, frame):
    slide, model = frame
    extra = plain_slide(lab, "extra.svs", (200, 200), 0.5, split="pool")
    outline(lab, extra, shapely.box(0, 0, 200, 200), "mitosis", complete_area=True)
    mark(lab, extra, "mitosis", (50, 50))
    detection_layer(lab, extra, [(150, 150, 0.99)])
    other = detection_layer(lab, slide, [(100, 100, 0.9)], "other").model
    ids = evaluated(lab, model, split="pool")["id"], evaluated(lab, other, slides=[slide.pk])["id"]
    which = {"evaluations": ",".join(map(str, ids))}
    table = rows_of(downloaded(lab.owner, f"{lab.url}/figures/table.csv", **which))
    assert [(row["Images"], row["Recall"]) for row in table] == [("1", "0.667"), ("1", "0.333")]
    (chart,) = lab.owner.ok("GET", f"{lab.url}/charts/", which)
    assert (chart["lines"][0]["x"][-1], chart["lines"][0]["y"][0]) == (1, 1)


def test_a_false_positive_becomes_a_look_alike_for_the_next_model(lab, frame):
    evaluation = evaluated(lab, frame[1], split="pool")
    for name in ("false-positive", "false-negative"):
        say(lab.owner, evaluation, queue(lab, evaluation, name)[0]["key"], "model-wrong")
    order = operations.order_of(lab.owner.user, lab.project.pk, recipe="mitosis", settings={})
    (entry,) = operations.draft(order).entries
    assert [(f.x, f.is_mitosis) for f in entry.figures if f.is_hard] == [(300, True), (400, False)]


def test_runs_that_differ_only_in_their_seed_are_reported_as_mean_and_sd(lab):
    for seed, split in enumerate(("train", "validation", "test")):
        marked_slide(lab, seed, split=split, subtypes=True)
    small = {"patch": "128", "width": "32", "mpp": "1", "max_epochs": "1", "patches_per_epoch": "8"}
    for name, recipe, seed in (("a", "hfcos", "0"), ("b", "hfcos", "1"), ("c", "fcos", "0")):
        evaluated(lab, trained(lab, name, recipe, seed=seed, **small))
    evaluations = list(Evaluation.objects.order_by("pk"))
    for evaluation, value in zip(evaluations, (0.5, 0.7, 0.4), strict=True):
        evaluation.result["measures"][3]["figure"] = {"value": value, "low": None, "high": None}
    header, repeated, single = table_2(evaluations)
    assert (header[7], repeated[:3], repeated[7], single[7]) == (
        "AP",
        ["a, b", "hfcos", "2"],
        "0.600 ± 0.141",
        "0.400",
    )
