"""What an operation has checked stays true until it commits, on either database."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connection

from coverslip.accounts.operations import create_user
from coverslip.errors import Conflict
from coverslip.projects import operations
from coverslip.projects.models import Project


@pytest.mark.django_db(transaction=True)
def test_two_at_once_cannot_both_pass_a_check(monkeypatch):
    user, both_checked, create = create_user("owner"), threading.Barrier(2), Project.objects.create

    def create_once_both_have_checked(**fields):
        with suppress(threading.BrokenBarrierError):
            both_checked.wait(0.5)
        return create(**fields)

    def attempt(_):
        with suppress(Conflict):
            operations.create_project(user, "Breast")
        connection.close()

    monkeypatch.setattr(Project.objects, "create", create_once_both_have_checked)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(attempt, range(2)))
    assert Project.objects.count() == 1
