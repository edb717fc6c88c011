"""Weak and partial supervision by hard mining (Kanavati, Ichihara and Tsuneki, 2022)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from coverslip_inference.dcis.calls import Scores
from coverslip_inference.dcis.examples import (
    Example,
    MinedTile,
    highest,
    judge,
    known_loss,
    own_scores,
)
from coverslip_inference.dcis.features import Features
from coverslip_inference.dcis.paper_network import CLASSES, SlideGru, TileNetwork
from coverslip_inference.dcis.recipes import PaperRecipe
from coverslip_inference.dcis.scoring import score_tiles, unscored
from coverslip_inference.learning.device import as_input, mixed_precision
from coverslip_inference.learning.runners import Eager
from coverslip_inference.learning.training import EarlyStopping, Outcome, Report, stage
from coverslip_inference.metrics.classification import losses as log_losses
from coverslip_inference.tiling.grid import Mask, Pixels, Progress, Readable

RATE_DECAY, EPOCHS_PER_DECAY = 0.95, 2
COLOUR_JITTER = 0.2
LUMA = (0.299, 0.587, 0.114)


def balanced_queue(diagnoses: Sequence[str], rng: np.random.Generator) -> list[int]:
    """Positive and negative slides in turn; the smaller side repeats until all have come."""
    is_negative = np.array(diagnoses) == CLASSES.negative
    sides = [np.flatnonzero(~is_negative), np.flatnonzero(is_negative)]
    length = max(map(len, sides))
    columns = [
        np.concatenate([rng.permutation(side) for _ in range(-(-length // len(side)))])[:length]
        for side in sides
    ]
    return [int(index) for index in np.stack(columns, axis=1).ravel()]


def hardest_tiles(scores: Scores, diagnosis: str, count: int) -> Mask:
    return highest(own_scores(scores, diagnosis, CLASSES), count)


def jitter_colours(tiles: Tensor) -> Tensor:
    factors = 1 + COLOUR_JITTER * (2 * torch.rand(3, len(tiles), 1, 1, 1) - 1)
    brightness, saturation, contrast = factors.to(tiles.device)
    tiles = tiles * brightness
    grey = (tiles * tiles.new_tensor(LUMA).view(1, 3, 1, 1)).sum(1, keepdim=True)
    mean = grey.mean((2, 3), keepdim=True)
    tiles = (grey + (tiles - grey) * saturation - mean) * contrast + mean
    return tiles.clamp_(0, 1).contiguous(memory_format=torch.channels_last)


class PaperSchedule(EarlyStopping):
    def __init__(
        self,
        recipe: PaperRecipe,
        network: torch.nn.Module,
        train: Sequence[Example],
        validation: Sequence[Example],
    ) -> None:
        super().__init__(recipe, network)
        self.recipe, self.train, self.validation = recipe, train, validation

    def _queue(self, number: int, rng: np.random.Generator) -> list[Example]:
        self._set_rate(RATE_DECAY ** ((number - 1) // EPOCHS_PER_DECAY))
        return [self.train[i] for i in balanced_queue([e.diagnosis for e in self.train], rng)]


class TileTraining(PaperSchedule):
    network: TileNetwork
    mined: Sequence[MinedTile] = ()

    def _epoch(self, number: int, rng: np.random.Generator, report: Report) -> Outcome:
        queue = self._queue(number, rng)
        steps = len(queue) + len(self.validation)

        def at(step: int, doing: str) -> Progress:
            return stage(report, step / steps, (step + 1) / steps, f"Epoch {number}: {doing}")

        waiting: list[tuple[MinedTile, Pixels]] = []
        losses, mined = [], []
        for step, example in enumerate(queue):
            waiting += self._mine(example, at(step, f"slide {step + 1} of {len(queue)}"))
            if len(waiting) >= self.recipe.tiles_per_round or (waiting and step == len(queue) - 1):
                losses += self._learn([waiting[i] for i in rng.permutation(len(waiting))])
                mined += [tile for tile, _ in waiting]
                waiting = []
        self.mined = mined

        slide_scores = [
            np.nanmax(self._scores(example, example.open(), at(step, "validating")), axis=(0, 1))
            for step, example in enumerate(self.validation, len(queue))
        ]
        diagnoses = [example.diagnosis for example in self.validation]
        judged = judge(np.array(slide_scores, float), diagnoses, CLASSES)
        return Outcome(float(np.mean(losses)), *judged)

    def _scores(self, example: Example, slide: Readable, progress: Progress) -> Scores:
        scores = unscored(example.grid, len(CLASSES.lesions))
        runner = Eager(self.network)
        return score_tiles(runner, slide, example.grid, example.tiles, scores, progress)

    def _mine(self, example: Example, progress: Progress) -> list[tuple[MinedTile, Pixels]]:
        slide = example.open()
        scores = self._scores(example, slide, progress)
        chosen = hardest_tiles(scores, example.diagnosis, self.recipe.tiles_per_slide)
        for place in example.hard:
            chosen[place] = True
        own = np.nan_to_num(own_scores(scores, example.diagnosis, CLASSES))
        return [
            (
                MinedTile(example, at, example.hard.get(at, example.diagnosis), float(own[at])),
                pixels,
            )
            for at, pixels in example.grid.read(slide, chosen)
        ]

    def _learn(self, mined: list[tuple[MinedTile, Pixels]]) -> list[float]:
        self.network.train()
        losses = []
        # Even batches: a last one of a few tiles would upset batch norm's statistics.
        count = -(-len(mined) // self.recipe.batch_size)
        for batch in (mined[start::count] for start in range(count)):
            tiles, pixels = zip(*batch, strict=True)
            pictures = jitter_colours(as_input(pixels))
            with mixed_precision():
                logits = self.network(pictures).float()
            wanted = logits.new_tensor([CLASSES.targets(tile.label) for tile in tiles])
            losses.append(self._step(known_loss(logits, wanted)))
        return losses


class GruTraining(PaperSchedule):
    """One slide at a time, on the features of a finished tile network."""

    network: SlideGru

    def __init__(
        self,
        recipe: PaperRecipe,
        network: SlideGru,
        train: Sequence[Example],
        validation: Sequence[Example],
        features_of: Callable[[Example], Features],
    ) -> None:
        super().__init__(recipe, network, train, validation)
        self.features_of = features_of

    def _epoch(self, number: int, rng: np.random.Generator, report: Report) -> Outcome:
        queue, losses = self._queue(number, rng), []
        for step, example in enumerate(queue):
            report(step / len(queue), f"GRU epoch {number}: slide {step + 1} of {len(queue)}")
            logits = self.network(self.features_of(example))
            wanted = logits.new_tensor([name == example.diagnosis for name in CLASSES.names])
            losses.append(self._step(binary_cross_entropy_with_logits(logits, wanted)))
        diagnoses = [example.diagnosis for example in self.validation]
        rows = [self.network.probabilities(self.features_of(each)) for each in self.validation]
        scores = np.array(rows, float)
        truth = np.array(diagnoses)[:, None] == CLASSES.names
        loss = float(log_losses(truth, scores).mean())
        return Outcome(float(np.mean(losses)), loss, judge(scores[:, :-1], diagnoses, CLASSES)[1])
