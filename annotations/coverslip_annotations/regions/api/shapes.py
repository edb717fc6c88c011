from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

import orjson
from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import Json, View, reply, schema
from coverslip.errors import BadInput, NotFound
from coverslip.slides.access import slide_for
from coverslip_annotations.regions import editing, sheets, verification
from coverslip_annotations.regions.features import FeatureWriter
from coverslip_annotations.regions.models import Revision, Shape

DELETED_SHOWN = 200


@dataclass
class Since:
    since: int | None = None


@dataclass
class ShapeCollection:
    """A GeoJSON FeatureCollection. Unless it `is_whole`, it holds what changed after `since`."""

    type: str
    features: list[Json]
    sequence: int
    is_whole: bool
    deleted: dict[str, str]  # each shape's id, with the version that deleted it


@dataclass
class ShapeRevision:
    feature: Json
    is_deleted: bool
    editor: str
    edited_at: datetime


def _json(value: object, status: int = 200) -> HttpResponse:
    return HttpResponse(orjson.dumps(value), "application/json", status=status)


def _collection(features: list[dict[str, Any]]) -> dict[str, Any]:
    return {"type": "FeatureCollection", "features": features}


def _with_editors(
    features: list[dict[str, Any]], rows: QuerySet[Shape] | QuerySet[Revision]
) -> list[ShapeRevision]:
    facts = rows.order_by("pk").values_list("is_deleted", "editor__name", "edited_at")
    return [ShapeRevision(feature, *row) for feature, row in zip(features, facts, strict=False)]


class AnnotationsView(View):
    @schema(query=Since, returns=ShapeCollection)
    def get(self, request: Request, slide_id: int) -> HttpResponse:
        """The slide's shapes as GeoJSON."""
        slide = slide_for(self.user, slide_id)
        # The sequence is read first: a write in between then comes twice, never not at all.
        sheet, since = sheets.sheet_of(slide), self.query(Since).since
        is_whole = since is None or not sheet.reload_sequence <= since <= sheet.sequence
        if since == sheet.sequence:  # Every open viewer asks this every two seconds.
            return _json(ShapeCollection("FeatureCollection", [], since, False, {}))
        shapes = Shape.objects.published().filter(slide=slide)
        changed = shapes if is_whole else shapes.filter(sequence__gt=since)
        gone = changed.filter(is_deleted=True).values_list("uid", "version")
        return _json(
            ShapeCollection(
                type="FeatureCollection",
                features=[*FeatureWriter(slide.project_id).of_shapes(changed.live())],
                sequence=sheet.sequence,
                is_whole=is_whole,
                deleted={str(uid): str(version) for uid, version in gone},
            )
        )

    @schema(body=OpenApiTypes.OBJECT, returns=OpenApiTypes.OBJECT, status=201)
    def post(self, request: Request, slide_id: int) -> HttpResponse:
        """Add a Feature, or a FeatureCollection; the answer is the same kind, as stored."""
        slide = slide_for(self.user, slide_id)
        body: Any = request.data
        is_collection = isinstance(body, dict) and body.get("type") == "FeatureCollection"
        given = (
            body.get("features") if is_collection else body if isinstance(body, list) else [body]
        )
        if not isinstance(given, list):
            raise BadInput("A FeatureCollection needs a list of features.")
        ids = editing.add_features(self.user, slide_id, given)
        stored = FeatureWriter(slide.project_id).of_shapes(slide.shapes.filter(uid__in=ids))
        is_single = not is_collection and isinstance(body, dict)
        return _json(stored[0] if is_single else _collection(stored), 201)


class WritesView(View):
    @schema(body=editing.ShapeWrite)
    def post(self, request: Request, slide_id: int) -> Response:
        """Create, change and delete shapes at once. 409: one of them has changed meanwhile."""
        editing.apply_write(self.user, slide_id, self.body(editing.ShapeWrite))
        return reply()


class RevisionsView(View):
    @schema(returns=list[ShapeRevision])
    def get(self, request: Request, slide_id: int, shape_id: UUID) -> HttpResponse:
        """A shape's revisions, newest first. To restore one, write its feature again."""
        slide = slide_for(self.user, slide_id)
        now = Shape.objects.published().filter(slide=slide, uid=shape_id)
        if not now.exists():
            raise NotFound("There is no such shape.")
        writer, past = FeatureWriter(slide.project_id), Revision.objects.filter(shape__in=now)
        revisions = _with_editors(writer.of_revisions(past), past)
        return _json([*_with_editors(writer.of_shapes(now), now), *reversed(revisions)])


class DeletedView(View):
    @schema(returns=list[ShapeRevision])
    def get(self, request: Request, slide_id: int) -> HttpResponse:
        """The shapes that were deleted last."""
        slide = slide_for(self.user, slide_id)
        latest = slide.shapes.filter(is_deleted=True).order_by("-sequence")[:DELETED_SHOWN]
        shapes = Shape.objects.filter(pk__in=list(latest.values_list("pk", flat=True)))
        found = _with_editors(FeatureWriter(slide.project_id).of_shapes(shapes), shapes)
        return _json(sorted(found, key=lambda each: each.edited_at, reverse=True))


class AsSubmittedView(View):
    @schema(returns=list[ShapeRevision])
    def get(self, request: Request, slide_id: int) -> HttpResponse:
        """What the shapes that have changed since the slide was submitted were then."""
        slide = slide_for(self.user, slide_id)
        past = verification.as_submitted(sheets.sheet_of(slide))
        return _json(_with_editors(FeatureWriter(slide.project_id).of_revisions(past), past))
