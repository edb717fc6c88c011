import sys
from dataclasses import asdict
from datetime import UTC, datetime

import click

from coverslip.accounts.operations import shell_user
from coverslip.audit.log import record_shell_export
from coverslip.audit.models import Action
from coverslip.audit.reading import EventFilter, entries, events_for, rows
from coverslip.cli.output import json_option, show
from coverslip.projects.commands import shell_project
from coverslip.spreadsheets import write_csv


@click.command()
@click.option("--project", "project_name", metavar="NAME")
@click.option("--action", type=click.Choice(Action.values), metavar="ACTION")
@click.option("--search", default="", help="Words in a name, a detail or an address.")
@click.option("--since", type=click.DateTime(), metavar="DATE", help="In UTC.")
@click.option("--before", type=click.DateTime(), metavar="DATE", help="In UTC.")
@json_option
def audit(
    project_name: str | None,
    action: str | None,
    search: str,
    since: datetime | None,
    before: datetime | None,
    as_json: bool,
) -> None:
    """Print the audit log as CSV, newest first."""
    user, project_id = shell_user(), shell_project(project_name).pk if project_name else None
    since, before = (each and each.replace(tzinfo=UTC) for each in (since, before))
    wanted = EventFilter(Action(action) if action else None, search, since, before)
    events = events_for(user, project_id, wanted)
    record_shell_export("The audit log", project_id)
    if as_json:
        show([asdict(each) for each in entries(user, events)], "", as_json)
    else:
        write_csv(rows(user, events), sys.stdout.buffer)
