"""Which tiles of a slide get a score."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage
from scipy.special import expit

from coverslip_inference.dcis.calls import Scores
from coverslip_inference.dcis.examples import highest
from coverslip_inference.learning.runners import Runner
from coverslip_inference.tiling.grid import (
    NEIGHBOURS,
    Mask,
    Progress,
    Readable,
    TileGrid,
    unreported,
)

# A lesion where four coarse tiles meet shows each a quarter of itself, so little must suffice.
SUSPICIOUS = 0.15
ALWAYS_REFINED = 16  # the highest tiles of each class, however low
# Skipped tiles moved scores of validation slides by up to half of this.
CLOSE_CALL = 0.06
COARSE_SHARE_OF_WORK = 0.7


def unscored(grid: TileGrid, outputs: int) -> Scores:
    """By row, column and output."""
    return np.full((*grid.shape, outputs), np.nan, np.float32)


def score_tiles(
    runner: Runner,
    slide: Readable,
    grid: TileGrid,
    wanted: Mask,
    scores: Scores,
    on_progress: Progress = unreported,
) -> Scores:
    """Fills in `scores` as it goes, so that whoever is told of progress can show them."""
    for place, logits in runner.map(grid.read(slide, wanted, on_progress)):
        scores[place] = expit(logits)
    return scores


def coarse_tiles(tissue: Mask) -> Mask:
    """Tiles that do not overlap, and any that it takes besides to cover all tissue."""
    coarse = np.zeros_like(tissue)
    rows, columns = (np.r_[:length:2, length - 1] for length in tissue.shape)
    coarse[np.ix_(rows, columns)] = True
    coarse &= tissue
    uncovered: Mask = tissue & ~ndimage.binary_dilation(coarse, NEIGHBOURS)
    return coarse | uncovered


def coarse_first(tissue: Mask, score: Callable[[Mask, float, float], Scores]) -> None:
    """Scores a quarter of the tiles, then the neighbours of each that looks suspicious.

    `score` takes more tiles and their start and end in the progress, and returns all so far.
    """
    done = coarse_tiles(tissue)
    start = COARSE_SHARE_OF_WORK
    scores = score(done.copy(), 0, start)
    while True:
        seeds = np.asarray((scores >= SUSPICIOUS).any(-1))
        for own in np.moveaxis(scores, -1, 0):
            seeds |= highest(own, ALWAYS_REFINED)
        wanted = ndimage.binary_dilation(seeds, NEIGHBOURS) & tissue & ~done
        if not wanted.any():
            return
        end = start + 0.7 * (1 - start)
        scores, start = score(wanted, start, end), end
        done |= wanted
