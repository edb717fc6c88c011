"""Copies of the database, whichever engine it has."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from coverslip.errors import Refusal
from coverslip.rows import insert_rows

COPY = "copy"
ROWS_AT_ONCE = 2000

Step = tuple[str, str]  # an app, and one of its migrations


def applied_steps(database: BaseDatabaseWrapper) -> set[Step]:
    return set(MigrationRecorder(database).applied_migrations())


def is_behind(database: BaseDatabaseWrapper) -> bool:
    """Whether it needs migrating. Old code would damage what a newer release has stored."""
    executor = MigrationExecutor(database)
    graph = executor.loader.graph
    if unknown := executor.loader.applied_migrations.keys() - graph.nodes.keys():
        raise Refusal(
            f"A newer Coverslip has written this data ({'.'.join(min(unknown))}). Upgrade first."
        )
    return bool(executor.migration_plan(graph.leaf_nodes()))


def migrate(database: BaseDatabaseWrapper, steps: set[Step] | None = None) -> None:
    """To the latest release, or only as far as these steps."""
    executor = MigrationExecutor(database)
    targets = executor.loader.graph.leaf_nodes() if steps is None else list(steps)
    order = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [step for step in order if steps is None or (step[0].app_label, step[0].name) in steps]
    executor.migrate(targets, plan)


@contextmanager
def sqlite_file(path: Path) -> Iterator[BaseDatabaseWrapper]:
    own = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    connections.settings[COPY] = connections.configure_settings({DEFAULT_DB_ALIAS: own})["default"]
    try:
        yield connections[COPY]
    finally:
        connections[COPY].close()
        del connections[COPY], connections.settings[COPY]


def copy_rows(source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> None:
    """All or nothing, into empty tables that have had the same migrations."""
    state = MigrationExecutor(source).loader.project_state(list(applied_steps(source)))
    models = state.apps.get_models(include_auto_created=True)
    target = connections[target.alias]  # Not its proxy, which every value would go through.
    with transaction.atomic(target.alias), target.cursor() as cursor:
        for model in models:
            fields = model._meta.concrete_fields
            rows = model._base_manager.using(source.alias).order_by()
            stored = rows.values_list(*(field.attname for field in fields)).iterator(ROWS_AT_ONCE)
            while batch := list(islice(stored, ROWS_AT_ONCE)):
                values = [
                    [f.get_db_prep_save(v, target) for f, v in zip(fields, row, strict=True)]
                    for row in batch
                ]
                insert_rows(target, model._meta.db_table, fields, values)
        for statement in target.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


def save_snapshot(path: Path) -> None:
    """The database at one moment, while others go on writing."""
    database = connections[DEFAULT_DB_ALIAS]
    if database.vendor == "sqlite":
        database.ensure_connection()
        with closing(sqlite3.connect(path)) as copy:
            database.connection.backup(copy)
            copy.execute("PRAGMA journal_mode=DELETE")
        return
    with sqlite_file(path) as copy, database.cursor() as cursor:
        # Not `atomic`, which would make all writers wait.
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        try:
            migrate(copy, applied_steps(database))
            copy_rows(database, copy)
        finally:
            cursor.execute("ROLLBACK")
