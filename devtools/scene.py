"""The demo and what it lacks, so that every screen has something to show. It is all synthetic."""

import io
import re
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any, cast

import shapely
from PIL import Image
from playwright.sync_api import Page
from shapely.geometry import mapping

from coverslip.synthetic.tissue import draw_tissue
from devtools.server import Api, Server

# For some frames on end, since one answer often leads to the next request.
IS_SETTLED = """() => {
    const isBusy = !document.querySelector("h1, h2")
        || document.querySelector("[aria-busy=true], .mantine-Loader-root")
        || window.requestsUnderWay
        || [...document.images].some((image) => image.loading !== "lazy" && !image.complete)
        || document.getAnimations().length;
    window.calmFrames = isBusy ? 0 : (window.calmFrames ?? 0) + 1;
    return window.calmFrames > 3 && !(window.calmFrames = 0);
}"""
COUNT_REQUESTS = """{
    const send = fetch;
    window.requestsUnderWay = 0;
    window.fetch = (...request) => {
        window.requestsUnderWay++;
        return send(...request).finally(() => window.requestsUnderWay--);
    };
}"""


class Scene:
    """Starts the demo. `finish` waits for it, so the empty project can be looked at meanwhile."""

    def __init__(self, server: Server, administrator: Api) -> None:
        self._server = server
        self.empty_project = administrator.post("projects/", {"name": "Breast"})["id"]
        self.owner = server.member(administrator, self.empty_project, "Pathologist", "owner")
        self._demo = self.owner.post("demo/")
        self.project = self._demo["project"]
        self._url = f"projects/{self.project}"
        self.reviewer = server.member(self.owner, self.project, "Reviewer", "reviewer")
        self.reader = server.member(self.owner, self.project, "Reader", "reader")
        invitation = self.owner.post(f"{self._url}/invitations/", {"role": "annotator"})
        self.invitation = invitation["link"].partition("#")[2]
        self._slides: list[dict[str, Any]] = []

    def finish(self) -> None:
        if self._slides:
            return
        self._done(self._demo)
        self._slides = self.owner.get(f"{self._url}/slides/")["results"]
        self.outlined, self.submitted = self._slides[0]["id"], self._slides[3]["id"]
        (self.model,) = (each["id"] for each in self.owner.get(f"{self._url}/models/"))
        (self.evaluation,) = (each["id"] for each in self.owner.get(f"{self._url}/evaluations/"))
        self._add_studies()
        self._add_scores()
        self._add_detections()
        self._add_faulty_slides()

    def _done(self, job: dict[str, Any]) -> Any:
        if (ended := self.owner.ended(job))["state"] != "done":
            raise RuntimeError(ended)
        return ended["result"]

    def _imported(self, name: str, header: str, rows: Iterable[str]) -> int:
        files = {"files": ("predictions.csv", "\n".join([header, *rows]))}
        model = self.owner.post(f"{self._url}/predictions/", files=files, data={"name": name})
        self._done(model["job"])
        return int(model["id"])

    def _evaluated(self, model: int, **choice: object) -> int:
        evaluation = self.owner.post(f"models/{model}/evaluate/", choice)
        self._done(evaluation["job"])
        return int(evaluation["id"])

    def _add_studies(self) -> None:
        studies = {study["state"]: study for study in self.owner.get(f"{self._url}/studies/")}
        self.open_study, self.closed_study = studies["open"]["id"], studies["closed"]["id"]
        self.reading = studies["open"]["own"]["reading"]
        draft = {"name": "Next study", "design": {"readers": [self.reader.id, self.reviewer.id]}}
        self.draft_study = self.owner.post(f"{self._url}/studies/", draft)["id"]

    def _add_scores(self) -> None:
        """Made-up scores, of which some are wrong, and a correction that waits."""
        rows = [
            f"{slide['name']},{0.2 + 0.6 * (slide['diagnosis'] == 'DCIS' or number % 4 == 0)},"
            f"{0.1 + 0.6 * (slide['diagnosis'] == 'IDC')}"
            for number, slide in enumerate(self._slides)
            if slide["split"] == "test"
        ]
        model = self._imported("Made-up scores", "file,DCIS,IDC", rows)
        self.other_evaluation = self._evaluated(model)
        self.empty_evaluation = self._evaluated(model, split="validation")
        url = f"evaluations/{self.other_evaluation}"
        key = self.owner.get(f"{url}/queue/", name="false-positive")["items"][0]["key"]
        verdict = {"id": str(uuid.uuid4()), "key": key, "finding": "reference-wrong"}
        self.reviewer.post(f"{url}/verdicts/", verdict | {"cause": "papilloma"})

    def _add_detections(self) -> None:
        """An invasive test slide's mitoses but one, and a place where there is none."""
        slide = self._slides[16]
        self.invasive, size = slide["id"], (2048, 1536)
        mitoses = draw_tissue(*size, diagnosis="IDC", seed=17).mitoses
        found = [*((each.x, each.y, each.subtype) for each in mitoses[1:]), (900, 700, "metaphase")]
        rows = [
            f"{slide['name']},{x},{y},{subtype},{0.98 - 0.4 * number / len(found)}"
            for number, (x, y, subtype) in enumerate(found)
        ]
        self.detector = self._imported("Made-up detections", "file,x,y,label,score", rows)
        layers = self.owner.get(f"slides/{self.invasive}/detection-layers/")["layers"]
        self.detections = layers[0]["id"]
        properties = {"classification": {"name": "mitosis"}, "coverslip": {"complete_area": True}}
        area = {"type": "Feature", "geometry": mapping(shapely.box(0, 0, *size))}
        self.owner.post(f"slides/{self.invasive}/annotations/", area | {"properties": properties})
        self.mitosis_evaluation = self._evaluated(self.detector, slides=[self.invasive])

    def _add_faulty_slides(self) -> None:
        """Pictures without a scale: one has lost its file, and one is in the bin."""
        files = []
        for seed, name in enumerate(["binned.png", "lost.png"]):
            pixels = draw_tissue(512, 512, diagnosis="benign", seed=seed).pixels
            Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
            files.append(("files", (name, content.getvalue())))
        job = self.owner.post(f"{self._url}/slides/add/", files=files)
        binned, self.lost = self._done(job)["slides"]
        self.owner.post(f"{self._url}/slides/bin/", {"slides": [binned], "action": "bin"})
        next(Path(self._server.data).rglob("lost.png")).unlink()


def take_step(page: Page, step: str) -> None:
    """A path to open, `key K`, or a role and the beginning of a name to press, as `tab Model`.

    It ends once the screen has all its data and pictures.
    """
    kind, _, name = step.partition(" ")
    if step.startswith("/"):
        if page.url == "about:blank":
            page.add_init_script(COUNT_REQUESTS)
        page.goto(step)
    elif kind == "key":
        page.keyboard.press(name)
    else:
        control = page.get_by_role(cast(Any, kind), name=re.compile(f"^{name}")).first
        control.press("Space" if kind in ("checkbox", "switch") else "Enter")
    page.wait_for_function(IS_SETTLED)
