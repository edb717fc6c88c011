from datetime import timedelta

import pytest
from django.utils import timezone

from coverslip.errors import BadInput
from coverslip.jobs import operations, recovery, running
from coverslip.jobs.models import Job, Queue

calls = []


def handler(run, *, does):
    calls.append(run.job.pk)
    if does == "refuse":
        raise BadInput("slide.svs: it is upside down.")
    if does == "crash":
        raise KeyError("oops")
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
    [("refuse", "slide.svs: it is upside down."), ("crash", "KeyError: 'oops'")],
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
