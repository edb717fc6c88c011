import signal
import socket
import threading
import time
from typing import Any

import click

from coverslip.cli.output import progress_bar
from coverslip.errors import Refusal
from coverslip.jobs import operations, recovery
from coverslip.jobs.models import Job, Queue
from coverslip.jobs.running import run_job
from coverslip.jobs.supervising import supervise

POLL_SECONDS = 0.2


def wait_for(job: Job) -> Any:
    """Follow a job to its result, running it here if no worker serves its queue."""
    with progress_bar(job.title) as report:
        try:
            while job.state in Job.UNFINISHED:
                recovery.requeue_lost_jobs()
                if job.state == Job.State.QUEUED and job.queue not in operations.live_queues():
                    run_job(job.pk, report)
                else:
                    report(job.progress, job.message or "Waiting for a worker")
                    time.sleep(POLL_SECONDS)
                job.refresh_from_db()
        except KeyboardInterrupt:
            operations.cancel(job.user, job.pk)
            raise
    if job.state != Job.State.DONE:
        raise Refusal(job.message)
    return job.result


@click.command()
@click.argument("queue", type=click.Choice(Queue.values))
@click.option("--check", is_flag=True, help="Only tell whether one is alive on this machine.")
@click.option("--supervised", is_flag=True, hidden=True)
@click.option("--no-parts", is_flag=True, hidden=True)
def worker(queue: str, check: bool, supervised: bool, no_parts: bool) -> None:
    """Run one more worker. `serve` already starts one for each queue.

    One for `batch` also takes parts of other workers' batches and large slides.
    """
    takes_parts = queue == Queue.BATCH and not no_parts
    if check:
        here = operations.live_workers().filter(name__endswith=f"@{socket.gethostname()}")
        if not here.filter(queue=queue).exists():
            raise Refusal(f"No worker for '{queue}' is alive on this machine.")
    elif supervised:
        from coverslip.jobs.worker import QueueWorker

        QueueWorker(Queue(queue), takes_parts=takes_parts).run()
    else:
        stopping = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        supervise(Queue(queue), stopping, takes_parts=takes_parts)
