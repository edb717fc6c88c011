"""A backup is a tar file of the database, the slides that were copied in, and the models."""

import io
import json
import os
import shutil
import sqlite3
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path

from django.conf import settings
from django.core.management.color import no_style
from django.db import connection, transaction

from coverslip.accounts.models import User
from coverslip.backups import databases
from coverslip.errors import BadInput, Conflict, Refusal
from coverslip.files import publishing
from coverslip.jobs.models import Job
from coverslip.jobs.running import Report
from coverslip.projects.models import Project
from coverslip.slides.storage import require_space

FORMAT = 1
MANIFEST, DATABASE = "manifest.json", "database.sqlite3"
FOLDERS = ("slides", "models")
MADE_AGAIN = {"compiled", "previews"}


@dataclass
class Manifest:
    format: int
    coverslip: str
    files: int
    only_referred_to: list[str]  # slides that were registered in place
    missing: list[str]


def _files(data: Path) -> Iterator[Path]:
    for folder in FOLDERS:
        for path in sorted((data / folder).rglob("*")):
            parts = path.relative_to(data).parts
            is_derived = folder == "models" and MADE_AGAIN & set(parts)
            if not (path.is_dir() or path.name.startswith(".") or is_derived):
                yield path.relative_to(data)


def _pin(data: Path, pins: Path) -> dict[Path, Path]:
    """Where to read each file. A hard link keeps it, should someone delete it meanwhile."""
    sources = {}
    for path in _files(data):
        with suppress(OSError):  # It is gone or pinned already, or the file system has no links.
            (pins / path).parent.mkdir(parents=True, exist_ok=True)
            (pins / path).hardlink_to(data / path)
        sources[path] = (pins if (pins / path).exists() else data) / path
    return sources


def back_up(file: Path, report: Report) -> Manifest:
    """A file is published before its row and deleted after it, and it never changes."""
    if file.exists():
        raise Conflict(f"{file} exists. Name a new file.")
    data = Path(settings.DATA_DIR)
    with tempfile.TemporaryDirectory(dir=data, prefix=".backup-") as scratch:
        files = _pin(data, Path(scratch))
        databases.save_snapshot(snapshot := Path(scratch, DATABASE))
        files |= _pin(data, Path(scratch))
        with closing(sqlite3.connect(snapshot)) as copy:
            slides = [Path(path) for (path,) in copy.execute("SELECT path FROM slides_slide")]
        kept = set()
        with publishing(file) as draft:
            draft.touch(mode=0o600)
            with tarfile.open(draft, "w", dereference=True) as archive:
                archive.add(snapshot, DATABASE)
                for number, (path, source) in enumerate(files.items()):
                    report(number / len(files), path.name)
                    try:
                        archive.add(source, str(path))
                    except FileNotFoundError:  # Deleted meanwhile; named below if a row needs it.
                        continue
                    kept.add(path)
                needed = [path for path in slides if not path.is_absolute()]
                manifest = Manifest(
                    FORMAT,
                    version("coverslip"),
                    len(kept),
                    sorted(str(path) for path in slides if path.is_absolute()),
                    sorted(str(path) for path in needed if path not in kept),
                )
                # Last, so that a file which was cut short has none.
                content, entry = json.dumps(asdict(manifest)).encode(), tarfile.TarInfo(MANIFEST)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return manifest


def _unpack(file: Path, folder: Path, report: Report) -> Manifest:
    """Uncompressed, so it cannot unpack to more than its own size."""
    try:
        with tarfile.open(file, "r:") as archive:
            members = archive.getmembers()
            manifest = json.load(archive.extractfile(MANIFEST) or io.BytesIO())
            if manifest["format"] > FORMAT:
                raise Refusal(f"A newer Coverslip has written {file.name}. Upgrade first.")
            if not all(member.isreg() and not member.issparse() for member in members):
                raise tarfile.TarError
            for number, member in enumerate(members):
                report(number / len(members), member.name)
                archive.extract(member, folder, filter="data")
            if not (folder / DATABASE).is_file():
                raise tarfile.TarError
            return Manifest(**manifest)
    except (tarfile.TarError, KeyError, ValueError, TypeError) as error:
        raise BadInput(f"{file.name} is cut short, or is no backup of Coverslip's.") from error


def restore(file: Path, report: Report) -> Manifest:
    data = Path(settings.DATA_DIR)
    if User.objects.exists() or Project.objects.exists() or any(_files(data)):
        raise Conflict(
            "The data folder or its database is in use, and restoring never overwrites. "
            "Name an empty one with COVERSLIP_DATA, and with DATABASE_URL if you use that."
        )
    require_space(file.name, file.stat().st_size)
    with tempfile.TemporaryDirectory(dir=data, prefix=".restore-") as name:
        scratch = Path(name)
        manifest = _unpack(file, scratch, report)
        with databases.sqlite_file(scratch / DATABASE) as copy:
            if databases.is_behind(copy):
                databases.migrate(copy)
            os.sync()
            with transaction.atomic(), connection.cursor() as cursor:
                for statement in connection.ops.sql_flush(no_style(), _tables()):
                    cursor.execute(statement)
                databases.copy_rows(copy, connection)
                Job.objects.exclude(parent=None).delete()  # What they made is in no backup.
                for folder in (each for each in FOLDERS if (scratch / each).exists()):
                    shutil.rmtree(data / folder, ignore_errors=True)
                    (scratch / folder).rename(data / folder)
    return manifest


def _tables() -> list[str]:
    """Even a database that nobody has used has rows, such as its workers'."""
    return connection.introspection.django_table_names(only_existing=True)
