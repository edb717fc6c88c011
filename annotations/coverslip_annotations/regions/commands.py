import sys
from pathlib import Path

import click

from coverslip.accounts.operations import shell_user
from coverslip.audit.log import record_shell_export
from coverslip.cli.output import existing_file, json_option, show
from coverslip.errors import BadInput
from coverslip.files import publishing
from coverslip.jobs.commands import wait_for
from coverslip.projects.commands import project_option, shell_project
from coverslip.slides.matching import SlideMatcher
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip_annotations.formats import (
    EXPORT_FORMATS,
    FORMATS,
    SlideFrame,
    read_annotations,
    write_annotations,
)
from coverslip_annotations.regions import exporting
from coverslip_annotations.regions.batches import undo_import
from coverslip_annotations.regions.importing import ImportOptions, start_import

file_argument = click.argument("file", type=existing_file)
slide_option = click.option("--slide", "slide_name", metavar="NAME")
format_option = click.option(
    "--format", type=click.Choice(FORMATS), help="Needed only where the content cannot tell."
)


def _slide(project_id: int, name: str | None) -> Slide | None:
    slides = Slide.objects.listed().filter(project_id=project_id).defer("levels")
    return SlideMatcher(slides).find(name) if name else None


@click.group()
def annotations() -> None:
    """Import, export and convert annotation files."""


@annotations.command("import")
@file_argument
@project_option
@slide_option
@format_option
@click.option("--verified", is_flag=True, help="Take the shapes as already verified.")
@click.option(
    "--complete", is_flag=True, help="The images are completely labelled for its classes."
)
@json_option
def import_file(
    file: Path,
    project_name: str,
    slide_name: str | None,
    format: str | None,
    verified: bool,
    complete: bool,
    as_json: bool,
) -> None:
    """Add a file's shapes to slides: all of them or none."""
    project = shell_project(project_name)
    slide = _slide(project.pk, slide_name)
    options = ImportOptions(slide.pk if slide else None, format or "", verified, complete)
    with file.open("rb") as content:
        report = wait_for(start_import(shell_user(), project.pk, file.name, content, options))
    for note in report["skipped"]:
        click.echo(note, err=True)
    text = f"Added {report['added']} shapes; {report['already_there']} were already there."
    if report["batch"]:
        text += f" To undo: coverslip annotations undo {report['batch']}"
    show(report, text, as_json)


@annotations.command()
@click.argument("batch", type=int)
def undo(batch: int) -> None:
    """Take back an import. Shapes that have been edited since stay."""
    undo_import(shell_user(), batch)


@annotations.command()
@project_option
@slide_option
@click.option("--format", default="geojson", type=click.Choice(EXPORT_FORMATS))
@click.option("--output", type=click.Path(dir_okay=False, path_type=Path), help="Default: stdout.")
def export(project_name: str, slide_name: str | None, format: str, output: Path | None) -> None:
    """Write a slide's shapes or, without --slide, the whole project's."""
    project = shell_project(project_name)
    slide = _slide(project.pk, slide_name)
    record_shell_export(
        f"Annotations of {slide.name if slide else 'all slides'}, as {format}", project.pk
    )
    if output is None:
        exporting.export(project.pk, slide, format, sys.stdout.buffer)
        return
    with publishing(output) as draft, draft.open("wb") as out:
        exporting.export(project.pk, slide, format, out)


@annotations.command()
@file_argument
@click.option("--to", default="geojson", type=click.Choice(["geojson", "asap"]))
@format_option
@click.option("--slide-file", type=existing_file, help="The slide, which only NDPA needs.")
def convert(file: Path, to: str, format: str | None, slide_file: Path | None) -> None:
    """Print a file's shapes in another format."""

    def frame() -> SlideFrame:
        if slide_file is None:
            raise BadInput(f"{file.name}: its coordinates need its slide. Give --slide-file.")
        slide = SlideReader(slide_file)
        source = slide.source
        return SlideFrame(slide_file.name, slide.width, slide.height, source.mpp, source.metadata())

    reading = read_annotations(file, format=format, frame=frame)
    for note in reading.skipped:
        click.echo(note, err=True)
    nowhere = SlideFrame(file.stem, 0, 0, None)
    write_annotations(to, [(nowhere, reading.annotations)], sys.stdout.buffer)
