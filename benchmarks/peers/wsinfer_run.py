"""Runs in WSInfer's own environment. Prints the seconds and the tiles of one slide, as JSON."""

import json
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

from wsinfer.modellib.models import LocalModelTorchScript
from wsinfer.modellib.run_inference import run_inference
from wsinfer.patchlib import segment_and_patch_directory_of_slides
from wsinfer.wsi import set_backend
from wsinfer_zoo.client import ModelConfiguration, TransformConfigurationItem

slide, network, *options = sys.argv[1:]
transform = [
    TransformConfigurationItem("Resize", {"size": 224}),
    TransformConfigurationItem("ToTensor", None),
]
model = LocalModelTorchScript(
    ModelConfiguration("b1", 2, ["DCIS", "IDC"], 224, 1.0, transform), network
)
set_backend("openslide")
results = []
for batch_size, workers in (map(int, each.split(",")) for each in options):
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        slides = Path(scratch, "slides")
        slides.mkdir()
        (slides / Path(slide).name).symlink_to(slide)
        started = time.perf_counter()
        segment_and_patch_directory_of_slides(slides, scratch, 224, 1.0, overlap=0.5)
        run_inference(slides, scratch, model, batch_size, workers, speedup=True)
        seconds = time.perf_counter() - started
        (table,) = Path(scratch).glob("model-outputs-csv/*.csv")
        results.append({"seconds": seconds, "tiles": len(table.read_text().splitlines()) - 1})
print(json.dumps(results))
