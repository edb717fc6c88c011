"""Makes the manual's pictures anew: `python -m devtools.screenshots`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from devtools.browser import chromium, context_of
from devtools.scene import Scene, take_step
from devtools.server import Server

FOLDER = Path(__file__).parents[1] / "docs/images"
MOST_BYTES = 120_000


def shots(scene: Scene) -> dict[str, list[str]]:
    project = f"/projects/{scene.project}"
    evaluations = f"{project}/models/evaluations"
    detections = f"/slides/{scene.invasive}?detections={scene.detections}"
    return {
        "slides": [f"{project}?split=train", "checkbox Tick synthetic-02"],
        "viewer": [f"/slides/{scene.outlined}", "button DCIS", "key Shift+0", "key f"],
        "import": [f"{project}/work?list=submitted", "button Import"],
        "reading": [f"/read/{scene.reading}"],
        "agreement": [f"{project}/studies/{scene.closed_study}"],
        "train": [f"{project}/models", "button Train a model"],
        "heatmap": [f"/slides/{scene.invasive}?layer={scene.model}-IDC"],
        "mitoses": [detections, "button Count in", "key y", *["key ArrowLeft"] * 6],
        "evaluation": [f"{evaluations}/{scene.other_evaluation}"],
        "review": [f"/review/{scene.other_evaluation}", "button Previous"],
        "jobs": ["/jobs"],
        "audit": [f"{project}/members/audit"],
    }


def save_small(png: bytes, path: Path) -> None:
    for quality in range(80, 0, -5):
        Image.open(io.BytesIO(png)).save(path, quality=quality, method=6)
        if path.stat().st_size <= MOST_BYTES:
            return


def photograph(url: str, scene: Scene) -> None:
    FOLDER.mkdir(exist_ok=True)
    with chromium() as browser:
        laptop = {"width": 1280, "height": 768}
        page = context_of(browser, url, scene.owner, viewport=laptop).new_page()
        for name, steps in shots(scene).items():
            for step in steps:
                take_step(page, step)
                page.wait_for_timeout(2000)  # The view glides, and a figure's context comes late.
            save_small(page.screenshot(), FOLDER / f"{name}.webp")
        page.goto("/api/docs/")
        page.wait_for_selector(".opblock-tag")
        save_small(page.screenshot(), FOLDER / "api.webp")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "data")) as server:
        scene = Scene(server, server.admin())
        scene.finish()
        photograph(server.url, scene)
