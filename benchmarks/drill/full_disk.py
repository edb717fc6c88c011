"""A real file system that fills up: in mid-upload, in mid-save and in mid-training."""

import base64
import os
import re
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from benchmarks.drill.faults import Result, worker_past
from benchmarks.drill.pipeline import Pipeline, require_same
from benchmarks.drill.site import require
from benchmarks.drill.strokes import stroke
from devtools.waiting import eventually

MOST_STROKES = 5000
JOB_FINDS_IT_FULL = r"(Job \d+ failed|Waiting for the database).*(disk is full|No space)"


@contextmanager
def small_disk() -> Iterator[Path | None]:
    """In memory. None where this user may not mount one."""
    with tempfile.TemporaryDirectory(prefix="coverslip-disk-") as folder:
        mount = ["mount", "-t", "tmpfs", "-o", "size=1600m", "tmpfs", folder]
        if subprocess.run(mount, capture_output=True).returncode:
            yield None
            return
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk: Path, room: int = 0) -> Iterator[None]:
    with tempfile.TemporaryFile(dir=disk, buffering=0) as filler:
        with suppress(OSError):
            while True:
                filler.write(bytes(2**20))
        os.ftruncate(filler.fileno(), filler.tell() - room)
        yield


def _is_refused(response: httpx.Response) -> bool:
    is_named = response.status_code == 507 and "disk is full" in response.text
    require(response.is_success or is_named, f"The cause is named: {response.text}")
    return is_named


def in_mid_upload(work: Pipeline, disk: Path, undisturbed: Result) -> int:
    """Returns the byte at which it stopped, and from which it went on."""
    http, file = work.api.http, work.files[-2]
    content, name = file.read_bytes(), base64.b64encode(file.name.encode()).decode()
    facts = {"Upload-Length": str(len(content)), "Upload-Metadata": f"filename {name}"}
    address = http.post(f"/api/projects/{work.project}/uploads/", headers=facts).headers["Location"]
    ingest = f"projects/{work.project}/slides/ingest/", {"uploads": [address.split("/")[-2]]}

    def send_from(offset: int) -> httpx.Response:
        headers = {"Upload-Offset": str(offset), "Content-Type": "application/offset+octet-stream"}
        return http.patch(address, content=content[offset:], headers=headers)

    with filled(disk, room=len(content) // 2):
        require(_is_refused(send_from(0)), "An upload that does not fit is refused")
    require(http.post(f"/api/{ingest[0]}", json=ingest[1]).is_error, "Half a file is no slide")
    offset = int(http.head(address).headers["Upload-Offset"])
    send_from(offset).raise_for_status()
    work.finish(work.api.post(*ingest))
    require_same(work.shown(), {file.name: undisturbed[file.name]})
    return offset


def in_mid_save(work: Pipeline, disk: Path) -> int:
    """Returns how many strokes were saved before the first was refused."""
    address = f"/api/slides/{work.slides()[0]['id']}/annotations/"
    saved: list[Any] = []

    def require_saved() -> None:
        stored = [each["id"] for each in work.api.http.get(address).json()["features"]]
        wanted = [each["changes"][0]["id"] for each in saved]
        require(sorted(stored) == sorted(wanted), "Just the acknowledged strokes are stored, once")

    with filled(disk, room=200_000):
        for number in range(MOST_STROKES):
            write = stroke(uuid.uuid4(), 100 + number % 500, 100)
            if _is_refused(work.api.http.post(f"{address}writes/", json=write)):
                break
            saved.append(write)
        require(len(saved) < MOST_STROKES, "The disk fills")
        require_saved()
    eventually(lambda: work.api.http.post(f"{address}writes/", json=write).is_success)
    saved.append(write)
    require_saved()
    return len(saved) - 1


def in_mid_training(work: Pipeline, disk: Path, undisturbed: Result) -> str:
    """Returns what the user is told."""
    work.finish(work.start_adding())
    job, log = work.start_training(), work.site.server.log.with_name("workers.log")
    worker_past(work.site, job, 0.3)
    model = work.model()["id"]
    with filled(disk):
        known = len(log.read_text())
        # Where the database cannot write either, the job can say so only afterwards.
        eventually(lambda: re.search(JOB_FINDS_IT_FULL, log.read_text()[known:]), 120)
    ended = work.api.ended(job)
    if ended["state"] == "failed":
        require("disk is full" in ended["message"], f"The cause is named: {ended}")
        require(not work.model()["card"], "It leaves no model that could be run")
        job = work.api.post(f"models/{model}/resume/")["job"]
    work.finish(job)
    require_same(work.shown(), undisturbed, so_far=True)
    return str(ended["message"] or "It waited, and went on by itself.")
