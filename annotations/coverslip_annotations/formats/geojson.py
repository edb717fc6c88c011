"""GeoJSON as QuPath reads and writes it."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any, BinaryIO

import numpy as np
import orjson
import shapely

from coverslip.errors import BadInput
from coverslip_annotations.formats import colours
from coverslip_annotations.formats.collector import UNBUILT, Collector
from coverslip_annotations.formats.model import Annotation, RaterVote
from coverslip_annotations.formats.values import as_list, as_object, as_score, as_text
from coverslip_annotations.geometry import from_geojson

MAX_CHILD_DEPTH = 64


def annotation_from_feature(feature: object) -> Annotation:
    """Its geometry is not repaired."""
    record = as_object(feature, "a feature")
    annotation = _described(record)
    annotation.geometry = from_geojson(record.get("geometry"))
    return annotation


def feature_properties(annotation: Annotation) -> dict[str, Any]:
    properties: dict[str, Any] = {"objectType": "annotation"}
    if annotation.name:
        properties["name"] = annotation.name
    if annotation.label:
        # QuPath 0.4 refuses a class that has no colour.
        channels = colours.to_channels(annotation.colour or colours.DEFAULT_COLOUR)
        properties["classification"] = {"name": annotation.label, "color": channels}
    elif annotation.colour:
        properties["color"] = colours.to_channels(annotation.colour)
    if annotation.fields or annotation.votes or annotation.is_complete_area:
        properties["coverslip"] = {
            "fields": annotation.fields,
            "votes": [{"rater": vote.rater, "label": vote.label} for vote in annotation.votes],
            "complete_area": annotation.is_complete_area,
        }
    if annotation.proposed_by:
        properties.setdefault("coverslip", {})["proposed_by"] = annotation.proposed_by
    return properties


def read(pieces: Iterable[object], collector: Collector) -> None:
    numbers = count(1)
    for piece in pieces:
        for record in piece if isinstance(piece, list) else [piece]:
            features = record.get("features", [record]) if isinstance(record, dict) else [record]
            for feature in as_list(features, "features"):
                collector.place = f"feature {next(numbers)}"
                _read_feature(as_object(feature, "a feature"), collector, depth=0)


def _read_feature(feature: dict[str, Any], collector: Collector, depth: int) -> None:
    if depth > MAX_CHILD_DEPTH:
        raise BadInput(f"Objects may be nested at most {MAX_CHILD_DEPTH} deep.")
    is_bare_geometry = "coordinates" in feature or "geometries" in feature
    geometry = feature if is_bare_geometry else feature.get("geometry")
    if geometry is None:
        collector.skip("a feature that has no geometry")
    elif isinstance(geometry, dict) and "geometries" in geometry:
        for member in as_list(geometry["geometries"], "geometries"):
            collector.add(member, _described({"properties": feature.get("properties")}))
    else:
        collector.add(geometry, _described(feature))
    if children := as_object(feature.get("properties"), "properties").get("childObjects"):
        for child in as_list(children, "childObjects"):
            _read_feature(as_object(child, "a child object"), collector, depth + 1)


def _described(feature: dict[str, Any]) -> Annotation:
    properties = as_object(feature.get("properties"), "properties")
    label, colour = _classification(properties.get("classification"))
    identifier = as_text(feature.get("id"), "the id")
    annotation = Annotation(
        UNBUILT,
        label or None,
        as_text(properties.get("name"), "the name"),
        colour=colour if label else _colour(properties),
        # Before 0.4, QuPath's id is the object's Java class.
        id=identifier if identifier and not identifier.endswith("Object") else None,
    )
    annotation.score = as_score(
        properties, properties.get("measurements"), properties.get("classification")
    )
    if "coverslip" in properties:
        _add_details(annotation, as_object(properties["coverslip"], "coverslip"))
    return annotation


def _classification(value: object) -> tuple[str, str | None]:
    if isinstance(value, list):
        value = {"names": value}
    if not isinstance(value, dict):
        return as_text(value, "the classification"), None
    names = [value["name"]] if "name" in value else as_list(value.get("names"), "names")
    return ": ".join([as_text(name, "the class name") for name in names]), _colour(value)


def _colour(owner: dict[str, Any]) -> str | None:
    value = owner.get("color", owner.get("colorRGB"))
    return colours.from_channels(value) or colours.from_java(value)


def _add_details(annotation: Annotation, details: dict[str, Any]) -> None:
    for name, value in as_object(details.get("fields"), "fields").items():
        annotation.fields[as_text(name, "a field's name")] = as_text(value, "a field's value")
    for entry in as_list(details.get("votes"), "votes"):
        vote = as_object(entry, "a vote")
        rater, label = as_text(vote.get("rater"), "a rater"), as_text(vote.get("label"), "a vote")
        if not (rater and label):
            raise BadInput("A vote needs a rater and a label.")
        annotation.votes.append(RaterVote(rater, label))
    if details.get("complete_area") not in (None, True, False):
        raise BadInput("Expected true or false for complete_area.")
    annotation.is_complete_area = bool(details.get("complete_area"))
    annotation.proposed_by = as_text(details.get("proposed_by"), "proposed_by")


def write(annotations: Sequence[Annotation], out: BinaryIO) -> None:
    out.write(b'{"type":"FeatureCollection","features":[')
    geometries = shapely.to_geojson(np.array([each.geometry for each in annotations], object))
    for index, annotation in enumerate(annotations):
        feature = {
            "type": "Feature",
            **({"id": annotation.id} if annotation.id else {}),
            "geometry": orjson.Fragment(geometries[index]),
            "properties": feature_properties(annotation),
        }
        out.write((b",\n" if index else b"\n") + orjson.dumps(feature))
    out.write(b"\n]}\n")
