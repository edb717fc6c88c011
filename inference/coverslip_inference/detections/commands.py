import sys

import click

from coverslip.accounts.operations import shell_user
from coverslip.projects.commands import project_option, shell_project
from coverslip.spreadsheets import write_csv
from coverslip_inference.detections.counts import count_rows


@click.command()
@project_option
def counts(project_name: str) -> None:
    """Print each slide's mitotic count as CSV."""
    rows = list(count_rows(shell_user(), shell_project(project_name).pk))
    write_csv(rows, sys.stdout.buffer)
