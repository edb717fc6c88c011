import shutil
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from coverslip.accounts.models import User
from coverslip.errors import Conflict
from coverslip.jobs.models import SILENT, Job, Queue, Worker
from coverslip.projects.access import fetch, project_for
from coverslip.projects.models import Role

PARTS = "parts"  # a queue of the broker's only
# Others are started again from their own screens.
RETRIABLE = ("ingest", "predict", "detect")
RETRY_WITHIN = timedelta(days=7)


def announce(job_id: int, queue: str) -> None:
    """A message that is not sent, or is lost, costs only time: idle workers announce what waits."""
    from coverslip.jobs import broker  # Celery is slow to import; most commands skip it

    transaction.on_commit(partial(broker.send, job_id, queue))


def live_workers() -> QuerySet[Worker]:
    return Worker.objects.exclude(SILENT)


def live_queues() -> set[str]:
    return set(live_workers().values_list("queue", flat=True))


def whole_jobs() -> QuerySet[Job]:
    return Job.objects.filter(parent=None)


def jobs_of(user: User, needed: Role = Role.VIEWER) -> QuerySet[Job]:
    if user.is_admin:
        return whole_jobs()
    own = user.memberships.filter(role__in=needed.and_higher())
    return whole_jobs().filter(project__in=own.values("project"))


def job_for(user: User, job_id: int) -> Job:
    return fetch(user, whole_jobs(), job_id, Role.VIEWER)


def submit(
    user: User, project_id: int, kind: str, *, title: str, queue: Queue, **arguments: Any
) -> Job:
    """Queue a job. The caller has checked the user's rights."""
    job = Job.objects.create(
        user=user, project_id=project_id, kind=kind, title=title, queue=queue, arguments=arguments
    )
    if queue in live_queues():
        announce(job.pk, queue)
    return job


@transaction.atomic
def end(rows: QuerySet[Job], state: Job.State, message: str = "", **fields: Any) -> Job | None:
    """End the job among `rows`, unless it has ended already."""
    job = rows.filter(state__in=Job.UNFINISHED).select_for_update().defer("arguments").first()
    if job is None:
        return None
    rows.update(state=state, claim=None, message=message, finished_at=Now(), **fields)
    job.parts.only("pk").delete()
    transaction.on_commit(partial(shutil.rmtree, job.scratch, ignore_errors=True))
    return job


def may_retry(job: Job) -> bool:
    is_recent = job.finished_at is not None and job.finished_at > timezone.now() - RETRY_WITHIN
    return job.state == Job.State.FAILED and job.kind in RETRIABLE and is_recent


@transaction.atomic
def retry(user: User, job_id: int) -> None:
    job = fetch(user, whole_jobs(), job_id, Role.OWNER)
    if not may_retry(job):
        raise Conflict(
            "Only adding slides or running a model can be tried again, "
            f"for {RETRY_WITHIN.days} days after it has failed."
        )
    Job.objects.filter(pk=job_id).update(
        state=Job.State.QUEUED, attempts=0, message="", finished_at=None
    )
    job.log(f"Tried again by {user.name}.")
    announce(job_id, job.queue)


def cancel(user: User, job_id: int) -> None:
    job = job_for(user, job_id)
    if job.user_id != user.pk:
        project_for(user, job.project_id, Role.OWNER)
    if end(Job.objects.filter(pk=job_id), Job.State.CANCELLED, "Cancelled"):
        job.log(f"Cancelled by {user.name}.")
