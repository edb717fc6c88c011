import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from coverslip.slides.reading.reader import SlideReader
from coverslip_inference.dcis.scoring import coarse_first
from coverslip_inference.tiling.grid import STRIDE, TILE, TileGrid, cell_scores
from coverslip_inference.tiling.tissue import tiles_inside, tissue_tiles
from tests.conftest import cached_tissue

GLASS = 242


@pytest.fixture
def opened(tmp_path):
    def open_pixels(pixels):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.png"
        Image.fromarray(pixels.astype(np.uint8)).save(path, compress_level=0)
        return SlideReader(path)

    return open_pixels


def tissue_of(slide, rule="stain"):
    return tissue_tiles(slide, TileGrid(slide.width, slide.height, 2), rule)


@given(st.integers(1, 50_000), st.floats(0.5, 9))
def test_tiles_cover_the_slide_and_stay_on_it(width, scale):
    grid = TileGrid(width, 1000, scale)
    first, last = grid.box(0, 0), grid.box(0, grid.shape[1] - 1)
    assert first.x <= 0
    assert last.x + last.width > width - 2 * scale
    assert ((np.diff(grid.xs) > 0) & (np.diff(grid.xs) <= STRIDE)).all()
    if width / scale >= TILE:
        assert first.x == 0
        assert last.x + last.width <= width + 1e-6


def test_tiles_cut_from_pieces_are_the_tiles_read_one_by_one(opened):
    slide = opened(cached_tissue(2001, 701, diagnosis="IDC", seed=1).pixels)
    grid = TileGrid(slide.width, slide.height, 1.19)
    wanted = np.random.default_rng(0).random(grid.shape) < 0.3
    tiles = list(grid.read(slide, wanted))
    assert sorted(list(place) for place, _ in tiles) == np.argwhere(wanted).tolist()
    for place, pixels in tiles:
        alone = slide.pixels(grid.box(*place), (TILE, TILE))
        assert np.abs(pixels.astype(int) - alone).max() <= 1


class Numbered:
    """Each pixel tells where it is. It counts how often each is read."""

    def __init__(self, width, height):
        self.width, self.height = width, height
        self.reads = np.zeros((height + 2 * TILE, width + 2 * TILE), np.uint8)

    def pixels(self, box, size):
        x, y, width, height = map(int, box)
        self.reads[y + TILE : y + TILE + height, x + TILE : x + TILE + width] += 1
        columns, rows = np.meshgrid(np.arange(x, x + width), np.arange(y, y + height))
        return np.dstack([columns % 251, rows % 251, rows * 0]).astype(np.uint8)


@settings(max_examples=12)
@given(st.integers(1, 3000), st.integers(1, 1700), st.sampled_from([0.2, 1]))
def test_each_pixel_is_read_once(width, height, share):
    slide, grid = Numbered(width, height), TileGrid(width, height, 1)
    wanted = np.random.default_rng(width).random(grid.shape) < share
    tiles = dict(grid.read(slide, wanted))
    assert len(tiles) == wanted.sum()
    assert slide.reads.max() <= 1
    for place, pixels in tiles.items():
        assert np.array_equal(pixels, slide.pixels(grid.box(*place), None))


@given(st.integers(0, 10**6), st.floats(0.05, 1))
def test_coarse_first_sees_all_tissue_and_all_of_a_lesion(seed, share):
    rng = np.random.default_rng(seed)
    tissue = rng.random((21, 30)) < share
    truth = rng.random((*tissue.shape, 1), np.float32) * 0.1
    row, column = rng.integers(1, 18), rng.integers(1, 27)
    lesion = np.s_[row : row + 3, column : column + 3]
    tissue[lesion], truth[lesion] = True, 0.9
    scores = np.full_like(truth, np.nan)

    def score(wanted, *_):
        assert np.isnan(scores[wanted]).all(), "a tile was scored twice"
        scores[wanted] = truth[wanted]
        return scores

    coarse_first(tissue, score)
    is_scored = ~np.isnan(scores[..., 0])
    assert is_scored[lesion].all()
    assert not (is_scored & ~tissue).any()
    assert ndimage.binary_dilation(is_scored, np.ones((3, 3)))[tissue].all()
    assert share < 0.9 or is_scored.mean() < 0.5


def test_a_heatmap_cell_shows_the_highest_tile_over_it():
    cells = cell_scores(np.array([[0.25, np.nan, np.nan], [0.5, 0.75, np.nan]], np.float32))
    expected = [[0.25, 0.25, -1, -1], [0.5, 0.75, 0.75, -1], [0.5, 0.75, 0.75, -1]]
    assert np.nan_to_num(cells, nan=-1).tolist() == expected


def test_blank_glass_has_no_tissue_though_otsu_finds_some(opened):
    glass = opened(np.random.default_rng(0).normal(GLASS, 3, (900, 900, 3)).clip(0, 255))
    assert not tissue_of(glass).any()
    assert tissue_of(glass, "otsu").any()


@pytest.mark.parametrize(
    "ink",
    [
        (20, 20, 25),
        (30, 140, 70),
        (40, 80, 190),
        (90, 150, 215),
        (200, 40, 50),
        (90, 50, 150),
        (40, 45, 110),
    ],
)
def test_pen_marks_are_not_tissue(opened, ink):
    pixels = np.full((900, 900, 3), GLASS)
    pixels[300:600] = np.random.default_rng(0).normal(ink, 4, (300, 900, 3)).clip(0, 255)
    assert not tissue_of(opened(pixels)).any()


def test_pale_tissue_a_tiny_biopsy_and_an_all_tissue_image_are_found(opened):
    tissue = cached_tissue(1600, 1600, diagnosis="DCIS", seed=2).pixels[450:1150, 450:1150]
    assert tissue_of(opened(tissue)).all()
    assert tissue_of(opened(GLASS - (GLASS - tissue.astype(int)) * 0.25)).all()
    biopsy = np.full((3000, 3000, 3), GLASS)
    biopsy[1000:1200, 2000:2200] = tissue[:200, :200]
    assert 0 < tissue_of(opened(biopsy)).sum() <= 9


def test_a_tile_of_mostly_glass_is_used_only_for_tissue_that_no_fuller_tile_shows(opened):
    tissue = cached_tissue(1600, 1600, diagnosis="DCIS", seed=2).pixels[450:1150, 450:1150]
    pixels = np.full((448, 1792, 3), GLASS)
    pixels[:, :520], pixels[:, 1740:] = tissue[:448, :520], tissue[:448, :52]
    assert tissue_of(opened(pixels)).tolist() == [[True, True, False, False, False, False, True]]


def test_tiles_inside_outlines_leave_out_holes_and_miss_no_small_lesion():
    grid = TileGrid(4000, 4000, 1)
    ring = shapely.box(200, 200, 2200, 2200).difference(shapely.box(800, 800, 1600, 1600))
    speck = shapely.box(3000, 3000, 3010, 3010)
    centres = [
        shapely.Point(grid.xs[column] + TILE / 2, grid.ys[row] + TILE / 2)
        for row, column in np.argwhere(tiles_inside(grid, ring.union(speck)))
    ]
    (outside,) = (centre for centre in centres if not ring.contains(centre))
    assert len(centres) == 18 * 18 - 7 * 7 + 1
    assert outside.distance(speck) < STRIDE / 2
