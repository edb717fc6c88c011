import sys

import click

from coverslip.accounts.operations import shell_user
from coverslip.audit.log import record_shell_export
from coverslip.projects.commands import project_option, shell_project
from coverslip.spreadsheets import write_csv
from coverslip_inference.detections.counts import count_rows


@click.command()
@project_option
def counts(project_name: str) -> None:
    """Print each slide's mitotic count as CSV."""
    project = shell_project(project_name)
    rows = list(count_rows(shell_user(), project.pk))
    record_shell_export("Mitotic counts", project.pk)
    write_csv(rows, sys.stdout.buffer)
