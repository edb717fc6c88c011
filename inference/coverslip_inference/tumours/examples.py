"""From a snapshot's slides to the tiles that may be learnt from."""

from collections.abc import Callable

import numpy as np
import shapely

from coverslip.files import publishing
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip.slides.tile_cache import root as tile_cache_root
from coverslip_inference.dcis.examples import Example
from coverslip_inference.tiling.grid import Mask, TileGrid, TissueRule
from coverslip_inference.tiling.tissue import tiles_inside, tissue_tiles
from coverslip_inference.tumours.snapshots import TumourEntry


def _tissue(
    slide: Slide, open_slide: Callable[[], SlideReader], grid: TileGrid, rule: TissueRule
) -> Mask:
    """Kept with the slide's cached tiles, so that learning again reads no pixel."""
    file = tile_cache_root() / slide.digest / f"tissue-{rule}-{grid.scale!r}.npy"
    try:
        tiles: Mask = np.load(file)
    except (OSError, ValueError, EOFError):
        tiles = tissue_tiles(open_slide(), grid, rule)
        with publishing(file, durable=False) as draft:
            np.save(draft, tiles)
    return tiles


def example_of(
    entry: TumourEntry,
    slide: Slide,
    open_slide: Callable[[], SlideReader],
    mpp: float,
    rule: TissueRule,
) -> Example:
    grid = TileGrid(slide.width, slide.height, mpp / entry.mpp)
    tiles = _tissue(slide, open_slide, grid, rule)
    if entry.outlines:
        tiles &= tiles_inside(grid, shapely.union_all(shapely.from_geojson(entry.outlines)))
    if entry.uncertain:
        tiles &= ~tiles_inside(grid, shapely.union_all(shapely.from_geojson(entry.uncertain)))
    nearest = {grid.nearest(x, y): label for x, y, label in entry.hard}
    hard = {place: label for place, label in nearest.items() if tiles[place]}
    return Example(
        open_slide,
        grid,
        tiles,
        entry.diagnosis,
        slide.digest,
        bool(entry.outlines),
        entry.is_hard,
        hard,
    )
