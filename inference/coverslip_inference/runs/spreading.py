"""One large slide over several workers: each scans portions of it, which come back as files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coverslip.errors import UnreadableSlide
from coverslip.files import publishing
from coverslip.jobs.models import Job
from coverslip.jobs.parts import Part, spread
from coverslip.jobs.running import PartFailed, Run
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip_inference.runs.prediction import BasePredictor
from coverslip_inference.tiling.grid import Mask, Place, Progress, Scan

# Some seconds of work, against some hundredths to hand it over.
PORTION_PIXELS = 1000 * 224**2


def _file_of(part: Job) -> Path:
    return Job(pk=part.parent_id).scratch / f"{part.pk}.npz"


def spread_scan(
    run: Run, predictor: BasePredictor, slide: Slide, reader: SlideReader, mpp: float
) -> Scan:
    grid = predictor.grid(reader, mpp)
    which = {"model_id": predictor.model.pk, "slide_id": slide.pk, "mpp": mpp}

    def scan(wanted: Mask, on_progress: Progress) -> Iterator[tuple[Place, NDArray[Any]]]:
        portions = grid.portions(wanted, PORTION_PIXELS)
        if len(portions) < 2:
            yield from predictor.scan(reader, grid, wanted, on_progress)
            return
        parts = [
            Part(f"part {number} of {len(portions)}", which | {"places": places})
            for number, places in enumerate(portions, 1)
        ]
        for part in spread(run, "scan", parts, on_progress):
            if part.state != Job.State.DONE:
                raise PartFailed(part.message)
            if part.result:
                raise UnreadableSlide(part.result["problem"])
            with np.load(_file_of(part)) as stored:
                places, ends, values = (stored[name] for name in ("places", "ends", "values"))
            yield from zip(map(tuple, places.tolist()), np.split(values, ends[:-1]), strict=False)

    return scan


def scan_portion(
    run: Run, predictor: BasePredictor, slide: Slide, mpp: float, places: list[Place]
) -> None:
    reader = SlideReader(slide.present_file())
    grid = predictor.grid(reader, mpp)
    wanted = np.zeros(grid.shape, bool)
    wanted[tuple(np.transpose(places))] = True
    found = dict(predictor.scan(reader, grid, wanted, lambda share: run.report(share, slide.name)))
    with publishing(_file_of(run.job)) as draft:
        np.savez(
            draft,
            places=list(found),
            ends=np.cumsum([len(each) for each in found.values()], dtype=int),
            values=np.concatenate(list(found.values()) or [np.empty(0)]),
        )
