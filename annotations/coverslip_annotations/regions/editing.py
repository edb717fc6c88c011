"""Saving shapes. Nothing is overwritten: what a shape was becomes one of its revisions."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

import shapely
from django.db import transaction
from django.utils import timezone

from coverslip.accounts.models import User
from coverslip.api import Json, at_most
from coverslip.errors import BadInput, Conflict
from coverslip.projects.models import Role
from coverslip.slides.access import slide_for
from coverslip.slides.models import Slide
from coverslip_annotations.formats import Annotation
from coverslip_annotations.formats.geojson import annotation_from_feature
from coverslip_annotations.geometry import repair_drawn
from coverslip_annotations.regions import features, sheets
from coverslip_annotations.regions.labels import LabelBook
from coverslip_annotations.regions.models import Revision, Shape, ShapeState, Write

MAX_CHANGES = 5000
STATE_FIELDS = [each.attname for each in ShapeState._meta.fields]


@dataclass
class ShapeChange:
    """`base` is the version that the client saw, or null for a new shape. No feature deletes."""

    id: UUID
    base: UUID | None = None
    feature: Json | None = None


@dataclass
class ShapeWrite:
    """One gesture. Its `id`, made by the client, becomes the version of each shape in it."""

    id: UUID
    changes: list[ShapeChange] = field(metadata=at_most(MAX_CHANGES))


def _drawn(feature: object) -> Annotation:
    annotation = annotation_from_feature(feature)
    annotation.geometry = repair_drawn(annotation.geometry)
    if annotation.geometry.is_empty:
        raise BadInput("The shape has no extent.")
    return annotation


def _fill(shape: Shape, annotation: Annotation, labels: LabelBook) -> Shape:
    shape.geometry = shapely.to_geojson(annotation.geometry)
    shape.kind = features.kind_of(annotation, int(shapely.get_dimensions(annotation.geometry)))
    shape.label_id = labels.id_of(annotation.label, annotation.colour)
    shape.details = features.details_of(annotation)
    return shape


def apply_write(user: User, slide_id: int, write: ShapeWrite) -> None:
    """All of it or none of it, and only once however often it is sent."""
    # A stroke that was queued before its slide went to the bin must still arrive.
    slide = slide_for(user, slide_id, Role.ANNOTATOR, binned_too=True)
    if len({change.id for change in write.changes}) < len(write.changes) or not write.changes:
        raise BadInput("A write changes at least one shape, and each at most once.")
    drawn = {c.id: None if c.feature is None else _drawn(c.feature) for c in write.changes}
    with transaction.atomic():
        _commit(user, slide, write, drawn)


def _commit(
    user: User, slide: Slide, write: ShapeWrite, drawn: dict[UUID, Annotation | None]
) -> None:
    sheet = sheets.locked_sheet(slide)
    earlier, is_new = Write.objects.get_or_create(pk=write.id, defaults={"slide": slide})
    if earlier.slide_id != slide.pk:
        raise BadInput("Each write needs an id of its own.")
    if not is_new:
        return
    current = {shape.uid: shape for shape in slide.shapes.filter(uid__in=drawn)}
    for change in write.changes:
        shape = current.get(change.id)
        if change.base != (shape.version if shape else None):
            who = shape.editor.name if shape else "Someone"
            raise Conflict(f"{who} has changed this shape since you last saw it.")
        if shape is None and drawn[change.id] is None:
            raise BadInput("There is no such shape to delete.")

    sheets.record_edit(user, sheet)
    labels = LabelBook(slide.project_id)
    Revision.objects.bulk_create(
        Revision(shape=shape, **{name: getattr(shape, name) for name in STATE_FIELDS})
        for shape in current.values()
    )
    for uid, annotation in drawn.items():
        shape = current.get(uid) or Shape(slide=slide, uid=uid, author=user)
        if annotation:
            _fill(shape, annotation, labels)
            if annotation.proposed_by:
                shape.origin = Shape.Origin.MODEL
        shape.is_deleted = annotation is None
        shape.version, shape.sequence = write.id, sheet.sequence
        shape.editor, shape.edited_at = user, timezone.now()
        shape.is_verified, shape.batch = False, None
        shape.save()


def add_features(user: User, slide_id: int, given: Sequence[object]) -> list[UUID]:
    """Add shapes from plain GeoJSON. A feature with an id may be sent again without harm."""
    slide = slide_for(user, slide_id, Role.ANNOTATOR)
    if not 0 < len(given) <= MAX_CHANGES:
        raise BadInput(f"Send 1 to {MAX_CHANGES} features at a time, or import them as a file.")
    annotations = [_drawn(feature) for feature in given]
    drawn = {_uid(annotation.id): annotation for annotation in annotations}
    if len(drawn) < len(annotations):
        raise BadInput("Two features have the same id.")
    with transaction.atomic():
        sheets.locked_sheet(slide)
        labels = LabelBook(slide.project_id)
        new: dict[UUID, Annotation | None] = dict(drawn)
        for shape in slide.shapes.filter(uid__in=drawn):
            sent = _fill(Shape(), drawn[shape.uid], labels)
            if any(
                getattr(sent, f) != getattr(shape, f) for f in ("geometry", "label_id", "details")
            ):
                raise Conflict(f"The slide already has another shape with the id {shape.uid}.")
            del new[shape.uid]
        if new:
            changes = [ShapeChange(uid) for uid in new]
            _commit(user, slide, ShapeWrite(uuid.uuid4(), changes), new)
    return list(drawn)


def _uid(given: str | None) -> UUID:
    if given is None:
        return uuid.uuid4()
    try:
        return UUID(given)
    except ValueError:
        return uuid.uuid5(uuid.NAMESPACE_OID, given)
