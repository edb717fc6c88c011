"""Turns files into slides. Each ends ready, or with a reason; a bad one fails alone."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from django.db import transaction

from coverslip.accounts.models import User
from coverslip.errors import BadInput, Conflict, Refusal, UnreadableSlide
from coverslip.jobs.running import Report
from coverslip.slides import labels, preparation, storage
from coverslip.slides.bin import restore
from coverslip.slides.models import Slide
from coverslip.slides.pyramid import Pyramid
from coverslip.slides.reading.discovery import SlideFiles, files_under, find_slides
from coverslip.slides.reading.integrity import content_digest, fingerprint, open_whole
from coverslip.slides.reading.layout import plan_layout
from coverslip.slides.reading.reader import decoding
from coverslip.tables import read_table_file

UNZIPPED = ".unzipped"
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls")

Keep = Callable[[SlideFiles], Path]


@dataclass
class IngestResult:
    slides: list[int] = field(default_factory=list)
    added: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def keep_in_place(files: SlideFiles) -> Path:
    return files.main


@dataclass
class Ingest:
    """One batch of files for one project. The caller has checked the user's rights."""

    user: User
    project_id: int
    keep: Keep
    mpp: float | None = None
    as_crops: bool = False
    result: IngestResult = field(default_factory=IngestResult)

    def add_all(self, found: Sequence[tuple[SlideFiles, str]], report: Report) -> None:
        """`found` pairs each slide's files with the folder that it is known by."""
        for number, (files, folder) in enumerate(found):
            report(number / len(found), f"{files.main.name} ({number + 1} of {len(found)})")
            try:
                self.result.slides.append(self.add(files, folder).pk)
            except Refusal as error:
                self.result.problems.append(str(error))

    def add(self, files: SlideFiles, folder: str) -> Slide:
        if files.problem:
            raise UnreadableSlide(files.problem)
        with decoding(files.main.name):
            digest = content_digest(files.all)
        same = Slide.objects.filter(project_id=self.project_id, digest=digest)
        if known := same.first():
            return self._add_again(known, files)
        slide = self._examine(files, folder, digest)
        slide.path = storage.stored_path(self.keep(files))
        with transaction.atomic():
            if known := same.first():
                return known
            slide.save()
            preparation.prepare_rest_when_idle(self.user, slide)
        self.result.added += 1
        return slide

    def _examine(self, files: SlideFiles, folder: str, digest: str) -> Slide:
        reader = open_whole(files.main)
        with decoding(files.main.name):
            layout = plan_layout(reader)
            slide = Slide(
                project_id=self.project_id,
                added_by=self.user,
                name=files.main.name,
                folder=folder,
                is_crop=self.as_crops,
                path=str(files.main),
                digest=digest,
                fingerprint=fingerprint(files.main),
                format=reader.source.format,
                width=reader.width,
                height=reader.height,
                bounds=list(reader.source.bounds or (0, 0, reader.width, reader.height)),
                mpp=self._scale(files.main.name, reader.source.mpp),
                levels=[asdict(level) for level in layout.levels],
                has_colour_profile=reader.transform is not None,
                tile_profile=layout.tile_profile,
            )
        if not self.as_crops:
            pyramid = Pyramid(slide)
            pyramid.reader = reader
            preparation.prepare_overview(pyramid)
        return slide

    def _scale(self, name: str, own: float | None) -> float | None:
        if own and self.mpp and abs(own / self.mpp - 1) > 0.02:
            self.result.notes.append(f"{name} keeps its own scale of {own:.4g} µm/px.")
        return own or self.mpp

    def _add_again(self, slide: Slide, files: SlideFiles) -> Slide:
        """The same content is the same slide: it keeps its work, and finds its file again."""
        name = files.main.name
        if was_binned := bool(slide.binned_at):
            try:
                restore(self.user, self.project_id, [slide.pk])
            except Conflict as error:
                raise Conflict(f"{name}: {error} It stays in the bin.") from error
        if slide.file_problem():
            slide.path = storage.stored_path(self.keep(files))
            slide.fingerprint = fingerprint(files.main)
            self.result.notes.append(f"{slide.name} has its file again.")
        elif was_binned:
            self.result.notes.append(f"{name} was in the bin and has been put back.")
        elif slide.is_crop == self.as_crops:
            same_as = "" if name == slide.name else f" as {slide.name}"
            self.result.notes.append(f"{name} is already in the project{same_as}.")
        slide.mpp = self._scale(name, slide.mpp)
        slide.binned_at = None
        slide.is_crop &= self.as_crops
        slide.save(update_fields=["path", "fingerprint", "mpp", "binned_at", "is_crop"])
        return slide

    def label(self, table_path: Path, mapping: dict[str, str] | None = None) -> None:
        try:
            table = read_table_file(table_path, expected=labels.expected_columns(mapping))
            report = labels.label_from_table(self.user, self.project_id, table, mapping, apply=True)
            self.result.problems += report.problems
        except Refusal as error:
            self.result.problems.append(str(error))

    def add_batch_folder(self, batch: Path, report: Report, labels_name: str | None) -> None:
        """Add what lies in a folder of the data folder, and delete what became no slide."""
        roots = [batch] if batch.exists() else []
        for archive in archives_in(roots):
            self._unpack(archive, archive.with_suffix(UNZIPPED), report)
            archive.unlink()
        loose = [path for path in batch.glob("*") if path.is_file() and path.name != labels_name]
        found = find_slides([*sorted(loose), *roots])
        self.add_all([(files, _folder(files, batch)) for files in found], report)
        if labels_name and (batch / labels_name).exists():  # Gone, it has been applied.
            self.label(batch / labels_name)
        used = {
            slide.file for slide in Slide.objects.filter(pk__in=self.result.slides).only("path")
        }
        kept = {path for files in found if files.main in used for path in files.all}
        for path in [path for path in batch.rglob("*") if path.is_file() and path not in kept]:
            if path.suffix.lower() in TABLE_SUFFIXES and path.name != labels_name:
                self.result.notes.append(f"{path.name} was not applied. Add the table by itself.")
            storage.discard(path)

    def add_archive(self, archive: Path, report: Report) -> None:
        batch = storage.new_batch_folder()
        self._unpack(archive, batch / f"{archive.stem}{UNZIPPED}", report)
        self.add_batch_folder(batch, report, None)

    def _unpack(self, archive: Path, folder: Path, report: Report) -> None:
        report(0, f"Unpacking {archive.name}")
        try:
            storage.unpack(archive, folder)
        except BadInput as error:
            self.result.problems.append(str(error))

    def outcome(self) -> IngestResult:
        if not self.result.slides and not self.result.problems:
            self.result.problems.append("No slide or image was found among these files.")
        return self.result


def _folder(files: SlideFiles, base: Path) -> str:
    parts = files.main.parent.relative_to(base).parts
    return "/".join(part.removesuffix(UNZIPPED) for part in parts)


def slides_in(paths: Sequence[Path]) -> list[tuple[SlideFiles, str]]:
    """The slides that absolute paths hold, each with its folder from the named one down."""
    folders = [path for path in paths if path.is_dir()]

    def folder_of(files: SlideFiles) -> str:
        named = next((path for path in folders if files.main.is_relative_to(path)), None)
        return _folder(files, named.parent) if named else ""

    return [(files, folder_of(files)) for files in find_slides(paths)]


def archives_in(paths: Sequence[Path]) -> list[Path]:
    files = (file for path in paths for file in (files_under(path) if path.is_dir() else [path]))
    return [file for file in files if file.suffix.lower() == ".zip"]
