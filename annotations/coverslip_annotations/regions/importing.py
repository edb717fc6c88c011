"""Imports an annotation file: all or nothing, harmless to repeat, and possible to undo."""

import hashlib
import shutil
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import shapely
from django.conf import settings
from django.db.models import ProtectedError
from django.utils import timezone

from coverslip.accounts.models import User
from coverslip.errors import BadInput
from coverslip.files import publishing
from coverslip.jobs.models import Job, Queue
from coverslip.jobs.operations import submit
from coverslip.jobs.recovery import OUTAGES
from coverslip.jobs.running import Run
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides import storage
from coverslip.slides.matching import SlideMatcher
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip.tables import fold
from coverslip.words import count
from coverslip_annotations.formats import Annotation, Reading, SlideFrame, read_annotations
from coverslip_annotations.formats.importing import garbage_collector_paused
from coverslip_annotations.regions import features, sheets
from coverslip_annotations.regions.batches import ROWS_A_TRANSACTION, insert_shapes, remove_batch
from coverslip_annotations.regions.labels import LabelBook
from coverslip_annotations.regions.models import Batch, Shape, Sheet

NOTES_KEPT = 50
DAY_SECONDS = 24 * 3600


@dataclass
class ImportOptions:
    """Without a slide, the file itself, or else its name, must say which slides it is for."""

    slide: int | None = None
    format: str = ""
    verified: bool = False
    complete: bool = False


@dataclass
class ImportReport:
    format: str
    batch: int | None = None
    added: int = 0
    already_there: int = 0
    off_slide: int = 0
    slides: int = 0
    new_labels: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def start_import(
    user: User, project_id: int, name: str, content: BinaryIO, options: ImportOptions
) -> Job:
    project = project_for(user, project_id, Role.REVIEWER if options.verified else Role.ANNOTATOR)
    if (
        options.slide
        and not Slide.objects.live().filter(project=project, pk=options.slide).exists()
    ):
        raise BadInput("That slide is not in the project.")
    file = Path("imports", uuid.uuid4().hex, storage.relative_path(name).name)
    with publishing(settings.DATA_DIR / file) as draft, draft.open("wb") as copy:
        shutil.copyfileobj(content, copy)
    title = f"Import {file.name}"
    return submit(
        user, project.pk, "import", title=title, queue=Queue.SHORT, file=str(file), **vars(options)
    )


def import_job(run: Run, *, file: str, **options: Any) -> dict[str, Any]:
    path = Path(settings.DATA_DIR, file)
    hidden = Batch.objects.filter(project_id=run.job.project_id, is_published=False)
    for left_over in hidden.filter(job=run.job) | hidden.exclude(job__state__in=Job.UNFINISHED):
        remove_batch(left_over)
    waiting = Job.objects.filter(kind="import", state__in=Job.UNFINISHED)
    needed = {
        Path(each["file"]).parent.name for each in waiting.values_list("arguments", flat=True)
    }
    for folder in path.parent.parent.iterdir():  # Of jobs that were cancelled or that crashed.
        with suppress(FileNotFoundError):
            if folder.name not in needed and folder.stat().st_mtime < time.time() - DAY_SECONDS:
                shutil.rmtree(folder)
    run.after_end.append(lambda: shutil.rmtree(path.parent, ignore_errors=True))
    with garbage_collector_paused():
        return asdict(Import(run, path, ImportOptions(**options)).perform())


class Import:
    def __init__(self, run: Run, path: Path, options: ImportOptions) -> None:
        self.run, self.path, self.options = run, path, options
        slides = Slide.objects.live().filter(project_id=run.job.project_id).defer("levels")
        self.chosen = slides.get(pk=options.slide) if options.slide else None
        self.matcher = SlideMatcher([self.chosen] if self.chosen else slides.listed())
        self.labels = LabelBook(run.job.project_id)
        self.version = uuid.uuid4()

    def perform(self) -> ImportReport:
        self.run.report(0, f"Reading {self.path.name}")
        reading = read_annotations(self.path, format=self.options.format or None, frame=self._frame)
        report = ImportReport(reading.format, skipped=reading.skipped)
        listed = self._by_slide(reading, report)
        by_slide = {slide: _on_slide(slide, found, report) for slide, found in listed.items()}
        if report.off_slide and not any(by_slide.values()):
            raise BadInput(f"{self.path.name}: every shape lies off the slide. Is it its file?")
        # A slide whose shapes all missed it must not be marked as completely labelled.
        by_slide = {slide: found for slide, found in by_slide.items() if found or not listed[slide]}
        if self.options.complete:
            _mark_complete(by_slide, self.path.name)
        batch = Batch.objects.create(
            project_id=self.run.job.project_id, job=self.run.job, file_name=self.path.name
        )
        try:
            touched = [s for s, found in by_slide.items() if self._write(batch, s, found, report)]
            report.new_labels = [label.name for label in self.labels.added]
            if (more := len(report.skipped) - NOTES_KEPT) > 0:
                report.skipped[NOTES_KEPT:] = [f"… and {more} more."]
            with self.run.publishing():
                self._publish(batch, touched, report)
                self.run.finish(asdict(report))
        except OUTAGES:
            raise  # It may have been published all the same. If not, resuming removes it.
        except BaseException:
            remove_batch(batch)
            for label in self.labels.added:
                with suppress(ProtectedError):
                    label.delete()
            raise
        return report

    def _own_slide(self) -> Slide:
        if self.chosen:
            return self.chosen
        try:
            return self.matcher.find(self.path.stem)
        except BadInput as error:
            raise BadInput(f"{self.path.name} does not say its slide. Name the slide.") from error

    def _frame(self) -> SlideFrame:
        slide = self._own_slide()
        properties = SlideReader(slide.present_file()).source.metadata()
        return SlideFrame(slide.name, slide.width, slide.height, slide.mpp, properties)

    def _by_slide(self, reading: Reading, report: ImportReport) -> dict[Slide, list[Annotation]]:
        by_image: dict[str | None, list[Annotation]] = {image: [] for image in reading.images}
        for annotation in reading.annotations:
            by_image.setdefault(annotation.image, []).append(annotation)
        by_slide: dict[Slide, list[Annotation]] = defaultdict(list)
        named: dict[Slide, str] = {}
        for image, annotations in by_image.items():
            if image is None or (self.chosen and len(by_image) == 1):
                by_slide[self._own_slide()] += annotations
                continue
            try:
                slide = self.matcher.find(image)
            except BadInput as error:
                if annotations:
                    reason = f"drawn on '{image}'." if self.chosen else error
                    report.skipped.append(f"{count(len(annotations), 'shape')} left out: {reason}")
                continue
            if named.setdefault(slide, image).casefold() != image.casefold():
                raise BadInput(
                    f"{self.path.name}: both '{named[slide]}' and '{image}' could be {slide.name}."
                )
            # COCO and SlideRunner also list images that nobody has labelled, and so are not clear.
            if annotations or reading.format == "points":
                by_slide[slide] += annotations
        if reading.annotations and not any(by_slide.values()):
            raise BadInput(f"{self.path.name}: it is for none of the slides. {report.skipped[-1]}")
        return by_slide

    def _write(
        self, batch: Batch, slide: Slide, annotations: list[Annotation], report: ImportReport
    ) -> bool:
        """Write a slide's new shapes, hidden, in short transactions: others are drawing."""
        taken = set(slide.shapes.values_list("uid", flat=True))
        live = Shape.objects.live().filter(slide=slide)
        present = _ContentIds()
        contents = live.values_list("label__name", "kind", "geometry")
        taken.update(present.of(*content) for content in contents.iterator())
        incoming = _ContentIds()
        before = report.added
        for start in range(0, len(annotations), ROWS_A_TRANSACTION):
            self.run.report(start / len(annotations), f"Storing the shapes of {slide.name}")
            chunk = annotations[start : start + ROWS_A_TRANSACTION]
            rows = []
            for annotation, kind, text in _as_stored(chunk):
                uid = incoming.of(annotation.label, kind, text)
                if uid in taken:
                    report.already_there += 1
                else:
                    label_id = self.labels.id_of(annotation.label, annotation.colour)
                    rows.append((uid, label_id, kind, text, features.details_of(annotation)))
            insert_shapes(self._template(batch, slide), rows)
            report.added += len(rows)
        return report.added > before

    def _template(self, batch: Batch, slide: Slide) -> Shape:
        return Shape(
            slide=slide,
            batch=batch,
            author=self.run.job.user,
            editor=self.run.job.user,
            edited_at=timezone.now(),
            version=self.version,
            sequence=0,
            origin=Shape.Origin.IMPORTED,
            is_verified=self.options.verified,
        )

    def _publish(self, batch: Batch, touched: list[Slide], report: ImportReport) -> None:
        if not touched:
            batch.delete()
            return
        batch.is_published, batch.count = True, report.added
        batch.save()
        batch.slides.set(touched)
        report.batch, report.slides = batch.pk, len(touched)
        for slide in touched:
            sheet = sheets.locked_sheet(slide)
            sheets.record_edit(self.run.job.user, sheet, is_bulk=True)
            unverified = Shape.objects.live().filter(slide=slide, is_verified=False)
            if self.options.verified and not unverified.exists():
                sheet.state = Sheet.State.VERIFIED
                sheet.save()


def _on_slide(
    slide: Slide, annotations: list[Annotation], report: ImportReport
) -> list[Annotation]:
    geometries = np.array([annotation.geometry for annotation in annotations], object)
    left, top, right, bottom = shapely.bounds(geometries).T
    touches = (right >= 0) & (bottom >= 0) & (left <= slide.width) & (top <= slide.height)
    inside = (left >= 0) & (top >= 0) & (right <= slide.width) & (bottom <= slide.height)
    if off := int((~touches).sum()):
        report.off_slide += off
        report.skipped.append(f"Off {slide.name}, and left out: {count(off, 'shape')}.")
    if jutting := int((touches & ~inside).sum()):
        report.skipped.append(
            f"Partly off {slide.name}, and kept whole: {count(jutting, 'shape')}."
        )
    return list(compress(annotations, touches))


def _as_stored(annotations: list[Annotation]) -> Iterator[tuple[Annotation, str, str]]:
    """Each annotation with its kind, and its geometry as text."""
    geometries = np.array([annotation.geometry for annotation in annotations], object)
    facts = shapely.get_dimensions(geometries).tolist(), shapely.to_geojson(geometries)
    for annotation, dimension, text in zip(annotations, *facts, strict=True):
        yield annotation, features.kind_of(annotation, dimension).value, text


class _ContentIds:
    """The same shape gets the same id, so a second import finds it.

    The id comes from the file's words, which outlast an edit and a label's renaming. Twins get
    an id each.
    """

    def __init__(self) -> None:
        self._seen: Counter[bytes] = Counter()
        self._fold = cache(fold)

    def of(self, label: str | None, kind: str, geometry: str) -> uuid.UUID:
        digest = hashlib.sha256(f"{self._fold(label or '')} {kind} {geometry}".encode()).digest()
        self._seen[digest] += 1
        if self._seen[digest] > 1:
            digest = hashlib.sha256(b"%s %d" % (digest, self._seen[digest])).digest()
        return uuid.UUID(bytes=digest[:16], version=4)


def _mark_complete(by_slide: dict[Slide, list[Annotation]], file_name: str) -> None:
    labels = {each.label for found in by_slide.values() for each in found if each.label}
    if not labels:
        raise BadInput(f"{file_name}: it has no labels, so there is no class to mark as complete.")
    for slide, annotations in by_slide.items():
        whole = shapely.box(0, 0, slide.width, slide.height)
        marked = {a.label for a in annotations if a.is_complete_area and a.geometry.equals(whole)}
        for label in sorted(labels - marked):
            annotations.append(Annotation(whole, label, is_complete_area=True))
