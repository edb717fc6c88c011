"""Checks the type of a value that came from a file. A missing value counts as empty."""

import re
from typing import Any

from coverslip.errors import BadInput

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")

SCORE_NAMES = ("score", "probability", "confidence", "prob")


def as_object(value: object, what: str) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if value is None:
        return {}
    raise BadInput(f"Expected an object for {what}.")


def as_list(value: object, what: str) -> list[Any]:
    if isinstance(value, list):
        return value
    if value is None:
        return []
    raise BadInput(f"Expected a list for {what}.")


def as_text(value: object, what: str) -> str:
    if value is None:
        return ""
    if not isinstance(value, str | int | float):
        raise BadInput(f"Expected text for {what}.")
    text = str(value).strip()
    if _UNSTORABLE.search(text):
        raise BadInput(f"There is a character in {what} that is not text.")
    return text


def as_score(*records: object) -> float | None:
    """The first number under a name that a prediction's score goes by."""
    for record in records:
        for name, value in record.items() if isinstance(record, dict) else ():
            if name.casefold() in SCORE_NAMES and type(value) in (int, float):
                return float(value)
    return None
