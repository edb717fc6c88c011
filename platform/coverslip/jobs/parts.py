"""Spreads a job over workers. Its own worker takes parts too, so it never waits for a free one.

A job is cut the same way however many workers there are, so its result is the same. A part that
is done is not done again, which makes parts the job's checkpoints.
"""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from coverslip.jobs import operations, recovery
from coverslip.jobs.models import Job, Queue
from coverslip.jobs.recovery import patiently
from coverslip.jobs.running import ClaimLost, Run, first_waiting, run_job

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Part:
    title: str
    arguments: dict[str, Any]


def spread(
    run: Run, kind: str, parts: Sequence[Part], on_progress: Callable[[float], None]
) -> Iterator[Job]:
    """Each part's row, in order, once it has ended: done or failed."""
    ids, rows = _ids_of(run, kind, parts), run.job.parts.all()
    ended_before = set(rows.exclude(state__in=Job.UNFINISHED).values_list("pk", flat=True))
    if done := len(ended_before.intersection(ids)):
        run.job.log(f"{done} of {len(ids)} parts were done already.")
    for pk in ids[: operations.live_workers().filter(takes_parts=True).count()]:
        operations.announce(pk, operations.PARTS)

    for number, pk in enumerate(ids):

        def watch(share: float, _message: str = "", number: int = number) -> None:
            on_progress((number + share) / len(ids))

        while (part := _current(pk)).state in Job.UNFINISHED:
            watch(part.progress)
            if waiting := patiently(lambda: _next_waiting(run, rows)):
                run_job(waiting, watch if waiting == pk else lambda *_: watch(0))
            else:
                time.sleep(POLL_SECONDS)
                patiently(recovery.requeue_lost_jobs)
        if pk not in ended_before:
            run.got_further()
        yield part


def _ids_of(run: Run, kind: str, parts: Sequence[Part]) -> list[int]:
    """A job that resumes finds the parts that it made before, and drops those it needs no more."""
    job, rows = run.job, run.job.parts.all()
    keys = [
        hashlib.sha256(json.dumps([kind, p.arguments]).encode()).hexdigest()[:32] for p in parts
    ]
    shared = {"project_id": job.project_id, "user_id": job.user_id, "queue": Queue.BATCH}
    with run.publishing():
        earlier = dict(rows.values_list("key", "pk"))
        unwanted = [earlier[key] for key in earlier.keys() - set(keys)]
        rows.filter(pk__in=unwanted, state__in=Job.UNFINISHED).only("pk").delete()
        Job.objects.bulk_create(
            Job(parent=job, key=key, kind=kind, **shared, **vars(part))
            for key, part in zip(keys, parts, strict=True)
            if key not in earlier
        )
        ids = dict(rows.values_list("key", "pk"))
    return [ids[key] for key in keys]


def _current(part_id: int) -> Job:
    part = patiently(Job.objects.filter(pk=part_id).defer("arguments").first)
    if part is None:
        raise ClaimLost  # Parts go when their parent ends, so it was cancelled.
    return part


def _next_waiting(run: Run, rows: QuerySet[Job]) -> int | None:
    return first_waiting(rows) or first_waiting(Job.objects.filter(parent__parent=run.job))
