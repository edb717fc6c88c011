"""Runs a tumour model. This imports torch, so the web process must not import it."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import nn

from coverslip.jobs.recovery import patiently
from coverslip.jobs.running import Run
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip_inference.dcis.calls import Scores
from coverslip_inference.dcis.examples import Example
from coverslip_inference.dcis.features import FeatureStore
from coverslip_inference.dcis.network import DcisNetwork, Scorer
from coverslip_inference.dcis.paper_network import RnnNetwork, TileFeatures, TileNetwork
from coverslip_inference.dcis.recipes import NO_ENCODER, RNN_RECIPE
from coverslip_inference.dcis.scoring import CLOSE_CALL, unscored
from coverslip_inference.learning.device import best_device
from coverslip_inference.learning.runners import Runner, runner_for
from coverslip_inference.runs.models import Layer
from coverslip_inference.runs.operations import features_root
from coverslip_inference.runs.prediction import BasePredictor, FileResult, known_scale
from coverslip_inference.runs.spreading import spread_scan
from coverslip_inference.runs.training import stored_architecture
from coverslip_inference.tiling.grid import TILE, Mask, Place, Progress, Readable, Scan, TileGrid
from coverslip_inference.tiling.tissue import tissue_tiles
from coverslip_inference.tumours.layers import Preview, TileMap, store_layer

# Is told the share that is done, and how to get the tile scores so far.
Watcher = Callable[[float, Callable[[], Scores]], None]
Scored = tuple[dict[str, float], Scores]


class Predictor(BasePredictor):
    def _new_network(self) -> nn.Module:
        model, architecture = self.model, stored_architecture(self.model)
        if model.recipe == "dcis":
            lesions, pooled = len(model.classes.lesions), model.settings["tiles_per_slide"]
            has_second = model.settings["second_encoder"] != NO_ENCODER
            second = (stored_architecture(model, "second_encoder"), None) if has_second else None
            return DcisNetwork((architecture, None), second, lesions, pooled)
        tiles = TileNetwork(architecture, None)
        return RnnNetwork(tiles) if model.recipe == RNN_RECIPE else tiles

    @cached_property
    def _runner(self) -> Runner:
        return runner_for(self.network, TILE, self.model.folder / "compiled" / "tiles")

    @cached_property
    def _store(self) -> FeatureStore:
        return FeatureStore(TileFeatures(self.network.tiles), features_root())

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.network, features_root())

    def grid(self, reader: Readable, mpp: float) -> TileGrid:
        return TileGrid(reader.width, reader.height, self.model.settings["mpp"] / mpp)

    def scan(
        self, reader: Readable, grid: TileGrid, wanted: Mask, on_progress: Progress
    ) -> Iterable[tuple[Place, NDArray[Any]]]:
        """Each tile's features, or for the paper's first stage its logits."""
        if isinstance(self.network, TileNetwork):
            return self._runner.map(grid.read(reader, wanted, on_progress))
        store = self._scorer.store if isinstance(self.network, DcisNetwork) else self._store
        return store.computed(reader, grid, wanted, on_progress)

    def predict(
        self, reader: Readable, mpp: float, watch: Watcher, key: str = "", scan: Scan | None = None
    ) -> tuple[dict[str, float], TileMap]:
        """No scores means no tissue. With a key, tile features are kept for later models."""
        grid = self.grid(reader, mpp)
        scan = scan or partial(self.scan, reader, grid)
        tissue = tissue_tiles(reader, grid, self.model.settings.get("tissue", "stain"))
        example = Example(lambda: reader, grid, tissue, "", key)
        empty = unscored(grid, len(self.model.classes.lesions))
        if not tissue.any():
            return {}, TileMap(grid, empty)
        if isinstance(self.network, DcisNetwork):
            scores, tiles = self._by_attention(example, scan, watch)
        elif isinstance(self.network, RnnNetwork):
            scores, tiles = self._by_gru(example, scan, empty, watch)
        else:
            tiles = empty
            for place, logits in scan(tissue, lambda share: watch(share, lambda: tiles)):
                tiles[place] = expit(logits)
            scores = self.model.classes.by_highest_tile(tiles)
        return scores, TileMap(grid, tiles)

    def _by_attention(self, example: Example, scan: Scan, watch: Watcher) -> Scored:
        model, scorer, logits = self.model, self._scorer, self._scorer.unscored(example)

        def look(start: float, end: float, *, is_full: bool) -> dict[str, float]:
            def progress(share: float) -> None:
                watch(start + (end - start) * share, lambda: scorer.tile_scores(logits))

            highest = scorer.scan(example, logits, is_full=is_full, on_progress=progress, scan=scan)
            return model.classes.named(scorer.slide_scores(example, highest).tolist())

        scores = look(0, 0.8, is_full=model.settings["scan"] == "full")
        is_close = any(
            abs(scores[name] - cut) < CLOSE_CALL for name, cut in model.thresholds.items()
        )
        if is_close and np.isnan(logits[example.tiles]).any():
            scores = look(0.8, 0.95, is_full=True)
        return scores, scorer.tile_scores(logits)

    @torch.inference_mode()
    def _by_gru(self, example: Example, scan: Scan, tiles: Scores, watch: Watcher) -> Scored:
        found, last_layer = {}, self.network.tiles.last_layer
        for place, features in self._store.stream(
            example, example.tiles, lambda s: watch(s, lambda: tiles), scan
        ):
            found[place] = features
            given = torch.from_numpy(features).to(best_device(), torch.float32)
            tiles[place] = last_layer(given).sigmoid().cpu()
        in_order = np.array([found.pop(place) for place in sorted(found)])
        return self.model.classes.named(self.network.slides.probabilities(in_order).tolist()), tiles

    def of_file(self, reader: SlideReader, mpp: float, on_progress: Progress) -> FileResult:
        scores, _ = self.predict(reader, mpp, lambda share, _: on_progress(share))
        return FileResult((Layer.Status.OK if scores else Layer.Status.NO_TISSUE).value, scores)

    def layer(self, slide: Slide, on_progress: Progress, run: Run) -> Layer:
        if existing := slide.layers.filter(model=self.model, mpp=slide.mpp or 0).first():
            return existing
        self.refuse_if_imported(slide)
        mpp, preview = known_scale(slide.name, slide.mpp), Preview(self.model, slide)

        def watch(share: float, so_far: Callable[[], Scores]) -> None:
            on_progress(share)
            if preview.is_due:
                preview.show(so_far())

        try:
            reader = SlideReader(slide.present_file())
            scan = spread_scan(run, self, slide, reader, mpp)
            made = self.predict(reader, mpp, watch, slide.digest, scan)
            patiently(run.hold)
            return store_layer(self.model, slide, *made)
        finally:
            preview.remove()
