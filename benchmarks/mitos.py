"""`mitosis` on the MITOS test frames, beside small `hfcos` and `fcos` given the same time"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import data
from benchmarks.bench import Bench
from benchmarks.lab import Lab, minutes_of, say_figure, say_result, say_training
from coverslip_inference.metrics.intervals import Cases
from coverslip_inference.metrics.mitoses import MitosisArrays
from coverslip_inference.review.mitosis_results import sample_of
from coverslip_inference.review.models import Evaluation
from coverslip_inference.runs.models import TrainedModel

SMALL = {"mpp": 0.5, "patch": 128, "width": 64, "patches_per_epoch": 1000, "learning_rate": 0.0002}


def import_frames(lab: Lab, change: Callable[[data.Row], data.Row] = dict) -> None:
    folder = data.folder_of("mitos", lab.bench.real_data)
    rows = [change(row) for row in data.rows_of(folder / "images.csv")]
    lab.add_images("mitos", data.write_rows(Path(lab.bench.folder, f"{lab.name}.csv"), rows))
    lab.command("annotations", "import", folder / "labels.csv", "--verified", "--complete")


def _say_by_slide(model: TrainedModel) -> None:
    """With so few cases, only draws of frames show any spread."""
    evaluation = Evaluation.objects.filter(model=model).latest("pk")
    with np.load(evaluation.arrays_file) as stored:
        arrays = MitosisArrays(**stored)
    frames = (evaluation.result or {})["slides"]
    for case in (None, *sorted({frame["case"] for frame in frames})):
        own = {f["slide"]: str(f["slide"]) for f in frames if case in (None, f["case"])}
        drawn = sample_of(arrays, own, model).drawn(Cases(list(own.values())))
        for name in ("F1", "AP", "AR"):
            figure = drawn[name].figure()
            say_figure(
                f"  {case or 'all'}: {name}, interval by frames", vars(figure) if figure else None
            )


def run(bench: Bench) -> None:
    lab = Lab(bench, "mitos", import_frames)
    default = lab.train("mitosis")
    say_training(default, most=60)
    say_result(lab.evaluate(default), {"F1": 0.65})
    _say_by_slide(default)
    for recipe in ("hfcos", "fcos"):
        model = lab.train(recipe, max_minutes=round(minutes_of(default), 1), **SMALL)  # type: ignore[arg-type]
        say_training(model)
        say_result(lab.evaluate(model))
        _say_by_slide(model)
