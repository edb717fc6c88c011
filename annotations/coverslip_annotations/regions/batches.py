"""An import's rows: written hidden, and removed again if it fails or is undone."""

from typing import Any

from django.db import connection, transaction
from psycopg2.extras import execute_values

from coverslip.accounts.models import User
from coverslip.projects.access import fetch, project_for
from coverslip.projects.models import Role
from coverslip_annotations.regions import sheets
from coverslip_annotations.regions.models import Batch, Shape

ROWS_A_TRANSACTION = 5000


def insert_shapes(template: Shape, rows: list[tuple[Any, ...]]) -> None:
    """bulk_create would spend longer on building its rows than the file took to parse."""
    meta = Shape._meta
    by_name = {each.name: each for each in meta.concrete_fields}
    varying = [by_name[name] for name in ("uid", "label", "kind", "geometry", "details")]
    fixed = [each for each in meta.concrete_fields if each not in varying and not each.primary_key]
    database = transaction.get_connection()
    shared = [each.get_db_prep_save(getattr(template, each.attname), database) for each in fixed]
    columns = [connection.ops.quote_name(str(each.column)) for each in (*varying, *fixed)]
    to_database = varying[-1].get_db_prep_save
    values = [
        (uid.hex, *rest, details and to_database(details, database), *shared)
        for uid, *rest, details in rows
    ]
    insert = f"INSERT INTO {meta.db_table} ({', '.join(columns)}) VALUES"
    with transaction.atomic(), connection.cursor() as cursor, database.wrap_database_errors:
        if database.vendor == "postgresql":  # Its executemany makes a round trip for each row.
            execute_values(cursor.cursor, f"{insert} %s", values, page_size=1000)
        else:
            cursor.executemany(f"{insert} ({', '.join(['%s'] * len(columns))})", values)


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
