"""A study from draft to closed."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from django.db import transaction
from django.utils import timezone
from numpy.typing import ArrayLike

from coverslip.accounts.models import User
from coverslip.audit.log import record
from coverslip.audit.models import Action
from coverslip.errors import BadInput, Conflict, NotFound
from coverslip.projects.access import project_for, role_in
from coverslip.projects.models import Role
from coverslip.projects.operations import clean_name
from coverslip_annotations.agreement.tally import MISSING
from coverslip_annotations.agreement.votes_table import MAX_RATERS
from coverslip_annotations.studies import blinding, sampling
from coverslip_annotations.studies.design import Design, checked
from coverslip_annotations.studies.models import ORDER_TYPE, Item, Reading, Study, Vote
from coverslip_annotations.studies.results import Outcome


def _locked(user: User, study_id: int, state: Study.State) -> Study:
    """Within a transaction, which has the database to itself, so no vote can slip in."""
    return _in_state(blinding.study_for(user, study_id, Role.OWNER), state)


def _in_state(study: Study, state: Study.State) -> Study:
    if study.state != state:
        raise Conflict(f"That is possible only while the study is {state}; it is {study.state}.")
    return study


def _record(action: Action, user: User, study: Study, what: str) -> None:
    record(action, user.name, f"{study.name}: {what}", project_id=study.project_id)


def free_name(project_id: int, name: str, own_id: int | None = None) -> str:
    name = clean_name(name, "study")
    if Study.objects.filter(project_id=project_id, name=name).exclude(pk=own_id or 0).exists():
        raise Conflict(f"The project already has a study called '{name}'.")
    return name


@transaction.atomic
def create_study(user: User, project_id: int, name: str, design: Design) -> Study:
    project = project_for(user, project_id, Role.OWNER)
    return Study.objects.create(
        project=project,
        name=free_name(project_id, name),
        design=asdict(checked(design)),
        created_by=user,
    )


@transaction.atomic
def revise_draft(user: User, study_id: int, name: str, design: Design) -> Study:
    study = _locked(user, study_id, Study.State.DRAFT)
    study.name = free_name(study.project_id, name, study.pk)
    study.design = asdict(checked(design))
    study.save()
    return study


@transaction.atomic
def delete_draft(user: User, study_id: int) -> None:
    _locked(user, study_id, Study.State.DRAFT).delete()


def start_study(user: User, study_id: int) -> Study:
    draft = _in_state(blinding.study_for(user, study_id, Role.OWNER), Study.State.DRAFT)
    design = Design.stored(draft.design)
    if not 2 <= len(set(design.readers)) == len(design.readers) <= MAX_RATERS:
        raise BadInput(f"A study needs 2 to {MAX_RATERS} different readers.")
    practice, counted = sampling.draw_items(sampling.candidates(draft.project_id, design), design)
    numbered = [*zip(range(-1, -1 - len(practice), -1), practice, strict=True), *enumerate(counted)]
    items = [
        Item(number=n, slide=c.slide, x=c.x, y=c.y, case=c.slide.case, split=c.slide.split)
        for n, c in numbered
    ]
    with transaction.atomic():
        study = _locked(user, study_id, Study.State.DRAFT)
        if study.design != draft.design:
            raise Conflict("Someone changed the protocol just now. Look it over and start again.")
        store_items(study, items)
        names = [add_reader(study, reader_id).name for reader_id in design.readers]
        _record(Action.READERS_CHANGED, user, study, f"started with {', '.join(names)}")
        # The items now hold these, and every vote and crop would pay for reading them again.
        study.design["detections"] = []
        study.state, study.started_at = Study.State.OPEN, timezone.now()
        study.save()
    return study


def store_items(study: Study, items: Sequence[Item]) -> None:
    case_numbers: dict[str, int] = {}
    for item in items:
        item.study, item.mpp = study, item.slide.mpp
        key = item.case.casefold() or item.slide.case_key
        item.case_number = case_numbers.setdefault(key, len(case_numbers))
    Item.objects.bulk_create(items, batch_size=2000)


def other_role(user: User, project_id: int) -> str:
    role = "administrator" if user.is_admin else role_in(user, project_id)
    return "" if role in (None, Role.READER) else str(role)


def packed(item_numbers: ArrayLike) -> bytes:
    return np.asarray(item_numbers, ORDER_TYPE).tobytes()


def add_reader(study: Study, user_id: int, *, disputed: Sequence[int] | None = None) -> Reading:
    reader = User.objects.filter(pk=user_id, is_active=True).first()
    if reader is None or role_in(reader, study.project_id) is None:
        raise BadInput("Every reader must be a member of the project. Invite them first.")
    if study.readings.filter(user=reader).exists():
        raise Conflict(f"{reader.name} has already had a part in this study.")
    number = study.readings.count()
    design = Design.stored(study.design)
    if disputed is None:
        order = sampling.reading_order(design, study.items.filter(number__gte=0).count(), number)
    else:
        order = np.random.default_rng(design.seed).permutation(disputed)
    return study.readings.create(
        number=number,
        user=reader,
        name=reader.name,
        other_role=other_role(reader, study.project_id),
        is_adjudication=disputed is not None,
        order=packed(order),
    )


@transaction.atomic
def replace_reader(user: User, study_id: int, number: int, successor_id: int) -> None:
    """The successor starts afresh. The earlier votes are kept and exported, but do not count."""
    study = _locked(user, study_id, Study.State.OPEN)
    if not study.readings.filter(number=number, replaced_at=None).update(
        replaced_at=timezone.now()
    ):
        raise NotFound("There is no such reader.")
    former, successor = study.readings.get(number=number), add_reader(study, successor_id)
    _record(Action.READERS_CHANGED, user, study, f"{successor.name} replaces {former.name}")


@transaction.atomic
def close_study(user: User, study_id: int, early_reason: str) -> None:
    """Closing unblinds and fixes every vote. Before all have submitted, it needs a reason."""
    study = _locked(user, study_id, Study.State.OPEN)
    readings = list(study.readings.all())
    waiting = [each.name for each in readings if not each.submitted_at and not each.replaced_at]
    if waiting and not early_reason:
        raise Conflict(
            f"Not yet submitted: {', '.join(waiting)}. Unblinding early needs a reason, "
            "which goes into the report."
        )
    for reading in readings:
        if reading.user:
            reading.other_role = reading.other_role or other_role(reading.user, study.project_id)
        freeze(reading)
    study.state, study.closed_at, study.closed_by = Study.State.CLOSED, timezone.now(), user
    study.early_reason = early_reason if waiting else ""
    study.save()
    early = f"closed early, without {', '.join(waiting)}. Reason: {early_reason}"
    _record(Action.UNBLINDED, user, study, early if waiting else "closed after all had submitted")


def freeze(reading: Reading) -> None:
    """Keep the last answer for each position as one array, so that results need no vote rows."""
    votes = Vote.objects.filter(reading=reading).exclude(answer=None)
    last = dict(votes.order_by("position", "version").values_list("position", "answer"))
    answers = np.full(len(reading.item_numbers), MISSING, np.int8)
    answers[list(last)] = np.array(list(last.values()), np.int8)
    reading.final_answers = answers.tobytes()
    reading.save()


@transaction.atomic
def appoint_adjudicator(user: User, study_id: int, adjudicator_id: int) -> None:
    """A further expert rules on the items that have no consensus. A new one replaces the last."""
    study = _locked(user, study_id, Study.State.CLOSED)
    study.readings.filter(is_adjudication=True, replaced_at=None).update(replaced_at=timezone.now())
    agreed = Outcome(user, study).consensus
    if not (disputed := [number for number, each in enumerate(agreed) if not each.is_settled]):
        raise Conflict("The readers agree on every item, so there is nothing to adjudicate.")
    adjudicator = add_reader(study, adjudicator_id, disputed=disputed)
    _record(Action.READERS_CHANGED, user, study, f"{adjudicator.name} adjudicates")
