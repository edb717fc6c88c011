"""Deletes the uploads of jobs that failed or were cancelled, once they cannot be tried again."""

from django.utils import timezone

from coverslip.jobs.models import Job
from coverslip.jobs.operations import RETRY_WITHIN
from coverslip.slides import storage
from coverslip.slides.models import Slide, Upload
from coverslip.slides.reading.discovery import find_slides


def discard_leftovers() -> None:
    jobs = Job.objects.filter(kind="ingest", finished_at__lt=timezone.now() - RETRY_WITHIN)
    for job in jobs.filter(result__isnull=True, arguments__has_key="uploaded"):
        for upload_id in job.arguments["uploaded"]:
            Upload(pk=upload_id).file.unlink(missing_ok=True)
        batch = storage.store() / job.arguments["folder"]
        slides = Slide.objects.filter(path__startswith=storage.stored_path(batch)).only("path")
        present = [slide.file for slide in slides if slide.file.exists()]
        kept = {*present, *(path for file in present for path in find_slides([file])[0].all)}
        for path in [path for path in batch.rglob("*") if path.is_file() and path not in kept]:
            storage.discard(path)
        jobs.filter(pk=job.pk).update(result={})
