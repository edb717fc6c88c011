"""What the server sends, as data frames whose columns and types do not depend on the rows."""

import io
import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

ANNOTATION_TYPES = {
    "slide": "Int64",
    **dict.fromkeys(("file", "id", "label", "name", "type"), "string"),
    **dict.fromkeys(("x", "y"), "float64"),
    **dict.fromkeys(("author", "origin", "proposed_by"), "string"),
    **dict.fromkeys(("verified", "complete_area"), "bool"),
    **dict.fromkeys(("geometry", "fields", "votes"), "object"),
}
# Every other column of a study's tables is text, so that the case "007" is not the case "7".
STUDY_TYPES = {
    **dict.fromkeys(("item", "position", "version"), "Int64"),
    **dict.fromkeys(("x", "y", "seconds"), "float64"),
    **dict.fromkeys(("is last", "flagged", "adjudicated"), "boolean"),
}
# The server's guard against spreadsheets that would run a cell as a formula.
APOSTROPHE = re.compile(r"^'(?= *[=+\-@\t\r])")


def annotation_row(slide: int, file: str, feature: Mapping[str, Any]) -> dict[str, Any]:
    properties, geometry = feature["properties"], feature["geometry"]
    x, y = geometry["coordinates"] if geometry["type"] == "Point" else (None, None)
    return {
        "slide": slide,
        "file": file,
        "id": feature["id"],
        "label": properties.get("classification", {}).get("name"),
        "name": properties.get("name"),
        "type": geometry["type"],
        "x": x,
        "y": y,
        "geometry": geometry,
        "complete_area": False,
        "fields": {},
        "votes": [],
        **properties["coverslip"],
    }


def of_annotations(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(ANNOTATION_TYPES)).astype(ANNOTATION_TYPES)


def of_study_table(content: bytes) -> pd.DataFrame:
    columns = pd.read_csv(io.BytesIO(content), nrows=0).columns
    types = {name: STUDY_TYPES.get(name, "string") for name in columns}
    frame = pd.read_csv(io.BytesIO(content), dtype=types, keep_default_na=False, na_values=[""])
    for name in columns.difference(list(STUDY_TYPES)):
        frame[name] = frame[name].str.replace(APOSTROPHE, "", regex=True)
    if "cast at" in frame:
        frame["cast at"] = pd.to_datetime(frame["cast at"], utc=True)
    return frame.rename(columns=lambda name: APOSTROPHE.sub("", name))
