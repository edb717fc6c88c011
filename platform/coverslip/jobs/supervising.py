"""Keeps a worker running in a process of its own, and tells its jobs why it died."""

import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import connection

from coverslip.jobs import recovery
from coverslip.jobs.models import Queue, process_name

STOP_SECONDS = 5
RESTART_SECONDS = 1


def _cause(status: int) -> str:
    if status == -signal.SIGKILL:
        return "Its worker was killed, as happens when memory runs out"
    if status < 0:
        return f"Its worker crashed: {signal.strsignal(-status)}"
    return f"Its worker ended with status {status}"


def supervise(queue: Queue, stopping: threading.Event, *, takes_parts: bool) -> None:
    command = [sys.executable, "-m", "coverslip", "worker", queue, "--supervised"]
    command += ["--no-parts"] * (not takes_parts)
    while not stopping.is_set():
        # In a group of its own, Ctrl-C does not reach it before it is asked to stop.
        with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as worker:
            while worker.poll() is None and not stopping.wait(RESTART_SECONDS):
                pass
            try:
                worker.communicate(timeout=STOP_SECONDS)
            except subprocess.TimeoutExpired:
                worker.kill()
        if worker.returncode:
            with suppress(Exception):  # Its silence then tells the others.
                recovery.worker_died(process_name(worker.pid), _cause(worker.returncode))
            connection.close()
            stopping.wait(RESTART_SECONDS)


@contextmanager
def own_workers() -> Iterator[None]:
    """One for each queue. They share this machine's cores, so none helps another with parts."""
    from coverslip.jobs.broker import declare

    declare(Queue.SHORT)  # Workers that start together would race to create the broker's tables.
    stopping = threading.Event()
    supervisors = [
        threading.Thread(target=supervise, args=(queue, stopping), kwargs={"takes_parts": False})
        for queue in Queue
    ]
    for supervisor in supervisors:
        supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        for supervisor in supervisors:
            supervisor.join()
