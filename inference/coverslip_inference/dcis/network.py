"""The default recipe: a light encoder scans a slide, and a large one sees its highest tiles."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from coverslip_inference.dcis.calls import Scores, gravest
from coverslip_inference.dcis.examples import Example
from coverslip_inference.dcis.features import Features, FeatureStore
from coverslip_inference.dcis.heads import Attention, Calibration, TileHead
from coverslip_inference.dcis.scoring import coarse_first, unscored
from coverslip_inference.learning import encoders
from coverslip_inference.learning.device import move_to_device
from coverslip_inference.tiling.grid import Mask, Place, Progress, Scan, unreported

FROZEN_SHARE = 0.25
# A transformer's middle blocks tell textures, and its last ones whole structures.
BLOCK_DEPTHS = (0.5, 0.75, 1.0)

Source = tuple[encoders.Architecture, str | None]


class Encoder(encoders.Normalise):
    def __init__(self, architecture: encoders.Architecture, weights_from: str | None) -> None:
        super().__init__()
        self.body = encoders.create(architecture, weights_from)
        self.width = encoders.feature_count(self.body)
        self._blocks = []
        if encoders.is_transformer(architecture):
            count = len(self.body.get_submodule("blocks"))  # type: ignore[arg-type]
            self._blocks = sorted({max(0, round(depth * count) - 1) for depth in BLOCK_DEPTHS})
            self.width += len(self._blocks) * self.body.num_features  # type: ignore[operator, assignment]
        self.adopt_statistics(self.body)
        move_to_device(self)

    def forward(self, tiles: Tensor) -> Tensor:
        if not self._blocks:
            return encoders.pooled_features(self.body, self.normalised(tiles))
        last, maps = self.body.forward_intermediates(
            self.normalised(tiles), self._blocks, norm=True
        )  # type: ignore[operator]
        pooled = self.body.forward_head(last, pre_logits=True)  # type: ignore[operator]
        return torch.cat([pooled, *(each.mean((2, 3)) for each in maps)], 1)


class DcisNetwork(nn.Module):
    def __init__(self, first: Source, second: Source | None, lesions: int, pooled: int) -> None:
        super().__init__()
        self.lesions, self.pooled_tiles = lesions, pooled
        self.encoder = Encoder(*first)
        encoders.freeze_first(self.encoder.body, FROZEN_SHARE)
        self.adapting_head = encoders.new_head(self.encoder.width, lesions)
        move_to_device(self.adapting_head)
        self.head = TileHead(self.encoder.width, lesions)
        self.second_encoder = Encoder(*second).requires_grad_(False) if second else None
        self.second_head = TileHead(
            self.second_encoder.width if self.second_encoder else 0, lesions
        )
        self.attention = Attention(self.encoder.width, lesions)
        self.tile_calibration = Calibration(1, lesions)
        self.slide_calibration = Calibration(2 if second else 1, lesions)


@dataclass(frozen=True)
class Highest:
    """A slide's highest tiles, by rank and lesion. One with too few tiles repeats them."""

    places: NDArray[np.intp]
    features: Features
    logits: Scores

    @staticmethod
    def among(places: list[Place], features: Features, logits: Scores, count: int) -> "Highest":
        order = np.argsort(-logits, 0, kind="stable")[np.arange(count) % len(logits)]
        return Highest(
            np.array(places)[order], features[order], np.take_along_axis(logits, order, 0)
        )

    def mask(self, example: Example) -> Mask:
        tiles = np.zeros(example.grid.shape, bool)
        tiles[self.places[..., 0], self.places[..., 1]] = True
        return tiles


class Scorer:
    """A network with the stores of its encoders' features."""

    def __init__(self, network: DcisNetwork, root: Path) -> None:
        self.network = network
        self.store = FeatureStore(network.encoder, root)
        second = network.second_encoder
        self.second_store = FeatureStore(second, root) if second else None

    def scan(
        self,
        example: Example,
        logits: Scores,
        *,
        is_full: bool,
        on_progress: Progress = unreported,
        scan: Scan | None = None,
    ) -> Highest:
        """Fills in `logits` as it goes."""
        network, kept = self.network, {}

        def score(wanted: Mask, start: float, end: float) -> Scores:
            def progress(share: float) -> None:
                on_progress(start + (end - start) * share)

            for place, features in self.store.stream(example, wanted, progress, scan):
                logits[place], kept[place] = network.head.logits(features), features
            return network.tile_calibration.presence(logits[..., None, :])

        if is_full:
            score(example.tiles, 0, 1)
        else:
            coarse_first(example.tiles, score)
        places = sorted(kept)
        features = np.array([kept.pop(place) for place in places])
        return Highest.among(
            places, features, logits[tuple(np.transpose(places))], network.pooled_tiles
        )

    def unscored(self, example: Example) -> Scores:
        return unscored(example.grid, self.network.lesions)

    def opinions(self, example: Example, highest: Highest) -> Scores:
        """The highest tiles' logits, by rank, encoder and lesion."""
        if not self.second_store:
            return highest.logits[:, None]
        logits = self.unscored(example)
        for place, features in self.second_store.stream(example, highest.mask(example)):
            logits[place] = self.network.second_head.logits(features)
        rows, columns = np.moveaxis(highest.places, -1, 0)
        return np.stack([highest.logits, logits[rows, columns, np.arange(logits.shape[-1])]], 1)

    def pooled(self, highest: Highest, logits: Scores) -> Scores:
        features = self.network.head.standard(highest.features)
        return self.network.attention.forward(torch.from_numpy(logits), features).numpy()

    def tile_scores(self, logits: Scores) -> Scores:
        return gravest(self.network.tile_calibration.presence(logits[..., None, :]))[..., :-1]

    def slide_scores(self, example: Example, highest: Highest) -> Scores:
        pooled = self.pooled(highest, self.opinions(example, highest))
        return gravest(self.network.slide_calibration.presence(pooled))
