"""Resumable uploads. Bytes go straight to disk, so memory does not grow with the file."""

import fcntl
import os
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from coverslip.accounts.models import User
from coverslip.errors import BadInput, Conflict, Refusal, TooLarge
from coverslip.projects.access import fetch, project_for
from coverslip.projects.models import Role
from coverslip.slides import storage
from coverslip.slides.models import Upload

MAX_UPLOAD_BYTES = 200 * 10**9
UPLOAD_LIFETIME = timedelta(days=7)


class Locked(Refusal):
    status = 423


def begin(user: User, project_id: int, name: str, length: int) -> Upload:
    project = project_for(user, project_id, Role.OWNER)
    if length > MAX_UPLOAD_BYTES:
        raise TooLarge(f"{name}: a file may have at most {MAX_UPLOAD_BYTES // 10**9} GB.")
    for abandoned in Upload.objects.filter(created_at__lt=timezone.now() - UPLOAD_LIFETIME):
        abandon(abandoned)
    storage.require_space(name, length)
    upload = Upload(
        project=project, user=user, name=str(storage.relative_path(name)), length=length
    )
    upload.file.parent.mkdir(exist_ok=True)
    upload.file.touch()
    upload.save()
    return upload


def upload_for(user: User, upload_id: object) -> Upload:
    return fetch(user, Upload.objects.filter(user=user), upload_id, Role.OWNER)


def received(upload: Upload) -> int:
    return upload.file.stat().st_size


def append(upload: Upload, offset: int, chunks: Iterable[bytes]) -> int:
    """Add what arrives, and keep it even if the connection drops. Returns the new offset."""
    with upload.file.open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise Locked("Another request is still writing this upload.") from error
        if offset != (size := received(upload)):
            raise Conflict(f"The upload is at byte {size}, not {offset}.")
        for chunk in chunks:
            if size + len(chunk) > upload.length:
                raise TooLarge(f"{upload.name} is longer than its upload announced.")
            size += file.write(chunk)
        file.flush()
        os.fsync(file.fileno())
    return size


def abandon(upload: Upload) -> None:
    upload.file.unlink(missing_ok=True)
    upload.delete()


@transaction.atomic
def take_finished(user: User, project_id: int, upload_ids: Sequence[str]) -> dict[str, str]:
    """Hand uploads over to one job: their ids, with the path that each gets in the batch."""
    mine = Upload.objects.filter(user=user, project_id=project_id, pk__in=upload_ids)
    found = {str(upload.pk): upload for upload in mine}
    if not upload_ids or len(found) < len(set(upload_ids)):
        raise BadInput("Name uploads of your own, in this project, that have not been added yet.")
    names: dict[str, str] = {}
    taken = set()
    for number, (upload_id, upload) in enumerate(found.items(), 1):
        if received(upload) < upload.length:
            raise Conflict(f"{upload.name} has not finished uploading.")
        names[upload_id] = f"{number}/{upload.name}" if upload.name in taken else upload.name
        taken.add(upload.name)
    mine.delete()
    return names


def move_into(batch: Path, names: dict[str, str]) -> None:
    for upload_id, name in names.items():
        file = Upload(pk=upload_id).file
        if file.exists():  # Not so when the job resumes.
            (batch / name).parent.mkdir(parents=True, exist_ok=True)
            file.rename(batch / name)
