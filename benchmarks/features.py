"""every feature through REST, the command line and the browser, at a usual and a tenfold size"""

import uuid
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks import data
from benchmarks.bench import Bench, seconds
from benchmarks.shapes import write_outlines
from coverslip.synthetic.svs import write_svs
from coverslip.synthetic.tissue import draw_tissue
from devtools.browser import chromium, context_of
from devtools.scene import COUNT_REQUESTS
from devtools.server import Server

USUAL = 100  # slides; all else is in proportion
SIDE, MPP = 512, 2
MARKS_A_SLIDE, ITEMS_A_SLIDE, OUTLINES_A_SLIDE, READERS = 20, 10, 10, 3
PROJECT = "--project", "#1"

# Until nothing is loading, and that has lasted; it gives the time at which that began.
UNTIL_SETTLED = """async () => {
  const busy = "[aria-label=Loading], [aria-busy=true]";
  for (let since = null; ; await new Promise(requestAnimationFrame)) {
    const isBusy = requestsUnderWay || document.querySelector(busy);
    if (isBusy || !document.querySelector("h1")) since = null;
    else if (performance.now() - (since ??= performance.now()) > 300) return since / 1000;
  }
}"""

Times = dict[tuple[str, str], list[float]]


class Tour:
    """Fills a server as users would, and times each step."""

    def __init__(self, server: Server, slides: int, times: Times) -> None:
        self.server, self.size, self.times = server, slides, times
        self.folder, self.rng = server.data.parent, np.random.default_rng(0)
        self.names = [f"{number:05}.svs" for number in range(slides)]
        admin = server.admin()
        admin.post("projects/", {"name": "Tour"})
        self.owner = server.member(admin, 1, "owner", "owner")

    def time(self, interface: str, what: str, work: Callable[[], object], rounds: int = 1) -> None:
        self.times[interface, what].append(min(seconds(work) for _ in range(rounds)))

    def command(self, what: str, *arguments: object) -> None:
        self.time("command", what, lambda: self.server.run(*arguments).check_returncode())

    def get(self, *paths: str) -> None:
        def fetch(path: str) -> None:
            self.owner.http.get(f"/api/{path}").raise_for_status()

        for path in paths:
            self.time("REST", path, partial(fetch, path), rounds=2)

    def job(self, what: str, path: str, body: object) -> None:
        def finish() -> None:
            started = self.owner.post(path, body)
            if (ended := self.owner.ended(started.get("job", started)))["state"] != "done":
                raise RuntimeError(ended)

        self.time("REST", what, finish)

    def _table(self, name: str, rows: list[dict[str, Any]]) -> Path:
        return data.write_rows(self.folder / name, rows)

    def _points(self, count: int) -> list[dict[str, Any]]:
        places = self.rng.integers(SIDE, size=(self.size, count, 2)).tolist()
        return [
            {"file": name, "x": x, "y": y}
            for name, own in zip(self.names, places, strict=True)
            for x, y in own
        ]

    def slides(self) -> None:
        fields = [draw_tissue(SIDE, SIDE, diagnosis=each, seed=1).pixels for each in data.DIAGNOSES]
        (folder := self.folder / "slides").mkdir()
        rows = []
        for number, name in enumerate(self.names):
            pixels = np.roll(fields[number % 3], divmod(number, SIDE), (0, 1))
            write_svs(folder / name, pixels, mpp=MPP, downsamples=(1, 4))
            labels = data.DIAGNOSES[number % 3], data.SPLITS[number // 3 % len(data.SPLITS)]
            rows.append({"file": name, "case": name, "diagnosis": labels[0], "split": labels[1]})
        self.command("slides add", "slides", "add", folder, *PROJECT)
        self.command("slides label", "slides", "label", self._table("labels.csv", rows), *PROJECT)
        self.command("slides list", "slides", "list", *PROJECT)
        self.get(*(f"projects/1/slides/{rest}" for rest in ("", "summary/", "?search=7")))
        self.get("slides/1/", "slides/1/neighbours/", "slides/1/thumbnail.jpg")
        everything = {"slides": list(range(1, self.size + 1)), "site": "A"}
        self.time(
            "REST",
            "edit all slides",
            lambda: self.owner.post("projects/1/slides/edit/", everything),
        )

    def outlines(self) -> None:
        marks = [each | {"label": "mitosis"} for each in self._points(MARKS_A_SLIDE)]
        importing = "annotations", "import", *PROJECT, "--verified"
        self.command(
            "annotations import, marks", *importing, self._table("marks.csv", marks), "--complete"
        )
        file = write_outlines(self.folder / "a.geojson", OUTLINES_A_SLIDE * self.size, SIDE, SIDE)
        second = "--slide", self.names[1]
        self.command("annotations import, outlines", *importing, file, *second)
        self.command("annotations export", "annotations", "export", *PROJECT, *second)
        self.command("annotations convert", "annotations", "convert", file, "--to", "geojson")
        self.get("slides/2/annotations/", "slides/2/work/", "projects/1/work/")
        self.get(
            *(
                f"projects/1/annotations/export/?format={each}"
                for each in ("geojson", "coco", "csv")
            )
        )

    def study(self) -> None:
        readers = [
            self.server.member(self.owner, 1, f"reader {n}", "reader") for n in range(READERS)
        ]
        items = [
            {"slide": 1 + number // ITEMS_A_SLIDE, "x": each["x"], "y": each["y"]}
            for number, each in enumerate(self._points(ITEMS_A_SLIDE))
        ]
        design = {"source": "detections", "detections": items, "readers": [r.id for r in readers]}
        self.owner.post("projects/1/studies/", {"name": "S", "design": design})
        self.time("REST", "start a study", lambda: self.owner.post("studies/1/start/"))
        for reader in readers:
            reading = reader.get("projects/1/studies/")[0]["own"]["reading"]
            total = reader.get(f"readings/{reading}/")["total"]
            answers = self.rng.choice(["atypical", "metaphase"], total, p=[0.2, 0.8])
            votes = [
                {"id": str(uuid.uuid4()), "position": n, "answer": a} for n, a in enumerate(answers)
            ]
            for first in range(0, total, 5000):
                reader.post(f"readings/{reading}/votes/", {"votes": votes[first : first + 5000]})
            reader.post(f"readings/{reading}/submit/")
        self.time("REST", "a reader's sheet", lambda: reader.get(f"readings/{reading}/"), 2)
        self.time("REST", "a study's progress", lambda: self.owner.get("studies/1/"), 2)
        self.time("REST", "close a study", lambda: self.owner.post("studies/1/close/", {}))
        exports = "votes.csv", "consensus.csv", "study.xlsx", "report.html"
        self.get("projects/1/studies/", "studies/1/results/", "projects/1/consensus/")
        self.get(*(f"studies/1/export/{name}" for name in exports))
        table = self.folder / "consensus.csv"
        table.write_bytes(self.owner.http.get("/api/studies/1/export/consensus.csv").content)
        self.command("agreement", "agreement", table, "--raters", *(r.name for r in readers))

    def models(self) -> None:
        self.get(
            *(f"projects/1/training-plan/?recipe={each}" for each in ("dcis", "mitosis", "subtype"))
        )
        settings = "--set", "encoder=small", "--set", "max_epochs=1"
        self.command("train", "train", "dcis", *PROJECT, "--name", "own", *settings)
        self.command("predict", "predict", "own", self.folder / "slides")
        self.job("run a model on all slides", "models/1/predict/", {})
        self.job("evaluate a tumour model", "models/1/evaluate/", {})
        found = [each | {"score": self.rng.random()} for each in self._points(MARKS_A_SLIDE)]
        table = self._table("found.csv", found)
        self.command(
            "predictions import", "predictions", "import", table, *PROJECT, "--name", "found"
        )
        self.job("evaluate a detector", "models/2/evaluate/", {})
        self.command("evaluate", "evaluate", "own", *PROJECT, "--split", "test")
        self.command("counts", "counts", *PROJECT)
        self.get("projects/1/models/", "projects/1/evaluations/", "models/1/least-sure/")
        self.get("slides/2/layers/", "slides/2/detection-layers/", "slides/2/count/")
        self.get("projects/1/counts.csv", "projects/1/comparison/?evaluations=1,3")
        for number in (1, 2):
            rests = "", "queue/?name=false-positive", "summary/", "export/report.html"
            self.get(*(f"evaluations/{number}/{rest}" for rest in rests))
            self.get(f"projects/1/charts/?evaluations={number}")

    def screens(self) -> None:
        tabs = "", "/work", "/studies", "/studies/new", "/studies/1", "/models", "/models/1"
        evaluations = (
            "/models/evaluations/1",
            "/models/evaluations/2",
            "/models/compare?evaluations=1,3",
        )
        reviews = (f"/review/{number}?queue=false-positive" for number in (1, 2))
        in_project = (f"/projects/1{rest}" for rest in (*tabs, *evaluations, "/labels", "/members"))
        with chromium() as browser:
            page = context_of(browser, self.server.url, self.owner).new_page()
            page.add_init_script(COUNT_REQUESTS)

            def opening(path: str) -> float:
                page.goto(path, wait_until="commit")
                return float(page.evaluate(UNTIL_SETTLED))

            for path in ("/", "/jobs", *in_project, "/slides/2", *reviews):
                self.times["browser", path].append(min(opening(path), opening(path)))

    def backups(self) -> None:
        self.command("backup", "backup", self.folder / "all.tar")
        empty = Server(self.folder / "restored")
        self.time("command", "restore", lambda: empty.json("restore", self.folder / "all.tar"))


def run(bench: Bench) -> None:
    times: Times = defaultdict(list)
    for size in (USUAL, 10 * USUAL):
        (folder := bench.folder / f"features-{size}-{bench.run_name}").mkdir()
        with Server(folder / "data") as server:
            tour = Tour(server, size, times)
            for leg in (
                tour.slides,
                tour.outlines,
                tour.study,
                tour.models,
                tour.screens,
                tour.backups,
            ):
                leg()
    click.echo(f"  {'seconds, with synthetic slides':<64}{USUAL:>8,}{10 * USUAL:>8,}   ratio")
    for (interface, what), (usual, tenfold) in sorted(
        times.items(), key=lambda row: (row[0][0], -row[1][1])
    ):
        click.echo(f"  {interface:<9}{what:<55}{usual:>8.2f}{tenfold:>8.2f}{tenfold / usual:>8.1f}")
