"""Fills the demo through the same operations that users call. The model is really trained."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from django.db import transaction
from shapely.geometry import mapping
from shapely.geometry.base import BaseGeometry

from coverslip.accounts.models import User
from coverslip.errors import Refusal
from coverslip.jobs.models import Job
from coverslip.jobs.running import Report, Run, claim_job, part_of, perform
from coverslip.slides import labels, storage
from coverslip.slides.ingest import Ingest, keep_in_place
from coverslip.slides.models import Slide, Split
from coverslip.slides.reading.discovery import SlideFiles
from coverslip.synthetic.svs import write_svs
from coverslip.synthetic.tissue import MPP, Diagnosis, Tissue, draw_tissue
from coverslip_annotations.agreement.tally import Tally
from coverslip_annotations.regions import editing, sheets, verification
from coverslip_annotations.regions.models import Note
from coverslip_annotations.studies import lifecycle
from coverslip_annotations.studies.design import Design
from coverslip_annotations.studies.importing import store_outside_study
from coverslip_annotations.studies.models import Item, Study
from coverslip_inference.learning.settings import SMALL_ENCODER
from coverslip_inference.review.operations import start_evaluation
from coverslip_inference.runs.operations import order_of, start_prediction, start_training

MODEL = "Demo model"
SIZE = (2048, 1536)
SLIDES_A_DIAGNOSIS = {Split.TRAIN: 4, Split.VALIDATION: 1, Split.TEST: 4}
DIAGNOSES: tuple[Diagnosis, ...] = ("DCIS", "IDC", "benign")
SYNTHETIC_READERS = {"Synthetic reader A": 0.9, "Synthetic reader B": 0.8}  # share of right votes
TRAINING = {
    "encoder": SMALL_ENCODER,
    "tiles_per_slide": "16",
    "tiles_per_round": "64",
    "batch_size": "16",
    "learning_rate": "0.005",
    "max_epochs": "10",
    "max_minutes": "0.35",
}


@dataclass(frozen=True)
class Drawn:
    slide: Slide
    tissue: Tissue


def demo_job(run: Run) -> dict[str, int]:
    user, project = run.job.user, run.job.project
    if project.trained_models.exists() or project.studies.exists():
        raise Refusal("Filling the demo was interrupted. Make a new one.")
    drawn = list(_add_slides(user, project.pk, part_of(run.report, 0, 0.45)))
    _add_study(user, project.pk, "Synthetic votes", drawn, SYNTHETIC_READERS)
    _add_open_study(user, project.pk, drawn[:2])

    order = order_of(user, project.pk, recipe="ws-x10", settings=TRAINING)
    _run_here(lambda: start_training(order, MODEL).job, part_of(run.report, 0.45, 0.92))
    model = project.trained_models.get(name=MODEL)
    _run_here(lambda: start_prediction(user, model.pk, None), part_of(run.report, 0.92, 1))
    _run_here(lambda: start_evaluation(user, model.pk, Split.TEST).job, part_of(run.report, 1, 1))
    return {"project": project.pk}


def _run_here(start: Callable[[], Job], report: Report) -> None:
    """Claimed before any worker can see it: the demo must not wait behind hours of training."""
    with transaction.atomic():
        job = start()
        claimed = claim_job(job.pk)
    if claimed:
        perform(claimed, report)
    job.refresh_from_db()
    if job.state != Job.State.DONE:
        raise Refusal(f"{job.title}: {job.message}")


def _add_slides(user: User, project_id: int, report: Report) -> Iterator[Drawn]:
    plan = [
        # Half of the test slides are hard cases, so that there are errors to review.
        (split, diagnosis, split == Split.TEST and number >= count / 2)
        for split, count in SLIDES_A_DIAGNOSIS.items()
        for number in range(count)
        for diagnosis in DIAGNOSES
    ]
    folder = storage.new_batch_folder()
    folder.mkdir(parents=True)
    ingest = Ingest(user, project_id, keep_in_place)
    for number, (split, diagnosis, is_hard) in enumerate(plan, 1):
        report(number / len(plan), f"Drawing slide {number} of {len(plan)}")
        tissue = draw_tissue(*SIZE, diagnosis=diagnosis, seed=number, mimic=is_hard)
        file = folder / f"synthetic-{number:02}.svs"
        write_svs(file, tissue.pixels, mpp=MPP, downsamples=(1, 2, 4))
        slide = ingest.add(SlideFiles(file), "")
        values = {"case": f"S-{number:02}", "diagnosis": diagnosis, "split": split.value}
        labels.edit_slides(user, project_id, [slide.pk], {**values, "site": "synthetic"})
        if split == Split.TRAIN and tissue.lesions:
            _annotate(user, slide, diagnosis, tissue, submit=number > len(DIAGNOSES))
        slide.refresh_from_db()
        yield Drawn(slide, tissue)


def _feature(slide: Slide, geometry: BaseGeometry, label: str) -> dict[str, object]:
    return {
        "type": "Feature",
        "id": str(uuid.uuid5(uuid.NAMESPACE_OID, slide.digest + geometry.wkt)),
        "geometry": mapping(geometry),
        "properties": {"classification": {"name": label}, "name": "synthetic"},
    }


def _annotate(user: User, slide: Slide, label: str, tissue: Tissue, *, submit: bool) -> None:
    outlines = [_feature(slide, lesion.simplify(1), label) for lesion in tissue.lesions]
    marks = [_feature(slide, shapely.Point(m.x, m.y), "mitosis") for m in tissue.mitoses]
    editing.add_features(user, slide.pk, [*outlines, *marks])
    sheet = sheets.sheet_of(slide)
    if submit and sheet.submitted_sequence is None:
        verification.take_step(user, slide.pk, Note.Action.SUBMIT, "", sheet.sequence)


def _add_open_study(user: User, project_id: int, drawn: list[Drawn]) -> None:
    """One synthetic reader has finished, and the newcomer is the other."""
    with transaction.atomic():
        study = _add_study(user, project_id, "Try reading", drawn, {"Synthetic reader A": 0.9})
        study.state, study.closed_at, study.closed_by = Study.State.OPEN, None, None
        study.is_imported = False
        study.save()
        study.readings.update(final_answers=None)
        if user.is_active:
            lifecycle.add_reader(study, user.pk)
        else:  # On the command line, there may be no account yet.
            order = lifecycle.packed(range(study.items.count()))
            study.readings.create(number=1, name="Free seat", order=order)


def _add_study(
    user: User, project_id: int, name: str, drawn: list[Drawn], readers: dict[str, float]
) -> Study:
    figures = [(each.slide, mitosis) for each in drawn for mitosis in each.tissue.mitoses]
    items = [
        Item(number=number, slide=slide, x=m.x, y=m.y, case=slide.case, split=slide.split)
        for number, (slide, m) in enumerate(figures)
    ]
    design = Design()
    subtypes = [design.tree.answers.index(mitosis.subtype) for _, mitosis in figures]
    rng = np.random.default_rng(0)
    is_right = rng.random((len(items), len(readers))) < list(readers.values())
    answers = np.where(is_right, np.array(subtypes)[:, None], rng.choice(subtypes, is_right.shape))
    cases = np.array([slide.pk for slide, _ in figures])
    tally = Tally(design.tree, list(readers), answers.astype(np.int8), cases)
    return store_outside_study(user, project_id, name, design, items, tally)
