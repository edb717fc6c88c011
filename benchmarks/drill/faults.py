"""Workers that die, services that restart and messages that come twice."""

import random
import signal
import time
from collections import Counter
from collections.abc import Mapping
from typing import Any

import psutil

from benchmarks.drill.pipeline import Pipeline, require_same
from benchmarks.drill.site import Site, require
from devtools.waiting import eventually

Result = dict[str, Any]
# One is longer than a worker may be silent.
OUTAGE_SECONDS = {"ingest": 5, "training": 5, "large slide": 40, "batch": 5}


def worker_past(site: Site, job: Any, progress: float) -> psutil.Process:
    """A worker that is at the job, once the job has come further than this."""

    def found() -> psutil.Process | None:
        now = site.admin.get(f"jobs/{job['id']}/")
        require(now["state"] in ("queued", "running"), f"The job lasts for the drill: {now}")
        is_past = now["message"] != "Starting" and now["progress"] > progress
        return site.worker_of(job) if is_past else None

    return eventually(found, 300)


def kill_workers(work: Pipeline, undisturbed: Result, kills: Mapping[str, int]) -> Counter[str]:
    """The kills that each stage's log tells of. A stage's first one takes its machine too."""
    site, rng, jobs = work.site, random.Random(0), {}

    def harm(stage: str, job: Any) -> None:
        jobs[stage] = job
        for number in range(kills[stage]):
            worker = worker_past(site, job, 0.8 * (number + rng.uniform(0.5, 1)) / kills[stage])
            supervisor = psutil.Process(worker.ppid())
            supervisor.suspend()  # Or the job could end while what it has left is looked at.
            worker.kill()
            try:
                require_same(work.shown(), undisturbed, so_far=True)
            finally:
                if number:
                    supervisor.resume()
                else:
                    site.replace_machine(supervisor.pid)

    require_same(work.run(harm), undisturbed)
    logs = ((stage, line) for stage, job in jobs.items() for line in site.log_of(job))
    told = Counter(stage for stage, line in logs if "Its worker" in line)
    require(told == kills, f"The logs tell of each kill: {told}")
    for stage in ("large slide", "batch"):
        log = site.log_of(jobs[stage])
        require(any("parts were done" in line for line in log), f"It keeps its parts: {log}")
    return told


def spread_out(work: Pipeline, undisturbed: Result) -> None:
    def watch(stage: str, job: Any) -> None:
        def is_shared() -> bool:
            worker_past(work.site, job, 0)
            return len(work.site.workers_of(job)) > 1

        if stage in ("large slide", "batch"):
            eventually(is_shared)

    require_same(work.run(watch), undisturbed)


def crash_always(work: Pipeline) -> str:
    """Returns what the user is told. `work` has its slides."""
    site, job = work.site, work.start_training()

    def crash() -> Any:
        if worker := site.worker_of(job):
            worker.send_signal(signal.SIGSEGV)
        now = site.admin.get(f"jobs/{job['id']}/")
        return now["state"] not in ("queued", "running") and now

    ended = eventually(crash, 120)
    require(ended["state"] == "failed", f"A job that always crashes fails: {ended}")
    require("Segmentation fault" in ended["message"], f"It names the cause: {ended}")
    require(not work.model()["card"], "It leaves no model that could be run")
    return str(ended["message"])


def crash_services(site: Site, job: Any, seconds: float) -> None:
    """Redis and PostgreSQL, once the job is under way."""
    assert site.department
    worker_past(site, job, 0.2)
    services = site.department.redis, site.department.postgres
    for service in services:
        service.crash()
    time.sleep(seconds)
    for service in services:
        service.start()
    eventually(lambda: site.admin.http.get("/api/queues/").is_success)


def restart_services(work: Pipeline, undisturbed: Result) -> None:
    def harm(stage: str, job: Any) -> None:
        crash_services(work.site, job, OUTAGE_SECONDS[stage])
        require_same(work.shown(), undisturbed, so_far=True)

    require_same(work.run(harm), undisturbed)


def deliver_twice(work: Pipeline, undisturbed: Result) -> int:
    """Each job's message comes again while it runs, and after. Returns how many came again."""
    site, queues, jobs = work.site, {"batch": "batch", "training": "long"}, []

    def send(job: Any, queue: str) -> None:
        code = f"from coverslip.jobs import broker; broker.send({job['id']}, {queue!r})"
        done = site.server.run("django", "shell", "--no-imports", "--command", code)
        require(done.returncode == 0 and not done.stderr, f"The message is sent: {done.stderr}")

    def harm(stage: str, job: Any) -> None:
        # To the queue that has a worker to spare, which would start it a second time.
        send(job, "long" if stage != "training" else "batch")
        site.admin.ended(job)
        send(job, queues.get(stage, "short"))
        jobs.append(job)

    require_same(work.run(harm), undisturbed)
    for log in map(site.log_of, jobs):
        require(sum(line.startswith("Taken up") for line in log) == 1, f"It runs once: {log}")
    return 2 * len(jobs)
