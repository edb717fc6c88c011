"""How well detections match marks. Points are rows of x and y in µm."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from coverslip_inference.metrics.classification import Floats, Truth

MATCH_MICRONS = 7.5  # as in the MIDOG challenges
BOX_MICRONS = 12.5  # the paper's 50 px
LEAST_OVERLAP = 0.5
RECALL_STEPS = np.linspace(0, 1, 101)  # as COCO samples the curve
UNMATCHED = -1

Indices = NDArray[np.intp]


def _near_pairs(found: Floats, marks: Floats, reach: float) -> tuple[Indices, Indices, Floats]:
    pairs = KDTree(found).sparse_distance_matrix(KDTree(marks), reach, output_type="ndarray")
    return pairs["i"], pairs["j"], pairs["v"]


def _greedy(
    found: Floats, scores: Floats, marks: Floats, ones: Indices, others: Indices, costs: Floats
) -> Indices:
    """The surest detection chooses first, so raising the threshold changes no match above it.

    Among equally sure ones the closest pair comes first, so the order of the rows plays no part.
    """
    matches, taken = [UNMATCHED] * len(scores), set()
    keys = costs, -scores[ones]
    order = np.lexsort(keys)
    if not np.diff(costs[order]).all():  # Sorting by place too is slow, and only ties need it.
        order = np.lexsort((*found[ones].T, *marks[others].T, *keys))
    for one, other in zip(ones[order].tolist(), others[order].tolist(), strict=True):
        if matches[one] == UNMATCHED and other not in taken:
            matches[one] = other
            taken.add(other)
    return np.array(matches, np.intp)


def match_centres(found: Floats, scores: Floats, marks: Floats) -> Indices:
    """For each detection its mark, one to one within MATCH_MICRONS, or UNMATCHED."""
    return _greedy(found, scores, marks, *_near_pairs(found, marks, MATCH_MICRONS))


def match_boxes(found: Floats, scores: Floats, marks: Floats) -> Indices:
    """The same for boxes of one size around the points, at an intersection over union of 0.5."""
    ones, others, _ = _near_pairs(found, marks, BOX_MICRONS)
    shared = np.prod(np.maximum(0, 1 - np.abs(found[ones] - marks[others]) / BOX_MICRONS), axis=1)
    enough = shared / (2 - shared) >= LEAST_OVERLAP
    return _greedy(found, scores, marks, ones[enough], others[enough], -shared[enough])


def merge_close(points: Floats, scores: Floats, reach: float = MATCH_MICRONS) -> Indices:
    """The detections that have no surer one, itself kept, within reach; the surest first."""
    order = np.argsort(-scores, kind="stable")
    pairs = KDTree(points[order]).query_pairs(reach, output_type="ndarray")
    is_kept = [True] * len(order)
    for surer, other in pairs[np.argsort(pairs[:, 0])].tolist():
        if is_kept[surer]:
            is_kept[other] = False
    return np.compress(is_kept, order)


def average_precision(precision: Floats, recall: Floats) -> float:
    """Of a curve's points, by falling score."""
    envelope = np.append(np.maximum.accumulate(precision[::-1])[::-1], 0)
    return float(envelope[np.searchsorted(recall, RECALL_STEPS)].mean())


@dataclass(frozen=True)
class Curve:
    """Precision and recall at each score, the highest first. No threshold parts equal scores."""

    scores: Floats
    precision: Floats
    recall: Floats

    @staticmethod
    def of(is_hit: Truth, scores: Floats, marks: float) -> "Curve":
        order = np.argsort(-scores, kind="stable")
        lasts = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        hits = np.cumsum(is_hit[order])[lasts]
        return Curve(scores[order][lasts], hits / (lasts + 1), hits / max(marks, 1))

    @property
    def average_precision(self) -> float:
        return average_precision(self.precision, self.recall)

    @property
    def highest_recall(self) -> float:
        return float(self.recall.max(initial=0))

    @property
    def f1(self) -> Floats:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-12)

    def best_threshold(self) -> float:
        """The middle of the cuts whose F1 is nearly the best: the very best one is mostly luck."""
        if not self.highest_recall:
            return 0.5
        good = np.flatnonzero(self.f1 >= 0.95 * self.f1.max())
        return float(self.scores[good[0]] + np.append(self.scores, 0)[good[-1] + 1]) / 2
