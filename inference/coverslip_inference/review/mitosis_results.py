"""What an evaluation of a mitosis model found, counted in completely labelled areas only."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely
from scipy.spatial import KDTree

from coverslip_inference.detections.marks import name_of
from coverslip_inference.metrics import detection
from coverslip_inference.metrics.classification import Floats
from coverslip_inference.metrics.intervals import Cases, Measure
from coverslip_inference.metrics.mitoses import MitosisArrays, MitosisSample
from coverslip_inference.mitosis.labels import (
    ATYPICAL,
    KINDS,
    LOOK_ALIKE,
    MITOSIS,
    PHASES,
    SUBTYPES,
    Detections,
    Figure,
    kinds_of,
    no_detections,
    places_of,
    split_by,
)
from coverslip_inference.review.freezing import FrozenLabel
from coverslip_inference.review.items import NOTHING, SECOND_DETECTION, Item, LeftOut, Outcome
from coverslip_inference.runs.models import TrainedModel

SHOWN_MICRONS = 40
MOST_ITEMS_A_QUEUE = 2000
CURVE_POINTS = 200


@dataclass
class SlideCounts:
    slide: int
    name: str
    case: str
    hits: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    wrong_subtypes: int = 0

    @property
    def errors(self) -> int:
        return self.false_positives + self.false_negatives + self.wrong_subtypes

    @property
    def by_outcome(self) -> dict[str, int]:
        return {
            "false-positive": self.false_positives,
            "false-negative": self.false_negatives,
            "wrong-class": self.wrong_subtypes,
            "true-positive": self.hits - self.wrong_subtypes,
        }


@dataclass
class MitosisResult:
    n: int
    cases: int
    thresholds: dict[str, float]
    complete_mm2: float
    measures: list[Measure]
    curve: list[list[float]]  # score, precision and recall, with centres matched
    slides: list[SlideCounts]
    items: list[Item]  # the most confident of each outcome
    left_out: list[LeftOut]
    corrected: list[str] = field(default_factory=list)


@dataclass
class SlidePart:
    arrays: MitosisArrays
    counts: SlideCounts
    items: list[Item]
    mm2: float = 0


def _is_other_subtype(figure: Figure, kind: str) -> bool:
    """Only at a level that both the reference and the model speak of."""
    if not figure.level_1 or kind == MITOSIS:
        return False
    is_other_phase = figure.level_2 and kind in PHASES and kind != figure.level_2
    return (figure.level_1 == ATYPICAL) != (kind == ATYPICAL) or bool(is_other_phase)


@dataclass(frozen=True)
class Judging:
    label: FrozenLabel
    mpp: float
    thresholds: Mapping[str, float]

    def _item(
        self,
        number: str,
        outcome: Outcome,
        x: float,
        y: float,
        said: tuple[str, str],
        score: float | None,
    ) -> Item:
        label, side = self.label, SHOWN_MICRONS / self.mpp
        box = [x - side / 2, y - side / 2, side, side]
        return Item(
            f"{label.slide}-{number}",
            label.slide,
            label.name,
            True,
            outcome,
            *said,
            MITOSIS,
            score,
            [box],
        )

    def _arrays(
        self,
        marks: int,
        found: Detections,
        hits: Sequence[detection.Indices],
        pairs: Sequence[tuple[Figure, Floats]],
    ) -> MitosisArrays:
        width, slide = len(SUBTYPES), self.label.slide
        return MitosisArrays(
            np.full(marks, slide),
            np.full(len(found), slide),
            found[:, 2].astype(float),
            *(matches != detection.UNMATCHED for matches in hits),
            np.full(len(pairs), slide),  # type: ignore[call-arg]
            np.reshape(
                [figure.subtype_targets(by_votes=False) for figure, _ in pairs], (-1, width)
            ),
            np.reshape([scores for _, scores in pairs], (-1, width)),
        )

    def _counted(self, items: list[Item]) -> SlideCounts:
        outcomes = [item.outcome for item in items]
        wrong = outcomes.count("wrong-class")
        misses = outcomes.count("false-positive"), outcomes.count("false-negative")
        label = self.label
        return SlideCounts(
            label.slide,
            label.name,
            label.case,
            outcomes.count("true-positive") + wrong,
            *misses,
            wrong,
        )

    def subtyped_figures(self) -> list[Figure]:
        return [figure for figure in self.label.figures if figure.is_mitosis and figure.level_1]

    def of_subtypes(self, scores: Floats) -> SlidePart:
        """`scores` has a row for each of `subtyped_figures`."""
        figures, items = self.subtyped_figures(), []
        rows = np.column_stack([places_of(figures), np.ones(len(figures)), scores]).astype(
            np.float32
        )
        for number, (figure, kind) in enumerate(
            zip(figures, kinds_of(rows, self.thresholds), strict=True)
        ):
            outcome: Outcome = (
                "wrong-class" if _is_other_subtype(figure, KINDS[kind]) else "true-positive"
            )
            sureness = (
                float(np.nan_to_num(rows[number, 3 + SUBTYPES.index(KINDS[kind])]))
                if KINDS[kind] in SUBTYPES
                else None
            )
            items.append(
                self._item(
                    f"m{number}",
                    outcome,
                    figure.x,
                    figure.y,
                    (name_of(figure), KINDS[kind]),
                    sureness,
                )
            )
        none = np.empty(0, np.intp)
        arrays = self._arrays(
            0, no_detections(), (none, none), list(zip(figures, scores, strict=True))
        )
        return SlidePart(arrays, self._counted(items), items)

    def of_detections(self, found: Detections) -> SlidePart:
        """What lies on a doubtful figure, or on a mitosis just outside the area, is not counted."""
        area, mpp = shapely.from_geojson(self.label.complete), self.mpp
        within, beyond = split_by(area, self.label.figures)
        marks = [figure for figure in within if figure.is_mitosis]
        ignored = [f for f in within if f.is_mitosis is None] + [
            f for f in beyond if f.is_mitosis is not False
        ]
        places, scores = found[:, :2].astype(float), found[:, 2].astype(float)
        near = detection.match_centres(places * mpp, scores, places_of(marks) * mpp)
        away = KDTree(places_of(ignored)).query(places)[0] * mpp > detection.MATCH_MICRONS
        counts = (near != detection.UNMATCHED) | (away & shapely.intersects_xy(area, *places.T))
        found, near = found[counts], near[counts]
        boxed = detection.match_boxes(places[counts] * mpp, scores[counts], places_of(marks) * mpp)
        pairs = [
            (marks[boxed[n]], found[n, 3:]) for n in np.flatnonzero(boxed != detection.UNMATCHED)
        ]
        arrays = self._arrays(len(marks), found, (near, boxed), [p for p in pairs if p[0].level_1])
        items = list(self._detection_items(marks, found, near))
        return SlidePart(arrays, self._counted(items), items, area.area * mpp**2 / 1e6)

    def _references_at(self, false: Detections) -> list[str]:
        """What is marked where each false positive lies. A mitosis there has another detection."""
        figures = self.label.figures
        names = [*(SECOND_DETECTION if f.is_mitosis else LOOK_ALIKE for f in figures), NOTHING]
        distances, nearest = KDTree(places_of(figures)).query(false[:, :2])
        is_near = distances * self.mpp <= detection.MATCH_MICRONS
        return [names[number] for number in np.where(is_near, nearest, -1)]

    def _detection_items(
        self, marks: list[Figure], found: Detections, near: detection.Indices
    ) -> Iterator[Item]:
        is_sure, kinds = (
            found[:, 2] >= np.float32(self.thresholds[MITOSIS]),
            kinds_of(found, self.thresholds),
        )
        false = np.flatnonzero(is_sure & (near == detection.UNMATCHED))
        for number, reference in zip(
            false.tolist(), self._references_at(found[false]), strict=True
        ):
            x, y, score = found[number, :3].tolist()
            yield self._item(
                f"d{number}", "false-positive", x, y, (reference, KINDS[kinds[number]]), score
            )
        matched = {
            int(near[number]): number for number in np.flatnonzero(near != detection.UNMATCHED)
        }
        for number, mark in enumerate(marks):
            match = matched.get(number)
            outcome: Outcome = "false-negative"
            call = NOTHING
            if match is not None and is_sure[match]:
                call = KINDS[kinds[match]]
                outcome = "wrong-class" if _is_other_subtype(mark, call) else "true-positive"
            score = None if match is None else float(found[match, 2])
            yield self._item(f"m{number}", outcome, mark.x, mark.y, (name_of(mark), call), score)


def sample_of(arrays: MitosisArrays, case_of: dict[int, str], model: TrainedModel) -> MitosisSample:
    has_subtypes = bool(set(model.facts["classes"]) & set(SUBTYPES))
    return MitosisSample(arrays, case_of, model.thresholds, has_subtypes)


def figures_of(
    arrays: MitosisArrays, case_of: dict[int, str], model: TrainedModel
) -> tuple[list[Measure], list[list[float]]]:
    """The measures and the curve, on the slides in `case_of`."""
    drawn = sample_of(arrays, case_of, model).drawn(Cases(list(case_of.values())))
    counts = np.isin(arrays.found_slide, list(case_of))
    marks = int(np.isin(arrays.marked_slide, list(case_of)).sum())
    curve = detection.Curve.of(arrays.is_near[counts], arrays.score[counts], marks)
    points = np.column_stack([curve.scores, curve.precision, curve.recall])
    steps = np.unique(np.geomspace(1, max(1, len(points)), CURVE_POINTS).round().astype(int)) - 1
    measures = [each.measure(name) for name, each in drawn.items()]
    return measures, points[steps].tolist() if len(points) and marks else []


def summarise(
    parts: Sequence[SlidePart], arrays: MitosisArrays, model: TrainedModel, *, with_figures: bool
) -> MitosisResult:
    queues = defaultdict(list)
    for part in parts:
        for item in part.items:
            queues[item.outcome].append(item)
    items = []
    for outcome, own in queues.items():
        own.sort(key=lambda item: item.score or 0, reverse=outcome != "false-negative")
        items += own[:MOST_ITEMS_A_QUEUE]
    case_of = {part.counts.slide: part.counts.case for part in parts}
    result = MitosisResult(
        n=len(parts),
        cases=len(set(case_of.values())),
        thresholds=model.thresholds,
        complete_mm2=sum(part.mm2 for part in parts),
        measures=[],
        curve=[],
        slides=[part.counts for part in parts],
        items=items,
        left_out=[],
    )
    if with_figures:
        result.measures, result.curve = figures_of(arrays, case_of, model)
    return result
