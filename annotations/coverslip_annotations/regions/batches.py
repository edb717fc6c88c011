"""An import's rows: written hidden, and removed again if it fails or is undone."""

from typing import Any

from django.db import transaction

from coverslip.accounts.models import User
from coverslip.projects.access import fetch, project_for
from coverslip.projects.models import Role
from coverslip.rows import insert_rows
from coverslip_annotations.regions import sheets
from coverslip_annotations.regions.models import Batch, Shape

ROWS_A_TRANSACTION = 5000


def insert_shapes(template: Shape, rows: list[tuple[Any, ...]]) -> None:
    meta = Shape._meta
    by_name = {each.name: each for each in meta.concrete_fields}
    varying = [by_name[name] for name in ("uid", "label", "kind", "geometry", "details")]
    fixed = [each for each in meta.concrete_fields if each not in varying and not each.primary_key]
    database = transaction.get_connection()
    shared = [each.get_db_prep_save(getattr(template, each.attname), database) for each in fixed]
    to_database = varying[-1].get_db_prep_save
    values = [
        (uid.hex, *rest, details and to_database(details, database), *shared)
        for uid, *rest, details in rows
    ]
    with transaction.atomic():
        insert_rows(database, meta.db_table, [*varying, *fixed], values)


def remove_batch(batch: Batch) -> None:
    while batch.shapes.exists():
        with transaction.atomic():  # A shape that is edited meanwhile leaves its batch, and stays.
            ids = list(batch.shapes.values_list("pk", flat=True)[:ROWS_A_TRANSACTION])
            Shape.objects.filter(pk__in=ids).only("pk").delete()
    batch.delete()


def undo_import(user: User, batch_id: int) -> None:
    """Shapes that someone has edited or commented on since then stay."""
    with transaction.atomic():
        batch = fetch(user, Batch.objects.filter(is_published=True), batch_id, Role.ANNOTATOR)
        if batch.job.user_id != user.pk:
            project_for(user, batch.project_id, Role.OWNER)
        batch.is_published = False
        batch.save()
        for slide in batch.slides.all():
            sheets.record_edit(user, sheets.locked_sheet(slide), is_bulk=True)
    remove_batch(batch)
