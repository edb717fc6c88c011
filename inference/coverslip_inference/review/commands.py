from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from coverslip.accounts.operations import shell_user
from coverslip.cli.output import existing_file, json_option, key_values, show
from coverslip.jobs.commands import wait_for
from coverslip.projects.commands import project_option, shell_project
from coverslip.slides.models import Split
from coverslip.words import count
from coverslip_inference.review import comparing, importing, tables
from coverslip_inference.review.models import Evaluation
from coverslip_inference.review.operations import start_evaluation
from coverslip_inference.runs.operations import model_named

split_option = click.option(
    "--split", default="test", show_default=True, type=click.Choice(Split.values)
)


def _evaluated(model_name: str, project_name: str, split: str) -> Evaluation:
    model = model_named(model_name, shell_project(project_name).pk)
    evaluation = start_evaluation(shell_user(), model.pk, Split(split))
    wait_for(evaluation.job)
    evaluation.refresh_from_db()
    return evaluation


def _in_words(name: str, figure: dict[str, Any] | None, undefined_because: str | None) -> str:
    return f"{name} {tables.with_interval(figure)}{'' if figure else f'. {undefined_because}'}"


def _lines(result: dict[str, Any]) -> Iterator[str]:
    slides, cases = count(result["n"], "slide"), count(result["cases"], "case")
    yield f"{slides} of {cases}. Intervals are 95%, by case."
    for each in result.get("contrasts", ()):
        yield _in_words(f"{each['name']}: AUC", each["auc"], each["undefined_because"])
    for each in result.get("measures", ()):
        yield f"{_in_words(each['name'], each['figure'], each['undefined_because'])}\t{each['of']}"
    for slide in result["slides"]:
        if slide.get("call") != slide.get("diagnosis"):
            yield "{outcome}\t{name}\t{diagnosis}, called {call}".format(**slide)
    for slide in result["left_out"]:
        yield f"left out\t{slide['name']}\t{slide['reason']}"
    for name in result["corrected"]:
        yield f"corrected\t{name}\tIts labels changed after a model's output was seen."


@click.command()
@click.argument("model_name", metavar="MODEL")
@project_option
@split_option
@json_option
def evaluate(model_name: str, project_name: str, split: str, as_json: bool) -> None:
    """Score a split and list the model's errors."""
    result = _evaluated(model_name, project_name, split).result or {}
    show(result, "\n".join(_lines(result)), as_json)


@click.command()
@click.argument("model_names", metavar="MODEL...", nargs=-1, required=True)
@project_option
@split_option
@json_option
def compare(model_names: tuple[str, ...], project_name: str, split: str, as_json: bool) -> None:
    """Evaluate models side by side. Runs that differ only in their seed give mean ± sd."""
    ids = [_evaluated(name, project_name, split).pk for name in model_names]
    evaluations = comparing.comparable(shell_user(), shell_project(project_name).pk, ids)
    found, table = asdict(comparing.compare(evaluations)), tables.table_2(evaluations)
    slides, cases = count(found["n"], "slide"), count(found["cases"], "case")
    lines = [f"On the {slides} of {cases} that all of them counted, with the same labels."]
    lines += ["\t".join(row) for row in table]
    lines += [f"left out\t{name}" for name in found["not_shared"]]
    for model in found["models"][1:]:
        fixed, broken = len(model["fixed"]), len(model["broken"])
        lines.append(
            f"\n{model['model_name']} minus {model_names[0]}: fixes {fixed}, breaks {broken}"
        )
        lines += [
            _in_words(d["name"], d["figure"], d["undefined_because"]) for d in model["differences"]
        ]
    show(found | {"table": table}, "\n".join(lines), as_json)


@click.group()
def predictions() -> None:
    """Bring in what other people's models predict."""


@predictions.command("import")
@click.argument("files", nargs=-1, required=True, type=existing_file)
@project_option
@click.option("--name", required=True, help="The name of the model that made them.")
@click.option("--threshold", default=0.5, show_default=True, help="The least score that is a call.")
@click.option("--class", "renamed", multiple=True, callback=key_values, metavar="THEIRS=OURS")
@json_option
def import_predictions(
    files: tuple[Path, ...],
    project_name: str,
    name: str,
    threshold: float,
    renamed: dict[str, str],
    as_json: bool,
) -> None:
    """Import slide scores (CSV), WSInfer's tile scores, or detections (GeoJSON, COCO, CSV)."""
    project = shell_project(project_name)
    with ExitStack() as stack:
        opened = [(file.name, stack.enter_context(file.open("rb"))) for file in files]
        model = importing.start_import(shell_user(), project.pk, name, opened, threshold, renamed)
    result = wait_for(model.job)
    for problem in result["problems"]:
        click.echo(problem, err=True)
    show(result, f"Imported {model.name} for {count(result['scored'], 'slide')}.", as_json)
