from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from coverslip.errors import BadInput
from coverslip_inference.dcis.examples import Example, known_loss
from coverslip_inference.dcis.paper_network import CLASSES, SlideGru, TileNetwork
from coverslip_inference.dcis.paper_training import TileTraining, balanced_queue, hardest_tiles
from coverslip_inference.dcis.recipes import RECIPES
from coverslip_inference.learning import checkpoints
from coverslip_inference.learning.encoders import Architecture
from coverslip_inference.learning.training import Epoch
from coverslip_inference.runs.recipes import configure
from coverslip_inference.tiling.grid import TileGrid
from tests.conftest import cached_tissue

PAPER = RECIPES["ws-x10"]


class Picture:
    width = height = 560

    def __init__(self, diagnosis, seed):
        self._pixels = cached_tissue(560, 560, diagnosis=diagnosis, seed=seed).pixels

    def pixels(self, box, size):
        x, y, width, height = map(int, box)
        return self._pixels[y : y + height, x : x + width]


def example(diagnosis, seed, tiles=16):
    picture, grid = Picture(diagnosis, seed), TileGrid(560, 560, 1)
    return Example(lambda: picture, grid, np.arange(16).reshape(4, 4) < tiles, diagnosis)


def new_training(encoder="small", tiles=16, **settings):
    torch.manual_seed(0)
    slides = [example(name, 1, tiles) for name in ("DCIS", "IDC", "benign")]
    network = TileNetwork(Architecture(encoder), None)
    return TileTraining(replace(PAPER, **settings), network, slides, slides)


def quietly(*_):
    pass


def test_the_papers_network_trains_only_batch_norm_and_its_last_layer():
    training = new_training(PAPER.encoder, tiles=1)
    before = {name: value.clone() for name, value in training.network.named_parameters()}
    training.run_epoch(quietly)
    changed = [p for name, p in training.network.named_parameters() if not p.equal(before[name])]
    assert sum(p.numel() for p in training.network.parameters() if p.requires_grad) == 64_610
    assert len(changed) > 100
    assert all(p.requires_grad for p in changed)


def test_the_gru_has_128_units_and_three_outputs_and_reads_every_tile():
    torch.manual_seed(0)
    gru, features = SlideGru(1280), np.ones((5, 1280), np.float16)
    assert sum(p.numel() for p in gru.parameters()) == 3 * 128 * (1280 + 128 + 2) + 3 * 129
    changed = features.copy()
    changed[0] = -1
    assert gru.probabilities(features).shape == (3,)
    assert (gru.probabilities(features) != gru.probabilities(changed)).all()


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 1000))
def test_the_queue_alternates_and_holds_every_slide(positives, negatives, seed):
    diagnoses = ["DCIS"] * positives + ["benign"] * negatives
    queue = balanced_queue(diagnoses, np.random.default_rng(seed))
    assert [diagnoses[i] for i in queue] == ["DCIS", "benign"] * max(positives, negatives)
    assert set(queue) == set(range(len(diagnoses)))
    for side in (queue[::2], queue[1::2]):
        assert np.ptp(list(Counter(side).values())) <= 1


@pytest.mark.parametrize(
    ("diagnosis", "count", "expected"),
    [("DCIS", 2, [0, 3]), ("IDC", 2, [1, 4]), ("benign", 2, [0, 1]), ("DCIS", 9, [0, 1, 3, 4])],
)
def test_mining_keeps_the_highest_tiles_for_the_slides_class(diagnosis, count, expected):
    scores = np.array([[[0.9, 0.1], [0.1, 0.8], [np.nan] * 2, [0.5, 0.2], [0.2, 0.4]]], np.float32)
    assert np.flatnonzero(hardest_tiles(scores, diagnosis, count)).tolist() == expected


def test_an_idc_slide_says_nothing_of_dcis():
    logits = torch.zeros(3, 2, requires_grad=True)
    known_loss(
        logits, torch.tensor([CLASSES.targets(d) for d in ("IDC", "DCIS", "benign")])
    ).backward()
    assert logits.grad.sign().tolist() == [[0, -1], [-1, 1], [1, 1]]


def test_training_stops_ten_epochs_after_its_best_and_keeps_that():
    training = new_training()
    for number, loss in enumerate([0.9, 0.4, *[0.5] * 10], 1):
        assert training.reason_to_stop() is None
        training.history.append(Epoch(number, 0, loss, {}, 1))
    assert training.reason_to_stop() == "no better validation loss in 10 epochs"
    assert training.best.number == 2


def test_the_rate_falls_by_a_twentieth_every_two_epochs():
    training, rates = new_training(tiles=1), []
    for _ in range(5):
        training.run_epoch(quietly)
        rates.append(training.optimiser.param_groups[0]["lr"])
    assert rates == pytest.approx([0.001, 0.001, 0.00095, 0.00095, 0.0009025])


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path):
    unbroken, resumed = new_training(), new_training()
    unbroken.run_epoch(quietly)
    checkpoints.save_checkpoint(unbroken, checkpoints.weights_of(unbroken.network), tmp_path / "c")
    unbroken.run_epoch(quietly)
    checkpoints.restore_checkpoint(resumed, tmp_path / "c")
    resumed.run_epoch(quietly)
    ours, theirs = (checkpoints.weights_of(each.network) for each in (resumed, unbroken))
    assert all(ours[name].equal(theirs[name]) for name in theirs)
    assert len(resumed.history) == 2


@pytest.mark.parametrize(
    ("recipe", "settings", "cause"),
    [
        ("ws-x99", {}, "no recipe 'ws-x99'"),
        ("ws-x10", {"epochs": "3"}, "no setting 'epochs'"),
        ("ws-x10", {"max_epochs": "2.5"}, "whole number"),
        ("hfcos", {"patch": "100"}, "multiple of 32"),
        ("dcis", {"scan": "quick"}, "'coarse-first' or 'full'"),
        ("ws-x10", {"learning_rate": "nan"}, "not 'nan'"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(recipe, settings, cause):
    with pytest.raises(BadInput, match=cause):
        configure(recipe, settings)
