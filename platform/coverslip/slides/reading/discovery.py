"""Groups loose files into slides: MIRAX, VMS and DICOM spread one slide over several."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from coverslip.errors import UnreadableSlide
from coverslip.slides.reading.reader import decoding, is_dicom

SLIDE_SUFFIXES = {
    *(".svs", ".ndpi", ".mrxs", ".scn", ".svslide", ".bif", ".vms", ".vmu", ".czi", ".avs", ".dcm"),
    *(".tif", ".tiff", ".btf", ".tf8", ".qptiff", ".png", ".jpg", ".jpeg", ".bmp", ".webp"),
    # Not readable, but users mean these as slides and must hear so.
    *(".isyntax", ".i2syntax", ".vsi", ".kfb", ".sdpc"),
}


@dataclass(frozen=True)
class SlideFiles:
    main: Path
    companions: tuple[Path, ...] = ()
    problem: str | None = None

    @property
    def all(self) -> tuple[Path, ...]:
        return (self.main, *self.companions)


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "Thumbs.db", "DICOMDIR")


def files_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not is_clutter(name))
        yield from (Path(parent, name) for name in sorted(names) if not is_clutter(name))


def find_slides(paths: Iterable[Path]) -> list[SlideFiles]:
    """A file that is named counts as a slide; in a folder, only what looks like one does."""
    candidates: dict[Path, None] = {}
    for path in paths:
        inside = filter(_looks_like_slide, files_under(path)) if path.is_dir() else [path]
        candidates.update(dict.fromkeys(inside))
    series = _DicomSeries()
    slides = dict.fromkeys(_with_companions(path, series) for path in candidates)
    claimed = {companion for slide in slides for companion in slide.companions}
    return [slide for slide in slides if slide.main not in claimed]


def _looks_like_slide(path: Path) -> bool:
    suffix = path.suffix.lower()
    is_bare = suffix == "" or suffix[1:].isdecimal()
    return suffix in SLIDE_SUFFIXES or (is_bare and is_dicom(path))


def _with_companions(path: Path, series: "_DicomSeries") -> SlideFiles:
    try:
        with decoding(path.name):
            if path.suffix.lower() == ".mrxs":
                return SlideFiles(path, _mirax_companions(path))
            if path.suffix.lower() in (".vms", ".vmu"):
                return SlideFiles(path, _named_files(path, ("imagefile", "mapfile", "macroimage")))
            return series.of(path) if is_dicom(path) else SlideFiles(path)
    except UnreadableSlide as error:
        return SlideFiles(path, problem=str(error))


def _mirax_companions(path: Path) -> tuple[Path, ...]:
    index = path.with_suffix("") / "Slidedat.ini"
    if not index.is_file():
        raise UnreadableSlide(f"a MIRAX slide needs its folder '{path.stem}' beside it")
    return (index, *_named_files(index, ("indexfile",)))


def _named_files(index: Path, keys: tuple[str, ...]) -> tuple[Path, ...]:
    """The files that an INI file names. OpenSlide would follow a name out of the folder.

    Every line counts, since INI parsers disagree on indented keys and on letter case.
    """
    lines = (line.partition("=") for line in index.read_text("utf-8-sig", "replace").split("\n"))
    entries = ((key.strip().lower(), value.strip()) for key, _, value in lines)
    names = {
        value
        for key, value in entries
        if value
        and (key.startswith((*keys, "optimisationfile")) or key.strip("0123456789") == "file_")
    }
    for name in names:
        if "/" in name or "\\" in name:
            raise UnreadableSlide(f"it refers to '{name}', outside its own folder")
        if not (index.parent / name).is_file():
            raise UnreadableSlide(f"its part '{name}' is missing")
    return tuple(index.parent / name for name in sorted(names))


class _DicomSeries:
    """Reads each folder's headers once. A series is named after its largest file."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[Path, SlideFiles]] = {}

    def of(self, path: Path) -> SlideFiles:
        if path.parent not in self._folders:
            self._folders[path.parent] = dict(self._group(path.parent))
        return self._folders[path.parent][path]

    def _group(self, folder: Path) -> Iterator[tuple[Path, SlideFiles]]:
        import pydicom

        members = defaultdict(list)
        for path in filter(is_dicom, sorted(folder.iterdir())):
            try:
                with decoding(path.name):
                    header = pydicom.dcmread(path, specific_tags=["SeriesInstanceUID"])
                    members[str(header.SeriesInstanceUID)].append(path)
            except UnreadableSlide as error:
                yield path, SlideFiles(path, problem=str(error))
        for files in members.values():
            main, *others = sorted(files, key=lambda path: -path.stat().st_size)
            yield from ((path, SlideFiles(main, tuple(others))) for path in files)
