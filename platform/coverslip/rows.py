from collections.abc import Sequence
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Field


def insert_rows(
    database: BaseDatabaseWrapper,
    table: str,
    fields: Sequence["Field[Any, Any]"],
    rows: Sequence[Sequence[Any]],
) -> None:
    """Values as the database takes them. bulk_create spends far longer building its statement."""
    columns = ", ".join(database.ops.quote_name(str(field.column)) for field in fields)
    insert = f"INSERT INTO {database.ops.quote_name(table)} ({columns}) VALUES"
    with database.cursor() as cursor, database.wrap_database_errors:
        if database.vendor == "postgresql":  # Its executemany makes a round trip for each row.
            from psycopg2.extras import execute_values

            execute_values(cursor.cursor, f"{insert} %s", rows, page_size=1000)
        else:
            cursor.executemany(f"{insert} ({', '.join(['%s'] * len(fields))})", rows)
