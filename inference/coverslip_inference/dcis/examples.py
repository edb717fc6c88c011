"""Slides to learn from, and the choice of their tiles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from coverslip_inference.dcis.calls import Classes, Scores
from coverslip_inference.metrics.classification import Floats, best_threshold, losses
from coverslip_inference.tiling.grid import Mask, Place, Readable, TileGrid

MINED_TILES_SHOWN = 24


@dataclass(frozen=True)
class Example:
    """A slide, and the tiles of it that may be used."""

    open: Callable[[], Readable]
    grid: TileGrid
    tiles: Mask
    diagnosis: str
    key: str = ""  # names its pixels and their scale
    is_outlined: bool = False
    is_hard: bool = False  # a reviewer found an earlier model wrong on it
    # Tiles on which a reviewer found an earlier model wrong, with what they are.
    hard: dict[Place, str] = field(default_factory=dict)


@dataclass(frozen=True)
class MinedTile:
    example: Example
    place: Place
    label: str
    score: float


def highest(own: Scores, count: int) -> Mask:
    chosen = np.zeros(own.shape, bool)
    chosen.flat[np.argsort(-own, axis=None, kind="stable")[:count]] = True  # NaN sorts last.
    return chosen & ~np.isnan(own)


def own_scores(scores: Scores, diagnosis: str, classes: Classes) -> Scores:
    """For the slide's own class, or for any class on a benign slide."""
    if diagnosis == classes.negative:
        return np.asarray(scores.max(axis=-1))
    return scores[..., classes.lesions.index(diagnosis)]


def some_of_each_label(mined: Sequence[MinedTile]) -> list[MinedTile]:
    """For people to look at: the highest, one from each slide."""
    by_slide = {(t.label, id(t.example)): t for t in sorted(mined, key=lambda tile: tile.score)}
    ranked = sorted(by_slide.values(), key=lambda tile: -tile.score)
    labels = sorted({tile.label for tile in ranked})
    return [
        tile
        for label in labels
        for tile in [each for each in ranked if each.label == label][
            : MINED_TILES_SHOWN // len(labels)
        ]
    ]


def known_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    is_known = ~wanted.isnan()
    return binary_cross_entropy_with_logits(logits[is_known], wanted[is_known])


def judge(
    scores: Floats, diagnoses: Sequence[str], classes: Classes
) -> tuple[float, dict[str, float]]:
    """The loss and the thresholds, from each validation slide's score for each lesion."""
    wanted = np.array([classes.targets(diagnosis) for diagnosis in diagnoses])
    known = ~np.isnan(wanted)
    thresholds = {
        name: best_threshold(wanted[known[:, i], i] == 1, scores[known[:, i], i])
        for i, name in enumerate(classes.lesions)
    }
    return float(losses(wanted[known] == 1, scores[known]).mean()), thresholds
