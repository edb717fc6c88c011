"""Reviewers' verdicts, and the hard examples and corrections that follow from them."""

import uuid
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from uuid import UUID

import numpy as np
import shapely
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from shapely.geometry.base import BaseGeometry

from coverslip.accounts.models import User
from coverslip.api import at_most
from coverslip.errors import BadInput, Conflict, Forbidden
from coverslip.projects.access import fetch, project_for
from coverslip.projects.models import Membership, Role
from coverslip.projects.operations import clean_name
from coverslip.slides.models import Slide, Split
from coverslip.tables import fold
from coverslip_annotations.regions import editing
from coverslip_annotations.studies.models import Item as StudyItem
from coverslip_inference.detections.marks import Marked, marked_slide, name_of, reach_on
from coverslip_inference.mitosis.labels import KINDS, LOOK_ALIKE, MITOSIS, Figure
from coverslip_inference.review import queues
from coverslip_inference.review.items import ERRORS, NOTHING, SECOND_DETECTION, Item
from coverslip_inference.review.models import CauseList, Correction, Evaluation, Verdict
from coverslip_inference.review.operations import finished_evaluation
from coverslip_inference.runs import recipes
from coverslip_inference.runs.models import HardExample

USUAL_CAUSES = {
    "tumour": [
        "papilloma",
        "mastitis",
        "mastopathy",
        "sclerosing adenosis",
        "low-grade DCIS",
        "apocrine DCIS",
        "lesion at the edge",
        "artefact",
    ],
    "mitosis": [
        "apoptosis",
        "artefact",
        "lymphocyte",
        "dark nucleus",
        "pigment",
        "out of focus",
        "faint figure",
        "two daughter cells",
    ],
}
HELD_OUT = (Split.TEST, Split.VALIDATION)
Finding, State = Verdict.Finding, Correction.State


@dataclass
class NewVerdict:
    """`id` is made by the client, so a retry is harmless. `label` corrects the reference."""

    id: UUID
    key: str
    finding: Verdict.Finding
    label: str = field(default="", metadata=at_most(200))
    cause: str = field(default="", metadata=at_most(200))
    comment: str = field(default="", metadata=at_most(5000))


@dataclass
class Causes:
    names: list[str] = field(metadata=at_most(100))


def causes_of(project_id: int, family: recipes.FamilyName) -> list[str]:
    own = CauseList.objects.filter(project_id=project_id, family=family).first()
    return list(own.names if own else USUAL_CAUSES[family])


def set_causes(user: User, project_id: int, family: recipes.FamilyName, names: list[str]) -> None:
    project = project_for(user, project_id, Role.REVIEWER)
    cleaned = {fold(name): clean_name(name, "cause") for name in names}
    CauseList.objects.update_or_create(
        project=project, family=family, defaults={"names": list(cleaned.values())}
    )


def standing(verdicts: QuerySet[Verdict]) -> list[Verdict]:
    """Each reviewer's latest on each item of an evaluation, the oldest first."""
    rows = verdicts.select_related("user", "correction").order_by("pk")
    latest = {(verdict.key, verdict.user_id): verdict for verdict in rows}
    kept = (each for each in latest.values() if each.finding != Finding.WITHDRAWN)
    return sorted(kept, key=lambda each: each.pk)


def standing_by_item(evaluation: Evaluation) -> dict[str, list[Verdict]]:
    found = defaultdict(list)
    for verdict in standing(evaluation.verdicts.all()):
        found[verdict.key].append(verdict)
    return dict(found)


def agreed_finding(verdicts: Iterable[Verdict]) -> str | None:
    opinions = {verdict.opinion for verdict in verdicts}
    return opinions.pop()[0] if len(opinions) == 1 else None


def correct_labels(evaluation: Evaluation) -> list[str]:
    model = evaluation.model
    return model.classes.names if model.family is recipes.TUMOUR else [*KINDS, LOOK_ALIKE]


def teaching_slides(project_id: int) -> QuerySet[Slide]:
    """Errors on test and validation slides are looked at, never learnt from."""
    crops = StudyItem.objects.filter(slide__is_crop=True, split__in=HELD_OUT).values("slide")
    slides = Slide.objects.filter(project_id=project_id)
    return slides.exclude(split__in=HELD_OUT).exclude(pk__in=crops)


def _hard_example(slide: Slide, item: Item, label: str) -> HardExample | None:
    if not teaching_slides(slide.project_id).filter(pk=slide.pk).exists():
        return None
    # Where a lesion was missed, the model's hottest tile need not be the lesion.
    is_placed = item.is_figure or (item.outcome == "false-positive" and label == item.reference)
    x, y = item.middle if is_placed else (None, None)
    family = recipes.MITOSIS if item.is_figure else recipes.TUMOUR
    return HardExample.objects.create(slide=slide, family=family.name, x=x, y=y, label=label)


def _proposed_label(evaluation: Evaluation, item: Item, given: str) -> str:
    """The model's call, unless the reviewer names another."""
    if item.reference == SECOND_DETECTION:
        raise BadInput("This mitosis is marked already. If it is two, mark the other in the slide.")
    label = given or (LOOK_ALIKE if item.call == NOTHING else item.call)
    if label not in correct_labels(evaluation) or label == item.reference:
        others = ", ".join(name for name in correct_labels(evaluation) if name != item.reference)
        raise BadInput(f"Say what the reference should be: {others}.")
    return label


def _follow(verified: Correction, other: Correction) -> None:
    """A verified correction settles every other proposal for its item."""
    other.state = State.VERIFIED if other.label == verified.label else State.REJECTED
    other.decided_by, other.decided_at = verified.decided_by, verified.decided_at
    other.save()


@transaction.atomic
def give_verdict(user: User, evaluation_id: int, new: NewVerdict) -> None:
    evaluation = finished_evaluation(user, evaluation_id, Role.REVIEWER)
    item = queues.item_of(evaluation, new.key)
    slide = queues.slide_of(item)
    if Verdict.objects.filter(uid=new.id).exists():
        return
    of_item = evaluation.verdicts.filter(key=item.key)
    before = next((each.proposal for each in standing(of_item.filter(user=user))), None)
    label = ""
    if new.finding == Finding.REFERENCE_WRONG:
        label = _proposed_label(evaluation, item, new.label or (before.label if before else ""))
    verified = Correction.objects.filter(verdict__in=of_item, state=State.VERIFIED).first()
    verdict = Verdict.objects.create(
        uid=new.id,
        evaluation=evaluation,
        model_name=evaluation.model.name,
        slide=slide,
        key=item.key,
        item=asdict(item),
        finding=new.finding,
        cause=" ".join(new.cause.split()),
        comment=new.comment,
        user=user,
    )
    if before and before.label == label:
        Correction.objects.filter(pk=before.pk).update(verdict=verdict)
    elif before and before.state == State.VERIFIED:
        raise Conflict("Your correction is verified, so only its cause and comment can change.")
    else:
        own = Correction.objects.filter(verdict__in=of_item.filter(user=user))
        own.filter(state=State.PROPOSED).update(state=State.WITHDRAWN)
        proposal = label and Correction.objects.create(verdict=verdict, label=label)
        if proposal and verified:
            _follow(verified, proposal)
    if verified:
        return
    HardExample.objects.filter(pk__in=of_item.values("hard_example")).delete()
    # A second detection lies on a true mitosis, so there is nothing to learn from its place.
    is_lesson = item.outcome in ERRORS and item.reference != SECOND_DETECTION
    if is_lesson and agreed_finding(standing(of_item)) == Finding.MODEL_WRONG:
        truth = LOOK_ALIKE if item.reference == NOTHING else item.reference
        verdict.hard_example = _hard_example(slide, item, truth)
        verdict.save(update_fields=["hard_example"])


def may_decide(user: User, correction: Correction) -> bool:
    """Another reviewer than the one who proposed it, unless the project has none."""
    verdict = correction.verdict
    able = Membership.objects.filter(
        project_id=verdict.slide.project_id,
        role__in=Role.REVIEWER.and_higher(),
        user__is_active=True,
    )
    return user.pk != verdict.user_id or not able.exclude(user=user).exists()


@transaction.atomic
def decide(user: User, correction_id: int, *, is_right: bool) -> None:
    rows = Correction.objects.all()
    correction = fetch(user, rows, correction_id, Role.REVIEWER, via="verdict__slide__project_id")
    if correction.state != State.PROPOSED:
        raise Conflict(f"The correction is {correction.state} already.")
    if not may_decide(user, correction):
        raise Forbidden("Another reviewer must verify what you proposed.")
    correction.state = State.VERIFIED if is_right else State.REJECTED
    correction.decided_by, correction.decided_at = user, timezone.now()
    correction.save()
    if not is_right:
        return
    verdict, item = correction.verdict, Item(**correction.verdict.item)
    if item.is_figure:
        _correct_mark(user, verdict, item, correction.label)
    elif not Slide.objects.filter(pk=item.slide, diagnosis__iexact=item.reference).update(
        diagnosis=correction.label
    ):
        raise Conflict(f"The diagnosis of {item.name} has changed since this was proposed.")
    verdict.hard_example = _hard_example(verdict.slide, item, correction.label)
    verdict.save(update_fields=["hard_example"])
    if verdict.evaluation_id:
        of_item = Verdict.objects.filter(evaluation=verdict.evaluation_id, key=verdict.key)
        for other in rows.filter(verdict__in=of_item, state=State.PROPOSED):
            _follow(correction, other)


def _marks_of(marked: Marked, figure: Figure) -> list[tuple[editing.ShapeChange, BaseGeometry]]:
    """Several people may have marked it."""
    if not (shapes := marked.slide.shapes.filter(uid__in=marked.shapes_of(figure))):
        raise Conflict("That mark is one part of a larger shape. Change it in the slide.")
    return [
        (editing.ShapeChange(s.uid, s.version), shapely.from_geojson(s.geometry)) for s in shapes
    ]


def _correct_mark(user: User, verdict: Verdict, item: Item, label: str) -> None:
    """As an edit like any other, so the mark keeps its history. No figure gets a second mark."""
    slide, place = verdict.slide, shapely.Point(item.middle)
    is_detection = item.outcome == "false-positive"  # The others lie on their marks.
    marked = marked_slide(user, slide)
    figure = marked.nearest(np.array([item.middle]), reach_on(slide) if is_detection else 1).get(0)
    if figure and figure.votes:
        raise Conflict("That figure has a study's consensus, which only another study can change.")
    if figure is None and item.reference != NOTHING:
        raise Conflict("The mark has been moved or deleted since this was proposed.")
    if figure and name_of(figure) == label:
        return
    if figure and is_detection and figure.is_mitosis is not False:
        if figure.is_mitosis and label == MITOSIS:
            return
        raise Conflict(f"That figure has been marked as {name_of(figure)} in the meantime.")
    marks = _marks_of(marked, figure) if figure else [(editing.ShapeChange(uuid.uuid4()), place)]
    properties = {
        "classification": {"name": label},
        "coverslip": {"proposed_by": verdict.model_name},
    }
    for change, geometry in marks:
        change.feature = {
            "type": "Feature",
            "geometry": geometry.__geo_interface__,
            "properties": properties,
        }
    changes = [change for change, _ in marks]
    editing.apply_write(user, slide.pk, editing.ShapeWrite(uuid.uuid4(), changes))
