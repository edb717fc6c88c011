from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.db import OperationalError
from django.utils import timezone

from coverslip.accounts.models import User
from coverslip.errors import BadInput
from coverslip.jobs import operations, recovery, running
from coverslip.jobs.models import Job, Queue, Worker, process_name

calls = []


def handler(run, *, does):
    calls.append(run.job.pk)
    if does == "refuse":
        raise BadInput("slide.svs: it is upside down.")
    if does == "crash":
        raise KeyError("oops")
    if does == "quote a damaged file":
        raise BadInput("a\0b\udcff")
    if does == "find the disk full":
        Path("/dev/full").write_bytes(b"x")
    if does == "lose the database":
        raise OperationalError("server closed the connection\nunexpectedly")
    if does == "get cancelled":
        operations.cancel(run.job.user, run.job.pk)
        run.report(0.5, "half way")
        calls.append("went on")
    if does == "get replaced":
        lose_worker()
        running.claim_job(run.job.pk)
        with run.publishing():
            calls.append("published")
    return {"answer": 42}


def lose_worker():
    Job.objects.update(heard_at=timezone.now() - timedelta(minutes=5))
    recovery.requeue_lost_jobs()


@pytest.fixture
def submit(lab, monkeypatch):
    calls.clear()
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 0)
    monkeypatch.setitem(running.HANDLERS, "test", "handler")
    monkeypatch.setattr(running, "import_string", lambda name: handler)

    def submit_one(does):
        user, project = lab.owner.user, lab.project.pk
        return operations.submit(
            user, project, "test", title="Test", queue=Queue.SHORT, does=does
        ).pk

    return submit_one


def status(lab, job):
    return lab.owner.ok("GET", f"jobs/{job}/")


def test_a_message_delivered_twice_runs_once(lab, submit):
    job = submit("succeed")
    assert status(lab, job)["has_worker"] is False
    running.run_job(job)
    running.run_job(job)
    assert calls == [job]
    assert status(lab, job).items() >= {"state": "done", "result": {"answer": 42}}.items()


@pytest.mark.parametrize(
    ("does", "message"),
    [
        ("refuse", "slide.svs: it is upside down."),
        ("crash", "KeyError: 'oops'"),
        ("quote a damaged file", "ab?"),
        ("find the disk full", "The server's disk is full."),
    ],
)
def test_a_failure_ends_with_its_cause(lab, submit, does, message):
    job = submit(does)
    running.run_job(job)
    assert status(lab, job).items() >= {"state": "failed", "message": message}.items()


def test_a_cancelled_job_stops_at_its_next_report(lab, submit):
    job = submit("get cancelled")
    running.run_job(job)
    assert (calls, status(lab, job)["state"]) == ([job], "cancelled")


def test_a_worker_that_was_given_up_for_lost_publishes_nothing(lab, submit):
    job = submit("get replaced")
    running.run_job(job)
    assert (calls, status(lab, job)["state"]) == ([job], "running")


def test_a_job_that_kills_its_workers_ends_as_failed(lab, submit):
    job = submit("succeed")
    states = []
    for _ in range(recovery.MAX_ATTEMPTS):
        running.claim_job(job)
        recovery.requeue_lost_jobs()
        states.append(status(lab, job)["state"])
        lose_worker()
        states.append(status(lab, job)["state"])
    assert states == ["running", "queued", "running", "queued", "running", "failed"]


def test_only_its_author_or_an_owner_cancels_a_job(lab, submit):
    job = submit("succeed")
    lab.member("reviewer").refused(403, "POST", f"jobs/{job}/cancel/")
    lab.member("owner").ok("POST", f"jobs/{job}/cancel/")
    running.run_job(job)
    assert calls == []


def test_a_job_that_gets_further_outlives_any_number_of_workers(lab, submit):
    job = submit("succeed")
    for _ in range(3 * recovery.MAX_ATTEMPTS):
        running.Run(running.claim_job(job), None).got_further()
        recovery.worker_died(process_name(), "Its worker crashed")
        assert status(lab, job)["state"] == "queued"


def test_a_job_resumes_after_an_outage_but_not_for_ever(lab, submit):
    job = submit("lose the database")
    running.run_job(job)
    assert status(lab, job)["state"] == "queued"
    for _ in range(recovery.MAX_ATTEMPTS):
        running.run_job(job)
    assert status(lab, job)["state"] == "failed"
    assert "The database failed: server closed the connection." in status(lab, job)["message"]
    assert len(calls) == recovery.MAX_ATTEMPTS


def test_only_administrators_read_the_details_of_a_fault(lab, submit):
    job, administrator = submit("crash"), lab.member(None)
    User.objects.filter(pk=administrator.user.pk).update(is_admin=True)
    running.run_job(job)
    own, whole = (each.ok("GET", f"jobs/{job}/log/")[-1] for each in (lab.owner, administrator))
    assert (own["text"], own["details"]) == ("Failed: KeyError: 'oops'", "")
    assert "Traceback" in whole["details"]


def test_the_list_has_only_ones_own_projects_jobs_a_page_at_a_time(lab, make_lab, submit):
    jobs = [submit("refuse") for _ in range(52)][::-1]
    running.run_job(jobs[3])

    def listed(client, **query):
        return [job["id"] for job in client.ok("GET", "jobs/", query)]

    assert listed(lab.owner) + listed(lab.owner, before=jobs[49]) == jobs
    assert listed(lab.owner, state="failed") == [jobs[3]]
    assert listed(lab.member("reader")) == listed(make_lab("other").owner) == []
    assert not any(job["may_cancel"] for job in lab.member("reviewer").ok("GET", "jobs/"))


def test_queues_show_live_workers_but_not_what_they_do_for_others(lab, make_lab, submit):
    now = timezone.now()
    Worker.objects.create(name=process_name(), queue="short", heard_at=now)
    Worker.objects.create(name="gone", queue="long", heard_at=now - timedelta(minutes=1))
    job, _ = submit("succeed"), submit("succeed")
    running.claim_job(job)
    for client, seen in ((lab.owner, job), (make_lab("other").owner, None)):
        queues = {each["name"]: each for each in client.ok("GET", "queues/")}
        assert queues["short"]["waiting"] == 1
        assert queues["short"]["workers"] == [
            {"name": process_name(), "is_busy": True, "job": seen}
        ]
        assert queues["long"]["workers"] == []


def test_late_heartbeats_after_an_outage_are_given_time(lab, submit, monkeypatch):
    job, clock = submit("succeed"), SimpleNamespace(time=lambda: now)
    monkeypatch.setattr(recovery, "GRACE_SECONDS", 9)
    monkeypatch.setattr(recovery, "time", clock)
    running.claim_job(job)
    states = {}
    for now in (1000, 1006, 1060, 1066, 1072):
        lose_worker()
        states[now] = status(lab, job)["state"]
    assert [now for now, state in states.items() if state == "queued"] == [1072]
