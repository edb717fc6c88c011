"""What a model is least sure of among what nobody has labelled."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import KDTree
from scipy.special import logit

from coverslip.accounts.models import User
from coverslip.slides.models import Split
from coverslip_inference.detections import layers
from coverslip_inference.detections.marks import marked_slides
from coverslip_inference.metrics.detection import MATCH_MICRONS
from coverslip_inference.mitosis.labels import MITOSIS, places_of
from coverslip_inference.mitosis.point_index import count_from
from coverslip_inference.review.mitosis_results import SHOWN_MICRONS
from coverslip_inference.runs.models import Layer, TrainedModel
from coverslip_inference.runs.recipes import TUMOUR
from coverslip_inference.tumours.layers import current_layers

OFFERED = 24
NEVER_OFFERED = (Split.TEST, Split.VALIDATION)


@dataclass
class Unsure:
    slide: int
    name: str
    layer: int
    lesion: str
    score: float
    box: list[float]


def least_sure(user: User, model: TrainedModel) -> list[Unsure]:
    """Nearest to the model's threshold first."""
    found = _slides(model) if model.family is TUMOUR else _figures(user, model)
    return sorted(found, key=lambda each: _distance(each.score, model.thresholds[each.lesion]))[
        :OFFERED
    ]


def _distance(score: float, threshold: float) -> float:
    return float(abs(np.diff(logit(np.clip([score, threshold], 1e-6, 1 - 1e-6)))[0]))


def _slides(model: TrainedModel) -> list[Unsure]:
    scored = current_layers().filter(
        model=model, status=Layer.Status.OK, slide__diagnosis="", slide__binned_at=None
    )
    scored = scored.exclude(slide__split__in=NEVER_OFFERED)
    found, thresholds = [], model.thresholds
    for layer in scored.select_related("slide"):
        lesion = min(thresholds, key=lambda name: _distance(layer.scores[name], thresholds[name]))
        box = layer.hottest.get(lesion, layer.slide.bounds)
        found.append(
            Unsure(layer.slide_id, layer.slide.name, layer.pk, lesion, layer.scores[lesion], box)
        )
    return found


def _figures(user: User, model: TrainedModel) -> list[Unsure]:
    rows = layers.searched_layers().filter(model=model)
    latest = {
        each.slide_id: each for each in rows.exclude(slide__split__in=NEVER_OFFERED).reverse()
    }
    marked, found = marked_slides(user, model.project_id) if latest else {}, []
    for layer in latest.values():
        mpp = layer.slide.mpp or 1
        everything = layers.StoredLayer(layer).rows
        middle = count_from(everything, layers.threshold_of(model))
        near = everything[max(0, middle - 4 * OFFERED) : middle + 4 * OFFERED]
        if own := marked.get(layer.slide_id):
            marks = KDTree(places_of(own.figures))
            is_unmarked = marks.query(near[:, :2])[0] * mpp > MATCH_MICRONS
            near = near[is_unmarked & ~shapely.intersects_xy(own.complete, near[:, 0], near[:, 1])]
        side = SHOWN_MICRONS / mpp
        found += [
            Unsure(
                layer.slide_id,
                layer.slide.name,
                layer.pk,
                MITOSIS,
                score,
                [x - side / 2, y - side / 2, side, side],
            )
            for x, y, score in near[:, :3].tolist()
        ]
    return found
