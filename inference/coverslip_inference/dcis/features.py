"""Tile features, computed once for an encoder, a slide's pixels and a scale."""

import hashlib
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from torch import nn

from coverslip.files import publishing
from coverslip_inference.dcis.examples import Example
from coverslip_inference.learning.runners import Runner, runner_for
from coverslip_inference.tiling.grid import (
    TILE,
    Mask,
    Place,
    Progress,
    Readable,
    Scan,
    TileGrid,
    unreported,
)

Features = NDArray[np.float16]


def weights_digest(network: nn.Module) -> str:
    digest = hashlib.sha256(repr(network).encode())
    for weights in network.state_dict().values():
        digest.update(weights.cpu().contiguous().numpy().tobytes())
    return digest.hexdigest()[:32]


class FeatureStore:
    """Its folder is named after the weights, so the encoder must not learn while it is in use."""

    def __init__(self, encoder: nn.Module, root: Path) -> None:
        self._encoder = encoder
        self.folder = root / weights_digest(encoder)

    @cached_property
    def _runner(self) -> Runner:
        return runner_for(self._encoder, TILE, self.folder / "encoder")

    def _file(self, example: Example) -> Path | None:
        return self.folder / f"{example.key}-{example.grid.scale!r}.npz" if example.key else None

    def _stored(self, example: Example) -> dict[Place, Features]:
        if not (file := self._file(example)) or not file.exists():
            return {}
        with np.load(file) as arrays:
            return dict(zip(map(tuple, arrays["places"].tolist()), arrays["features"], strict=True))

    def computed(
        self, slide: Readable, grid: TileGrid, wanted: Mask, on_progress: Progress
    ) -> Iterator[tuple[Place, Features]]:
        for place, output in self._runner.map(grid.read(slide, wanted, on_progress)):
            yield place, output.astype(np.float16)

    def stream(
        self,
        example: Example,
        wanted: Mask,
        on_progress: Progress = unreported,
        scan: Scan | None = None,
    ) -> Iterator[tuple[Place, Features]]:
        """The stored ones first. An example without a key leaves nothing behind."""
        known, missing = self._stored(example), wanted.copy()
        for place, features in known.items():
            if wanted[place]:
                missing[place] = False
                yield place, features
        if not missing.any():
            return
        file = self._file(example)
        scan = scan or partial(self.computed, example.open(), example.grid)
        for place, features in scan(missing, on_progress):
            yield place, features
            if file:
                known[place] = features
        if file:
            with publishing(file) as draft:
                np.savez(draft, places=list(known), features=list(known.values()))

    def of(self, example: Example, wanted: Mask, on_progress: Progress = unreported) -> Features:
        """Row by row, as np.argwhere lists the wanted tiles."""
        found = dict(self.stream(example, wanted, on_progress))
        return np.array([found[place] for place in sorted(found)])
