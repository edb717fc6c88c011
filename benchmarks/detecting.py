"""`mitosis` with subtypes on a slide composed of MITOS frames and AMi-Br crops: count and speed"""

from pathlib import Path

import click
import numpy as np
import shapely
import torch

from benchmarks import composing, data
from benchmarks.ami_br import import_crops
from benchmarks.bench import Bench, judge, say, seconds
from benchmarks.lab import Lab, say_training
from benchmarks.mitos import import_frames
from coverslip.jobs.running import run_job
from coverslip.slides.reading.reader import SlideReader
from coverslip_inference.detections.layers import examined_tissue
from coverslip_inference.detections.prediction import Predictor
from coverslip_inference.learning.encoders import Architecture
from coverslip_inference.learning.runners import Eager
from coverslip_inference.metrics.detection import UNMATCHED, match_centres
from coverslip_inference.mitosis.counting import CELL_MM2
from coverslip_inference.mitosis.fcos import Hfcos
from coverslip_inference.mitosis.labels import SUBTYPES
from coverslip_inference.mitosis.recipes import RECIPES, FcosRecipe
from coverslip_inference.mitosis.scanning import Scanner
from coverslip_inference.runs.models import TrainedModel

MPP = data.SCALES["mitos"]
USUAL_GRID, LARGE_GRID = 6, 16
PAPER_PATCHES = 5


def _fill(lab: Lab) -> None:
    import_frames(lab)
    import_crops(lab)


def model_with_subtypes(bench: Bench) -> tuple[Lab, TrainedModel]:
    lab = Lab(bench, "frames and crops", _fill)
    return lab, lab.train("mitosis", max_epochs=6)


def _count(lab: Lab, model: TrainedModel) -> None:
    path, figures = composing.carcinoma(lab.bench.real_data, USUAL_GRID)
    api, slide = lab.bench.admin, lab.bench.add(lab.id, path)
    run_job(api.post(f"models/{model.pk}/predict/", {"slides": [slide]})["id"])
    count = api.get(f"slides/{slide}/count/")
    fields = shapely.union_all(
        [shapely.geometry.shape(each["outline"]) for each in count["fields"]]
    )
    planted = [figure for figure in figures if fields.contains(shapely.Point(figure[:2]))]
    found = count["unconfirmed_detections"]
    places = (
        np.reshape(own, (-1, 2)) * MPP
        for own in ([(e["x"], e["y"]) for e in found], [f[:2] for f in planted])
    )
    matches = match_centres(next(places), np.array([each["score"] for each in found]), next(places))
    pairs = [
        (each["kind"], planted[n][2])
        for each, n in zip(found, matches, strict=True)
        if n != UNMATCHED
    ]
    subtyped = [said == truth for said, truth in pairs if truth != "mitosis"]
    crops = [sum(kind != "mitosis" for *_, kind in own) for own in (planted, figures)]
    click.echo(
        f"  The hot spot of {count['mm2']} mm² holds {len(planted)} of {len(figures)} figures, and "
        f"{crops[0]} of the {crops[1]} crops.\n  {len(found)} detections there: {len(pairs)} on "
        f"figures, {len(subtyped)} of those on crops, {sum(subtyped)} with the experts' subtype."
    )


def _full_size_hfcos(slide: Path) -> float:
    """mm² a second. That does not depend on its weights, and all of each patch counts as tissue."""
    reader, recipe = SlideReader(slide), RECIPES["hfcos"]
    assert isinstance(recipe, FcosRecipe)
    torch.manual_seed(0)
    network = Hfcos(recipe, Architecture(recipe.encoder), None, SUBTYPES)
    scanner = Scanner(Eager(network), recipe.patch, recipe.mpp)
    grid = scanner.grid(reader.width, reader.height, MPP)
    first = np.arange(np.prod(grid.shape)).reshape(grid.shape)
    scanner.detect(reader, grid, first < 1)
    elapsed = seconds(lambda: scanner.detect(reader, grid, first < PAPER_PATCHES))
    return PAPER_PATCHES * (grid.stride * recipe.mpp / 1000) ** 2 / elapsed


def _mm2(slide: Path) -> float:
    return float(examined_tissue(SlideReader(slide), MPP, None).sum() * CELL_MM2)


def run(bench: Bench) -> None:
    lab, model = model_with_subtypes(bench)
    say_training(model)
    _count(lab, model)
    small, usual, large = (
        composing.carcinoma(bench.real_data, n)[0] for n in (1, USUAL_GRID, LARGE_GRID)
    )
    paper = _full_size_hfcos(usual)
    say("hfcos, 1024 px and 256 channels, plain PyTorch", 1000 * paper, "thousandths of a mm²/s")
    predictor = Predictor(model)
    predictor.detect(SlideReader(small), MPP, None, lambda _: None)
    ours = _mm2(usual) / seconds(
        lambda: predictor.detect(SlideReader(usual), MPP, None, lambda _: None)
    )
    say(f"mitosis, {_mm2(usual):.1f} mm² of tissue", ours, "mm²/s")
    judge("  against hfcos", ours / paper, "×", least=10)
    for slide in (usual, large):
        elapsed, megabytes = bench.measured("predict", model.name, slide, "--project", lab.name)
        say(
            f"`coverslip predict`, {_mm2(slide):.0f} mm² in {elapsed:.0f} s: peak memory",
            megabytes,
            "MB",
        )
