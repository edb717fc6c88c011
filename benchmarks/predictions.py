"""Made-up predictions, for the benchmarks of what is done with them."""

import numpy as np

from coverslip.accounts.operations import shell_user
from coverslip.jobs.models import Job, Queue
from coverslip.slides.models import Slide
from coverslip_inference.detections.layers import write_layer
from coverslip_inference.detections.models import DetectionLayer
from coverslip_inference.mitosis.labels import MITOSIS, SUBTYPES
from coverslip_inference.review.importing import imported_card
from coverslip_inference.runs.models import Snapshot, TrainedModel
from coverslip_inference.runs.recipes import MITOSIS as FAMILY


def random_layer(slide_id: int, count: int) -> DetectionLayer:
    slide, rng = Slide.objects.get(pk=slide_id), np.random.default_rng(count)
    ours = {"project": slide.project}
    model = TrainedModel.objects.create(
        **ours,
        name=f"{count} points",
        recipe=FAMILY.imported_recipe,
        settings={},
        card=imported_card([MITOSIS, *SUBTYPES], {MITOSIS: 0.5}),
        snapshot=Snapshot.objects.create(**ours, slides=[]),
        job=Job.objects.create(**ours, user=shell_user(), queue=Queue.SHORT, state=Job.State.DONE),
    )
    rows = rng.random((count, 3 + len(SUBTYPES)), np.float32)
    rows[:, :2] *= slide.width, slide.height
    layer = write_layer(model, slide, DetectionLayer.Scope.TISSUE, rows, np.ones((1, 1), bool))
    layer.save()
    return layer
