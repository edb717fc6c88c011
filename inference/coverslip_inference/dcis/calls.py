"""A model's classes, and how its scores make a call."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float32]


@dataclass(frozen=True)
class Classes:
    """A slide counts as its gravest lesion, so it may hold any that come before that."""

    lesions: tuple[str, ...] = ("DCIS", "IDC")
    negative: str = "benign"

    @staticmethod
    def of(names: Sequence[str]) -> "Classes":
        return Classes(tuple(names[:-1]), names[-1])

    @property
    def names(self) -> list[str]:
        return [*self.lesions, self.negative]

    def targets(self, diagnosis: str) -> tuple[float, ...]:
        """What each output should say of a slide. An IDC slide may hold DCIS, so that is NaN."""
        rank = -1 if diagnosis == self.negative else self.lesions.index(diagnosis)
        return tuple(np.nan if i < rank else float(i == rank) for i in range(len(self.lesions)))

    def call(self, scores: Mapping[str, float], thresholds: Mapping[str, float]) -> str:
        passing = (name for name in reversed(self.lesions) if scores[name] >= thresholds[name])
        return next(passing, self.negative)

    def by_highest_tile(self, tile_scores: Scores) -> dict[str, float]:
        highest = np.nanmax(tile_scores, axis=(0, 1)).tolist()
        return self.named([*highest, 1 - max(highest)])

    def named(self, scores: Sequence[float]) -> dict[str, float]:
        return dict(zip(self.names, map(float, scores), strict=True))


def gravest(presence: Scores) -> Scores:
    """From the chance of each lesion, to that of its being the gravest one; then that of none."""
    absence = np.concatenate([1 - presence, np.ones_like(presence[..., :1])], -1)
    none_from = np.cumprod(absence[..., ::-1], -1)[..., ::-1]
    return np.concatenate([presence * none_from[..., 1:], none_from[..., :1]], -1)
