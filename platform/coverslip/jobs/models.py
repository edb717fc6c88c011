import os
import socket
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from coverslip.accounts.models import User
from coverslip.projects.models import Project

HEARTBEAT_SECONDS = 3
SILENCE_LIMIT = timedelta(seconds=30)
# By the database's clock, since those of several machines differ.
SILENT = Q(heard_at__lt=Now() - SILENCE_LIMIT)


class Queue(models.TextChoices):
    SHORT = "short", "Uploads, imports and single slides"
    BATCH = "batch", "Batches and evaluations"
    LONG = "long", "Training"
    IDLE = "idle", "Preparing tiles"


def process_name(pid: int | None = None) -> str:
    return f"{pid or os.getpid()}@{socket.gethostname()}"


def scratch_root() -> Path:
    return Path(settings.DATA_DIR, "jobs")


class Job(models.Model):
    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    UNFINISHED = (State.QUEUED, State.RUNNING)

    project = models.ForeignKey(Project, models.CASCADE, related_name="jobs")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=30)
    title = models.TextField()
    queue = models.CharField(max_length=10, choices=Queue)
    arguments = models.JSONField(default=dict)

    # A part is a job too. It lasts only until its parent has ended.
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")
    key = models.CharField(max_length=32, blank=True, help_text="Names what a part does.")

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    progress = models.FloatField(default=0)
    message = models.TextField(blank=True)
    result = models.JSONField(null=True)

    # Changes with each claim, so a worker that was given up for lost can no longer write.
    claim = models.UUIDField(null=True)
    worker = models.CharField(max_length=300, blank=True)
    attempts = models.PositiveIntegerField(default=0, help_text="Since its last checkpoint.")
    heard_at = models.DateTimeField(db_default=Now())
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["state", "queue"]),
            models.Index(fields=["parent", "state", "id"]),
        ]

    @property
    def scratch(self) -> Path:
        """For what its parts hand over. It goes when the job has ended."""
        return scratch_root() / str(self.pk)

    def log(self, text: str, details: str = "") -> None:
        if self.parent:
            self.parent.log(f"{self.title}: {text}", details)
        else:
            LogLine.objects.create(job=self, text=text, details=details)


class LogLine(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="log_lines")
    at = models.DateTimeField(db_default=Now())
    text = models.TextField()
    details = models.TextField(blank=True, help_text="A traceback, for administrators only.")


class Worker(models.Model):
    name = models.CharField(max_length=300, primary_key=True)
    queue = models.CharField(max_length=10, choices=Queue)
    takes_parts = models.BooleanField(default=False)
    heard_at = models.DateTimeField()
