"""Claims a job and runs its handler, in a worker or in a command."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.utils import timezone
from django.utils.module_loading import import_string

from coverslip.errors import Refusal
from coverslip.jobs.handlers import HANDLERS
from coverslip.jobs.models import HEARTBEAT_SECONDS, Job

REPORT_INTERVAL_SECONDS = 0.3
logger = logging.getLogger(__name__)

Report = Callable[[float, str], None]
held_claims: set[uuid.UUID | None] = set()


class ClaimLost(BaseException):
    """The job was cancelled or handed to another worker. No handler should catch this."""


class Run:
    """What a handler gets: its job, and the means to report and to publish."""

    def __init__(self, job: Job, watcher: Report | None) -> None:
        self.job = job
        self._watcher = watcher
        self._row = Job.objects.filter(pk=job.pk, claim=job.claim)
        self._reported_at = 0.0

    def update(self, **fields: Any) -> bool:
        return bool(self._row.update(heard_at=timezone.now(), **fields))

    def report(self, progress: float, message: str) -> None:
        if time.monotonic() - self._reported_at < REPORT_INTERVAL_SECONDS:
            return
        self._reported_at = time.monotonic()
        if not self.update(progress=progress, message=message):
            raise ClaimLost
        if self._watcher:
            self._watcher(progress, message)

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """A transaction that only the holder of the claim can enter."""
        with transaction.atomic():
            if not self.update():
                raise ClaimLost
            yield


def part_of(report: Report, start: float, end: float) -> Report:
    """A reporter for a stage that fills `start` to `end` of the whole."""
    return lambda progress, message: report(start + (end - start) * progress, message)


def claim_job(job_id: int) -> Job | None:
    """The job, if it was waiting. A second delivery finds it claimed and gets None."""
    claim = uuid.uuid4()
    Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
        state=Job.State.RUNNING,
        claim=claim,
        attempts=F("attempts") + 1,
        heard_at=timezone.now(),
        message="Starting",
    )
    return Job.objects.filter(pk=job_id, claim=claim).first()


def run_job(job_id: int, watcher: Report | None = None) -> None:
    if job := claim_job(job_id):
        perform(job, watcher)


def perform(job: Job, watcher: Report | None = None) -> None:
    """Run a claimed job to its end."""
    run = Run(job, watcher)
    try:
        with _heartbeat(run):
            result = import_string(HANDLERS[job.kind])(run, **job.arguments)
        outcome = {"state": Job.State.DONE, "progress": 1, "message": "", "result": result}
    except ClaimLost:
        return
    except (Refusal, OSError) as error:
        outcome = {"state": Job.State.FAILED, "message": str(error)}
    except Exception as error:
        logger.exception("Job %s failed", job.pk)
        outcome = {"state": Job.State.FAILED, "message": f"{type(error).__name__}: {error}"}
    run.update(claim=None, finished_at=timezone.now(), **outcome)


@contextmanager
def _heartbeat(run: Run) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            try:
                run.update()
            except DatabaseError:
                connection.close()
        connection.close()

    held_claims.add(run.job.claim)
    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
        held_claims.discard(run.job.claim)
