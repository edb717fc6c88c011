from click.testing import CliRunner
from django.utils.module_loading import import_string
from rest_framework.test import APIClient

from coverslip.accounts import operations
from coverslip.cli import COMMAND_MODULES

PASSWORD = "a long enough password"


def with_password(user):
    operations.set_password(user, operations.hash_password(PASSWORD))
    return user


def sign_in(name, password, browser=None, **extra):
    body = {"name": name, "password": password}
    browser = browser or APIClient(HTTP_HOST="localhost")
    return browser.post("/api/session/", body, format="json", **extra)


def join(client, link, name="newcomer", password=PASSWORD):
    body = {"secret": link.partition("#")[2], "name": name, "password": password}
    return client.post("/api/join/", body, format="json")


def command(name, *arguments):
    """What a command prints, run in this process."""
    found = import_string(f"{COMMAND_MODULES[name]}.{name}")
    done = CliRunner().invoke(found, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout
