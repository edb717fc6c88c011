"""Runs a detector over a slide, a patch at a time, so that memory does not grow with the slide."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from coverslip_inference.learning.runners import Runner
from coverslip_inference.metrics.detection import merge_close
from coverslip_inference.mitosis.labels import Detections, no_detections
from coverslip_inference.tiling.grid import (
    Mask,
    Place,
    Progress,
    Readable,
    Scan,
    TileGrid,
    unreported,
)

OVERLAP_MICRONS = 16  # more than a figure's width, so that some patch holds each one whole
LEAST_SCORE = 0.05
MOST_IN_A_PATCH_MM2 = 2000  # so that an untrained network cannot fill the memory


def merged(found: Detections, mpp: float) -> Detections:
    return found[merge_close(found[:, :2].astype(float) * mpp, found[:, 2].astype(float))]


@dataclass(frozen=True)
class Scanner:
    """`runner` gives, for a patch, candidate rows like Detections in the patch's own pixels."""

    runner: Runner
    side: int
    mpp: float

    def grid(self, width: int, height: int, slide_mpp: float) -> TileGrid:
        overlap = min(round(OVERLAP_MICRONS / self.mpp), self.side // 2)
        return TileGrid(width, height, self.mpp / slide_mpp, self.side, self.side - overlap)

    def candidates(
        self, slide: Readable, grid: TileGrid, wanted: Mask, on_progress: Progress
    ) -> Iterator[tuple[Place, Detections]]:
        slide_mpp = self.mpp / grid.scale
        most = max(8, round(MOST_IN_A_PATCH_MM2 * (self.side * self.mpp / 1000) ** 2))
        for (row, column), candidates in self.runner.map(grid.read(slide, wanted, on_progress)):
            rows = candidates[candidates[:, 2] >= LEAST_SCORE]
            rows = rows[np.argsort(-rows[:, 2], kind="stable")[: 16 * most]]
            rows[:, :2] = rows[:, :2] * grid.scale + grid.box(row, column)[:2]
            rows = rows[_is_clear_of_border(rows, grid, row, column)]
            if len(rows):
                yield (row, column), merged(rows, slide_mpp)[:most]

    def detect(
        self,
        slide: Readable,
        grid: TileGrid,
        wanted: Mask,
        on_progress: Progress = unreported,
        scan: Scan | None = None,
    ) -> Detections:
        found = dict((scan or partial(self.candidates, slide, grid))(wanted, on_progress))
        in_order = [found[place] for place in sorted(found)]
        return merged(np.concatenate([no_detections(), *in_order]), self.mpp / grid.scale)


def _is_clear_of_border(rows: Detections, grid: TileGrid, row: int, column: int) -> Mask:
    """A figure that a patch's border cuts is left to the neighbour, which sees more of it."""
    x, y, width, height = grid.box(row, column)
    margin = (grid.tile - grid.stride) * grid.scale / 4
    last_row, last_column = grid.shape[0] - 1, grid.shape[1] - 1
    low = (x + margin if column else 0, y + margin if row else 0)
    high = (
        x + width - margin if column < last_column else grid.width,
        y + height - margin if row < last_row else grid.height,
    )
    return np.asarray(((rows[:, :2] >= low) & (rows[:, :2] <= high)).all(1))
