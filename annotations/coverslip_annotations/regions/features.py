"""Between stored shapes, annotations and GeoJSON features."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cache
from typing import Any
from uuid import UUID

import numpy as np
import orjson
import shapely
from django.db.models import QuerySet
from shapely.geometry.base import BaseGeometry

from coverslip.accounts.models import User
from coverslip.errors import BadInput
from coverslip_annotations.formats import Annotation, RaterVote
from coverslip_annotations.formats.geojson import feature_properties
from coverslip_annotations.regions.models import Label, Revision, Shape

MAX_DETAILS_BYTES = 20_000
KINDS = (Shape.Kind.POINT, Shape.Kind.LINE, Shape.Kind.AREA)  # by dimension

Details = dict[str, Any] | None


def kind_of(annotation: Annotation, dimension: int) -> Shape.Kind:
    is_complete_area = annotation.is_complete_area and KINDS[dimension] == Shape.Kind.AREA
    return Shape.Kind.COMPLETE_AREA if is_complete_area else KINDS[dimension]


def details_of(annotation: Annotation) -> Details:
    details = {
        "name": annotation.name,
        "fields": annotation.fields,
        "votes": [asdict(vote) for vote in annotation.votes],
        "is_complete_area": annotation.is_complete_area,
    }
    if annotation.proposed_by:
        details["proposed_by"] = annotation.proposed_by
    if not any(details.values()):
        return None
    if len(orjson.dumps(details)) > MAX_DETAILS_BYTES:
        raise BadInput(
            f"A shape's name and fields may have {MAX_DETAILS_BYTES // 1000} kB at most."
        )
    return details


def _annotation(geometry: BaseGeometry, label: Label | None, details: Details) -> Annotation:
    facts = dict(details or {})
    facts["votes"] = [RaterVote(**vote) for vote in facts.get("votes", ())]
    return Annotation(
        geometry,
        label=label.name if label else None,
        colour=label.colour if label else None,
        **facts,
    )


def annotations_of(shapes: QuerySet[Shape], labels: Mapping[int, Label]) -> list[Annotation]:
    rows = list(shapes.order_by("pk").values_list("uid", "geometry", "label", "details"))
    geometries = shapely.from_geojson(np.array([text for _, text, *_ in rows], object))
    found = []
    for (uid, _, label_id, details), geometry in zip(rows, geometries, strict=True):
        found.append(_annotation(geometry, labels.get(label_id), details))
        found[-1].id = str(uid)
    return found


class FeatureWriter:
    """Stored geometry is GeoJSON already, and most shapes share their properties with others."""

    STATE = ("geometry", "label", "details", "version")

    def __init__(self, project_id: int) -> None:
        self._labels = cache(lambda: Label.objects.filter(project_id=project_id).in_bulk())
        self._name_of = cache(lambda user_id: User.objects.get(pk=user_id).name)
        self._shared_properties = cache(self._properties)

    def _properties(
        self,
        label_id: int | None,
        details: Details,
        version: UUID,
        author_id: int,
        origin: str,
        is_verified: bool,
    ) -> orjson.Fragment:
        label = self._labels().get(label_id)
        properties = feature_properties(_annotation(shapely.Point(), label, details))
        own = {"version": version, "origin": origin, "verified": is_verified}
        own["author"] = self._name_of(author_id)
        properties["coverslip"] = properties.get("coverslip", {}) | own
        return orjson.Fragment(orjson.dumps(properties))

    def _features(self, rows: Any) -> Iterator[dict[str, Any]]:
        for uid, geometry, *facts in rows:
            describe = self._shared_properties if facts[1] is None else self._properties
            yield {
                "type": "Feature",
                "id": uid,
                "geometry": orjson.Fragment(geometry),
                "properties": describe(*facts),
            }

    def of_shapes(self, shapes: QuerySet[Shape]) -> list[dict[str, Any]]:
        fields = ("uid", *self.STATE, "author", "origin", "is_verified")
        return list(self._features(shapes.order_by("pk").values_list(*fields)))

    def of_revisions(self, revisions: QuerySet[Revision]) -> list[dict[str, Any]]:
        fields = ("shape__uid", *self.STATE, "shape__author", "shape__origin")
        return list(self._features((*row, False) for row in revisions.values_list(*fields)))
