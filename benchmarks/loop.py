"""BACH and MITOS, once round the loop: a pool is reviewed, and the model learns again"""

import uuid
import zlib
from typing import Any

import click

from benchmarks import data
from benchmarks.bench import Bench, say
from benchmarks.lab import Lab, say_figure, say_training
from benchmarks.mitos import import_frames
from coverslip.jobs.running import run_job
from coverslip_inference.review.items import ERRORS
from coverslip_inference.runs.models import TrainedModel

POOL_CASES_OF_MITOS = ("H03", "H14", "case-0", "case-1")
SHOWN = ("DCIS: AUC", "IDC: AUC", "benign: AUC", "F1", "Precision", "Recall", "AP")


def _pooled(row: data.Row, is_chosen: bool) -> data.Row:
    return row | {"split": "pool"} if is_chosen and row["split"] == "train" else row


def _fill_bach(lab: Lab) -> None:
    rows = data.rows_of(data.folder_of("bach", lab.bench.real_data) / "labels.csv")
    rows = [_pooled(row, zlib.crc32(row["case"].encode()) % 2 == 0) for row in rows]
    lab.add_images("bach", data.write_rows(lab.bench.folder / "pooled.csv", rows))


def _finished(bench: Bench, started: Any) -> Any:
    run_job(started["job"]["id"])
    job = bench.admin.get(f"jobs/{started['job']['id']}/")
    assert job["state"] == "done", job["message"]
    return job["result"]


def _go_round(lab: Lab, model: TrainedModel) -> None:
    """The public labels are taken to be right, so each error's verdict is "model wrong"."""
    api = lab.bench.admin
    say_training(model)
    pool = _finished(lab.bench, api.post(f"models/{model.pk}/evaluate/", {"split": "pool"}))[
        "evaluation"
    ]
    for name in ERRORS:
        items = api.get(f"evaluations/{pool}/queue/", name=name)["items"]
        for item in items:
            verdict = {"id": str(uuid.uuid4()), "key": item["key"], "finding": "model-wrong"}
            api.post(f"evaluations/{pool}/verdicts/", verdict)
        say(f"  reviewed in the pool: {name}", len(items), "")
    ending = _finished(lab.bench, api.post(f"models/{model.pk}/learn-again/"))
    say_training(TrainedModel.objects.get(pk=ending["model"]))
    ids = ",".join(map(str, ending["evaluations"]))
    before, after = api.get(f"projects/{lab.id}/comparison/", evaluations=ids)["models"]
    for title, measures in (
        ("before", before["measures"]),
        ("after", after["measures"]),
        ("difference", after["differences"]),
    ):
        for measure in (each for each in measures if each["name"] in SHOWN):
            say_figure(f"  test split, {title}: {measure['name']}", measure["figure"])
    click.echo(f"    better on {len(after['fixed'])} images, worse on {len(after['broken'])}")


def run(bench: Bench) -> None:
    lab = Lab(bench, "bach with a pool", _fill_bach)
    _go_round(lab, lab.train("dcis", max_epochs=4))
    lab = Lab(
        bench,
        "mitos with a pool",
        lambda new: import_frames(
            new, lambda row: _pooled(row, row["case"] in POOL_CASES_OF_MITOS)
        ),
    )
    _go_round(lab, lab.train("mitosis", max_epochs=6))
