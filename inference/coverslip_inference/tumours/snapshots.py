"""Decides which diagnoses and outlines a tumour model would learn from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from coverslip.errors import BadInput
from coverslip.slides.labels import clean_label
from coverslip.slides.models import Slide, Split
from coverslip.tables import fold
from coverslip_annotations.regions.models import Shape
from coverslip_inference.dcis.calls import Classes
from coverslip_inference.dcis.costs import seconds_on_two_cores
from coverslip_inference.dcis.recipes import DcisRecipe
from coverslip_inference.runs import plans

# Below this, a diagnosis is more likely a slip or a remark than a class.
LEAST_SLIDES_OF_A_CLASS = 5
MAX_CLASSES = 20
HARMLESS = ("benign", "normal", "negative")
CLASS_SEPARATOR = ","


@dataclass
class TumourEntry(plans.Entry):
    diagnosis: str
    outlines: list[str] = field(default_factory=list)  # GeoJSON
    uncertain: list[str] = field(default_factory=list)
    is_hard: bool = False
    hard: list[tuple[float, float, str]] = field(default_factory=list)  # x, y and label


def classes_in(settings: object) -> Classes:
    """The paper's recipes have the paper's classes."""
    if not isinstance(settings, DcisRecipe):
        return Classes()
    names = [clean_label("diagnosis", name) for name in settings.classes.split(CLASS_SEPARATOR)]
    is_backwards = fold(names[0]) not in HARMLESS and any(fold(n) in HARMLESS for n in names)
    if is_backwards or not 2 <= len({fold(n) for n in names if n}) == len(names) <= MAX_CLASSES:
        raise BadInput(
            f"The setting classes names 2 to {MAX_CLASSES} different diagnoses, the harmless one "
            "first and the gravest last, such as benign,ADH,DCIS,IDC."
        )
    return Classes(tuple(names[1:]), names[0])


def projects_classes(slides: Sequence[Slide]) -> list[str]:
    """The harmless diagnosis, then the others by name, and DCIS and IDC last."""
    usual = Classes()
    counts = Counter(fold(slide.diagnosis) for slide in slides)
    spelt = {fold(slide.diagnosis): slide.diagnosis for slide in reversed(slides)}
    negative = next((spelt[name] for name in HARMLESS if name in spelt), usual.negative)
    others = [
        spelt[name]
        for name, count in sorted(counts.items())
        if name and count >= LEAST_SLIDES_OF_A_CLASS and CLASS_SEPARATOR not in name
        if name not in HARMLESS and spelt[name] not in usual.lesions
    ]
    lesions = [*others, *(name for name in usual.lesions if fold(name) in spelt)]
    return [negative, *(lesions or usual.lesions)]


def diagnosis_among(classes: Classes, diagnosis: str) -> str | None:
    return next((name for name in classes.names if fold(name) == fold(diagnosis)), None)


def draft(order: plans.Order) -> plans.Draft:
    plan, hard, settings = plans.TrainingPlan(), plans.hard_examples(order), order.settings
    slides = plans.chosen_slides(order, plan)
    roles = {s.pk: plans.role_in_training(s.split, is_reviewed=s.pk in hard) for s in slides}
    if isinstance(settings, DcisRecipe):
        own = projects_classes([slide for slide in slides if roles[slide.pk] == Split.TRAIN])
        settings = settings.settled(CLASS_SEPARATOR.join(own))
    classes = classes_in(settings)
    plan.classes = [classes.negative, *classes.lesions]
    diagnoses = {slide.pk: diagnosis_among(classes, slide.diagnosis) for slide in slides}
    if others := [slide.name for slide in slides if not diagnoses[slide.pk]]:
        plan.notes.append(f"Left out, as none of {', '.join(plan.classes)}: {plans.some(others)}.")

    learnt_from = [slide for slide in slides if diagnoses[slide.pk] and roles[slide.pk]]
    if unassigned := [slide.name for slide in learnt_from if not slide.split]:
        plan.notes.append(f"Taken for training, as they have no split: {plans.some(unassigned)}.")
    if reviewed := [slide.name for slide in learnt_from if slide.split == Split.POOL]:
        plan.notes.append(f"Taken from the pool, as they were reviewed: {plans.some(reviewed)}.")
    entries = [
        TumourEntry(
            s.pk, s.name, s.digest, s.mpp or 0, s.case_key, str(roles[s.pk]), str(diagnoses[s.pk])
        )
        for s in learnt_from
    ]
    plans.check_scales(entries, plan)
    plans.ensure_validation(order, entries, [entry.diagnosis for entry in entries], plan)
    training = [entry for entry in entries if entry.split == Split.TRAIN]
    _attach_outlines(order.project_id, training, plan)
    for entry in training:
        # A later change of the diagnosis outdates what a reviewer said under the old one.
        valid = [each for each in hard.get(entry.id, ()) if each.label == entry.diagnosis]
        entry.is_hard = bool(valid)
        entry.hard = [(e.x, e.y, e.label) for e in valid if e.x is not None and e.y is not None]

    tested = [(s.split, diagnoses[s.pk]) for s in slides if s.split == Split.TEST]
    plan.count([(e.split, e.diagnosis) for e in entries] + [(s, d) for s, d in tested if d])
    plan.obstacles += missing_classes(entries, classes)
    sizes = {s.pk: (s.bounds[2] * (s.mpp or 0), s.bounds[3] * (s.mpp or 0)) for s in learnt_from}
    seconds = seconds_on_two_cores(
        order.recipe, settings, [sizes[e.id] for e in entries], has_parent=bool(order.parent)
    )
    return plans.Draft(entries, plan, settings, seconds)


def missing_classes(entries: Sequence[TumourEntry], classes: Classes) -> list[str]:
    trained = {entry.diagnosis for entry in entries if entry.split == Split.TRAIN}
    if classes.negative not in trained or not trained & set(classes.lesions):
        needed = f"{classes.negative} slides and {' or '.join(classes.lesions)} slides"
        return [f"Training needs {needed}. Give slides a diagnosis."]
    if not any(entry.split == Split.VALIDATION for entry in entries):
        return ["There are too few cases to keep one for validation. Add more slides."]
    return []


def _attach_outlines(
    project_id: int, entries: Sequence[TumourEntry], plan: plans.TrainingPlan
) -> None:
    by_id = {entry.id: entry for entry in entries}
    areas = Shape.objects.live().filter(slide__project_id=project_id, kind=Shape.Kind.AREA)
    unverified = 0
    for slide_id, label, is_uncertain, is_verified, geometry in (
        areas.order_by("pk")
        .values_list("slide_id", "label__name", "label__is_uncertain", "is_verified", "geometry")
        .iterator()
    ):
        if (entry := by_id.get(slide_id)) is None or not label:
            continue
        is_own = fold(label) == fold(entry.diagnosis) != fold(plan.classes[0])
        if is_uncertain:
            entry.uncertain.append(geometry)
        elif is_own and is_verified:
            entry.outlines.append(geometry)
        elif is_own:
            unverified += 1
    plan.outlined_slides = sum(bool(entry.outlines) for entry in entries)
    if unverified:
        plan.notes.append(f"Outlines left out because they are not verified: {unverified}.")
