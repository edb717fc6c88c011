"""Decides which figures and areas a mitosis model would learn from."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from coverslip.slides.models import Split
from coverslip.words import count
from coverslip_inference.detections.marks import Marked, figure_meant, marked_slides, name_of
from coverslip_inference.learning.settings import SMALL_ENCODER
from coverslip_inference.metrics.detection import MATCH_MICRONS
from coverslip_inference.mitosis.costs import seconds_on_two_cores
from coverslip_inference.mitosis.labels import (
    LOOK_ALIKE,
    MITOSIS,
    NORMAL,
    SUBTYPES,
    Figure,
    learnt_subtypes,
)
from coverslip_inference.mitosis.recipes import MitosisRecipe
from coverslip_inference.runs import plans
from coverslip_inference.runs.models import HardExample

NO_COMPLETE_AREA = (
    "No {} slide has a mitosis in a completely labelled area, and background is taken from nowhere "
    "else. Draw such an area with the label mitosis (key C), or import the marks as complete "
    "(--complete on the command line)."
)


@dataclass
class MitosisEntry(plans.Entry):
    figures: list[Figure]
    complete: str  # GeoJSON
    is_crop: bool

    @staticmethod
    def stored(data: dict[str, Any]) -> "MitosisEntry":
        return replace(MitosisEntry(**data), figures=[Figure(**each) for each in data["figures"]])

    @property
    def has_background(self) -> bool:
        """Whether a mitosis lies in its completely labelled area."""
        area = shapely.from_geojson(self.complete)
        mitoses = (figure for figure in self.figures if figure.is_mitosis)
        return bool(area) and any(shapely.intersects_xy(area, f.x, f.y) for f in mitoses)


def settle_crop_splits(marked: Sequence[Marked], known: dict[str, str]) -> list[str]:
    """A crop takes its case's split. Returns the obstacles: the cases that would be in two."""
    splits = defaultdict(set, {case: {split} for case, split in known.items()})
    for each in marked:
        splits[each.case].add(each.split)
    obstacles = {}
    for each in marked:
        first, *others = sorted(splits[each.case] - {""}) or [""]
        each.split = each.split or first
        if others and each.slide.is_crop:
            obstacles[each.case] = f"Case '{each.case}' is in both {first} and {others[0]}."
    return list(obstacles.values())[:3]


def _with_hard_examples(marked: Marked, examples: Sequence[HardExample]) -> list[Figure]:
    """The marks are the truth: an example only makes one count more, or adds a look-alike."""
    figures, reach = list(marked.figures), MATCH_MICRONS / (marked.slide.mpp or 1)
    for example in examples:
        if example.x is None or example.y is None:
            continue
        distances = [np.hypot(each.x - example.x, each.y - example.y) for each in figures]
        if min(distances, default=np.inf) <= reach:
            nearest = int(np.argmin(distances))
            figures[nearest] = replace(figures[nearest], is_hard=True)
        elif example.label == LOOK_ALIKE:
            figures.append(replace(figure_meant(LOOK_ALIKE, example.x, example.y), is_hard=True))
    return figures


def draft(order: plans.Order) -> plans.Draft:
    plan, hard, settings = plans.TrainingPlan("Figures"), plans.hard_examples(order), order.settings
    if isinstance(settings, MitosisRecipe) and settings.encoder == SMALL_ENCODER:
        settings = replace(settings, subtype_encoder=SMALL_ENCODER)
    chosen = plans.chosen_slides(order, plan)
    ids = {slide.pk for slide in chosen}
    everything = marked_slides(order.user, order.project_id).values()
    marked = [each for each in everything if each.slide.is_crop or each.slide.pk in ids]
    plan.obstacles += settle_crop_splits(marked, {s.case_key: s.split for s in chosen})

    entries = []
    for each in marked:
        slide = each.slide
        if role := plans.role_in_training(each.split, is_reviewed=slide.pk in hard):
            examples = hard.get(slide.pk, ()) if role == Split.TRAIN else ()
            facts = slide.pk, slide.name, slide.digest, slide.mpp or 0, each.case, role
            figures, complete = (
                _with_hard_examples(each, examples),
                shapely.to_geojson(each.complete),
            )
            entries.append(MitosisEntry(*facts, figures, complete, slide.is_crop))
    if order.recipe == "subtype":
        entries = [e for e in entries if any(f.level_1 or f.votes for f in e.figures)]
    plans.check_scales(entries, plan)
    for is_complete in (True, False):
        alike = [entry for entry in entries if entry.has_background == is_complete]
        plans.ensure_validation(order, alike, [""] * len(alike), plan)
    _keep_cases_whole(entries)

    tested = [(Split.TEST.value, f) for e in marked if e.split == Split.TEST for f in e.figures]
    figures_by_split = [(entry.split, figure) for entry in entries for figure in entry.figures]
    plan.count((split, name_of(figure)) for split, figure in figures_by_split + tested)
    present = {each.diagnosis for each in plan.counts}
    plan.classes = [n for n in (MITOSIS, *SUBTYPES, NORMAL, LOOK_ALIKE) if n in present] or [
        MITOSIS
    ]
    learnt = learnt_subtypes(figure for split, figure in figures_by_split if split == Split.TRAIN)
    _judge(order.recipe, entries, learnt, plan)
    plan.notes = list(dict.fromkeys(plan.notes))
    seconds = seconds_on_two_cores(settings, has_subtypes=bool(learnt))
    return plans.Draft(entries, plan, settings, seconds)


def _keep_cases_whole(entries: Sequence[MitosisEntry]) -> None:
    held_out = {entry.case for entry in entries if entry.split == Split.VALIDATION}
    for entry in entries:
        if entry.case in held_out:
            entry.split = Split.VALIDATION.value


def _judge(
    recipe: str, entries: Sequence[MitosisEntry], learnt: Sequence[str], plan: plans.TrainingPlan
) -> None:
    if recipe == "subtype":
        if not learnt:
            plan.obstacles.append(
                "Training needs figures of at least two subtypes. Close a study, or import one."
            )
        elif not any(entry.split == Split.VALIDATION for entry in entries):
            plan.obstacles.append("There are too few cases to keep one for validation.")
        return
    with_background = [entry for entry in entries if entry.has_background]
    for split, word in ((Split.TRAIN, "training"), (Split.VALIDATION, "validation")):
        if not any(entry.split == split for entry in with_background):
            lone = " It takes two cases, as one must validate." * (split == Split.VALIDATION)
            plan.obstacles.append(NO_COMPLETE_AREA.format(word) + lone)
            return
    mm2 = sum(shapely.from_geojson(e.complete).area * e.mpp**2 / 1e6 for e in entries)
    plan.notes.append(f"{mm2:.1f} mm² are completely labelled.")
    if crops := sum(entry.is_crop for entry in entries):
        plan.notes.append(
            f"From studies: {count(crops, 'crop')}, each for its central figure only."
        )
    if not learnt:
        plan.notes.append("There are no subtype labels, so the model will give no subtypes.")
