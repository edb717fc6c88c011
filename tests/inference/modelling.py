"""Trains small models and plants predictions, through the API where there is one."""

import io

import numpy as np
import shapely
import torch
from shapely.geometry import mapping

from coverslip.jobs.models import Job
from coverslip.slides.reading.reader import SlideReader
from coverslip.synthetic.svs import write_svs
from coverslip_inference.dcis.paper_network import TileNetwork
from coverslip_inference.detections.layers import examined_tissue, write_layer
from coverslip_inference.learning.encoders import Architecture
from coverslip_inference.mitosis.labels import SUBTYPES
from coverslip_inference.review.importing import imported_card
from coverslip_inference.runs.models import Snapshot, TrainedModel
from tests.conftest import cached_tissue

QUICK = {"encoder": "small", "max_epochs": "2"}
FEW_PATCHES = {"patches_per_epoch": "32"}
PINK = (230, 170, 210)


def add_cohort(lab, diagnoses=("DCIS", "benign")):
    return [
        lab.slide(looks=diagnosis, diagnosis=diagnosis, split=split, case=f"{split} {diagnosis}")
        for split in ("train", "validation", "test")
        for diagnosis in diagnoses
    ]


def start(lab, name="m", recipe="ws-x10", parent=None, slides=None, **settings):
    usual = QUICK | ({} if recipe.startswith("ws") else FEW_PATCHES)
    body = {"name": name, "recipe": recipe, "settings": ({} if parent else usual) | settings}
    return lab.owner.ok("POST", f"{lab.url}/models/", body | {"parent": parent, "slides": slides})


def done(lab, job):
    ended = lab.finish(job)
    assert ended.state == "done", ended.message
    return ended.result


def trained(lab, *arguments, **settings):
    model = start(lab, *arguments, **settings)
    done(lab, model["job"])
    return TrainedModel.objects.get(pk=model["id"])


def layer_of(lab, model, slide):
    job = lab.owner.ok("POST", f"models/{model.pk}/predict/", {"slides": [slide.pk]})
    assert done(lab, job)["problems"] == []
    kind = "layers" if model.family.name == "tumour" else "detection-layers"
    found = lab.owner.ok("GET", f"slides/{slide.pk}/{kind}/")
    layers = found if kind == "layers" else found["layers"]
    return next(layer for layer in layers if layer["model"] == model.pk)


def evaluated(lab, model, **body):
    evaluation = lab.owner.ok("POST", f"models/{model.pk}/evaluate/", body)
    done(lab, evaluation["job"])
    return lab.owner.ok("GET", f"evaluations/{evaluation['id']}/")


def feature(geometry, label, **details):
    properties = {"classification": {"name": label}, "coverslip": details}
    return {"type": "Feature", "geometry": mapping(geometry), "properties": properties}


def draw(lab, slide, *features):
    collection = {"type": "FeatureCollection", "features": features}
    lab.owner.ok("POST", f"slides/{slide.pk}/annotations/", collection)


def outline(lab, slide, geometry, label, **details):
    draw(lab, slide, feature(geometry, label, **details))


def mark(lab, slide, label, *points):
    draw(lab, slide, *(feature(shapely.Point(point), label) for point in points))


def plain_slide(lab, name, size, mpp, **labels):
    """Tissue from edge to edge, without anything in it."""
    pixels = np.full((size[1], size[0], 3), PINK, np.uint8)
    pixels[0, : len(name), 0] = list(name.encode())
    pixels[:16, :16, 1] = 110 + 7 * sum(name.encode()) % 81
    slide = lab.add_file(write_svs(lab.folder / name, pixels, mpp=mpp))
    if labels:
        lab.owner.ok("POST", f"{lab.url}/slides/edit/", {"slides": [slide.pk], **labels})
        slide.refresh_from_db()
    return slide


def marked_slide(lab, seed, *, split, complete=True, subtypes=False):
    """A synthetic carcinoma with its mitoses marked, and those mitoses."""
    tissue = cached_tissue(640, 512, diagnosis="IDC", seed=seed)
    slide = lab.add_file(write_svs(lab.folder / f"tumour-{seed}.svs", tissue.pixels, mpp=0.5))
    lab.owner.ok("POST", f"{lab.url}/slides/edit/", {"slides": [slide.pk], "split": split})
    marks = [
        feature(shapely.Point(m.x, m.y), m.subtype if subtypes else "mitosis")
        for m in tissue.mitoses
    ]
    area = feature(shapely.box(0, 0, 640, 512), "mitosis", complete_area=True)
    draw(lab, slide, *marks, *[area] * complete)
    return slide, tissue.mitoses


def detection_layer(lab, slide, rows=(), name="planted"):
    """`rows` are x, y and score, and may go on with a subtype."""
    ours = {"project": lab.project}
    model = TrainedModel.objects.filter(**ours, name=name).first() or TrainedModel.objects.create(
        **ours,
        name=name,
        recipe="imported-detections",
        settings={},
        card=imported_card(["mitosis", *SUBTYPES], {"mitosis": 0.5}),
        snapshot=Snapshot.objects.create(**ours, slides=[]),
        job=Job.objects.create(**ours, user=lab.owner.user, state="done"),
    )
    found = np.full((len(rows), 8), np.nan, np.float32)
    for row, (x, y, score, *subtype) in zip(found, rows, strict=True):
        row[:3] = x, y, score
        if subtype:
            row[3:] = [each in subtype for each in SUBTYPES]
    examined = examined_tissue(SlideReader(slide.file), slide.mpp, None)
    layer = write_layer(model, slide, "tissue", found, examined)
    layer.save()
    return layer


def upload(name, content):
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    file.name = name
    return file


def import_predictions(lab, files, name="theirs", **fields):
    """The model, and its ended job."""
    body = {"name": name, "files": [upload(*each) for each in files.items()], **fields}
    model = lab.owner.ok("POST", f"{lab.url}/predictions/", body, format="multipart")
    job = lab.finish(model["job"])
    return TrainedModel.objects.get(pk=model["id"]), job


def downloaded(client, path, **query):
    response = client.call("GET", path, query)
    assert response.status_code == 200, response.content
    return response.getvalue()


class DarknessNetwork(TileNetwork):
    """Scores a tile by how much of it is dark."""

    def __init__(self):
        super().__init__(Architecture("small"), None)

    def forward(self, tiles):
        dark = (tiles.mean(1) < 0.3).float().mean((1, 2))
        return torch.stack([200 * dark - 5, -torch.ones_like(dark)], 1)
