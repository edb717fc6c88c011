"""Adapts the default recipe's encoder to the mined tiles, in many stains and orientations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from coverslip.slides.reading.source import Box
from coverslip_inference.dcis.calls import Classes
from coverslip_inference.dcis.examples import MinedTile, known_loss
from coverslip_inference.dcis.fitting import weight_of
from coverslip_inference.dcis.network import DcisNetwork
from coverslip_inference.dcis.recipes import DcisRecipe
from coverslip_inference.learning import encoders
from coverslip_inference.learning.augmenting import vary_orientation, vary_stain
from coverslip_inference.learning.device import as_input, mixed_precision
from coverslip_inference.learning.runners import Eager
from coverslip_inference.learning.training import Outcome, Report, Training, stage
from coverslip_inference.tiling.grid import STRIDE, TILE, Pixels, Readable, read_ahead

WEIGHT_DECAY = 0.05
SMOOTHING = 0.05  # a mined tile's label is a guess
SIZE_JITTER = 0.15
TILES_IN_MEMORY = 2048
MAX_VALIDATED = 96


def _shifted(tile: MinedTile, rng: np.random.Generator) -> Box:
    """A little larger or smaller, up to half a stride away, and on the slide where it fits."""
    grid = tile.example.grid
    x, y, side, _ = grid.box(*tile.place)
    middle = np.array([x, y]) + side / 2 + rng.uniform(-0.5, 0.5, 2) * STRIDE * grid.scale
    side *= np.exp(rng.uniform(-SIZE_JITTER, SIZE_JITTER))
    room = np.array([grid.width, grid.height]) - side
    x, y = np.clip(middle - side / 2, np.minimum(room, 0), np.maximum(room, 0))
    return Box(x, y, side, side)


def _read(tiles: Sequence[MinedTile], boxes: Sequence[Box]) -> list[Pixels]:
    by_slide = defaultdict(list)
    for number, tile in enumerate(tiles):
        by_slide[id(tile.example)].append(number)

    def read(numbers: list[int]) -> dict[int, Pixels]:
        slide: Readable = tiles[numbers[0]].example.open()
        return {number: slide.pixels(boxes[number], (TILE, TILE)) for number in numbers}

    found = {
        n: pixels for part in read_ahead(read, by_slide.values()) for n, pixels in part.items()
    }
    return [found[number] for number in range(len(tiles))]


class Adapting(Training):
    def __init__(
        self,
        recipe: DcisRecipe,
        network: DcisNetwork,
        classes: Classes,
        train: Sequence[MinedTile],
        validation: Sequence[MinedTile],
    ) -> None:
        # Only these two learn, so a checkpoint holds no more.
        super().__init__(
            recipe, nn.Sequential(network.encoder, network.adapting_head), WEIGHT_DECAY
        )
        self.recipe, self.classes, self.train = recipe, classes, train
        self.validation = validation[:: 1 + len(validation) // MAX_VALIDATED]
        tiles_of_label = Counter(tile.label for tile in train)
        chances = np.array([weight_of(tile) / tiles_of_label[tile.label] for tile in train])
        self._chances = chances / chances.sum()

    def _targets(self, tiles: Sequence[MinedTile]) -> Tensor:
        return torch.tensor([self.classes.targets(tile.label) for tile in tiles])

    def _losses(self, rng: np.random.Generator) -> Iterator[tuple[float, Tensor]]:
        count, size = self.recipe.patches_per_epoch, self.recipe.batch_size
        batches = rng.choice(len(self.train), (-(-count // size), size), p=self._chances)
        encoders.train_unfrozen(self.network)
        done = 0
        for chunk in np.array_split(batches, -(-batches.size // TILES_IN_MEMORY)):
            tiles = [self.train[number] for number in chunk.ravel().tolist()]
            pixels = _read(tiles, [_shifted(tile, rng) for tile in tiles])
            for start in range(0, len(tiles), size):
                pictures = vary_orientation(vary_stain(as_input(pixels[start : start + size])))
                with mixed_precision():
                    logits = self.network(pictures).float()
                wanted = self._targets(tiles[start : start + size]).to(logits.device)
                yield (
                    done / len(batches),
                    known_loss(logits, wanted.clamp(SMOOTHING, 1 - SMOOTHING)),
                )
                done += 1

    def _epoch(self, number: int, rng: np.random.Generator, report: Report) -> Outcome:
        progress = stage(report, 0, 0.95, f"Epoch {number}: adapting the encoder")
        loss = self._annealed_steps(number, self._losses(rng), progress)
        report(0.95, f"Epoch {number}: validating")
        pixels = _read(self.validation, [t.example.grid.box(*t.place) for t in self.validation])
        logits = np.array([output for _, output in Eager(self.network).map(enumerate(pixels))])
        validation_loss = known_loss(torch.from_numpy(logits), self._targets(self.validation))
        return Outcome(loss, validation_loss.item(), {})
