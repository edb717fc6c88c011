"""Adding slides in a worker: finished uploads, or a folder on the server."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from django.db import transaction

from coverslip.accounts.models import User
from coverslip.errors import BadInput, Forbidden, UnreadableSlide
from coverslip.jobs.models import Job, Queue
from coverslip.jobs.operations import submit
from coverslip.jobs.recovery import MAX_ATTEMPTS
from coverslip.jobs.running import Run
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides import labels, storage, uploads
from coverslip.slides.ingest import Ingest, archives_in, keep_in_place, slides_in
from coverslip.slides.leftovers import discard_leftovers
from coverslip.slides.models import Slide
from coverslip.slides.reading.discovery import SlideFiles
from coverslip.words import count


@transaction.atomic
def ingest_uploads(
    user: User,
    project_id: int,
    upload_ids: Sequence[str],
    *,
    mpp: float | None,
    table_id: str | None,
) -> Job:
    project_for(user, project_id, Role.OWNER)
    finished = uploads.take_finished(user, project_id, [*upload_ids, *filter(None, [table_id])])
    return submit(
        user,
        project_id,
        "ingest",
        title=f"Add {count(len(upload_ids), 'file')}",
        queue=Queue.SHORT,
        folder=storage.new_batch_folder().name,
        uploaded=finished,
        mpp=labels.clean_mpp(mpp),
        labels_name=finished[table_id] if table_id else None,
    )


def register_folder(user: User, project_id: int, path: str, *, mpp: float | None) -> Job:
    project_for(user, project_id, Role.OWNER)
    if not user.is_admin:
        raise Forbidden("Only an administrator can register a folder on the server.")
    folder = storage.under_slide_roots(Path(path))
    if not folder.exists():
        raise BadInput(f"{path} does not exist on the server.")
    mpp = labels.clean_mpp(mpp)
    title = f"Register {folder.name}"
    # Reading an archive's every byte can take hours, which must not hold up uploads.
    return submit(
        user, project_id, "ingest", title=title, queue=Queue.BATCH, folder=str(folder), mpp=mpp
    )


@dataclass(kw_only=True)
class ResumedIngest(Ingest):
    """Goes on after the slides that it has added, and past a file that crashes its worker."""

    run: Run

    def __post_init__(self) -> None:
        job = self.run.job
        since = Slide.objects.live().filter(project_id=job.project_id, added_at__gte=job.started_at)
        self._added_before = {slide.file: slide for slide in since.only("path")}
        job.scratch.mkdir(parents=True, exist_ok=True)

    def add(self, files: SlideFiles, folder: str) -> Slide:
        if earlier := self._added_before.get(files.main):
            self.result.added += 1
            return earlier
        scratch, name = self.run.job.scratch, hashlib.sha256(bytes(files.main)).hexdigest()
        reading, given_up = scratch / f"reading-{name}", scratch / f"given-up-{name}"
        if reading.exists() and self.run.job.attempts == MAX_ATTEMPTS:
            reading.rename(given_up)
            self.run.got_further()
        if given_up.exists():
            raise UnreadableSlide(f"{files.main.name}: reading it crashes the worker.")
        reading.touch()  # It stays only if the process dies.
        try:
            added, slide = self.result.added, super().add(files, folder)
        finally:
            reading.unlink(missing_ok=True)
        if self.result.added > added:
            self.run.got_further()
        return slide


def ingest_job(
    run: Run,
    *,
    folder: str,
    mpp: float | None,
    uploaded: dict[str, str] | None = None,
    labels_name: str | None = None,
) -> dict[str, Any]:
    discard_leftovers()
    ingest = ResumedIngest(run.job.user, run.job.project_id, keep_in_place, mpp, run=run)
    if uploaded is None:
        found = slides_in([Path(folder)])
        for archive in archives_in([Path(folder)]):
            ingest.result.notes.append(f"{archive.name} was left out: a zip cannot stay in place.")
        ingest.add_all([(_confined(files), name) for files, name in found], run.report)
    else:
        uploads.move_into(storage.store() / folder, uploaded)
        ingest.add_batch_folder(storage.store() / folder, run.report, labels_name)
    return asdict(ingest.outcome())


def _confined(files: SlideFiles) -> SlideFiles:
    try:
        for path in files.all:
            storage.under_slide_roots(path)
    except Forbidden as error:
        return SlideFiles(files.main, problem=str(error))
    return files
