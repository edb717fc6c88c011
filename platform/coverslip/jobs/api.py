from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime

from django.db.models import BigIntegerField, Q
from django.db.models.functions import Coalesce
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import Json, View, reply, schema, within
from coverslip.jobs import operations
from coverslip.jobs.models import Job, Queue
from coverslip.projects.access import project_for
from coverslip.projects.models import Role

PAGE = 50
LOG_LINES = 1000


@dataclass
class JobStatus:
    id: int
    project: int
    kind: str
    title: str
    state: Job.State
    progress: float
    message: str
    result: Json
    has_worker: bool
    created_at: datetime


@dataclass
class ListedJob(JobStatus):
    project_name: str
    user_name: str
    queue: Queue
    may_cancel: bool
    may_retry: bool
    started_at: datetime | None
    finished_at: datetime | None


@dataclass
class JobChoice:
    """Newest first, 50 at a time. For the next page, give the last one's id as `before`."""

    state: Job.State | None = None
    before: int | None = field(default=None, metadata=within(0, 2**62))


@dataclass
class LogEntry:
    at: datetime
    text: str
    details: str


@dataclass
class WorkerStatus:
    name: str
    is_busy: bool
    job: int | None  # unless the caller may not see it


@dataclass
class QueueStatus:
    name: Queue
    purpose: str
    waiting: int
    workers: list[WorkerStatus]


def job_status(job: Job, live_queues: Collection[str] | None = None) -> JobStatus:
    is_waiting = job.state == Job.State.QUEUED
    if is_waiting and live_queues is None:
        live_queues = operations.live_queues()
    return JobStatus(
        id=job.pk,
        project=job.project_id,
        kind=job.kind,
        title=job.title,
        state=Job.State(job.state),
        progress=job.progress,
        message=job.message,
        result=job.result,
        has_worker=not is_waiting or job.queue in (live_queues or ()),
        created_at=job.created_at,
    )


class ProjectJobsView(View):
    @schema(returns=list[JobStatus])
    def get(self, request: Request, project_id: int) -> Response:
        """The project's latest jobs, newest first."""
        project, live = project_for(self.user, project_id, Role.VIEWER), operations.live_queues()
        jobs = operations.whole_jobs().filter(project=project).exclude(queue=Queue.IDLE)
        return reply([job_status(job, live) for job in jobs.order_by("-pk")[:PAGE]])


class JobsView(View):
    @schema(query=JobChoice, returns=list[ListedJob])
    def get(self, request: Request) -> Response:
        """The jobs of all the caller's projects. Preparing tiles shows only if it failed."""
        choice, live = self.query(JobChoice), operations.live_queues()
        rows = operations.jobs_of(self.user).exclude(~Q(state=Job.State.FAILED), queue=Queue.IDLE)
        rows = rows.filter(state=choice.state) if choice.state else rows
        rows = rows.filter(pk__lt=choice.before) if choice.before else rows
        jobs = list(rows.select_related("project", "user").order_by("-pk")[:PAGE])
        owned = set(operations.jobs_of(self.user, Role.OWNER).filter(pk__in=[j.pk for j in jobs]))
        listed = [
            ListedJob(
                **vars(job_status(job, live)),
                project_name=job.project.name,
                user_name=job.user.name,
                queue=Queue(job.queue),
                may_cancel=job in owned or job.user == self.user,
                may_retry=job in owned and operations.may_retry(job),
                started_at=job.started_at,
                finished_at=job.finished_at,
            )
            for job in jobs
        ]
        return reply(listed)


class JobView(View):
    @schema(returns=JobStatus)
    def get(self, request: Request, job_id: int) -> Response:
        return reply(job_status(operations.job_for(self.user, job_id)))


class LogView(View):
    @schema(returns=list[LogEntry])
    def get(self, request: Request, job_id: int) -> Response:
        """The last 1,000 lines. Only administrators get the details of a fault."""
        lines = operations.job_for(self.user, job_id).log_lines.order_by("-pk")[:LOG_LINES]
        entries = [
            LogEntry(each.at, each.text, each.details * self.user.is_admin) for each in lines
        ]
        return reply(entries[::-1])


class CancelView(View):
    @schema()
    def post(self, request: Request, job_id: int) -> Response:
        operations.cancel(self.user, job_id)
        return reply()


class RetryView(View):
    @schema()
    def post(self, request: Request, job_id: int) -> Response:
        """Queue again a failed job that adds slides or runs a model."""
        operations.retry(self.user, job_id)
        return reply()


class QueuesView(View):
    @schema(returns=list[QueueStatus])
    def get(self, request: Request) -> Response:
        """Each queue, with its live workers and the number of everyone's jobs that wait in it."""
        running = Job.objects.filter(state=Job.State.RUNNING)
        whole = Coalesce("parent__parent", "parent", "pk", output_field=BigIntegerField())
        job_of = dict(running.values_list("worker", whole))
        seen = operations.jobs_of(self.user).filter(pk__in=job_of.values())
        visible = {pk: pk for pk in seen.values_list("pk", flat=True)}
        queued = operations.whole_jobs().filter(state=Job.State.QUEUED)
        waiting = Counter(queued.values_list("queue", flat=True))
        workers = operations.live_workers().order_by("name")
        return reply(
            [
                QueueStatus(
                    queue,
                    queue.label,
                    waiting[queue],
                    [
                        WorkerStatus(
                            each.name, each.name in job_of, visible.get(job_of.get(each.name, 0))
                        )
                        for each in workers
                        if each.queue == queue
                    ],
                )
                for queue in Queue
            ]
        )


urlpatterns = [
    path("projects/<int:project_id>/jobs/", ProjectJobsView.as_view()),
    path("jobs/", JobsView.as_view()),
    path("jobs/<int:job_id>/", JobView.as_view()),
    path("jobs/<int:job_id>/log/", LogView.as_view()),
    path("jobs/<int:job_id>/cancel/", CancelView.as_view()),
    path("jobs/<int:job_id>/retry/", RetryView.as_view()),
    path("queues/", QueuesView.as_view()),
]
