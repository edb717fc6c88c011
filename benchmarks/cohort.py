"""`dcis` on 90 composed slides, from diagnoses alone and then with some outlines"""

from pathlib import Path

import numpy as np
import shapely
from sklearn.metrics import roc_auc_score

from benchmarks import composing, data
from benchmarks.bench import Bench, judge, say, seconds
from benchmarks.lab import Lab, say_result, say_training
from coverslip.slides.reading.reader import SlideReader
from coverslip_annotations.formats import read_annotations
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.tumours.prediction import Predictor


def _say_tiles(model: TrainedModel, folder: Path) -> None:
    """Every tissue tile of the test slides; it is a lesion's if its middle lies in that field."""
    model.settings["scan"] = "full"
    predictor, lesions, truths, scores = Predictor(model), model.classes.lesions, [], []
    for slide in model.project.slides.filter(split="test"):
        tiles = predictor.predict(
            SlideReader(slide.file), slide.mpp or 0, lambda *_: None, slide.digest
        )[1]
        is_tissue = ~np.isnan(tiles.scores[..., 0])
        outlines = read_annotations((folder / slide.name).with_suffix(".geojson")).annotations
        areas = [
            shapely.union_all([o.geometry for o in outlines if o.label == name]) for name in lesions
        ]
        truths.append(
            np.stack([shapely.intersects_xy(a, *tiles.grid.centres()) for a in areas], -1)[
                is_tissue
            ]
        )
        scores.append(tiles.scores[is_tissue])
    truth, score = np.concatenate(truths), np.concatenate(scores)
    for index, name in enumerate(lesions):
        area = roc_auc_score(truth[:, index], score[:, index])
        judge(f"  {name}: tile AUC, {truth[:, index].sum()} of {len(truth)}", area, "", least=0.9)
    judge("  any lesion: tile AUC", roc_auc_score(truth.any(1), score.sum(1)), "", least=0.9)


def run(bench: Bench) -> None:
    folder = composing.cohort(bench.real_data)
    labels = folder / "labels.csv"
    lab = Lab(
        bench,
        "cohort",
        lambda new: new.command("slides", "add", folder, "--labels", labels, "--in-place"),
    )
    weak = lab.train("dcis", "diagnoses alone")
    say_training(weak)
    say_result(lab.evaluate(weak))
    _say_tiles(weak, folder)

    outlined = [
        r["file"] for r in data.rows_of(labels) if (r["diagnosis"], r["split"]) == ("DCIS", "train")
    ][::3]
    for name in outlined:
        lab.command(
            "annotations",
            "import",
            (folder / name).with_suffix(".geojson"),
            "--slide",
            name,
            "--verified",
        )
    name = f"with outlines {bench.run_name}"
    again = seconds(lambda: lab.train("dcis", name, parent=weak.name))
    say("slides that got outlines", len(outlined), "")
    judge("learning again from them, the whole command", again, "s", most=30)
    partial = lab.train("dcis", name)
    say_result(lab.evaluate(partial))
    _say_tiles(partial, folder)
