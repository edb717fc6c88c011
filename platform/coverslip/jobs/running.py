"""Claims a job and runs its handler, in a worker or in a command."""

import logging
import threading
import time
import traceback
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import connection, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Coalesce, Now
from django.utils.module_loading import import_string

from coverslip.errors import Refusal, Unavailable
from coverslip.jobs import operations, recovery
from coverslip.jobs.handlers import HANDLERS
from coverslip.jobs.models import HEARTBEAT_SECONDS, Job, process_name
from coverslip.jobs.recovery import OUTAGES, patiently
from coverslip.outages import outage

REPORT_INTERVAL_SECONDS = 0.3
logger = logging.getLogger(__name__)

Report = Callable[[float, str], None]


class ClaimLost(BaseException):
    """The job was cancelled or handed to another worker. No handler should catch this."""


class PartFailed(Exception):
    """It fails the job. Unlike a refusal, it does not pass for the fault of one slide."""


class Run:
    """What a handler gets: its job, and the means to report and to publish."""

    def __init__(self, job: Job, watcher: Report | None) -> None:
        self.job = job
        self.row = Job.objects.filter(pk=job.pk, claim=job.claim)
        self.after_end: list[Callable[[], None]] = []  # not called if the job is to resume
        self._watcher = watcher
        self._reported_at = 0.0

    def hold(self, **fields: Any) -> None:
        if not self.row.update(heard_at=Now(), **fields):
            raise ClaimLost

    def report(self, progress: float, message: str) -> None:
        if time.monotonic() - self._reported_at < REPORT_INTERVAL_SECONDS:
            return
        patiently(lambda: self.hold(progress=progress, message=message))
        if self._watcher:
            self._watcher(progress, message)
        self._reported_at = time.monotonic()  # Last, so a lost claim is found again at once.

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """A transaction that only the holder of the claim can enter."""
        patiently(self.hold)
        with transaction.atomic():
            self.hold()
            yield

    def got_further(self) -> None:
        """It has saved work that it will not do again, so earlier stops are forgiven."""
        if self.job.attempts > 1:
            patiently(lambda: self.hold(attempts=1))
            self.job.attempts = 1

    @transaction.atomic
    def finish(self, result: object) -> None:
        """Within `publishing`, for work that must not be done twice. Returning does it too."""
        job = operations.end(self.row, Job.State.DONE, progress=1, result=result)
        if job and not job.parent_id:
            job.log("Finished.")

    @transaction.atomic
    def fail(self, message: str, details: str = "") -> None:
        # They may quote a damaged file, and no database stores every string.
        message, details = (
            text.replace("\0", "").encode(errors="replace").decode() for text in (message, details)
        )
        if job := operations.end(self.row, Job.State.FAILED, message):
            job.log(f"Failed: {message}", details)


def part_of(report: Report, start: float, end: float) -> Report:
    """A reporter for a stage that fills `start` to `end` of the whole."""
    return lambda progress, message: report(start + (end - start) * progress, message)


def claim_job(job_id: int) -> Job | None:
    """The job, if it was waiting. A second delivery finds it claimed and gets None."""
    claim = uuid.uuid4()
    Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
        state=Job.State.RUNNING,
        claim=claim,
        worker=process_name(),
        attempts=F("attempts") + 1,
        heard_at=Now(),
        started_at=Coalesce("started_at", Now()),
        message="Starting",
    )
    job = Job.objects.filter(pk=job_id, claim=claim).first()
    if job and not job.parent_id:
        job.log(f"Taken up by {job.worker}.")
    return job


def first_waiting(rows: QuerySet[Job]) -> int | None:
    return rows.filter(state=Job.State.QUEUED).order_by("pk").values_list("pk", flat=True).first()


def run_job(job_id: int, watcher: Report | None = None) -> None:
    if job := claim_job(job_id):
        perform(job, watcher)


def perform(job: Job, watcher: Report | None = None) -> None:
    """Run a claimed job to its end, or to where it must be resumed."""
    run = Run(job, watcher)
    with _heartbeat(run):
        patiently(_outcome(run))
    unfinished = Job.objects.filter(pk=job.pk, state__in=Job.UNFINISHED)
    if run.after_end and not patiently(unfinished.exists):
        for clean_up in run.after_end:
            clean_up()


def _outcome(run: Run) -> Callable[[], None]:
    """Runs the handler, and returns what remains to be recorded."""
    try:
        result = import_string(HANDLERS[run.job.kind])(run, **run.job.arguments)
        patiently(lambda: run.finish(result))
    except ClaimLost:
        return partial(recovery.hand_back, run.row)  # It may have been its parent's claim.
    except (Refusal, PartFailed) as error:
        return partial(run.fail, str(error))
    except Exception as error:
        if isinstance(cause := outage(error), Unavailable):
            why = f"The database failed: {recovery.first_line(error)}"
            return partial(recovery.interrupt, run.row, why)
        logger.error("Job %s failed: %s", run.job.pk, error, exc_info=not cause)
        if cause:
            return partial(run.fail, "The server's disk is full.")
        message = str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}"
        return partial(run.fail, message, traceback.format_exc())
    return lambda: None


@contextmanager
def _heartbeat(run: Run) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_SECONDS):
            try:
                run.row.update(heard_at=Now())
            except OUTAGES:
                connection.close()
        connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
