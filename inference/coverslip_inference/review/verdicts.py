"""Reviewers' verdicts, and the hard examples and corrections that follow from them."""

import uuid
from dataclasses import asdict, dataclass, field
from uuid import UUID

import shapely
from django.db import transaction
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
from coverslip_annotations.regions.models import Shape
from coverslip_annotations.studies.models import Item as StudyItem
from coverslip_inference.detections.marks import label_meanings, marked_slides
from coverslip_inference.metrics.detection import MATCH_MICRONS
from coverslip_inference.mitosis.labels import KINDS, LOOK_ALIKE
from coverslip_inference.review import queues
from coverslip_inference.review.items import ERRORS, Item
from coverslip_inference.review.mitosis_results import NOTHING
from coverslip_inference.review.models import CauseList, Correction, Evaluation, Verdict
from coverslip_inference.review.operations import finished_evaluation
from coverslip_inference.runs import recipes
from coverslip_inference.runs.models import HardExample

USUAL_CAUSES = [
    "papilloma",
    "mastitis",
    "mastopathy",
    "sclerosing adenosis",
    "low-grade DCIS",
    "apocrine DCIS",
    "lesion at the edge",
    "apoptosis",
    "artefact",
]
Finding = Verdict.Finding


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


def causes_of(project_id: int) -> list[str]:
    own = CauseList.objects.filter(project_id=project_id).first()
    return list(own.names if own else USUAL_CAUSES)


def set_causes(user: User, project_id: int, names: list[str]) -> None:
    project = project_for(user, project_id, Role.REVIEWER)
    cleaned = {fold(name): clean_name(name, "cause") for name in names}
    CauseList.objects.update_or_create(project=project, defaults={"names": list(cleaned.values())})


def latest_verdicts(evaluation: Evaluation) -> dict[str, Verdict]:
    rows = evaluation.verdicts.select_related("user", "correction").order_by("pk")
    latest = {verdict.key: verdict for verdict in rows}
    return {key: each for key, each in latest.items() if each.finding != Finding.WITHDRAWN}


def correct_labels(evaluation: Evaluation) -> list[str]:
    model = evaluation.model
    return model.classes.names if model.family is recipes.TUMOUR else [*KINDS, LOOK_ALIKE]


def _may_teach(slide: Slide) -> bool:
    """Errors on test and validation slides are looked at, never learnt from."""
    if not slide.is_crop:
        return slide.split not in (Split.TEST, Split.VALIDATION)
    splits = StudyItem.objects.filter(slide=slide).values_list("split", flat=True)
    return not {Split.TEST, Split.VALIDATION} & set(splits)


def _hard_example(slide: Slide, item: Item, label: str) -> HardExample | None:
    if not _may_teach(slide):
        return None
    # Where a lesion was missed, the model's hottest tile need not be the lesion.
    is_placed = item.is_figure or (item.outcome == "false-positive" and label == item.reference)
    x, y = item.middle if is_placed else (None, None)
    family = recipes.MITOSIS if item.is_figure else recipes.TUMOUR
    return HardExample.objects.create(slide=slide, family=family.name, x=x, y=y, label=label)


def _proposed_label(evaluation: Evaluation, item: Item, given: str) -> str:
    """The model's call, unless the reviewer names another."""
    label = given or (LOOK_ALIKE if item.call == NOTHING else item.call)
    if label not in correct_labels(evaluation) or label == item.reference:
        others = ", ".join(name for name in correct_labels(evaluation) if name != item.reference)
        raise BadInput(f"Say what the reference should be: {others}.")
    return label


@transaction.atomic
def give_verdict(user: User, evaluation_id: int, new: NewVerdict) -> None:
    evaluation = finished_evaluation(user, evaluation_id, Role.REVIEWER)
    Evaluation.objects.select_for_update().only("pk").get(pk=evaluation.pk)
    if Verdict.objects.filter(uid=new.id).exists():
        return
    item = queues.item_of(evaluation, new.key)
    slide = queues.slide_of(item)
    verdict = Verdict(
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
    label = (
        _proposed_label(evaluation, item, new.label)
        if new.finding == Finding.REFERENCE_WRONG
        else ""
    )
    earlier = evaluation.verdicts.filter(key=item.key)
    corrections = Correction.objects.filter(verdict__in=earlier)
    is_verified = corrections.filter(state=Correction.State.VERIFIED).exists()
    corrections.filter(state=Correction.State.PROPOSED).update(state=Correction.State.WITHDRAWN)
    if not is_verified:
        HardExample.objects.filter(pk__in=earlier.values("hard_example")).delete()
        if new.finding == Finding.MODEL_WRONG and item.outcome in ERRORS:
            truth = LOOK_ALIKE if item.reference == NOTHING else item.reference
            verdict.hard_example = _hard_example(slide, item, truth)
    verdict.save()
    if label and not is_verified:
        Correction.objects.create(verdict=verdict, label=label)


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
    fetch(
        user,
        Correction.objects.all(),
        correction_id,
        Role.REVIEWER,
        via="verdict__slide__project_id",
    )
    correction = Correction.objects.select_for_update().get(pk=correction_id)
    if correction.state != Correction.State.PROPOSED:
        raise Conflict(f"The correction is {correction.state} already.")
    if not may_decide(user, correction):
        raise Forbidden("Another reviewer must verify what you proposed.")
    if is_right:
        verdict, item = correction.verdict, Item(**correction.verdict.item)
        if item.is_figure:
            _correct_mark(user, verdict, item, correction.label)
        elif not Slide.objects.filter(pk=item.slide, diagnosis__iexact=item.reference).update(
            diagnosis=correction.label
        ):
            raise Conflict(f"The diagnosis of {item.name} has changed since this was proposed.")
        verdict.hard_example = _hard_example(verdict.slide, item, correction.label)
        verdict.save(update_fields=["hard_example"])
    correction.state = Correction.State.VERIFIED if is_right else Correction.State.REJECTED
    correction.decided_by, correction.decided_at = user, timezone.now()
    correction.save()


def _correct_mark(user: User, verdict: Verdict, item: Item, label: str) -> None:
    """As an edit like any other, so the mark keeps its history."""
    slide, place = verdict.slide, shapely.Point(item.middle)
    reach = MATCH_MICRONS / (slide.mpp or 1) if item.reference == NOTHING else 1
    marked = marked_slides(user, slide.project_id, slide).get(slide.pk)
    if any(
        f.votes and place.distance(shapely.Point(f.x, f.y)) <= reach
        for f in (marked.figures if marked else ())
    ):
        raise Conflict("That figure has a study's consensus, which only another study can change.")
    meanings = label_meanings(slide.project_id)
    shapes = Shape.objects.live().filter(slide=slide, label_id__in=meanings)
    candidates = shapes.filter(kind__in=[Shape.Kind.POINT, Shape.Kind.AREA])
    if item.reference == NOTHING:  # A mitosis nearby is another one, which has its own detection.
        candidates = candidates.filter(
            label_id__in=[pk for pk, m in meanings.items() if m == LOOK_ALIKE]
        )
    change = editing.ShapeChange(uuid.uuid4())
    geometry: BaseGeometry = place
    for shape in candidates:
        own = shapely.from_geojson(shape.geometry)
        if shapely.get_num_geometries(own) == 1 and place.distance(own.envelope.centroid) <= reach:
            change, geometry = editing.ShapeChange(shape.uid, shape.version), own
    if change.base is None and item.reference != NOTHING:
        raise Conflict("The mark has been moved or deleted since this was proposed.")
    properties = {
        "classification": {"name": label},
        "coverslip": {"proposed_by": verdict.model_name},
    }
    change.feature = {
        "type": "Feature",
        "geometry": geometry.__geo_interface__,
        "properties": properties,
    }
    editing.apply_write(user, slide.pk, editing.ShapeWrite(uuid.uuid4(), [change]))
