import pytest
from django.db import transaction
from django.test import override_settings

from tests.routes.world import World


@pytest.fixture(scope="package")
def shared_world(django_db_setup, django_db_blocker, tmp_path_factory):
    """In a transaction that lasts as long as this folder's tests."""
    data, slides = tmp_path_factory.mktemp("data"), tmp_path_factory.mktemp("slides")
    with (
        override_settings(DATA_DIR=data, SLIDE_ROOTS=[slides]),
        django_db_blocker.unblock(),
        transaction.atomic(),
    ):
        yield World(slides)
        transaction.set_rollback(True)


@pytest.fixture
def world(shared_world, db):
    return shared_world
