"""What becomes of jobs whose worker, or whose database, went away."""

import logging
import shutil
import time
from collections.abc import Callable
from typing import TypeVar

from django.db import InterfaceError, OperationalError, connection
from django.db.models import F, QuerySet

from coverslip.jobs import operations
from coverslip.jobs.models import (
    HEARTBEAT_SECONDS,
    SILENCE_LIMIT,
    SILENT,
    Job,
    Worker,
    scratch_root,
)
from coverslip.outages import outage

MAX_ATTEMPTS = 3
RETRY_SECONDS = 1
GRACE_SECONDS = 3 * HEARTBEAT_SECONDS
# The database is out of reach, or its disk is full.
OUTAGES = (OperationalError, InterfaceError)

Value = TypeVar("Value")
logger = logging.getLogger(__name__)


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".")


def patiently(work: Callable[[], Value]) -> Value:
    """Waits out an outage, so that work which is done is not lost to it."""
    while True:
        try:
            return work()
        except OUTAGES as error:
            if connection.in_atomic_block or not outage(error):
                raise
            logger.warning("Waiting for the database: %s", first_line(error))
            connection.close()
            time.sleep(RETRY_SECONDS)


def running_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.RUNNING)


def hand_back(rows: QuerySet[Job]) -> None:
    """Requeue jobs that are not to blame, which counts as no attempt."""
    rows.filter(state=Job.State.RUNNING).update(
        state=Job.State.QUEUED, claim=None, attempts=F("attempts") - 1, message="Waiting to resume"
    )


def interrupt(rows: QuerySet[Job], cause: str) -> None:
    """Requeue these jobs, or fail those that keep stopping without getting any further."""
    jobs = list(rows.filter(state=Job.State.RUNNING).defer("arguments"))
    # A job that stopped while it ran a part of its own is not to blame; the part is.
    in_a_part = {(job.parent_id, job.worker) for job in jobs}
    for job in jobs:
        row = Job.objects.filter(pk=job.pk, claim=job.claim)
        what = f"{cause}. Its last report was: {job.message or 'none'}."
        if (job.pk, job.worker) in in_a_part:
            hand_back(row)
        elif job.attempts >= MAX_ATTEMPTS:
            message = f"It stopped {MAX_ATTEMPTS} times without getting further. {what}"
            if operations.end(row, Job.State.FAILED, message):
                job.log(message)
        elif row.update(state=Job.State.QUEUED, claim=None, message=f"{cause}. It will resume."):
            job.log(what)


class _Watch:
    """After an outage or a suspend every heartbeat is late, and yet no worker is lost."""

    since = last_look = 0.0

    def is_unbroken(self) -> bool:
        now = time.time()  # The monotonic clock stands still in a suspend.
        if abs(now - self.last_look) > SILENCE_LIMIT.total_seconds() / 2:
            self.since = now
        self.last_look = now
        return now - self.since >= GRACE_SECONDS


_watch = _Watch()


def requeue_lost_jobs() -> None:
    """To be called every few seconds."""
    lost = running_jobs().filter(SILENT)
    is_any_lost = lost.exists()
    if _watch.is_unbroken() and is_any_lost:
        interrupt(lost, "Its worker went silent")


def worker_died(name: str, cause: str) -> None:
    interrupt(running_jobs().filter(worker=name), cause)
    Worker.objects.filter(name=name).delete()


def sweep() -> None:
    requeue_lost_jobs()
    if (gone := Worker.objects.filter(SILENT)).exists():
        gone.delete()
    for folder in scratch_root().glob("[0-9]*"):
        if not Job.objects.filter(pk=int(folder.name), state__in=Job.UNFINISHED).exists():
            shutil.rmtree(folder, ignore_errors=True)
