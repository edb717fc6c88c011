"""Where slide files lie: in the data folder, a folder for each batch, or in place."""

import shutil
import uuid
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath

from django.conf import settings

from coverslip.errors import BadInput, DiskFull, Forbidden, TooLarge
from coverslip.files import publishing
from coverslip.outages import outage
from coverslip.slides.reading.discovery import SlideFiles, is_clutter

SPARE_DISK_BYTES = 10**9
MAX_ZIP_MEMBERS = 100_000
MAX_ZIP_RATIO = 200
ZIP_ALWAYS_ALLOWED_BYTES = 10**9
MAX_PATH_DEPTH = 20
MAX_NAME_BYTES = 230


def store() -> Path:
    return Path(settings.DATA_DIR, "slides")


def new_batch_folder() -> Path:
    return store() / uuid.uuid4().hex


def stored_path(file: Path) -> str:
    """Relative inside the data folder, so that the folder can move."""
    return str(file.relative_to(settings.DATA_DIR) if file.is_relative_to(store()) else file)


def relative_path(name: str) -> PurePosixPath:
    """A path from a browser or an archive, which must stay inside the folder it is put in."""
    path = PurePosixPath(name.replace("\\", "/").lstrip("/"))
    is_sound = 0 < len(path.parts) <= MAX_PATH_DEPTH and all(
        part != ".." and len(part.encode()) <= MAX_NAME_BYTES and min(part) >= " "
        for part in path.parts
    )
    if not is_sound:
        raise BadInput(f"{name[:300]!r} cannot be used as a file's name.")
    return path


def spare_bytes() -> int:
    return shutil.disk_usage(settings.DATA_DIR).free - SPARE_DISK_BYTES


def require_space(name: str, size: int) -> None:
    if size > (free := spare_bytes()):
        raise TooLarge(
            f"{name} needs {size / 1e9:.1f} GB; the server can spare {max(free, 0) / 1e9:.1f}."
        )


def under_slide_roots(path: Path) -> Path:
    """The real path, which no link or '..' leads out of the configured roots."""
    real = path.resolve()
    if not any(real.is_relative_to(root) for root in settings.SLIDE_ROOTS):
        raise Forbidden(f"{path} is not under a folder that COVERSLIP_SLIDE_ROOTS names.")
    return real


def copy_in(files: SlideFiles) -> Path:
    """Copy a slide into the data folder and return its main file there."""
    require_space(files.main.name, sum(path.stat().st_size for path in files.all))
    folder = new_batch_folder()
    try:
        for path in files.all:
            with publishing(folder / path.relative_to(files.main.parent)) as draft:
                shutil.copyfile(path, draft)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder / files.main.name


def discard(path: Path) -> None:
    """Delete a file of the data folder, and the folders that this empties. Others stay."""
    if path.is_relative_to(store()):
        path.unlink(missing_ok=True)
        with suppress(OSError):
            for folder in path.relative_to(store()).parents[:-1]:
                (store() / folder).rmdir()


def unpack(archive: Path, folder: Path) -> None:
    """All or nothing, and bounded: zipfile never writes more than a member says it holds."""
    try:
        with zipfile.ZipFile(archive) as zipped:
            members = [member for member in zipped.infolist() if not member.is_dir()]
            size = sum(member.file_size for member in members)
            limit = max(ZIP_ALWAYS_ALLOWED_BYTES, MAX_ZIP_RATIO * archive.stat().st_size)
            if len(members) > MAX_ZIP_MEMBERS or size > limit:
                raise TooLarge(
                    f"it holds more than {MAX_ZIP_MEMBERS:,} files or unpacks to more than "
                    f"{MAX_ZIP_RATIO} times its size"
                )
            # Other methods are unpacked whole in memory, whatever size they declare.
            if {each.compress_type for each in members} - {
                zipfile.ZIP_STORED,
                zipfile.ZIP_DEFLATED,
            }:
                raise BadInput("it is not packed in the usual way (Deflate)")
            if size > spare_bytes():
                raise DiskFull(f"The server's disk is too full to unpack {archive.name}.")
            for member, path in [(each, relative_path(each.filename)) for each in members]:
                if not any(map(is_clutter, path.parts)):
                    with (
                        zipped.open(member) as packed,
                        publishing(folder / path) as draft,
                        draft.open("wb") as file,
                    ):
                        shutil.copyfileobj(packed, file)
    except (BadInput, TooLarge, zipfile.BadZipFile, zlib.error, RuntimeError, OSError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        if outage(error):
            raise
        raise BadInput(
            f"{archive.name}: it cannot be unpacked: {str(error).rstrip('.')}."
        ) from error
