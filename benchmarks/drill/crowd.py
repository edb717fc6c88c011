"""Many users who pan, draw and vote while a model trains, and a web server that is killed."""

import http.client
import json
import os
import random
import signal
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.drill.faults import worker_past
from benchmarks.drill.site import Site, require
from benchmarks.drill.strokes import stroke
from devtools.server import Member

PAUSE_SECONDS = (1, 3)
RETRY_SECONDS = POLL_SECONDS = 2  # as the browser's
TILES_A_PAN = (3, 4)
ITEMS, READERS_A_STUDY = 200, 10
ANSWERS = ("atypical", "metaphase", "prometaphase")


@dataclass
class Record:
    milliseconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    errors: list[tuple[float, str]] = field(default_factory=list)
    strokes: int = 0
    votes: int = 0
    sent_again: int = 0
    seconds_down: float = 0


class User:
    """Does as a browser does, with a client that is light enough not to be the limit."""

    def __init__(self, member: Member, port: int, slide: Any, reading: str, record: Record) -> None:
        self.member, self.slide, self.reading, self._record = member, slide, reading, record
        self.shapes: list[str] = []
        self.answers: list[str] = []
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        self._rng, self._sequence, self._polled_at = random.Random(member.id), 0, 0.0
        self._headers = {
            "Cookie": "; ".join(f"{name}={value}" for name, value in member.cookies.items()),
            "X-CSRFToken": member.cookies["coverslip_csrf"],
            "Content-Type": "application/json",
        }

    def _ask(self, path: str, body: object = None) -> bytes | None:
        try:
            method, content = ("POST", json.dumps(body).encode()) if body else ("GET", None)
            self._connection.request(method, f"/api/{path}", content, self._headers)
            answer = (response := self._connection.getresponse()).read()
            if response.status < 300:
                return answer
            cause = f"{response.status} {answer[:200]!r}"
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            cause = repr(error)
        self._record.errors.append((time.monotonic(), f"{path}: {cause}"))
        return None

    def _timed(self, what: str, *paths: str, body: object = None) -> bytes | None:
        started, answer = time.perf_counter(), None
        for path in paths:
            if (answer := self._ask(path, body)) is None:
                return None
        self._record.milliseconds[what].append(1000 * (time.perf_counter() - started))
        return answer

    def _save(self, what: str, path: str, body: object) -> None:
        for attempt in range(60):
            if self._timed(what, path, body=body) is not None:
                self._record.sent_again += bool(attempt)
                return
            time.sleep(RETRY_SECONDS)
        require(False, f"A write gets through in the end: {self._record.errors[-1]}")

    def pan(self) -> None:
        level, (across, down) = self.slide["levels"][0], TILES_A_PAN
        left = self._rng.randrange(level["width"] // level["tile_width"] - across)
        top = self._rng.randrange(level["height"] // level["tile_height"] - down)
        tiles = f"slides/{self.slide['id']}/tiles/0"
        paths = [f"{tiles}/{left + x}_{top + y}.jpg" for x in range(across) for y in range(down)]
        self._timed(f"a pan, of {len(paths)} tiles", *paths)

    def draw(self) -> None:
        place = (self._rng.uniform(100, self.slide[side] - 100) for side in ("width", "height"))
        shape = uuid.uuid4()
        self._save(
            "a stroke", f"slides/{self.slide['id']}/annotations/writes/", stroke(shape, *place)
        )
        self.shapes.append(str(shape))

    def vote(self) -> None:
        position, answer = len(self.answers), self._rng.choice(ANSWERS)
        ballot = {"id": str(uuid.uuid4()), "position": position, "answer": answer}
        self._save("a vote", f"readings/{self.reading}/votes/", {"votes": [ballot]})
        self.answers.append(answer)
        self._timed("the next crop", f"readings/{self.reading}/{position + 1}/crop.jpg")

    def poll(self) -> None:
        path = f"slides/{self.slide['id']}/annotations/?since={self._sequence}"
        if answer := self._timed("colleagues' changes", path):
            self._sequence = json.loads(answer)["sequence"]
        self._polled_at = time.monotonic()

    def work_until(self, end: float) -> None:
        while time.monotonic() < end:
            time.sleep(self._rng.uniform(*PAUSE_SECONDS))
            self._rng.choice((self.pan, self.pan, self.draw, self.vote))()
            if time.monotonic() - self._polled_at > POLL_SECONDS / 2:
                self.poll()


def _gather(site: Site, slide_files: list[Path], size: int, record: Record) -> list[User]:
    api, project, rng = site.admin, site.new_project("Crowd"), random.Random(0)
    slides = [api.get(f"slides/{pk}/") for pk in api.add_slides(project, *slide_files)]
    members = [site.server.member(api, project, f"annotator {n}", "annotator") for n in range(size)]
    detections = [
        {
            "slide": slide["id"],
            "x": rng.randrange(slide["width"]),
            "y": rng.randrange(slide["height"]),
        }
        for slide in rng.choices(slides, k=ITEMS)
    ]
    users: list[User] = []
    for first in range(0, size, READERS_A_STUDY):
        readers = members[first : first + READERS_A_STUDY]
        design = {
            "source": "detections",
            "detections": detections,
            "readers": [r.id for r in readers],
        }
        study = api.post(f"projects/{project}/studies/", {"name": f"S{first}", "design": design})
        api.post(f"studies/{study['id']}/start/")
        for member in readers:
            own = next(
                each["own"] for each in member.get(f"projects/{project}/studies/") if each["own"]
            )
            slide = slides[len(users) % len(slides)]
            users.append(User(member, site.server.port, slide, own["reading"], record))
    return users


def _require_all_stored_once(site: Site, users: list[User]) -> None:
    for slide in {user.slide["id"] for user in users}:
        stored = site.admin.get(f"slides/{slide}/annotations/")
        drawn = [shape for user in users if user.slide["id"] == slide for shape in user.shapes]
        require(
            sorted(each["id"] for each in stored["features"]) == sorted(drawn), "No stroke is lost"
        )
        require(stored["sequence"] == len(drawn), "No stroke is stored twice")
    for user in users:
        votes = user.member.get(f"readings/{user.reading}/")["votes"]
        require([vote["answer"] for vote in votes] == user.answers, "No vote is lost")
        require(all(vote["version"] == 1 for vote in votes), "No vote is stored twice")


def run_crowd(site: Site, job: Any, slide_files: list[Path], size: int, seconds: float) -> Record:
    """`job` is a training that will outlast them."""
    record = Record()
    users = _gather(site, slide_files, size, record)
    worker_past(site, job, 0)
    with ThreadPoolExecutor(size) as threads:
        working = [threads.submit(user.work_until, time.monotonic() + seconds) for user in users]
        time.sleep(seconds / 2)
        killed_at = time.monotonic()
        os.killpg(site.server.process.pid, signal.SIGKILL)
        site.server.process.wait()
        site.server.start()
        site.admin.http.get("/healthz").raise_for_status()
        record.seconds_down = time.monotonic() - killed_at
        for each in working:
            each.result()
    require(site.admin.get(f"jobs/{job['id']}/")["state"] == "running", "It trained throughout")
    site.admin.post(f"jobs/{job['id']}/cancel/")
    # A connection that the kill cut is found dead only when its user next acts.
    calm_from = killed_at + record.seconds_down + PAUSE_SECONDS[1] + 1
    others = [cause for at, cause in record.errors if not killed_at <= at <= calm_from]
    answered = [
        cause for _, cause in record.errors if "Error(" not in cause and "Disconnected" not in cause
    ]
    require(not others and not answered, f"Only the kill causes errors: {[*others, *answered][:5]}")
    _require_all_stored_once(site, users)
    record.strokes = sum(len(user.shapes) for user in users)
    record.votes = sum(len(user.answers) for user in users)
    return record
