"""A mitosis model's figures: how it finds mitoses, and how it tells their subtypes."""

from collections.abc import Collection
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from coverslip_inference.metrics.classification import Floats, Truth
from coverslip_inference.metrics.detection import Curve, average_precision
from coverslip_inference.metrics.intervals import Cases, Drawn
from coverslip_inference.metrics.slides import two_class_figures
from coverslip_inference.mitosis.labels import ATYPICAL, MITOSIS, PHASES

# For AP's interval, detections of nearly the same score are taken together.
MOST_SCORE_STEPS = 1000

Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class MitosisArrays:
    """Slides are named by id. Subtype rows are by SUBTYPES, and NaN is unknown."""

    marked_slide: Numbers  # for each mitosis in a completely labelled area
    found_slide: Numbers  # for each detection there
    score: Floats
    is_near: Truth  # its centre matches a mark
    is_overlapping: Truth  # its box does
    subtyped_slide: Numbers
    subtype_truth: Floats
    subtype_scores: Floats

    @staticmethod
    def joined(parts: Collection["MitosisArrays"]) -> "MitosisArrays":
        names = [each.name for each in fields(MitosisArrays)]
        return MitosisArrays(*(np.concatenate([getattr(p, n) for p in parts]) for n in names))


@dataclass(frozen=True)
class MitosisSample:
    """Only the slides in `case_of` count."""

    arrays: MitosisArrays
    case_of: dict[int, str]
    thresholds: dict[str, float]
    has_subtypes: bool

    def _cases(self, slides: Numbers, cases: Cases) -> tuple[Truth, NDArray[np.intp]]:
        known = np.array(sorted(self.case_of), np.int64)
        numbers = cases.numbers([self.case_of[pk] for pk in known.tolist()])
        counts = np.isin(slides, known)
        return counts, numbers[np.searchsorted(known, slides[counts])]

    def drawn(self, cases: Cases) -> dict[str, Drawn]:
        finding = self._finding(cases) if MITOSIS in self.thresholds else {}
        return finding | (self._subtyping(cases) if self.has_subtypes else {})

    def _finding(self, cases: Cases) -> dict[str, Drawn]:
        arrays, weights = self.arrays, cases.weights
        marked_cases = self._cases(arrays.marked_slide, cases)[1]
        counts, case_of = self._cases(arrays.found_slide, cases)
        score, is_near = arrays.score[counts], arrays.is_near[counts]
        overlaps = arrays.is_overlapping[counts]
        is_sure = score >= np.float32(self.thresholds[MITOSIS])
        marks, found, hits, recalled = (
            (weights @ np.bincount(numbers, minlength=weights.shape[1])).astype(float)
            for numbers in (
                marked_cases,
                case_of[is_sure],
                case_of[is_sure & is_near],
                case_of[overlaps],
            )
        )
        with np.errstate(invalid="ignore", divide="ignore"):
            values = {
                "Precision": hits / found,
                "Recall": hits / marks,
                "F1": 2 * hits / (found + marks),
                "AP": _average_precisions(score, overlaps, case_of, weights, marks),
                "AR": recalled / marks,
            }
        of = f"{marks[0]:,.0f} mitoses, {found[0]:,.0f} detections, {hits[0]:,.0f} matched"
        has_spread = len(np.unique(marked_cases)) > 1
        drawn = {name: Drawn(of, each, None, has_spread) for name, each in values.items()}
        for name in ("Recall", "F1", "AP", "AR") if not marks[0] else ():
            drawn[name] = Drawn(of, None, "No mitosis lies in a completely labelled area.")
        if not found[0]:
            drawn["Precision"] = Drawn(of, None, "No detection reaches the threshold.")
        return drawn

    def _subtyping(self, cases: Cases) -> dict[str, Drawn]:
        counts, case_of = self._cases(self.arrays.subtyped_slide, cases)
        truth, scores = self.arrays.subtype_truth[counts], self.arrays.subtype_scores[counts]

        def area(column: int, name: str, given: Floats) -> Drawn:
            known = ~np.isnan(truth[:, column] + scores[:, column])
            own = truth[known, column] == 1
            return two_class_figures(own, given[known], case_of[known], cases, name, "figure")[0]

        # With only two values, the area under the curve is the balanced accuracy.
        calls = (scores[:, 0] >= self.thresholds.get(ATYPICAL, 0.5)).astype(float)
        drawn = {
            "Atypical: AUC": area(0, ATYPICAL, scores[:, 0]),
            "Atypical: balanced accuracy": area(0, ATYPICAL, calls),
        }
        phases = {name: area(i, name, scores[:, i]) for i, name in enumerate(PHASES, 1)}
        drawn |= {f"{name.capitalize()}: AUC": each for name, each in phases.items()}
        defined = [each for each in phases.values() if each.values is not None]
        drawn["Phases: mean AUC"] = Drawn(
            f"{len(defined)} phases",
            np.mean([each.values for each in defined], 0) if defined else None,  # type: ignore[arg-type]
            None if defined else "There are no figures of two phases.",
            all(each.has_spread for each in defined),
        )
        return drawn


def _average_precisions(
    scores: Floats,
    is_hit: Truth,
    case_of: NDArray[np.intp],
    weights: NDArray[np.float32],
    marks: Floats,
) -> Floats:
    # Precision matters only at hits, so the misses down to each hit's score go with it.
    levels = np.unique(-scores[is_hit])
    steps = np.searchsorted(levels, -scores) // (1 + len(levels) // MOST_SCORE_STEPS)
    shape = weights.shape[1], int(steps.max(initial=0)) + 1
    hits, found = (
        np.cumsum(weights @ sparse.csr_array((each, (case_of, steps)), shape), 1)
        for each in (is_hit.astype(float), np.ones(len(scores)))
    )
    draws = [
        average_precision(own / np.maximum(called, 1), own / total) if total else np.nan
        for own, called, total in zip(hits[1:], found[1:], marks[1:], strict=True)
    ]
    return np.array([Curve.of(is_hit, scores, marks[0]).average_precision, *draws])
