"""Fits the default recipe's heads on cached features, which takes seconds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.special import expit

from coverslip_inference.dcis.calls import Classes, Scores, gravest
from coverslip_inference.dcis.examples import Example, MinedTile, highest, judge, own_scores
from coverslip_inference.dcis.features import Features, FeatureStore
from coverslip_inference.dcis.heads import TileHead
from coverslip_inference.dcis.network import Highest, Scorer
from coverslip_inference.dcis.scoring import coarse_tiles
from coverslip_inference.learning.training import Outcome, Report, stage
from coverslip_inference.metrics.classification import losses
from coverslip_inference.tiling.grid import Mask, Place, Progress

ROUNDS = 3
FEW_TILES = 128  # a slide with no more than these is taken with every tile
SURE_TILES = 4  # times tiles_per_slide: how many more come from a benign or an outlined slide
HARD_TILE_WEIGHT, HARD_SLIDE_WEIGHT = 4, 2


def candidate_tiles(example: Example) -> Mask:
    is_small = example.tiles.sum() <= FEW_TILES
    tiles = example.tiles.copy() if is_small else coarse_tiles(example.tiles)
    for place in example.hard:
        tiles[place] = True
    return tiles


def weight_of(tile: MinedTile) -> float:
    if tile.place in tile.example.hard:
        return HARD_TILE_WEIGHT
    return HARD_SLIDE_WEIGHT if tile.example.is_hard else 1


def _each(examples: Sequence[Example], on_progress: Progress) -> Iterator[tuple[Example, Progress]]:
    for number, example in enumerate(examples):

        def progress(share: float, number: int = number) -> None:
            on_progress((number + share) / len(examples))

        progress(0)
        yield example, progress


def _places(tiles: Mask) -> list[Place]:
    return [(row, column) for row, column in np.argwhere(tiles).tolist()]


@dataclass(frozen=True)
class Fitting:
    scorer: Scorer
    classes: Classes
    seed: int

    def _bags(
        self, examples: Sequence[Example], on_progress: Progress
    ) -> Iterator[tuple[Example, list[Place], Features]]:
        """One slide's features at a time: those of a thousand would not fit in memory."""
        for example, progress in _each(examples, on_progress):
            tiles = candidate_tiles(example)
            yield example, _places(tiles), self.scorer.store.of(example, tiles, progress)

    def _targets(self, labels: Sequence[str]) -> Scores:
        return np.array([self.classes.targets(label) for label in labels], np.float32)

    def _fit(self, head: TileHead, tiles: Sequence[MinedTile], features: Features) -> None:
        weights = np.array([weight_of(tile) for tile in tiles], np.float32)
        head.fit(features, self._targets([tile.label for tile in tiles]), weights)

    def mine(
        self, examples: Sequence[Example], on_progress: Progress
    ) -> tuple[list[MinedTile], Features]:
        """Each slide's highest tiles; more, at random, where all tiles are known to be alike."""
        rng, network = np.random.default_rng(self.seed), self.scorer.network
        mined, rows = [], []
        for example, places, features in self._bags(examples, on_progress):
            own = own_scores(network.head.logits(features), example.diagnosis, self.classes)
            chosen = highest(own, network.pooled_tiles)
            if example.is_outlined or example.diagnosis == self.classes.negative:
                chosen[rng.permutation(len(own))[: SURE_TILES * network.pooled_tiles]] = True
            for number, place in enumerate(places):
                if chosen[number] or place in example.hard:
                    label = example.hard.get(place, example.diagnosis)
                    mined.append(MinedTile(example, place, label, float(expit(own[number]))))
                    rows.append(features[number].copy())
        return mined, np.array(rows)

    def fit_tile_head(self, train: Sequence[Example], report: Report) -> list[MinedTile]:
        """Begins with each slide's mean tile, then takes turns to choose tiles and to fit them."""
        head, reading = self.scorer.network.head, stage(report, 0, 0.9, "Computing tile features")
        means = [each.astype(np.float32).mean(0) for *_, each in self._bags(train, reading)]
        diagnoses = self._targets([example.diagnosis for example in train])
        head.fit(np.array(means), diagnoses, np.ones(len(train), np.float32))
        for number in range(ROUNDS):
            start, end = (0.9 + 0.1 * each / ROUNDS for each in (number, number + 1))
            mined, features = self.mine(train, stage(report, start, end, "Fitting the tile head"))
            self._fit(head, mined, features)
        return mined

    def _fit_second_head(
        self,
        store: FeatureStore,
        train: Sequence[Example],
        tops: Sequence[Highest],
        on_progress: Progress,
    ) -> None:
        """On what it will be shown: the highest tiles. Those of another lesion say too little."""
        tiles, rows = [], []
        for (example, _), top in zip(_each(train, on_progress), tops, strict=True):
            is_negative = example.diagnosis == self.classes.negative
            own = (
                top.places
                if is_negative
                else top.places[:, self.classes.lesions.index(example.diagnosis)]
            )
            labels = (
                dict.fromkeys(map(tuple, own.reshape(-1, 2).tolist()), example.diagnosis)
                | example.hard
            )
            wanted = top.mask(example)
            for place in labels:
                wanted[place] = True
            for place, features in zip(_places(wanted), store.of(example, wanted), strict=True):
                if place in labels:
                    tiles.append(MinedTile(example, place, labels[place], 0))
                    rows.append(features)
        self._fit(self.scorer.network.second_head, tiles, np.array(rows))

    def fit_slides(self, train: Sequence[Example], report: Report) -> float:
        """The second head and the attention. Returns the loss on the training slides."""
        network = self.scorer.network
        tops = [
            Highest.among(places, features, network.head.logits(features), network.pooled_tiles)
            for _, places, features in self._bags(train, stage(report, 0, 0.05, "Choosing tiles"))
        ]
        if store := self.scorer.second_store:
            looking = stage(report, 0.05, 1, "Showing the highest tiles to the second encoder")
            self._fit_second_head(store, train, tops, looking)
        opinions = map(self.scorer.opinions, train, tops)
        logits = torch.from_numpy(np.array(list(opinions)))
        features = network.head.standard(np.array([top.features for top in tops]))
        wanted = self._targets([example.diagnosis for example in train])
        network.attention.fit(logits, features, wanted)
        scores = network.attention(logits, features).mean(-2).sigmoid().double().numpy()
        return float(losses(wanted[wanted >= 0] == 1, scores[wanted >= 0]).mean())

    def calibrate(
        self, validation: Sequence[Example], report: Report, training_loss: float
    ) -> Outcome:
        network, pooled = self.scorer.network, []
        calibrating = stage(report, 0, 1, "Calibrating on the validation slides")
        for example, progress in _each(validation, calibrating):
            logits = self.scorer.unscored(example)
            top = self.scorer.scan(example, logits, is_full=False, on_progress=progress)
            pooled.append(self.scorer.pooled(top, self.scorer.opinions(example, top)))
        diagnoses = [example.diagnosis for example in validation]
        network.tile_calibration.fit(np.array(pooled)[:, :1], self._targets(diagnoses))
        network.slide_calibration.fit(np.array(pooled), self._targets(diagnoses))
        scores = gravest(network.slide_calibration.presence(np.array(pooled)))[:, :-1].astype(float)
        return Outcome(training_loss, *judge(scores, diagnoses, self.classes))
