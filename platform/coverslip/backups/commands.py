from dataclasses import asdict
from pathlib import Path

import click

from coverslip.accounts.models import SHELL_USER_NAME
from coverslip.audit.log import record, record_shell_export
from coverslip.audit.models import Action
from coverslip.backups import archive
from coverslip.cli.output import existing_file, json_option, progress_bar, show
from coverslip.words import count


def _show(done: str, manifest: archive.Manifest, as_json: bool) -> None:
    lines = [f"{done} the database and {count(manifest.files, 'file')}."]
    lines += [f"only referred to\t{path}" for path in manifest.only_referred_to]
    lines += [f"missing\t{path}" for path in manifest.missing]
    show(asdict(manifest), "\n".join(lines), as_json)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def backup(file: Path, as_json: bool) -> None:
    """Write the database, the slides and the models to one file. The server may be running."""
    with progress_bar("Backing up") as report:
        manifest = archive.back_up(file, report)
    record_shell_export(f"A backup of everything, to {file.resolve()}")
    _show("Backed up", manifest, as_json)


@click.command()
@click.argument("file", type=existing_file)
@json_option
def restore(file: Path, as_json: bool) -> None:
    """Fill an empty data folder and database from a backup."""
    with progress_bar("Restoring") as report:
        manifest = archive.restore(file, report)
    record(Action.RESTORED, SHELL_USER_NAME, f"From {file.resolve()}")
    _show("Restored", manifest, as_json)
