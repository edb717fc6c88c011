"""whole slides under EfficientNet-B1 at ×10, beside WSInfer with the same weights and grid"""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import torch

from benchmarks import composing
from benchmarks.bench import Bench, judge, say, seconds
from benchmarks.peers.tile_scorer import SETTINGS, run_wsinfer
from coverslip.slides.reading.reader import SlideReader
from coverslip.synthetic.svs import Codec
from coverslip.synthetic.tissue import MPP
from coverslip_inference.dcis.paper_network import CLASSES, TileNetwork
from coverslip_inference.dcis.recipes import PAPER_ENCODER
from coverslip_inference.dcis.scoring import score_tiles, unscored
from coverslip_inference.learning.checkpoints import save_weights, weights_of
from coverslip_inference.learning.encoders import Architecture
from coverslip_inference.learning.runners import Eager
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.tumours.layers import TileMap
from coverslip_inference.tumours.prediction import Predictor

GRID = 7
CHECKED_TILES = 100


@cache
def _paper_model() -> tuple[TrainedModel, Path]:
    """ImageNet's weights under a random last layer that spreads the scores from 0 to 1."""
    torch.manual_seed(0)
    network = TileNetwork(Architecture(PAPER_ENCODER), PAPER_ENCODER).eval()
    for weights in network.last_layer.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    settings = {"encoder": PAPER_ENCODER, "mpp": 1.0}
    model = TrainedModel(recipe="ws-x10", settings=settings, card={"classes": CLASSES.names})
    save_weights(weights_of(network), model.weights_file)
    with warnings.catch_warnings(action="ignore"):
        torch.jit.trace(network, torch.zeros(1, 3, 224, 224)).save(model.folder / "script.pt")
    return model, model.folder / "script.pt"


@cache
def _best_settings(real_data: Path | None) -> str:
    trials = run_wsinfer(composing.section(real_data, 2, "jpeg"), _paper_model()[1], *SETTINGS)
    best = min(zip((trial["seconds"] for trial in trials), SETTINGS, strict=True))[1]
    say(
        f"WSInfer: best of {len(SETTINGS)} trials is batch,workers = {best}",
        min(t["seconds"] for t in trials),
        "s",
    )
    return best


@cache
def wsinfer_on(slide: Path, real_data: Path | None) -> dict[str, float]:
    (result,) = run_wsinfer(slide, _paper_model()[1], _best_settings(real_data))
    say(f"WSInfer, {slide.name}, {result['tiles']} tiles", result["seconds"], "s")
    return result


def timed_prediction(model: TrainedModel, slide: Path) -> tuple[float, dict[str, float], TileMap]:
    """From loading the weights on, as WSInfer is timed."""
    made = []
    elapsed = seconds(
        lambda: made.append(Predictor(model).predict(SlideReader(slide), MPP, lambda *_: None))
    )
    return elapsed, *made[0]


def run(bench: Bench) -> None:
    model = _paper_model()[0]
    first = timed_prediction(model, composing.section(bench.real_data, 2, "jpeg"))[0]
    say("Coverslip: a model's first slide, a small one, with compiling", first, "s")
    codecs: tuple[Codec, ...] = ("jpeg", "jp2k")
    for codec in codecs:
        slide = composing.section(bench.real_data, GRID, codec)
        peer = wsinfer_on(slide, bench.real_data)
        elapsed, _, tiles = timed_prediction(model, slide)
        scored = ~np.isnan(tiles.scores[..., 0])
        say(f"Coverslip, {scored.sum()} tiles", elapsed, "s")
        ratio = scored.sum() / elapsed / (peer["tiles"] / peer["seconds"])
        judge(
            f"  tiles a second ({scored.sum() / elapsed:.0f}) against WSInfer's",
            ratio,
            "×",
            least=2.5,
        )
        scored.flat[np.flatnonzero(scored)[CHECKED_TILES:]] = False
        plain = Eager(Predictor(model).network)
        expected = score_tiles(
            plain, SlideReader(slide), tiles.grid, scored, unscored(tiles.grid, 2)
        )
        worst = np.abs(expected - tiles.scores)[scored].max()
        judge("  greatest difference from plain PyTorch", 1000 * worst, "thousandths", most=1)
