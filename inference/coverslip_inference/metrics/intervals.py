"""Figures with 95% intervals from a bootstrap over cases, alone or as paired differences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coverslip_inference.metrics.classification import Floats

BOOTSTRAP_DRAWS = 1000


@dataclass
class Figure:
    value: float
    low: float | None
    high: float | None


@dataclass
class Measure:
    name: str
    of: str  # what it was counted on, in words
    figure: Figure | None
    undefined_because: str | None


@dataclass(frozen=True)
class Drawn:
    """A measure for the data itself, and then for each draw. Without values it is undefined."""

    of: str
    values: Floats | None
    undefined_because: str | None = None
    # With one case on a side, every usable draw holds that same case: that shows no spread.
    has_spread: bool = True

    def figure(self) -> Figure | None:
        if self.values is None:
            return None
        draws = self.values[1:][~np.isnan(self.values[1:])]
        has_interval = self.has_spread and len(draws)
        low, high = np.percentile(draws, [2.5, 97.5]).tolist() if has_interval else (None, None)
        return Figure(float(self.values[0]), low, high)

    def measure(self, name: str) -> Measure:
        return Measure(name, self.of, self.figure(), self.undefined_because)

    def minus(self, other: "Drawn") -> "Drawn":
        if self.values is None or other.values is None:
            return Drawn(self.of, None, self.undefined_because or other.undefined_because)
        spread = self.has_spread and other.has_spread
        return Drawn(self.of, self.values - other.values, has_spread=spread)


class Cases:
    """Draws whole cases with replacement: a patient's slides are not independent."""

    def __init__(self, names: Sequence[str], seed: int = 0) -> None:
        self._names = np.unique(names)
        count, rng = len(self._names), np.random.default_rng(seed)
        # A row for the data itself, and then one for each draw.
        self.weights = np.ones((1 + BOOTSTRAP_DRAWS, count), np.float32)
        for row in self.weights[1:] if count else ():
            row[:] = np.bincount(rng.integers(count, size=count), minlength=count)

    def numbers(self, names: Sequence[str]) -> np.ndarray[tuple[int], np.dtype[np.intp]]:
        return np.searchsorted(self._names, names)
