import json

import pytest
import shapely

from coverslip_inference.detections.layers import StoredLayer
from coverslip_inference.runs.models import TrainedModel
from tests.inference.modelling import evaluated, feature, import_predictions, plain_slide, upload

TILES = (
    "minx,miny,width,height,prob_Other,prob_Tumor\n50,20,100,100,0.9,0.1\n150,120,100,100,0.2,0.8"
)


@pytest.fixture
def slide(lab):
    plain_slide(lab, "other.svs", (300, 200), 0.5)
    return plain_slide(lab, "S 1.svs", (400, 300), 0.5, diagnosis="IDC")


def layers(lab, slide, kind="layers"):
    return lab.owner.ok("GET", f"slides/{slide.pk}/{kind}/")


@pytest.mark.parametrize(
    "table",
    [
        "file,DCIS,IDC\nS 1.svs,0.25,0.75\nlost.svs,0,0\nother.svs,,",
        "Scores of our model\n\nSlide;prob_idc;Dcis score;Note\ns 1;0,75;0,25;x\nlost;0;0;\n;;;",
    ],
)
def test_slide_scores_are_read_as_people_save_them(lab, slide, table):
    model, job = import_predictions(lab, {"scores.csv": table}, threshold=0.7)
    assert (job.result["scored"], "'lost" in job.result["problems"][0]) == (1, True)
    (layer,) = layers(lab, slide)
    assert layer["scores"] == {"DCIS": 0.25, "IDC": 0.75, "benign": 0.25}
    assert (layer["call"], layer["has_heatmap"]) == ("IDC", False)
    assert "no weights" in lab.owner.refused(409, "POST", f"models/{model.pk}/predict/", {})


def test_wsinfers_tiles_lie_in_place(lab, slide):
    import_predictions(lab, {"S 1.csv": TILES}, classes="Tumor=idc")
    (layer,) = layers(lab, slide)
    assert layer["hottest"] == {"IDC": [150, 120, 100, 100]}
    heatmap = lab.owner.ok("GET", f"layers/{layer['id']}/heatmap/")
    assert heatmap == {
        "x": 50,
        "y": 20,
        "cell_size": 100,
        "columns": 2,
        "rows": 2,
        "values": {"IDC": [100, -1, -1, 800]},
    }


def test_imported_scores_outlast_a_corrected_scale(lab, slide):
    model, _ = import_predictions(lab, {"S 1.csv": TILES}, classes="Tumor=idc")
    before = layers(lab, slide)
    lab.owner.ok("POST", f"{lab.url}/slides/edit/", {"slides": [slide.pk], "mpp": 2})
    assert layers(lab, slide) == before
    assert evaluated(lab, model, slides=[slide.pk])["result"]["n"] == 1


def test_overlapping_tiles_become_the_cells_around_their_middles(lab, slide):
    rows = [f"{x},0,100,100,{x / 200}" for x in (0, 50, 100)]
    import_predictions(lab, {"S 1.csv": "\n".join(["minx,miny,width,height,prob_IDC", *rows])})
    heatmap = lab.owner.ok("GET", f"layers/{layers(lab, slide)[0]['id']}/heatmap/")
    assert (heatmap["x"], heatmap["cell_size"], heatmap["values"]["IDC"]) == (25, 50, [0, 250, 500])


def geojson():
    features = [
        feature(shapely.Point(100, 50), "mitosis"),
        feature(shapely.box(175, 75, 225, 125), "Atypical"),
    ]
    features[0]["properties"]["score"] = 0.25
    features[1]["properties"]["measurements"] = {"Probability": 0.75}
    return json.dumps({"type": "FeatureCollection", "features": features})


def coco():
    boxes = [([75, 25, 50, 50], 0.25), ([175, 75, 50, 50], 0.75)]
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": "S 1.svs"}],
            "categories": [{"id": 0, "name": "mitotic figure"}, {"id": 1, "name": "atypical"}],
            "annotations": [
                {"image_id": 1, "category_id": n, "bbox": box, "score": score}
                for n, (box, score) in enumerate(boxes)
            ],
        }
    )


@pytest.mark.parametrize(
    "files",
    [
        {"S 1.geojson": geojson()},
        {"all.json": coco()},
        {
            "all.csv": "File;X;Y;Label;Confidence\ns 1;100;50;mitosis;0,25\n"
            "s 1;200;100;atypical;0,75\ns 1;9;9;look-alike;1"
        },
    ],
)
def test_detections_are_the_same_from_each_format(lab, slide, files):
    import_predictions(lab, files)
    (layer,) = layers(lab, slide, "detection-layers")["layers"]
    found = lab.owner.ok("GET", f"detection-layers/{layer['id']}/gallery/")
    assert [(each["x"], each["y"], each["score"], each["kind"]) for each in found] == [
        (200, 100, 0.75, "atypical"),
        (100, 50, 0.25, "mitosis"),
    ]


def detections(model):
    return {
        layer.slide.name: StoredLayer(layer).rows[:, :2].tolist()
        for layer in model.detection_layers.all()
    }


@pytest.mark.parametrize("label", ["look-alike", "vessel"])
def test_a_file_with_one_other_label_holds_no_mitosis(lab, slide, label):
    files = {"other.csv": f"x,y,label\n9,9,{label}", "S 1.csv": "x,y,label\n5,6,mitosis"}
    model, job = import_predictions(lab, files)
    assert detections(model) == {"other.svs": [], "S 1.svs": [[5, 6]]}
    assert job.result["problems"] == [f"1 shape left out, labelled {label}."]


def test_look_alikes_alone_mean_that_nothing_was_found(lab, slide):
    model, _ = import_predictions(lab, {"S 1.csv": "x,y,label\n9,9,look-alike"})
    assert detections(model) == {"S 1.svs": []}


def test_a_sole_label_is_taken_as_mitosis_and_a_small_overshoot_as_the_edge(lab, slide):
    model, job = import_predictions(lab, {"S 1.csv": "x,y,label\n404,-2,cell"})
    assert detections(model) == {"S 1.svs": [[399, 0]]}
    assert job.result["problems"] == ["The only label, 'cell', is taken to mean mitosis."]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.csv": "file,IDC\nother,0.5\nS 1,75"}, "line 3: IDC is 75"),
        ({"a.csv": "file,IDC\nS 1,0.5\ns 1.svs,0.6"}, "predictions twice"),
        ({"a.csv": "file,IDC\nnone,0.5"}, "No prediction belongs"),
        ({"S 1.csv": "minx,miny,width,height,IDC\n900,0,50,50,1"}, "tiles lie off it"),
        ({"S 1.csv": TILES}, "as in Tumor=IDC"),
        ({"a.csv": "file,IDC\nS 1,0.5", "b.csv": "file,DCIS\nother,0.5"}, "other classes"),
        ({"a.csv": "file,x,y,score\nS 1,1,1,0.5\nS 1,2,2,high"}, "is no number"),
        ({"a.csv": "file,x,y,score\nS 1,1,1,high"}, "is no number"),
        ({"a.csv": "file,x,y\nother,1,1\nS 1,4000,1"}, "level-0 pixels"),
        ({"a.csv": "file,x,y,label\nS 1,1,1,cell\nS 1,2,2,vessel"}, "cell=mitosis"),
    ],
)
def test_a_wrong_file_fails_with_the_cause_and_shows_nothing(lab, slide, files, cause):
    body = {"name": "theirs", "files": [upload(*each) for each in files.items()]}
    started = lab.owner.ok("POST", f"{lab.url}/predictions/", body, format="multipart")
    folder = TrainedModel.objects.get().folder
    job = lab.finish(started["job"])
    assert job.state == "failed"
    assert cause in job.message
    assert layers(lab, slide) == layers(lab, slide, "detection-layers")["layers"] == []
    assert lab.owner.ok("GET", f"{lab.url}/models/") == []
    assert not folder.exists()
