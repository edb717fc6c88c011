"""A project in which a benchmark trains and evaluates. What a kept folder has is not made again."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from benchmarks import data
from benchmarks.bench import Bench, judge, say
from coverslip_inference.runs.models import TrainedModel


class Lab:
    def __init__(self, bench: Bench, name: str, fill: Callable[["Lab"], object]) -> None:
        self.bench, self.name = bench, name
        if name not in [project["name"] for project in bench.admin.get("projects/")]:
            fill(self)
        self.id = next(p["id"] for p in bench.admin.get("projects/") if p["name"] == name)

    def command(self, *arguments: object) -> Any:
        return self.bench.server.json(*arguments, "--project", self.name)

    def add_images(self, data_set: str, labels: Path) -> None:
        folder = data.folder_of(data_set, self.bench.real_data)
        scale = data.SCALES[data_set]
        self.command("slides", "add", folder, "--mpp", scale, "--labels", labels, "--in-place")

    def model(self, name: str) -> TrainedModel | None:
        rows = TrainedModel.objects.filter(project_id=self.id, name=name, card__isnull=False)
        return rows.first()

    def train(
        self, recipe: str, name: str = "", parent: str = "", **settings: object
    ) -> TrainedModel:
        name = name or recipe
        if not self.model(name):
            options = [
                part for pair in settings.items() for part in ("--set", "{}={}".format(*pair))
            ]
            self.command(
                "train", recipe, "--name", name, *options, *["--from", parent] * bool(parent)
            )
        model = self.model(name)
        assert model
        return model

    def evaluate(self, model: TrainedModel, split: str = "test") -> Any:
        return self.command("evaluate", model.name, "--split", split)


def minutes_of(model: TrainedModel) -> float:
    return float(model.facts.get("seconds", sum(epoch["seconds"] for epoch in model.history)) / 60)


def say_training(model: TrainedModel, most: float | None = None) -> None:
    epochs = sum(epoch["stage"] != "heads" for epoch in model.history)
    what = f"{model.name}: training, {epochs} epochs on {model.facts['device']}"
    if most:
        judge(what, minutes_of(model), "min", most=most)
    else:
        say(what, minutes_of(model), "min")


def say_figure(what: str, figure: dict[str, Any] | None, least: float | None = None) -> None:
    if figure is None:
        click.echo(f"  {what:<62} undefined")
        return
    interval = "" if figure["low"] is None else f" ({figure['low']:.3f} to {figure['high']:.3f})"
    verdict = (
        f"  (at least {least:g}: {'met' if figure['value'] >= least else 'MISSED'})"
        if least
        else ""
    )
    click.echo(f"  {what:<62}{figure['value']:>10.3f}{interval}{verdict}")


def say_result(result: dict[str, Any], targets: dict[str, float] | None = None) -> None:
    click.echo(
        f"    {result['n']} images of {result['cases']} cases; {len(result['left_out'])} left out"
    )
    for each in result.get("contrasts", ()):
        what = (
            f"  {each['name']}: AUC, {each['positives']} of {each['positives'] + each['negatives']}"
        )
        say_figure(what, each["auc"], (targets or {}).get(each["name"]))
    for each in result.get("measures", ()):
        say_figure(
            f"  {each['name']}, {each['of']}", each["figure"], (targets or {}).get(each["name"])
        )
