"""Sends files by the tus protocol, a megabyte in memory at a time."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path

from coverslip_client.connection import Connection, CoverslipError, FilePath, Patience

BLOCK_BYTES = 2**20
REQUEST_BYTES = 32 * BLOCK_BYTES
TUS = {"Tus-Resumable": "1.0.0"}
# The server may still be writing what a dropped request brought.
OUT_OF_STEP = (HTTPStatus.CONFLICT, HTTPStatus.LOCKED)

NamedFile = tuple[Path, str]


def files_in(paths: Iterable[FilePath]) -> Iterator[NamedFile]:
    """Each file with its name from the given folder down, which keeps a slide's parts together."""
    for path in (Path(each).absolute() for each in paths):
        if path.is_file():
            yield path, path.name
        elif path.is_dir():
            for file in sorted(filter(Path.is_file, path.rglob("*"))):
                inside = file.relative_to(path)
                if not any(part.startswith(".") for part in inside.parts):
                    yield file, Path(path.resolve().name, inside).as_posix()
        else:
            raise CoverslipError(f"There is no file or folder {path}.")


@contextmanager
def uploaded(
    connection: Connection, project: int, files: Sequence[NamedFile]
) -> Iterator[list[str]]:
    """The uploads' ids. After a failure, none is left to fill the server's disk."""
    begun: list[str] = []
    try:
        for file, name in files:
            length = file.stat().st_size
            begun.append(_begin(connection, project, name, length))
            _send(connection, f"uploads/{begun[-1]}/", file, length)
        yield begun
    except BaseException:
        with suppress(CoverslipError):
            for upload in begun:
                connection.request("DELETE", f"uploads/{upload}/", headers=TUS)
        raise


def _begin(connection: Connection, project: int, name: str, length: int) -> str:
    metadata = f"filename {base64.b64encode(name.encode()).decode()}"
    headers = TUS | {"Upload-Length": str(length), "Upload-Metadata": metadata}
    patience = Patience(connection.patience)
    while True:
        try:
            response = connection.request("POST", f"projects/{project}/uploads/", headers=headers)
        except CoverslipError as error:
            patience.pause_or_raise(error)
        else:
            return response.headers["Location"].rstrip("/").rpartition("/")[2]


def _send(connection: Connection, address: str, file: Path, length: int) -> None:
    offset, is_in_step, patience = 0, True, Patience(connection.patience)
    while offset < length:
        count = min(REQUEST_BYTES, length - offset)
        headers = TUS | {
            "Upload-Offset": str(offset),
            "Content-Length": str(count),
            "Content-Type": "application/offset+octet-stream",
        }
        try:
            if is_in_step:
                body = _blocks(file, offset, count)
                response = connection.request("PATCH", address, headers=headers, content=body)
            else:
                response = connection.request("HEAD", address, headers=TUS)
        except CoverslipError as error:
            patience.pause_or_raise(error, also=OUT_OF_STEP)
            is_in_step = False
        else:
            if (received := int(response.headers["Upload-Offset"])) > offset:
                patience.renew()
            offset, is_in_step = received, True


def _blocks(path: Path, offset: int, count: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(offset)
        while count:
            if not (block := file.read(min(BLOCK_BYTES, count))):
                raise CoverslipError(f"{path.name} became shorter while it was being sent.")
            count -= len(block)
            yield block
