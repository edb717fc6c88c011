"""What an evaluation of a tumour model found: the figures, and each slide's outcome."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import mean

import shapely

from coverslip_inference.dcis.calls import Classes
from coverslip_inference.metrics.slides import Contrast, Scored, SlideSample
from coverslip_inference.review.freezing import FrozenLabel
from coverslip_inference.review.items import LeftOut, Outcome
from coverslip_inference.runs.models import Layer
from coverslip_inference.tumours.layers import TileMap

TILES_SHOWN = 4
MAX_GROUPS = 30


@dataclass
class SlideOutcome:
    slide: int
    name: str
    diagnosis: str
    call: str
    outcome: Outcome
    scores: dict[str, float]
    lesion: str  # the class whose hottest tile explains the outcome
    hottest: list[float]
    tiles: list[list[float]] = field(default_factory=list)
    # With verified outlines: their Dice with the hot regions, and the share of them that is hot.
    dice: float | None = None
    covered: float | None = None


@dataclass
class Group:
    by: str
    name: str
    n: int
    contrasts: list[Contrast]


@dataclass
class Overlap:
    lesion: str
    slides: int
    dice: float
    covered: float


@dataclass
class EvaluationResult:
    n: int
    cases: int
    thresholds: dict[str, float]
    contrasts: list[Contrast]
    confusion: dict[str, dict[str, int]]  # by diagnosis, then by call
    slides: list[SlideOutcome]
    left_out: list[LeftOut]
    corrected: list[str] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    overlaps: list[Overlap] = field(default_factory=list)


def slide_outcome(label: FrozenLabel, layer: Layer) -> SlideOutcome:
    classes, thresholds, scores = layer.model.classes, layer.model.thresholds, layer.scores
    called = classes.call(scores, thresholds)
    outcome: Outcome
    if label.diagnosis == classes.negative:
        outcome = "true-negative" if called == classes.negative else "false-positive"
    elif called == classes.negative:
        outcome = "false-negative"
    else:
        outcome = "true-positive" if called == label.diagnosis else "wrong-class"
    named = [name for name in (called, label.diagnosis) if name in classes.lesions]
    lesion = named[0] if named else max(classes.lesions, key=lambda name: scores[name])
    hottest = layer.hottest.get(lesion, layer.slide.bounds)
    found = SlideOutcome(
        label.slide, label.name, label.diagnosis, called, outcome, scores, lesion, hottest
    )
    if layer.grid:
        tiles = TileMap.of(layer)
        found.tiles = tiles.highest(classes.lesions.index(lesion), TILES_SHOWN)
        if label.outlines:
            own = tiles.scores[..., classes.lesions.index(label.diagnosis)]
            hot = tiles.region(own >= thresholds[label.diagnosis])
            outlined = shapely.union_all(shapely.from_geojson(label.outlines))
            shared = (hot & outlined).area
            found.dice, found.covered = (
                2 * shared / (hot.area + outlined.area),
                shared / outlined.area,
            )
    return found


def sample_of(
    outcomes: list[SlideOutcome], labels: Mapping[int, FrozenLabel], classes: Classes
) -> SlideSample:
    return SlideSample(
        [Scored(labels[s.slide].case, s.diagnosis, s.scores) for s in outcomes], classes
    )


def _groups(
    outcomes: list[SlideOutcome], labels: Mapping[int, FrozenLabel], classes: Classes
) -> list[Group]:
    groups = []
    for by in ("site", "specimen"):
        members = defaultdict(list)
        for slide in outcomes:
            members[getattr(labels[slide.slide], by).casefold()].append(slide)
        if 1 < len(members) <= MAX_GROUPS:
            for _, own in sorted(members.items()):
                name = getattr(labels[own[0].slide], by) or "not given"
                groups.append(
                    Group(by, name, len(own), sample_of(own, labels, classes).contrasts())
                )
    return groups


def _overlaps(outcomes: list[SlideOutcome], classes: Classes) -> list[Overlap]:
    overlaps = []
    for lesion in classes.lesions:
        own = [s for s in outcomes if s.diagnosis == lesion and s.dice is not None]
        if own:
            dice, covered = mean(s.dice or 0 for s in own), mean(s.covered or 0 for s in own)
            overlaps.append(Overlap(lesion, len(own), dice, covered))
    return overlaps


def summarise(
    outcomes: list[SlideOutcome],
    labels: Mapping[int, FrozenLabel],
    classes: Classes,
    thresholds: dict[str, float],
    *,
    with_figures: bool = True,
) -> EvaluationResult:
    def confidence(slide: SlideOutcome) -> float:
        score = slide.scores[slide.lesion]
        return 1 - score if slide.call == classes.negative else score

    pairs = Counter((slide.diagnosis, slide.call) for slide in outcomes)
    result = EvaluationResult(
        n=len(outcomes),
        cases=len({labels[slide.slide].case for slide in outcomes}),
        thresholds=thresholds,
        contrasts=[],
        confusion={truth: {n: pairs[truth, n] for n in classes.names} for truth in classes.names},
        slides=sorted(outcomes, key=confidence, reverse=True),
        left_out=[],
    )
    if with_figures:
        result.contrasts = sample_of(outcomes, labels, classes).contrasts()
        result.groups, result.overlaps = (
            _groups(outcomes, labels, classes),
            _overlaps(outcomes, classes),
        )
    return result
