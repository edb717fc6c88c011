import re
import uuid

import pytest
from django.urls import URLResolver, get_resolver, is_valid_path

from tests.routes.table import (
    ADMIN,
    ANYONE,
    CALLERS,
    NAME_IN_BRACES,
    OWNER,
    READER,
    SIGNED_IN,
    TABLE,
)
from tests.routes.world import IN_BOTH, address

METHODS = ("get", "head", "post", "put", "patch", "delete")


def served(patterns, prefix=""):
    for pattern in patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from served(pattern.url_patterns, route)
        else:
            view = getattr(pattern.callback, "cls", None)
            methods = [name for name in METHODS if hasattr(view, name)] if view else ["get"]
            yield from (f"{method.upper()} {route}" for method in methods)


def absent(ids, names):
    """Ids of the same kind, which nothing has."""
    kinds = {int: 10**6, uuid.UUID: uuid.uuid4()}
    return {name: kinds[type(ids[name])] for name in names if type(ids[name]) in kinds}


def answer(response):
    """Without ids and times."""
    return response.status_code, re.sub(rb"[0-9a-f-]{36}|\d+", b"", response.body)


def is_confined(response):
    policy = response.get("Content-Security-Policy", "")
    is_strict = policy.startswith("default-src 'none';") and "unsafe" not in policy
    return is_strict or response.get("Content-Type") == "image/jpeg"


def is_hidden(row, caller):
    """Whether the caller must not even learn that what the request names exists."""
    if "{" not in row.path or row.path.startswith("users/"):
        return False
    return caller == SIGNED_IN or (caller == READER and not row.path.startswith("projects/"))


def test_the_table_has_every_route_and_no_other(world):
    matches = ((row, is_valid_path(address(row, world.ids(OWNER)))) for row in TABLE)
    listed = {f"{row.method} {match.route if match else row.path}" for row, match in matches}
    assert listed == set(served(get_resolver().url_patterns))


@pytest.mark.parametrize("row", TABLE, ids=str)
def test_a_request_needs_its_role_and_no_more(world, row):
    for rank, caller in enumerate(CALLERS):
        response = world.send(caller, row)
        status, seen = response.status_code, (caller, response.body[:300])
        if rank >= CALLERS.index(row.role):
            assert row.answer in response.body if row.answer else status < 400, seen
            assert is_confined(response), caller
        elif caller == ANYONE:
            assert status == 401, seen
        elif is_hidden(row, caller):
            unreal = world.send(caller, row, **absent(world.ids(caller), row.names))
            assert (status, response.body) == (404, unreal.body), seen
        else:
            assert status == 403, seen


@pytest.mark.parametrize("row", [row for row in TABLE if len(row.names) > 1], ids=str)
def test_an_id_from_the_other_project_is_as_good_as_none(world, row):
    """Whoever is in both projects may be refused in other words."""
    for name, nothing in absent(world.ids(OWNER), row.names).items():
        is_whose_request = name == NAME_IN_BRACES.search(row.path)[1]
        for caller in (OWNER,) if is_whose_request else (OWNER, IN_BOTH):
            mixed, unreal = (
                world.send(caller, row, **{name: each}) for each in (world.theirs[name], nothing)
            )
            is_refused = caller == IN_BOTH and 400 <= mixed.status_code < 500
            assert is_refused or answer(mixed) == answer(unreal), (caller, name)


@pytest.mark.parametrize(
    "row", [row for row in TABLE if row.names & {"reading", "upload"}], ids=str
)
def test_no_role_reaches_a_colleagues_reading_or_upload(world, row):
    for caller in (OWNER, ADMIN):
        assert world.send(caller, row, **world.ids(IN_BOTH)).status_code in (400, 404)


def test_lists_hold_nothing_of_another_project(world):
    lists = [row for row in TABLE if row.method == "GET" and row.role == SIGNED_IN]
    seen = {
        caller: b"".join(world.send(caller, row).body for row in lists)
        for caller in (ADMIN, SIGNED_IN)
    }
    for ours in (b"planted> project", b"ours owner", world.ours["root"].encode()):
        assert ours in seen[ADMIN]
        assert ours not in seen[SIGNED_IN]
