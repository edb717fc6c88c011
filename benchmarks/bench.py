"""What all benchmarks share: one server, its users, and the way to print a figure."""

import os
import secrets
import subprocess
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

import click
import psutil

from benchmarks.slides import composed_slide
from coverslip.startup import load_django
from coverslip.synthetic.svs import Codec
from devtools.server import COMMAND, Member, Server


class Bench:
    def __init__(self, folder: Path, real_data: Path | None) -> None:
        self.folder, self.real_data = folder, real_data
        folder.mkdir(parents=True, exist_ok=True)
        self.run_name = secrets.token_hex(3)  # A kept folder has earlier runs' names.
        # Workers would prepare tiles in the background, on cores that are being measured.
        self.server = Server(folder / "data", ["--no-workers"])
        self.admin = self.server.admin(f"admin {self.run_name}")
        self._numbers = count(1)
        os.environ["COVERSLIP_DATA"] = str(self.server.data)
        load_django()

    def project(self) -> int:
        return int(
            self.admin.post("projects/", {"name": f"P{next(self._numbers)} {self.run_name}"})["id"]
        )

    def member(self, project: int, role: str = "owner") -> Member:
        return self.server.member(
            self.admin, project, f"{role} {next(self._numbers)} {self.run_name}", role
        )

    def slide_file(self, grid: int, codec: Codec = "jpeg", *, profile: bool = False) -> Path:
        return composed_slide(self.real_data, grid, codec, profile)

    def add(self, project: int, file: Path) -> int:
        added = self.server.json("slides", "add", file, "--project", f"#{project}", "--in-place")
        return int(added[0]["id"])

    def measured(self, *arguments: object) -> tuple[float, float]:
        """A command's seconds, and its peak memory in megabytes."""
        started, command = time.perf_counter(), [*COMMAND, *map(str, arguments)]
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, env=self.server.environment, stdout=quiet, stderr=quiet)
        peak, watched = 0, psutil.Process(process.pid)
        while process.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
        if process.returncode:
            raise RuntimeError(f"{command} failed")
        return time.perf_counter() - started, peak / 1e6

    def web_processes(self) -> list[psutil.Process]:
        parent = psutil.Process(self.server.process.pid)
        return [parent, *parent.children(recursive=True)]

    def web_megabytes(self) -> float:
        return float(sum(process.memory_info().rss for process in self.web_processes()) / 1e6)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def say(what: str, value: float, unit: str) -> None:
    click.echo(f"  {what:<62}{value:>10,.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}")


def judge(
    what: str, value: float, unit: str, *, least: float | None = None, most: float | None = None
) -> None:
    is_met = (least is None or value >= least) and (most is None or value <= most)
    target = f"at least {least:g}" if least is not None else f"at most {most:g}"
    say(what, value, f"{unit}  ({target}: {'met' if is_met else 'MISSED'})")
