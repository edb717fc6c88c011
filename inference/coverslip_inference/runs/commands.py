from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from coverslip.accounts.operations import shell_user
from coverslip.audit.log import record_shell_export
from coverslip.cli.output import existing_file, json_option, key_values, progress_bar, show
from coverslip.errors import BadInput, Refusal, UnreadableSlide
from coverslip.files import publishing
from coverslip.jobs.commands import wait_for
from coverslip.projects.commands import project_option, shell_project
from coverslip.slides.commands import fail_on, mpp_option, paths_argument
from coverslip.slides.reading.discovery import find_slides
from coverslip.slides.reading.integrity import open_whole
from coverslip.words import count
from coverslip_inference.runs import archives, operations
from coverslip_inference.runs.models import TrainedModel

model_argument = click.argument("model_name", metavar="MODEL")
owning_project_option = click.option(
    "--project", "project_name", help="Needed where two projects use the model's name."
)


def _named(model_name: str, project_name: str | None) -> TrainedModel:
    project_id = shell_project(project_name).pk if project_name else None
    return operations.runnable(operations.model_named(model_name, project_id))


@click.command()
@click.argument("recipe")
@project_option
@click.option("--name", required=True, help="The new model's name.")
@click.option("--set", "settings", multiple=True, callback=key_values, metavar="KEY=VALUE")
@click.option("--from", "parent_name", metavar="MODEL", help="Begin with this model's weights.")
@json_option
def train(
    recipe: str,
    project_name: str,
    name: str,
    settings: dict[str, str],
    parent_name: str | None,
    as_json: bool,
) -> None:
    """Train a model on a project's labels."""
    project = shell_project(project_name)
    for key, value in settings.items():
        if key.endswith("encoder") and Path(value).is_dir():
            settings[key] = str(Path(value).resolve())
    parent = operations.model_named(parent_name, project.pk).pk if parent_name else None
    order = operations.order_of(
        shell_user(), project.pk, recipe=recipe, settings=settings, parent=parent
    )
    model = operations.start_training(order, name)
    for note in model.snapshot.notes:
        click.echo(note, err=True)
    wait_for(model.job)
    model.refresh_from_db()
    text = f"Trained {model.name}. It stopped because {model.facts['stopped_because']}."
    show(model.facts, text, as_json)


def _line(row: dict[str, Any]) -> str:
    scores = [f"{name} {score:.3f}" for name, score in row["scores"].items()]
    found = [count(len(row["detections"]), "detection")] * (row["status"] == "ok" and not scores)
    return "\t".join([row["name"], row["status"], *scores, *found])


@click.command()
@model_argument
@paths_argument
@mpp_option
@owning_project_option
@json_option
def predict(
    model_name: str, paths: list[Path], mpp: float | None, project_name: str | None, as_json: bool
) -> None:
    """Score files and folders without adding them to a project. A bad file fails alone."""
    model = _named(model_name, project_name)
    if not (found := find_slides(paths)):
        raise BadInput("No slide or image was found among these files.")
    from coverslip_inference.runs import prediction

    predictor = prediction.predictor_for(model)
    rows: list[dict[str, Any]] = []
    with progress_bar("Scoring") as report:
        for number, files in enumerate(found):
            name = files.main.name
            try:
                if files.problem:
                    raise UnreadableSlide(files.problem)
                reader = open_whole(files.main)
                scale = prediction.known_scale(name, reader.source.mpp or mpp)
                progress = prediction.slide_progress(report, name, number, found)
                result = asdict(predictor.of_file(reader, scale, progress))
            except Refusal as error:
                result = asdict(prediction.FileResult("failed")) | {"error": str(error)}
            rows.append({"name": name} | result)
    show(rows, "\n".join(map(_line, rows)), as_json)
    fail_on([row["error"] for row in rows if "error" in row])


@click.group()
def models() -> None:
    """Move a model between projects or servers."""


@models.command("export")
@model_argument
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@owning_project_option
def export_model(model_name: str, file: Path, project_name: str | None) -> None:
    """Write a model's weights and card to one file."""
    model = _named(model_name, project_name)
    _, content = archives.exported(shell_user(), model.pk)
    record_shell_export(f"The model {model.name}", model.project_id)
    with publishing(file) as draft:
        draft.write_bytes(content)


@models.command("import")
@click.argument("file", type=existing_file)
@project_option
@click.option("--name", default="", help="Another name than the one in the file.")
@json_option
def import_model(file: Path, project_name: str, name: str, as_json: bool) -> None:
    """Add an exported model to a project."""
    project = shell_project(project_name, create=True)
    with file.open("rb") as content:
        model = archives.import_model(shell_user(), project.pk, file.name, content, name)
    wait_for(model.job)
    show({"id": model.pk, "name": model.name}, f"Imported {model.name}.", as_json)
