import click

from coverslip.accounts.operations import shell_user, user_named
from coverslip.errors import Conflict
from coverslip.projects import operations
from coverslip.projects.models import Project, Role

project_option = click.option("--project", "project_name", required=True, metavar="NAME")


def shell_project(name: str, *, create: bool = False) -> Project:
    return operations.project_named(shell_user(), name, create=create)


@click.group()
def members() -> None:
    """Give users roles in a project."""


@members.command()
@click.argument("name")
@project_option
@click.option("--role", required=True, type=click.Choice(Role.values))
def add(name: str, project_name: str, role: str) -> None:
    """Add a user to a project, or change their role."""
    member = user_named(name)
    if not member.is_active:
        raise Conflict(f"{member.name} is deactivated. Reactivate them first.")
    project = shell_project(project_name, create=True)
    operations.set_role(shell_user(), project.pk, member.pk, Role(role))
    click.echo(f"{member.name} is now {role} in {project.name}.")
