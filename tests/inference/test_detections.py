"""Mitosis models in a project: where their labels come from, and what they make of a slide."""

import numpy as np
import pytest
import shapely
from PIL import Image
from shapely.geometry import mapping

from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip_annotations.studies.importing import import_study
from coverslip_annotations.studies.models import Item
from coverslip_inference.detections.snapshots import MitosisEntry
from coverslip_inference.runs import operations
from coverslip_inference.runs.prediction import predictor_for
from tests.annotations.study_helpers import META, NOT_ONE, PRO, RING, A, Run, scale
from tests.conftest import cached_tissue
from tests.inference.modelling import (
    detection_layer,
    done,
    evaluated,
    import_predictions,
    layer_of,
    mark,
    marked_slide,
    outline,
    plain_slide,
    trained,
)

LEARNS = {
    "max_epochs": "3",
    "patches_per_epoch": "320",
    "learning_rate": "0.01",
    "batch_size": "16",
}


def drafted(lab, recipe="mitosis"):
    return operations.draft(
        operations.order_of(lab.owner.user, lab.project.pk, recipe=recipe, settings={})
    )


def measures_of(evaluation):
    found = evaluation["mitosis_result"]["measures"]
    return {each["name"]: each["figure"] and each["figure"]["value"] for each in found}


def import_crops(lab, splits):
    """A study of two raters, who differ on the first crop of each case."""
    rows = ["file,case,split,one,other"]
    for seed, split in enumerate(splits, 50):
        tissue = cached_tissue(640, 512, diagnosis="IDC", seed=seed)
        for number, figure in enumerate(tissue.mitoses):
            box = [round(value + side) for side in (-32, 32) for value in (figure.x, figure.y)]
            Image.fromarray(tissue.pixels).crop(box).save(lab.folder / f"{seed}-{number}.png")
            other = figure.subtype if number else "cannot tell"
            rows.append(f"{seed}-{number}.png,C{seed},{split},{figure.subtype},{other}")
    (lab.folder / "votes.csv").write_text("\n".join(rows))
    table, raters = lab.folder / "votes.csv", ["one", "other"]
    return import_study(
        lab.owner.user,
        lab.project.pk,
        "crops",
        table,
        raters=raters,
        mpp=0.5,
        rule="unanimous",
        report=lambda *_: None,
    )


def test_training_without_a_completely_labelled_area_is_refused_with_the_remedy(lab):
    for seed, split in enumerate(("train", "validation")):
        slide, _ = marked_slide(lab, seed, split=split, complete=False)
        outline(lab, slide, shapely.box(0, 0, 640, 512), "DCIS", complete_area=True)
    for recipe in ("mitosis", "hfcos", "fcos"):
        refusal = lab.owner.refused(
            400, "POST", f"{lab.url}/models/", {"name": "m", "recipe": recipe}
        )
        assert "--complete" in refusal
    body = {"name": "m", "recipe": "subtype"}
    assert "two subtypes" in lab.owner.refused(400, "POST", f"{lab.url}/models/", body)


def test_labels_are_points_boxes_and_the_consensus_of_closed_studies_only(lab):
    slide = plain_slide(lab, "a.svs", (900, 600), 0.5)
    mark(lab, slide, "Mitotic figure", (100, 100), (200, 100), (300, 100))
    outline(lab, slide, shapely.box(375, 75, 425, 125), "mitotic figure")
    mark(lab, slide, "hard negative", (500, 100))
    outline(lab, slide, shapely.box(0, 300, 800, 600), "normal")
    outline(lab, slide, shapely.box(-50, 0, 900, 200), "mitosis", complete_area=True)
    outline(lab, slide, shapely.box(800, 0, 900, 600), "uncertain")

    def labels():
        (entry,) = drafted(lab).entries
        assert shapely.from_geojson(entry.complete).equals(shapely.box(0, 0, 800, 200))
        return sorted((f.x, f.is_mitosis, f.level_1, f.level_2) for f in entry.figures)

    marks = [(x, x < 500, None, None) for x in (100, 200, 300, 400, 500)]
    assert labels() == marks
    readers = [lab.member("reader") for _ in range(2)]
    study = Run(lab, readers, source="points", labels=["Mitotic figure"])
    study.read(readers[0], [A, META, NOT_ONE, PRO])
    study.read(readers[1], [A, RING, NOT_ONE, NOT_ONE])
    assert labels() == marks
    study.close()
    agreed = [
        (100, True, A, None),
        (200, True, "normal", None),
        (300, False, None, None),
        (400, None, None, None),
    ]
    assert labels() == [*agreed, marks[-1]]


def test_a_crop_teaches_its_central_figure_only_and_keeps_its_cases_split(lab):
    import_crops(lab, ["train", "", "test"])
    lab.slide(case="c51", split="validation")
    entries = [MitosisEntry(**vars(entry)) for entry in drafted(lab, "subtype").entries]
    assert {(entry.case, entry.split) for entry in entries} == {
        ("c50", "train"),
        ("c51", "validation"),
    }
    assert {(len(e.figures), e.figures[0].x, e.has_background) for e in entries} == {(1, 32, False)}
    lab.slide(case="C52", split="train")
    assert "Case 'c52' is in both test and train" in drafted(lab, "subtype").plan.obstacles[0]


def test_the_default_finds_mitoses_and_gives_no_subtype_that_it_never_learnt(lab):
    splits = ["train"] * 4 + ["validation", "test"]
    *_, (slide, mitoses) = (
        marked_slide(lab, seed, split=split) for seed, split in enumerate(splits)
    )
    model = trained(lab, "m", "mitosis", **LEARNS)
    assert model.card["classes"] == ["mitosis"]
    assert model.mined, "it shows the false positives that it mined"
    measures = measures_of(evaluated(lab, model))
    assert measures.keys() == {"Precision", "Recall", "F1", "AP", "AR"}
    assert measures["F1"] > 0.75

    whole = layer_of(lab, model, slide)
    assert whole["counts"].keys() == {"mitosis"}
    result = predictor_for(model).of_file(SlideReader(slide.file), 0.5, lambda _: None)
    assert len(result.detections) == whole["counts"]["mitosis"][round(100 * whole["threshold"])]
    assert {tuple(each["scores"]) for each in result.detections} == {()}

    def found_in(**where):
        job = lab.owner.ok("POST", f"models/{model.pk}/detect/", {"slides": [slide.pk], **where})
        problems = done(lab, job)["problems"]
        layer = lab.owner.ok("GET", f"slides/{slide.pk}/detection-layers/")["layers"][0]
        return problems or {
            (e["x"], e["y"])
            for e in lab.owner.ok("GET", f"detection-layers/{layer['id']}/gallery/")
        }

    everything = found_in()
    left = {(x, y) for x, y in everything if x <= 320}
    assert set() < left == found_in(region=mapping(shapely.box(0, 0, 320, 512))) < everything
    tiles = "minx,miny,width,height,prob_IDC\n0,0,320,320,0.1\n320,0,320,320,{}"
    hot, cold = (
        import_predictions(lab, {"tumour-5.csv": tiles.format(p)}, str(p))[0] for p in (0.9, 0.2)
    )
    assert found_in(tumour_model=hot.pk) == {(x, y) for x, y in everything - left if y <= 320}
    assert found_in(tumour_model=cold.pk) == ["tumour-5.svs: 0.2 finds no tumour in it."]
    assert len(mitoses) >= 8


def test_detection_and_subtypes_are_learnt_from_different_images(lab):
    slide, _ = marked_slide(lab, 0, split="train")
    marked_slide(lab, 1, split="validation")
    import_crops(lab, ["train", "validation"])
    model = trained(
        lab, "m", "mitosis", max_epochs="1", patches_per_epoch="160", learning_rate="0.01"
    )
    assert model.card["classes"][:3] == ["mitosis", "atypical", "prometaphase"]
    scores = predictor_for(model).subtypes_at(
        SlideReader(slide.file), 0.5, np.array([[99.0, 99.0]])
    )
    assert np.isfinite(scores).all()
    assert scores[0, 1:].sum() == pytest.approx(1, abs=1e-5)


def test_subtype_learns_from_a_study_scores_marks_and_reads_as_one_more_reader(lab):
    study = import_crops(lab, ["train"] * 6 + ["validation"] + ["test"] * 3)
    model = trained(lab, "m", "subtype", **LEARNS | {"mpp": "0.25", "max_epochs": "4"})
    evaluation = evaluated(lab, model)
    assert measures_of(evaluation)["Phases: mean AUC"] > 0.75
    assert len(evaluation["mitosis_result"]["left_out"]) == 3, "the crops without a consensus"

    slide, mitoses = marked_slide(lab, 1, split="test", complete=False)
    layer = layer_of(lab, model, slide)
    assert (layer["scope"], sum(each[100] for each in layer["counts"].values())) == (
        "marks",
        len(mitoses),
    )
    crop = Slide.objects.filter(is_crop=True).first()
    scores = predictor_for(model).of_file(SlideReader(crop.file), 0.5, lambda _: None).scores
    assert list(scores) == ["atypical", "prometaphase", "metaphase", "ring", "anaphase-telophase"]

    url = f"studies/{study.pk}/models/{model.pk}/"
    done(lab, lab.owner.ok("POST", url)["job"])
    unseen = Item.objects.filter(split="test").count()
    assert lab.owner.ok("GET", url)["seen_items"] == study.items.count() - unseen
    alone, together = (
        lab.owner.ok("GET", f"{base}results/") for base in (f"studies/{study.pk}/", url)
    )
    pairs = scale(together, "all")["agreement"]["pairs"]
    assert (pairs[1]["raters"], pairs[1]["n"]) == (["one", "m (model)"], unseen)
    assert pairs[0]["matrix"] == scale(alone, "all")["agreement"]["pairs"][0]["matrix"]
    assert together["consensus"] == alone["consensus"]


def test_a_layer_counts_by_subtype_and_shows_density_only_where_it_is_crowded(lab):
    slide = plain_slide(lab, "a.svs", (1280, 640), 5)
    crowd = [(100 + n % 50, 100 + n // 50, 0.6, "ring") for n in range(2500)]
    layer = detection_layer(lab, slide, [*crowd, (1205, 605, 0.93, "atypical"), (9, 9, 0.1)])
    counts = lab.owner.ok("GET", f"slides/{slide.pk}/detection-layers/")["layers"][0]["counts"]
    assert {kind: (own[10], own[60], own[61]) for kind, own in counts.items()} == {
        "mitosis": (1, 0, 0),
        "atypical": (1, 1, 1),
        "ring": (2500, 2500, 0),
    }
    url, view = f"detection-layers/{layer.pk}/view/", {"x": 0, "y": 0, "width": 1280, "height": 640}
    dense = lab.owner.ok("GET", url, view | {"threshold": 0.5})
    assert (dense["points"], sum(dense["cells"][2::3]), dense["cells"][-3:]) == (
        [],
        2501,
        [120, 60, 1],
    )
    sparse = lab.owner.ok("GET", url, view | {"threshold": 0.7})
    assert sparse["points"] == [1205, 605, sparse["kinds"].index("atypical")]
    lab.owner.ok("POST", f"{lab.url}/slides/edit/", {"slides": [slide.pk], "mpp": 4})
    lab.project.trained_models.update(recipe="mitosis")
    assert lab.owner.ok("GET", f"slides/{slide.pk}/detection-layers/")["layers"] == []


def test_detections_go_to_a_blinded_study_in_one_step(lab):
    slide = plain_slide(lab, "a.svs", (600, 600), 0.5)
    detection_layer(lab, slide, [(1, 1, 0.9)])
    layer = detection_layer(lab, slide, [(100, 100, 0.9), (200, 200, 0.6), (300, 300, 0.3)])
    readers = [lab.member("reader") for _ in range(2)]
    url, body = f"models/{layer.model_id}/study/", {"name": "S", "readers": [readers[0].user.pk]}
    assert "2 to" in lab.owner.refused(400, "POST", url, body)
    assert not lab.project.studies.exists()
    lab.owner.ok("POST", url, body | {"readers": [each.user.pk for each in readers]})
    assert sorted(Item.objects.values_list("x", flat=True)) == [100, 200]
    assert readers[0].ok("GET", f"{lab.url}/studies/")[0]["own"]["total"] == 2
