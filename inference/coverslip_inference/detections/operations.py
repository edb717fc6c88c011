"""Running a detector on a part of a slide, and handing what it found to a study."""

from dataclasses import dataclass, field

import shapely

from coverslip.accounts.models import User
from coverslip.api import Json, within
from coverslip.errors import BadInput, Refusal, TooLarge
from coverslip.jobs.models import Job
from coverslip.projects.models import Role
from coverslip_annotations.geometry import from_geojson, repair_drawn
from coverslip_annotations.studies import lifecycle
from coverslip_annotations.studies.design import Design, Detection
from coverslip_annotations.studies.models import Study
from coverslip_annotations.studies.sampling import MAX_ITEMS
from coverslip_inference.detections import layers
from coverslip_inference.runs import operations as runs
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.recipes import MITOSIS, TUMOUR


@dataclass
class Where:
    """In `region`, a GeoJSON area, or in what `tumour_model` calls tumour; else in all tissue."""

    slides: list[int] | None = None
    region: Json | None = None
    tumour_model: int | None = None


@dataclass
class WhichDetections:
    """From one `layer`, or else each slide's latest. Without `threshold`, the model's own."""

    layer: int | None = None
    threshold: float | None = field(default=None, metadata=within(0, 1))


@dataclass(kw_only=True)
class StudyOfDetections(WhichDetections):
    name: str
    readers: list[int]
    sample_size: int | None = None


def mitosis_model(user: User, model_id: int, needed: Role) -> TrainedModel:
    model = runs.finished(runs.model_for(user, model_id, needed))
    if model.family is not MITOSIS:
        raise BadInput(f"'{model.name}' is no mitosis model.")
    return model


def start_detection(user: User, model_id: int, where: Where) -> Job:
    model = mitosis_model(user, model_id, Role.ANNOTATOR)
    if where.region is None and where.tumour_model is None:
        return runs.start_prediction(user, model_id, where.slides)
    if model.recipe == "subtype":
        raise BadInput("A subtype model scores all of a slide's marks, not a region.")
    if where.tumour_model is not None:
        tumour = runs.finished(runs.model_for(user, where.tumour_model))
        if where.region or tumour.family is not TUMOUR or tumour.project_id != model.project_id:
            raise BadInput("Give either a region or a tumour model of this project.")
        return runs.start_prediction(
            user, model_id, where.slides, "detect", tumour_model_id=tumour.pk
        )
    region = repair_drawn(from_geojson(where.region))
    if not region.area or len(where.slides or ()) != 1:
        raise BadInput("A region is an area on one slide.")
    return runs.start_prediction(
        user, model_id, where.slides, "detect", region=shapely.to_geojson(region)
    )


def detections_of(model: TrainedModel, which: WhichDetections) -> list[Detection]:
    rows = layers.current_layers().filter(model=model)
    chosen = rows.filter(pk=which.layer) if which.layer else rows.reverse()
    threshold = layers.threshold_of(model) if which.threshold is None else which.threshold
    found: list[Detection] = []
    for layer in {each.slide_id: each for each in chosen}.values():
        sure = layers.StoredLayer(layer).above(threshold)
        if len(found) + len(sure) > MAX_ITEMS:
            raise TooLarge(f"There are more than {MAX_ITEMS:,} detections. Raise the threshold.")
        found += [Detection(layer.slide_id, x, y) for x, y in sure[:, :2].tolist()]
    return found


def start_study_of(user: User, model_id: int, wish: StudyOfDetections) -> Study:
    model = mitosis_model(user, model_id, Role.OWNER)
    design = Design(wish.readers, "detections", sample_size=wish.sample_size)
    design.detections = detections_of(model, wish)
    draft = lifecycle.create_study(user, model.project_id, wish.name, design)
    try:
        return lifecycle.start_study(user, draft.pk)
    except Refusal:
        lifecycle.delete_draft(user, draft.pk)
        raise
