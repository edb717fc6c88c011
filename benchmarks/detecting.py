"""mm² a second of `mitosis`, beside full-size `hfcos` in plain PyTorch, and its memory"""

import numpy as np
import torch

from benchmarks import composing
from benchmarks.bench import Bench, judge, say, seconds
from benchmarks.lab import Lab
from benchmarks.mitos import import_frames
from coverslip.slides.reading.reader import SlideReader
from coverslip.synthetic.tissue import MPP
from coverslip_inference.detections.layers import examined_tissue
from coverslip_inference.detections.prediction import Predictor
from coverslip_inference.learning.encoders import Architecture
from coverslip_inference.learning.runners import Eager
from coverslip_inference.mitosis.counting import CELL_MM2
from coverslip_inference.mitosis.fcos import Hfcos
from coverslip_inference.mitosis.labels import SUBTYPES
from coverslip_inference.mitosis.recipes import RECIPES, FcosRecipe
from coverslip_inference.mitosis.scanning import Scanner

PAPER_PATCHES = 6


def run(bench: Bench) -> None:
    lab = Lab(bench, "mitos", import_frames)
    model = lab.train("mitosis")
    small, usual, large = (composing.section(bench.real_data, grid, "jpeg") for grid in (2, 5, 15))
    reader, recipe = SlideReader(usual), RECIPES["hfcos"]
    assert isinstance(recipe, FcosRecipe)

    # Its speed does not depend on its weights, and every patch counts as full of tissue.
    torch.manual_seed(0)
    scanner = Scanner(
        Eager(Hfcos(recipe, Architecture(recipe.encoder), None, SUBTYPES)), recipe.patch, recipe.mpp
    )
    grid = scanner.grid(reader.width, reader.height, MPP)
    wanted = np.zeros(grid.shape, bool)
    wanted[grid.shape[0] // 2, :PAPER_PATCHES] = True
    list(scanner.runner.map(grid.read(reader, wanted & (np.cumsum(wanted, 1) == 1))))
    elapsed = seconds(lambda: list(scanner.runner.map(grid.read(reader, wanted))))
    paper = PAPER_PATCHES * (grid.stride * recipe.mpp / 1000) ** 2 / elapsed
    say("hfcos, 1024 px patches and 256 channels", 1000 * paper, "thousandths of a mm²/s")

    predictor = Predictor(model)
    predictor.detect(SlideReader(small), MPP, None, lambda _: None)
    mm2 = examined_tissue(reader, MPP, None).sum() * CELL_MM2
    ours = mm2 / seconds(lambda: predictor.detect(reader, MPP, None, lambda _: None))
    say(f"mitosis, {mm2:.1f} mm² of tissue", ours, "mm²/s")
    judge("  against hfcos", ours / paper, "×", least=10)
    for slide in (usual, large):
        elapsed, megabytes = bench.measured("predict", model.name, slide, "--project", lab.name)
        mm2 = examined_tissue(SlideReader(slide), MPP, None).sum() * CELL_MM2
        say(f"`coverslip predict`, {mm2:.0f} mm² in {elapsed:.0f} s: peak memory", megabytes, "MB")
