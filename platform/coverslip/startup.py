import os

import django
from django.conf import settings
from django.db import connection
from filelock import FileLock

from coverslip.files import publishing


def load_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "coverslip.settings")
    django.setup()


def migrate_data_folder() -> None:
    """An upgrade first leaves a copy of the database as it was."""
    from coverslip.backups import databases

    with FileLock(settings.DATA_DIR / "setup.lock"):
        if not databases.is_behind(connection):
            return
        if steps := databases.applied_steps(connection):
            copy = settings.DATA_DIR / "before-upgrades" / f"{len(steps)}-migrations.sqlite3"
            with publishing(copy) as draft:
                databases.save_snapshot(draft)
        databases.migrate(connection)
