"""Schemathesis seldom hits on a request that is right in all but one value. These are."""

from dataclasses import replace

import pytest

from tests.routes.table import ANYONE, OWNER, SIGNED_IN, TABLE, File
from tests.routes.world import LONG_RUN_EXAMPLES, filled

ODD_TEXTS = ["a\0", "\ud800", "é" * 5000]
ODD_NUMBERS = [2**63, -1, 1e308]
ODD_KINDS = [None]
ODD_SEGMENTS = ["9" * 30, "%00"]
if LONG_RUN_EXAMPLES:
    ODD_TEXTS += ["", "a\r\nb"]
    ODD_NUMBERS += [10**30, 2**31, 2**31 - 1, 0, 1e-320, float("nan"), float("inf")]
    ODD_KINDS += [[], {"a": {}}, "a", 1, True]
    ODD_SEGMENTS += [str(2**31 - 1), "%ff%0a"]


def variants(value):
    """The value with one part changed, in each way."""
    match value:
        case dict():
            yield from (value | {key: odd} for key, each in value.items() for odd in variants(each))
        case list():
            yield from ([odd, *value[1:]] for odd in variants(value[0]))
        case File():
            yield from (File(name, value.content) for name in ("a" * 999, "a.zip"))
            yield from (File(value.name, text) for text in ("\0", "PK\3\4", "file,x,y\n,,"))
            return
        case str():
            yield from ODD_TEXTS
        case int() | float():
            yield from ODD_NUMBERS
    yield from ODD_KINDS


def odd_paths(path):
    parts = path.split("/")
    for at, part in enumerate(parts):
        for odd in ODD_SEGMENTS if set(part) & set("{0123456789.") else ():
            rest = "_0.jpg" if "_0" in part else ""
            yield "/".join([*parts[:at], odd + rest, *parts[at + 1 :]])


@pytest.mark.parametrize("row", TABLE, ids=str)
def test_one_odd_value_never_fails_the_server(world, row):
    caller = OWNER if row.role in (ANYONE, SIGNED_IN) else row.role
    data = filled(row.data, world.ids(caller))
    requests = [replace(row, request=f"{row.method} {path}") for path in odd_paths(row.path)]
    requests += [replace(row, data=odd) for odd in variants(data) if data and isinstance(odd, dict)]
    failed = [
        f"{each} {each.data!s:.500}"
        for each in requests
        if world.send(caller, each).status_code >= 500
    ]
    assert not failed, "\n".join(failed)
