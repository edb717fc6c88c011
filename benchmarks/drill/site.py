"""A server that a drill may break: its web processes, its workers and its services."""

import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from devtools.server import COMMAND, Server
from devtools.services import SQLITE, Department
from devtools.waiting import eventually

STACKS = ("sqlite", "postgresql")


class BrokenPromise(AssertionError):
    pass


def require(holds: object, promise: str) -> None:
    if not holds:
        raise BrokenPromise(promise)


class Site:
    def __init__(self, server: Server, department: Department | None) -> None:
        self.server, self.department = server, department
        self.admin = server.admin()
        self.workers: dict[str, list[subprocess.Popen[bytes]]] = {}

    def new_project(self, name: str) -> int:
        return int(self.admin.post("projects/", {"name": name})["id"])

    def start_worker(self, queue: str, *options: str) -> None:
        """As on a machine of its own."""
        with self.server.log.with_name("workers.log").open("a") as log:
            worker = subprocess.Popen(
                [*COMMAND, "worker", queue, *options],
                env=self.server.environment,
                stdout=log,
                stderr=log,
            )
        self.workers.setdefault(queue, []).append(worker)

    def await_workers(self) -> None:
        def are_alive() -> bool:
            alive = {each["name"]: len(each["workers"]) for each in self.admin.get("queues/")}
            return all(alive[queue] >= len(own) for queue, own in self.workers.items())

        eventually(are_alive)

    def worker_of(self, job: Any) -> psutil.Process | None:
        return next(iter(self.workers_of(job)), None)

    def workers_of(self, job: Any) -> list[psutil.Process]:
        found = []
        workers = (each for queue in self.admin.get("queues/") for each in queue["workers"])
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(int(worker["name"].partition("@")[0]))
                if worker["job"] == job["id"] and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def replace_machine(self, supervisor: int) -> None:
        """With its supervisor dead too, only silence tells of a worker's death."""
        for queue, own in self.workers.items():
            for each in [each for each in own if each.pid == supervisor]:
                options = psutil.Process(supervisor).cmdline()[len(COMMAND) + 2 :]
                each.kill()
                each.wait()
                own.remove(each)
                self.start_worker(queue, *options)

    def log_of(self, job: Any) -> list[str]:
        return [line["text"] for line in self.admin.get(f"jobs/{job['id']}/log/")]

    def stop_workers(self) -> None:
        workers = [worker for own in self.workers.values() for worker in own]
        for worker in workers:
            worker.send_signal(signal.SIGTERM)
        for worker in workers:
            worker.wait(30)
        self.workers.clear()


@contextmanager
def running_site(stack: str, folder: Path, disk: Path | None = None) -> Iterator[Site]:
    """Without workers. The data folder and the database lie on `disk`, if one is given."""
    folder.mkdir(parents=True, exist_ok=True)
    data = (disk or folder) / "data"
    with ExitStack() as parts:
        department = parts.enter_context(Department(disk)) if stack == "postgresql" else None
        settings = department.settings_for(data) if department else SQLITE
        server = Server(data, ["--no-workers"], **settings)
        server.log = folder / "web.log"
        site = Site(parts.enter_context(server), department)
        parts.callback(site.stop_workers)
        yield site
