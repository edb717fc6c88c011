"""The work that the drills disturb: add slides, train on them, and run the model on them."""

import hashlib
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from benchmarks.data import write_rows
from benchmarks.drill.site import Site, require
from coverslip.synthetic.svs import write_svs
from coverslip.synthetic.tissue import Diagnosis, draw_tissue

DIAGNOSES: tuple[Diagnosis, ...] = ("benign", "DCIS")
LABELLED = ("train", "train", "train", "train", "validation", "validation")
FIELD = (768, 640)

# Is given the name of a stage and its job, and returns once it has done its harm.
Harm = Callable[[str, Any], None]


@dataclass(frozen=True)
class Size:
    slides: int
    epochs: int
    large_side: int  # in fields


def write_slides(folder: Path, size: Size) -> list[Path]:
    """Synthetic. JPEG 2000 takes a worker longest to add."""
    folder.mkdir(parents=True)
    fields = [
        draw_tissue(*FIELD, diagnosis=DIAGNOSES[number % 2], seed=number).pixels
        for number in range(len(LABELLED))
    ]
    files = []
    for number in range(size.slides):
        pixels = np.roll(fields[number % len(fields)], 16 * (number // len(fields)), 1)
        side = 1 if number < len(fields) else 2
        rows = [[pixels] * side] * side
        files.append(write_svs(folder / f"{number:03}.svs", rows, mpp=1, codec="jp2k"))
    choices = np.random.default_rng(0).integers(len(fields), size=(size.large_side,) * 2)
    large = write_svs(folder / "large.svs", [[fields[n] for n in row] for row in choices], mpp=1)
    labels = [
        {"file": file.name, "diagnosis": DIAGNOSES[number % 2], "split": split}
        for number, (file, split) in enumerate(zip(files, LABELLED, strict=False))
    ]
    return [*files, large, write_rows(folder / "labels.csv", labels)]


class Pipeline:
    def __init__(self, site: Site, name: str, files: list[Path], size: Size) -> None:
        self.site, self.api, self.files, self.size = site, site.admin, files, size
        self.project = site.new_project(name)

    def start_adding(self) -> Any:
        shutil.rmtree(self.site.server.data / "tile-cache", ignore_errors=True)  # It must last.
        *slides, labels = self.files
        files = [("files", (path.name, path.read_bytes())) for path in slides]
        files.append(("labels", (labels.name, labels.read_bytes())))
        return self.api.post(f"projects/{self.project}/slides/add/", files=files)

    def start_training(self) -> Any:
        epochs = str(self.size.epochs)
        settings = {"encoder": "small", "max_epochs": epochs, "patience": epochs}
        body = {"name": "drill", "recipe": "ws-x10", "settings": settings}
        return self.api.post(f"projects/{self.project}/models/", body)["job"]

    def start_predicting(self, slides: list[int] | None = None) -> Any:
        return self.api.post(f"models/{self.model()['id']}/predict/", {"slides": slides})

    def slides(self) -> list[Any]:
        return list(self.api.get(f"projects/{self.project}/slides/", limit=1000)["results"])

    def model(self) -> Any:
        return next(iter(self.api.get(f"projects/{self.project}/models/")), None)

    def finish(self, job: Any) -> Any:
        ended, log = self.api.ended(job), self.site.log_of(job)
        require(ended["state"] == "done", f"{job['title']} ends well: {ended['message']} {log}")
        require(not ended["result"].get("problems"), f"No slide fails: {ended['result']}")
        require(log.count("Finished.") == 1, f"It finishes once: {log}")
        epochs = [line.partition(" saved")[0] for line in log if " saved after" in line]
        require(len(epochs) == len(set(epochs)), f"No saved epoch is trained again: {log}")
        return ended["result"]

    def run(self, harm: Harm = lambda *_: None) -> dict[str, Any]:
        """Returns all that came of it."""
        stages: dict[str, Callable[[], Any]] = {
            "ingest": self.start_adding,
            "training": self.start_training,
            "large slide": lambda: self.start_predicting([self.slides()[-1]["id"]]),
            "batch": self.start_predicting,
        }
        counts = {}
        for stage, start in stages.items():
            harm(stage, job := start())
            result = self.finish(job)
            counts[stage] = result.get("added") or result.get("scored")
        return self.shown() | counts

    def shown(self) -> dict[str, Any]:
        """All that a user can see now. Raises if some of it is only half there."""
        seen: dict[str, Any] = {}
        for slide in self.slides():
            require(not slide["problem"], f"A listed slide can be opened: {slide}")
            seen[slide["name"]] = (
                slide["version"],
                self._digest(f"slides/{slide['id']}/thumbnail.jpg"),
            )
            for number, layer in enumerate(self.api.get(f"slides/{slide['id']}/layers/")):
                heatmap = self._digest(f"layers/{layer['id']}/heatmap/")
                seen[f"{slide['name']}, layer {number}"] = layer["scores"], heatmap
        if (model := self.model()) and model["card"]:
            exported = self.api.http.get(f"/api/models/{model['id']}/export/").raise_for_status()
            weights = sorted(safetensors.numpy.load(exported.content).items())
            seen["weights"] = hashlib.sha256(b"".join(w.tobytes() for _, w in weights)).hexdigest()
        return seen

    def _digest(self, path: str) -> str:
        content = self.api.http.get(f"/api/{path}").raise_for_status().content
        return hashlib.sha256(content).hexdigest()


def require_same(
    found: dict[str, Any], undisturbed: dict[str, Any], *, so_far: bool = False
) -> None:
    names = found if so_far else found | undisturbed
    differing = [name for name in names if found.get(name) != undisturbed.get(name)]
    require(not differing, f"The result is that of an undisturbed run, but for {differing}")
