"""Answers "what is in this view, above this score" in a time that does not grow with the layer."""

import math
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from coverslip.slides.reading.source import Box

LEVELS = (128, 512, 2048)  # cells along the slide's longer side
MOST_CELLS_ACROSS = 160
MOST_POINTS = 2000

Rows = NDArray[np.float32]  # x, y and score first; the highest score first
Numbers = NDArray[np.int64]


def build_index(rows: Rows, side: float) -> Numbers:
    """For each level, cell × rows + rank, in order: a cell's surest points then lie together."""
    index = np.empty((len(LEVELS), len(rows)), np.int64)
    for keys, across in zip(index, LEVELS, strict=True):
        column, row = np.clip((rows[:, :2] * (across / side)).astype(np.int64), 0, across - 1).T
        keys[:] = np.sort((row * across + column) * len(rows) + np.arange(len(rows)))
    return index


def count_from(rows: Rows, threshold: float) -> int:
    """How many score at least that. A binary search touches few pages of a mapped file."""
    return bisect_right(rows, -np.float32(threshold), key=lambda row: -row[2])


@dataclass(frozen=True)
class Glimpse:
    """The points' ranks if they are few, and else each cell's column, row and count."""

    ranks: Numbers
    cells: Numbers
    cell_size: float


def glimpse(rows: Rows, index: Numbers, side: float, view: Box, threshold: float) -> Glimpse:
    fitting = [n for n in LEVELS if max(view[2:]) * n / side <= MOST_CELLS_ACROSS]
    across = max(fitting, default=LEVELS[0])
    keys, size = index[LEVELS.index(across)], side / across
    columns, lines = np.meshgrid(
        *(
            np.arange(
                max(0, math.floor(start / size)), min(across, math.ceil((start + length) / size))
            )
            for start, length in ((view.x, view.width), (view.y, view.height))
        )
    )
    lowest = (lines * across + columns).ravel() * len(rows)
    starts = np.searchsorted(keys, lowest)
    counts = np.searchsorted(keys, lowest + count_from(rows, threshold)) - starts
    nothing = np.empty(0, np.int64)
    if counts.sum() > MOST_POINTS:
        cells = np.column_stack([columns.ravel(), lines.ravel(), counts])[counts > 0]
        return Glimpse(nothing, cells, size)
    places = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
    return Glimpse(np.sort(keys[places] % max(1, len(rows))), nothing, size)
