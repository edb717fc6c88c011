"""A Celery worker for one queue, with the heartbeat and the sweep beside it."""

import logging
import os
import signal
import sys
import threading
import warnings

from celery.exceptions import SecurityWarning
from celery.signals import worker_ready
from django.db import close_old_connections, connection
from django.db.models.functions import Now

from coverslip.jobs import broker, operations, recovery
from coverslip.jobs.models import HEARTBEAT_SECONDS, Job, Queue, Worker, process_name
from coverslip.jobs.running import first_waiting, run_job

# People who draw, vote or wait for an upload come first.
NICENESS = {Queue.SHORT: 0, Queue.BATCH: 3, Queue.LONG: 6, Queue.IDLE: 19}

logger = logging.getLogger(__name__)


class QueueWorker:
    def __init__(self, queue: Queue, *, takes_parts: bool) -> None:
        self.queue, self.takes_parts, self.name = queue, takes_parts, process_name()
        self._stopping, self._is_busy = threading.Event(), False

    def run(self) -> None:
        """Until its stdin closes, so that it never outlives its supervisor."""
        # As root, each worker would bury the first account's link under a page of this warning.
        warnings.simplefilter("ignore", SecurityWarning)
        os.nice(NICENESS[self.queue])

        @broker.app.task(name=broker.TASK)
        def work(job_id: int) -> None:
            self._work(job_id)

        worker_ready.connect(self._on_ready, weak=False)
        for target in (self._keep_house, self._watch_supervisor):
            threading.Thread(target=target, daemon=True).start()
        queues = ",".join([self.queue, *[operations.PARTS] * self.takes_parts])
        options = ["--pool=solo", "--without-gossip", "--without-mingle", "--without-heartbeat"]
        broker.app.worker_main(
            ["--quiet", "worker", f"--queues={queues}", f"--hostname={self.name}", *options]
        )

    def _on_ready(self, **_: object) -> None:
        # Celery's own handlers would wait for the job, which can take hours; it resumes instead.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: self._stopping.set())

    def _watch_supervisor(self) -> None:
        os.read(sys.stdin.fileno(), 1)
        self._stopping.set()

    def _waiting(self) -> tuple[int, str] | None:
        """A job that nobody has begun comes before helping with another."""
        if job_id := first_waiting(operations.whole_jobs().filter(queue=self.queue)):
            return job_id, self.queue
        if self.takes_parts and (job_id := first_waiting(Job.objects.exclude(parent=None))):
            return job_id, operations.PARTS
        return None

    def _work(self, job_id: int) -> None:
        """Goes on with whatever else waits, so a lost message holds nothing up."""
        self._is_busy = True
        try:
            close_old_connections()
            run_job(job_id)
            while not self._stopping.is_set() and (waiting := self._waiting()):
                run_job(waiting[0])
        except recovery.OUTAGES:
            connection.close()
        finally:
            self._is_busy = False

    def _beat(self) -> None:
        facts = {"queue": self.queue, "takes_parts": self.takes_parts, "heard_at": Now()}
        if not Worker.objects.filter(name=self.name).update(**facts):
            Worker.objects.create(name=self.name, **facts)
        recovery.sweep()
        if not self._is_busy and (waiting := self._waiting()):
            operations.announce(*waiting)

    def _keep_house(self) -> None:
        while not self._stopping.is_set():
            try:
                self._beat()
            except Exception as error:  # noqa: BLE001  (without this thread the worker is dead)
                logger.warning("The worker's heartbeat failed; trying again: %s", error)
                connection.close()
            self._stopping.wait(HEARTBEAT_SECONDS)
        try:
            recovery.hand_back(Job.objects.filter(worker=self.name))
            Worker.objects.filter(name=self.name).delete()
        finally:
            os._exit(0)
