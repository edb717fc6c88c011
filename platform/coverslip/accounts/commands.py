from dataclasses import asdict

import click

from coverslip.accounts import administration, operations
from coverslip.accounts.api import person_of
from coverslip.accounts.models import SHELL_USER_NAME
from coverslip.accounts.operations import shell_user, user_named
from coverslip.cli.output import json_option, show

name_argument = click.argument("name")


@click.group()
def users() -> None:
    """Add users, make password links, and change who may enter."""


@users.command()
@name_argument
@click.option("--admin", is_flag=True, help="May enter every project.")
@json_option
def add(name: str, admin: bool, as_json: bool) -> None:
    """Add a user and print their API token, which is shown only now."""
    user = operations.create_user(name, is_admin=admin, by=SHELL_USER_NAME)
    token = operations.issue_token(user, by=SHELL_USER_NAME)
    show({"name": user.name, "token": token}, f"Added {user.name}. API token: {token}", as_json)


@users.command("list")
@json_option
def list_users(as_json: bool) -> None:
    """List everyone who has an account."""
    people = [person_of(each) for each in administration.people(shell_user())]
    lines = [
        each.name + "\tadministrator" * each.is_admin + "\tdeactivated" * (not each.is_active)
        for each in people
    ]
    show([asdict(each) for each in people], "\n".join(lines), as_json)


@users.command()
@name_argument
def link(name: str) -> None:
    """Print a one-time link with which the user sets a new password, and sign them out."""
    address = administration.issue_password_link(shell_user(), user_named(name).pk)
    click.echo(address)
    if address.startswith("/"):
        click.echo("Put the server's address before it.", err=True)


@users.command()
@name_argument
def deactivate(name: str) -> None:
    """Shut a user out, and end their sessions and tokens. Their work stays."""
    user = user_named(name)
    administration.change_standing(shell_user(), user.pk, is_active=False)
    click.echo(f"{user.name} is deactivated.")


@users.command()
@name_argument
def reactivate(name: str) -> None:
    """Let a user in again, with the roles that they had."""
    user = user_named(name)
    administration.change_standing(shell_user(), user.pk, is_active=True)
    click.echo(f"{user.name} is active.")


@users.command("admin")
@name_argument
@click.option("--revoke", is_flag=True, help="Make them an ordinary user again.")
def make_admin(name: str, revoke: bool) -> None:
    """Make a user an administrator."""
    user = user_named(name)
    administration.change_standing(shell_user(), user.pk, is_admin=not revoke)
    click.echo(f"{user.name} is {'not ' * revoke}an administrator.")
