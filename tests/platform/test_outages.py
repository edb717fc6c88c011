import errno
import socket
from contextlib import closing

import pytest
from django.db import connection, connections
from django.db.utils import load_backend

from coverslip.projects import operations


def answer_when(lab, monkeypatch, failure):
    monkeypatch.setattr(operations, "create_project", lambda *_: failure())
    lab.owner.raise_request_exception = False
    response = lab.owner.call("POST", "projects/", {"name": "n"})
    return response.status_code, response.json()["detail"]


def elsewhere(engine, **settings):
    """A connection to another database than the test's."""
    configured = connections.configure_settings({"default": {"ENGINE": engine, **settings}})
    return closing(load_backend(engine).DatabaseWrapper(configured["default"], "elsewhere"))


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_disk_is_named(lab, monkeypatch, number):
    def write():
        raise OSError(number, "No room")

    full = (507, "The server's disk is full. Nothing was saved.")
    assert answer_when(lab, monkeypatch, write) == full


def test_a_full_database_is_a_full_disk(lab, monkeypatch, tmp_path):
    def write():
        with elsewhere("django.db.backends.sqlite3", NAME=tmp_path / "small") as small:
            small.cursor().execute("PRAGMA max_page_count = 1")
            small.cursor().execute("CREATE TABLE notes (text)")

    assert answer_when(lab, monkeypatch, write)[0] == 507


def test_a_database_that_refuses_connections_is_named(lab, monkeypatch):
    def connect():
        place = {"NAME": "none", "HOST": "127.0.0.1", "PORT": unheard.getsockname()[1]}
        with elsewhere("django.db.backends.postgresql", **place) as away:
            away.cursor()

    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        status, line = answer_when(lab, monkeypatch, connect)
    assert (status, line) == (503, "The server's database does not answer. Try again in a moment.")


def test_a_wrong_statement_is_no_outage(lab, monkeypatch):
    def query():
        connection.cursor().execute("SELECT * FROM nowhere")

    assert answer_when(lab, monkeypatch, query)[0] == 500
