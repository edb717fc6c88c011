"""The mitosis recipes' science, on arrays."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from coverslip.slides.reading.source import Box
from coverslip_inference.learning.augmenting import vary_stain
from coverslip_inference.learning.encoders import Architecture
from coverslip_inference.learning.runners import Eager
from coverslip_inference.metrics.detection import match_centres
from coverslip_inference.mitosis import patches, point_index
from coverslip_inference.mitosis.fcos import Fcos, Hfcos
from coverslip_inference.mitosis.fcos_training import FcosTraining, stratified_figures
from coverslip_inference.mitosis.labels import SUBTYPES, Figure, LabelledImage, learnt_subtypes
from coverslip_inference.mitosis.recipes import RECIPES
from coverslip_inference.mitosis.scanning import Scanner
from coverslip_inference.mitosis.subtyping import subtype_loss

SMALL = Architecture("small")
TINY = replace(RECIPES["hfcos"], encoder="small", mpp=0.5, patch=64, width=32, learning_rate=0.001)
COLOURS = {"atypical": (90, 40, 90), "metaphase": (255, 255, 255), "prometaphase": (150, 240, 150)}


class Picture:
    def __init__(self, pixels):
        self._picture = Image.fromarray(pixels)
        self.width, self.height = self._picture.size

    def pixels(self, box, size):
        extent = box.x, box.y, box.x + box.width, box.y + box.height
        return np.asarray(
            self._picture.transform(
                size, Image.Transform.EXTENT, extent, Image.Resampling.BILINEAR, fillcolor="white"
            )
        )


def dots(places, size, colours=None):
    pixels = np.full((size[1], size[0], 3), (230, 170, 210), np.uint8)
    rows, columns = np.indices(pixels.shape[:2]) + 0.5
    for (x, y), colour in zip(places, colours or [0] * len(places), strict=True):
        pixels[np.hypot(columns - x, rows - y) <= 8] = colour
    return Picture(pixels)


def dotted_image(seed, disputed=0.0):
    """Coloured dots are the subtypes. Readers disagreed on a share of them, at either level."""
    rng = np.random.default_rng(seed)
    places = (np.argwhere(np.ones((4, 4))) + 0.5) * 64 + rng.uniform(-12, 12, (16, 2))
    kinds = rng.choice(list(COLOURS), 16)
    figures = [
        Figure(x, y, True, *[("atypical", None), ("normal", kind)][kind != "atypical"])
        for (x, y), kind in zip(places, kinds.tolist(), strict=True)
    ]
    for number in np.flatnonzero(rng.random(16) < disputed):
        known = figures[number].level_1 if number % 2 and kinds[number] != "atypical" else None
        figures[number] = replace(figures[number], level_1=known, level_2=None)
    picture = dots(places, (256, 256), [COLOURS[kind] for kind in kinds])
    return LabelledImage(
        lambda: picture, 256, 256, 0.5, figures, shapely.box(0, 0, 256, 256)
    ), kinds


def gradients_from(level_1, level_2):
    torch.manual_seed(0)
    network, picture = Hfcos(TINY, SMALL, None, SUBTYPES), dots([(32, 32)], (64, 64))
    image = LabelledImage(lambda: picture, 64, 64, 0.5, [Figure(32, 32, True, level_1, level_2)])
    patch = patches.Patch(image, np.array([32.0, 32.0]), np.eye(2))
    targets = patches.stacked([patches.targets_at(patch, network.offsets, 6)])
    network.loss(network.outputs(torch.rand(1, 3, 64, 64)), targets).backward()
    parts = dict(network.heads) | {"boxes": network.boxes, "body": network.body}
    return {
        name
        for name, part in parts.items()
        if any(p.grad is not None and p.grad.any() for p in part.parameters())
    }


def test_an_unknown_label_gives_its_head_no_gradient_and_still_trains_the_rest():
    detector = {"object", "boxes", "body"}
    assert gradients_from(None, None) == detector
    assert (
        gradients_from("normal", None) == gradients_from("atypical", None) == {*detector, "level_1"}
    )
    assert gradients_from("normal", "ring") == {*detector, "level_1", "level_2"}


def test_the_subtyper_is_gated_and_takes_split_votes_by_their_shares():
    figures = [
        Figure(0, 0),
        Figure(0, 0, True, "normal"),
        Figure(0, 0, votes={"atypical": 1, "ring": 1, "metaphase": 1, "normal": 1}),
        Figure(0, 0, False, votes={"look-alike": 2, "ring": 1}),
    ]
    wanted = torch.tensor(np.array([figure.subtype_targets(by_votes=True) for figure in figures]))
    assert wanted[2].tolist() == [0.25, 0, 0.5, 0.5, 0]
    assert np.isnan(figures[2].subtype_targets(by_votes=False)).all()
    logits = torch.zeros(4, 5, requires_grad=True)
    subtype_loss(logits, wanted).backward()
    assert logits.grad.sign().tolist() == [[0] * 5, [1, 0, 0, 0, 0], [1, 1, -1, -1, 1], [0] * 5]


@pytest.mark.parametrize("kind", [Hfcos, Fcos])
def test_the_papers_recipes_learn_a_task_with_disputed_labels(kind):
    torch.manual_seed(0)
    train = [dotted_image(seed, disputed=0.3)[0] for seed in range(4)]
    learnt = learnt_subtypes(figure for image in train for figure in image.figures)
    network = kind(TINY, SMALL, None, learnt)
    training = FcosTraining(
        replace(TINY, patches_per_epoch=400), network, train, [dotted_image(8)[0]]
    )
    for _ in range(4):
        epoch = training.run_epoch(lambda *_: None)
    (image, kinds), scanner = dotted_image(9), Scanner(Eager(network), 64, 0.5)
    grid = scanner.grid(256, 256, 0.5)
    found = scanner.detect(image.open(), grid, np.ones(grid.shape, bool))
    found = found[found[:, 2] >= epoch.thresholds["mitosis"]]
    matches = match_centres(found[:, :2] * 0.5, found[:, 2], image.points * 0.5)
    hits, truth = found[matches >= 0], kinds[matches[matches >= 0]]
    assert 2 * len(hits) / (len(found) + 16) > 0.9
    assert roc_auc_score(truth == "atypical", hits[:, 3]) > 0.95
    normal = truth != "atypical"
    assert roc_auc_score(truth[normal] == "metaphase", hits[normal, 5]) > 0.95
    assert np.isnan(found[:, 6:]).all(), "it never saw a ring or an anaphase"


def test_sampling_is_even_over_the_classes_after_three_tenths_on_look_alikes():
    figures = [Figure(0, 0, True, "normal", "metaphase")] * 90 + [Figure(0, 0, False)] * 2
    figures += [
        Figure(0, 0, True, "atypical"),
        Figure(0, 0, True, "normal"),
        Figure(0, 0),
        Figure(0, 0, None),
    ]
    drawn = stratified_figures(
        [LabelledImage(None, 9, 9, 1, figures)], 9000, np.random.default_rng(0)
    )
    shares = Counter((f.is_mitosis, f.level_2 or f.level_1 == "atypical") for _, f in drawn)
    expected = {
        (False, False): 2700,
        (True, "metaphase"): 2100,
        (True, True): 2100,
        (True, False): 2100,
    }
    assert shares == pytest.approx(expected, rel=0.06)


def test_background_comes_only_from_complete_areas_and_look_alikes():
    figures = [Figure(50, 50), Figure(150, 50), Figure(150, 90, False), Figure(20, 20, None)]
    image = LabelledImage(None, 200, 100, 0.5, figures, shapely.box(0, 0, 100, 100))
    places = [(50, 50), (150, 50), (150, 90), (20, 20), (61, 50), (80, 80), (120, 20)]
    patch = patches.Patch(image, np.zeros(2), np.eye(2))
    presence = patches.targets_at(patch, np.array(places, float), 4).presence
    assert np.nan_to_num(presence, nan=-1).tolist() == [1, 1, 0, -1, -1, 0, -1]
    anywhere = patches.background_places([image], 200, np.random.default_rng(0))
    assert (
        45
        < np.mean([figure.x for _, figure in anywhere])
        < 55
        < max(f.x for _, f in anywhere)
        < 100
    )


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0.25, 0.5]))
def test_a_turned_patch_shows_the_figure_where_its_targets_say(seed, mpp):
    rng, picture = np.random.default_rng(seed), dots([(100, 80)], (200, 160))
    image = LabelledImage(lambda: picture, 200, 160, 0.5, [Figure(100, 80)])
    patch = patches.around(image, image.figures[0], patches.turned(mpp, 0.5, rng), 12, rng)
    (pixels,) = patches.read_patches([patch], 64)
    cells = patches.cell_offsets(64, 8)
    targets = patches.targets_at(patch, cells, 4)
    pointed = (cells + targets.offsets + 32)[targets.presence == 1]
    seen = np.array(ndimage.center_of_mass(pixels[..., 0] < 115))[::-1] + 0.5
    assert len(pointed)
    assert np.abs(pointed - seen).max() < 0.6


class DotFinder:
    """Sees each dot, and each piece of one that the patch's border cuts off."""

    def map(self, items):
        for key, pixels in items:
            pieces, count = ndimage.label(pixels[..., 0] < 115)
            middles = ndimage.center_of_mass(pieces > 0, pieces, range(1, count + 1))
            rows = [(x + 0.5, y + 0.5, 0.9, *[np.nan] * 5) for y, x in middles]
            yield key, np.array(rows, np.float32).reshape(-1, 8)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([0.4, 0.5, 0.61]))
def test_a_figure_on_a_patch_border_counts_once(seed, mpp):
    places = np.argwhere(np.ones((7, 5))) * 60 + np.random.default_rng(seed).uniform(
        10, 40, (35, 2)
    )
    scanner = Scanner(DotFinder(), 128, 0.5)
    grid = scanner.grid(413, 297, mpp)
    found = scanner.detect(dots(places, (413, 297)), grid, np.ones(grid.shape, bool))
    assert sorted(match_centres(found[:, :2] * mpp, found[:, 2], places * mpp)) == list(range(35))


def test_another_stain_changes_tissue_and_leaves_glass_near_white():
    torch.manual_seed(0)
    pictures = (
        torch.tensor([[0.98, 0.5], [0.98, 0.3], [0.98, 0.6]]).expand(200, 1, 3, 2).transpose(1, 2)
    )
    glass, tissue = vary_stain(pictures).unbind(-1)
    assert glass.min() > 0.9
    assert tissue.std(0).min() > 0.04


@given(st.integers(0, 10**6), st.integers(0, 6000), st.floats(100, 9000), st.integers(0, 100))
def test_a_glimpse_holds_every_point_in_view_and_none_below_the_threshold(
    seed, count, side, percent
):
    rng = np.random.default_rng(seed)
    rows = (rng.random((count, 3)) * (8000, 5000, 1)).round(2).astype(np.float32)
    rows = rows[np.argsort(-rows[:, 2])]
    view = Box(*rng.uniform(-2000, 5000, 2), side, side)
    seen = point_index.glimpse(rows, point_index.build_index(rows, 8000), 8000, view, percent / 100)
    size = seen.cell_size
    cells = (rows[:, :2] * (round(8000 / size) / 8000)).astype(int)
    touches = ((cells + 1) * size > view[:2]) & (cells * size < np.add(view[:2], side))
    expected = np.flatnonzero(touches.all(1) & (rows[:, 2] >= np.float32(percent / 100)))
    if len(expected) <= point_index.MOST_POINTS:
        assert seen.ranks.tolist() == expected.tolist()
    else:
        assert {(c, r): n for c, r, n in seen.cells.tolist()} == Counter(
            map(tuple, cells[expected].tolist())
        )
