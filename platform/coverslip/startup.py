import os

import django
from django.conf import settings
from django.db import connection
from filelock import FileLock

from coverslip.errors import Refusal
from coverslip.files import publishing

# Of the files in the data folder that have no version of their own, such as layers.
FOLDER_FORMAT = 1


def load_django() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "coverslip.settings")
    django.setup()


def _check_folder_format() -> None:
    stamp = settings.DATA_DIR / "format"
    if not stamp.exists():
        with publishing(stamp) as draft:
            draft.write_text(f"{FOLDER_FORMAT}\n")
    elif stamp.read_text().strip() != str(FOLDER_FORMAT):
        raise Refusal(f"A newer Coverslip has written {settings.DATA_DIR}. Upgrade first.")


def migrate_data_folder() -> None:
    """An upgrade first leaves a copy of the database as it was."""
    from coverslip.backups import databases

    with FileLock(settings.DATA_DIR / "setup.lock"):
        _check_folder_format()
        if not databases.is_behind(connection):
            return
        if steps := databases.applied_steps(connection):
            copy = settings.DATA_DIR / "before-upgrades" / f"{len(steps)}-migrations.sqlite3"
            with publishing(copy) as draft:
                databases.save_snapshot(draft)
        databases.migrate(connection)
