"""Which tiles hold tissue, and which lie inside outlines."""

from collections.abc import Iterator
from math import ceil

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage
from shapely.geometry.base import BaseGeometry

from coverslip.slides.reading.source import Box, Size
from coverslip_inference.tiling.grid import Mask, Pixels, Readable, TileGrid, TissueRule

OVERVIEW_STEP = 8  # tile pixels for each pixel of the overview
STRIP_PIXELS = 2**21
SAMPLES = 5  # along each side of a cell
MIN_TISSUE_SHARE = 0.05
# How much more green than red or blue a pixel must absorb, in grey levels.
MIN_STAIN = 6
DARKEST_TISSUE = 40
# Ink is darker than this in green, and varies by no more than this among 5 × 5 pixels.
PALEST_INK, INK_GRAIN = 100, 10
# A tile with less is used only for tissue that no fuller tile shows, since models misread glass.
FULL_ENOUGH = 0.25


def stained(overview: Pixels) -> Mask:
    """Haematoxylin and eosin both absorb green most. Glass, dust, and black or green ink do not."""
    red, green, blue = np.moveaxis(overview.astype(np.int16), -1, 0)
    absorbs_green = (red + blue) // 2 - green >= MIN_STAIN
    is_blue_ink = (green > red + MIN_STAIN) | (blue > 2 * red + DARKEST_TISSUE)
    mask: Mask = absorbs_green & ~is_blue_ink & (np.maximum(red, blue) > DARKEST_TISSUE)
    return mask & ~_evenly_dark(overview[..., 1])


def _evenly_dark(green: Pixels) -> Mask:
    """Red and violet ink have the colours of stain, but not the grain of tissue."""
    palest = ndimage.maximum_filter(green, 5)
    is_even = (palest < PALEST_INK) & (palest - ndimage.minimum_filter(green, 5) <= INK_GRAIN)
    return np.asarray(ndimage.maximum_filter(is_even, 11), bool)  # With the stroke's blurred edge.


def darker_than_otsu(overview: Pixels) -> Mask:
    """The paper's rule. It halves an image that is all tissue, and finds tissue in blank glass."""
    grey = (overview @ np.array([0.299, 0.587, 0.114], np.float32)).astype(np.uint8)
    counts = np.bincount(grey.ravel(), minlength=256) / grey.size
    share, moment = np.cumsum(counts), np.cumsum(counts * np.arange(256))
    between = (moment[-1] * share - moment) ** 2 / np.maximum(share * (1 - share), 1e-12)
    mask: Mask = grey <= between.argmax()
    return mask


def tissue_map(slide: Readable, step: float, rule: TissueRule = "stain") -> Mask:
    """Tissue in squares of `step` level-0 pixels."""
    columns, rows = (max(1, round(length / step)) for length in (slide.width, slide.height))
    if rule == "otsu":
        return darker_than_otsu(slide.pixels(Box(0, 0, slide.width, slide.height), (columns, rows)))
    strips = _stained_strips(slide, slide.width, slide.height / rows, (columns, rows), 1)
    return np.concatenate(list(strips))


def _stained_strips(
    slide: Readable, width: float, row_height: float, size: Size, samples: int
) -> Iterator[Mask]:
    """Of `size` cells, each with so many samples along a side. Strips keep the memory small."""
    columns, rows = size
    strip = max(1, STRIP_PIXELS // (columns * samples**2))
    for top in range(0, rows, strip):
        count = min(strip, rows - top)
        box = Box(0, top * row_height, width, count * row_height)
        yield stained(slide.pixels(box, (columns * samples, count * samples)))


def share_on_slide(width: int, height: int, cell: float) -> NDArray[np.float64]:
    """Of each square of `cell` level-0 pixels. The last row and column may overhang."""
    lengths = (round(length / cell, 6) for length in (height, width))
    down, across = (np.minimum(length - np.arange(ceil(length)), 1) for length in lengths)
    return np.outer(down, across)


def stained_share(slide: Readable, cell: float) -> NDArray[np.float32]:
    """By row and column, for squares of `cell` level-0 pixels from the top left."""
    on_slide = share_on_slide(slide.width, slide.height, cell)
    rows, columns = on_slide.shape
    shares = [
        mask.reshape(-1, SAMPLES, columns, SAMPLES).mean((1, 3), np.float32)
        for mask in _stained_strips(slide, columns * cell, cell, (columns, rows), SAMPLES)
    ]
    return np.asarray(np.concatenate(shares) / on_slide, np.float32)


def _share_in_tiles(mask: Mask, grid: TileGrid) -> NDArray[np.float32]:
    side = grid.tile // OVERVIEW_STEP
    rows = np.minimum((grid.ys + grid.tile // 2) // OVERVIEW_STEP, mask.shape[0] - 1)
    columns = np.minimum((grid.xs + grid.tile // 2) // OVERVIEW_STEP, mask.shape[1] - 1)
    across = ndimage.uniform_filter1d(mask.view(np.uint8), side, 1, np.float32)[:, columns]
    return np.asarray(ndimage.uniform_filter1d(across, side, 0)[rows])


def tiles_with_any_tissue(slide: Readable, grid: TileGrid, rule: TissueRule = "stain") -> Mask:
    mask = tissue_map(slide, grid.scale * OVERVIEW_STEP, rule)
    return _share_in_tiles(mask, grid) >= MIN_TISSUE_SHARE


def tissue_tiles(slide: Readable, grid: TileGrid, rule: TissueRule = "stain") -> Mask:
    """Those that a tumour model looks at."""
    if rule == "otsu":
        return tiles_with_any_tissue(slide, grid, rule)
    unseen = tissue_map(slide, grid.scale * OVERVIEW_STEP)
    is_full = _share_in_tiles(unseen, grid) >= FULL_ENOUGH
    tops, lefts = (starts // OVERVIEW_STEP for starts in (grid.ys, grid.xs))
    side = grid.tile // OVERVIEW_STEP
    for row, column in np.argwhere(is_full).tolist():
        top, left = tops[row], lefts[column]
        unseen[max(top, 0) : top + side, max(left, 0) : left + side] = False
    return is_full | (_share_in_tiles(unseen, grid) >= MIN_TISSUE_SHARE)


def tiles_inside(grid: TileGrid, outlines: BaseGeometry) -> Mask:
    """Tiles whose centre lies in an outline, so never in a hole.

    An outline too small to hold any centre gets the nearest tile.
    """
    xs, ys = grid.centres()
    inside = np.zeros(grid.shape, bool)
    for part in shapely.get_parts(outlines):
        within = shapely.contains_xy(part, xs, ys)
        if not within.any() and not part.is_empty:
            heart = part.representative_point()
            within.flat[np.hypot(xs - heart.x, ys - heart.y).argmin()] = True
        inside |= within
    return inside


def tiles_touching(grid: TileGrid, area: BaseGeometry) -> Mask:
    (xs, ys), half = grid.centres(), grid.tile * grid.scale / 2
    left, top, right, bottom = area.bounds
    tiles: Mask = (
        (xs + half > left) & (xs - half < right) & (ys + half > top) & (ys - half < bottom)
    )
    xs, ys = xs[tiles], ys[tiles]
    shapely.prepare(area)
    tiles[tiles] = shapely.intersects(area, shapely.box(xs - half, ys - half, xs + half, ys + half))
    return tiles
