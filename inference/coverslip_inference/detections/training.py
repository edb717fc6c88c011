"""Trains a mitosis model on its snapshot."""

from collections.abc import Callable, Sequence
from typing import Any

import shapely
from safetensors.torch import load_file
from torch import nn

from coverslip.jobs.running import Report
from coverslip.slides.models import Split
from coverslip.slides.reading.source import Box
from coverslip_inference.detections.snapshots import MitosisEntry
from coverslip_inference.learning.encoders import Architecture
from coverslip_inference.mitosis.fcos import Fcos, Hfcos
from coverslip_inference.mitosis.fcos_training import FcosTraining
from coverslip_inference.mitosis.finding import Finder, MitosisNetwork
from coverslip_inference.mitosis.labels import (
    ATYPICAL,
    LOOK_ALIKE,
    MITOSIS,
    LabelledImage,
    learnt_subtypes,
)
from coverslip_inference.mitosis.light_training import MitosisTraining
from coverslip_inference.mitosis.subtyping import Subtyper, SubtypeTraining
from coverslip_inference.runs.training import ModelRun, ending_of

TRAININGS: dict[str, Any] = {"mitosis": MitosisTraining, "subtype": SubtypeTraining}
SHOWN_MICRONS, MISTAKES_SHOWN = 40, 24

Encoders = Callable[[str], tuple[Architecture, str | None]]


def new_network(recipe: str, settings: Any, encoder: Encoders, learnt: Sequence[str]) -> nn.Module:
    """`encoder` gives, for a setting's name, the architecture and the source of its weights."""
    if recipe == "subtype":
        return Subtyper(*encoder("encoder"), learnt)
    if recipe == "mitosis":
        subtyper = Subtyper(*encoder("subtype_encoder"), learnt) if learnt else None
        return MitosisNetwork(Finder(*encoder("encoder")), subtyper)
    return (Hfcos if recipe == "hfcos" else Fcos)(settings, *encoder("encoder"), learnt)


def _network(job: ModelRun, learnt: Sequence[str]) -> nn.Module:
    """With its parent's weights, but for a subtyper that the parent did not have."""
    parent = job.parent
    had = parent.facts["architectures"] if parent else {}
    network = new_network(
        job.model.recipe,
        job.settings,
        lambda name: job.encoder(name, is_new=name not in had),
        learnt,
    )
    if parent:
        inherited = load_file(parent.weights_file)
        fitting = {key: value for key, value in inherited.items() if not key.endswith("is_learnt")}
        network.load_state_dict(fitting, strict=False)
    return network


def train(job: ModelRun, report: Report) -> None:
    entries = [MitosisEntry.stored(entry) for entry in job.model.snapshot.slides]
    images: dict[str, list[LabelledImage]] = {Split.TRAIN: [], Split.VALIDATION: []}
    slide_of = {}
    for entry, (slide, open_slide) in zip(entries, job.slides(entries), strict=True):
        complete = shapely.from_geojson(entry.complete)
        image = LabelledImage(
            open_slide, slide.width, slide.height, entry.mpp, entry.figures, complete, entry.is_crop
        )
        images[entry.split].append(image)
        slide_of[id(image)] = slide.pk
    figures = [figure for image in images[Split.TRAIN] for figure in image.figures]
    learnt, recipe = learnt_subtypes(figures), job.model.recipe
    network = _network(job, learnt)
    training = TRAININGS.get(recipe, FcosTraining)(job.settings, network, *images.values())

    def show_mistakes() -> None:
        places = []
        for score, image, figure in getattr(training, "mistakes", ())[:MISTAKES_SHOWN]:
            side = SHOWN_MICRONS / image.mpp
            box = Box(figure.x - side / 2, figure.y - side / 2, side, side)
            places.append((slide_of[id(image)], box, LOOK_ALIKE, score))
        job.show_mined(places)

    job.run_epochs(training, report, after_each=show_mistakes)
    facts = ending_of(training)
    thresholds = {ATYPICAL: 0.5} if ATYPICAL in learnt else {}
    thresholds |= facts["thresholds"]
    if MITOSIS in thresholds:  # The layer's slider moves in hundredths.
        thresholds[MITOSIS] = round(thresholds[MITOSIS], 2)
    classes = [MITOSIS] * (recipe != "subtype") + learnt
    facts |= {"classes": classes, "learnt_classes": classes, "thresholds": thresholds}
    job.publish(network, entries, facts | {"hard_examples": sum(f.is_hard for f in figures)})
