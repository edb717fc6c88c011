"""What a reader does: vote, submit, amend."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from coverslip.accounts.models import User
from coverslip.api import within
from coverslip.errors import BadInput, Conflict
from coverslip_annotations.studies import blinding, lifecycle
from coverslip_annotations.studies.design import Design
from coverslip_annotations.studies.models import Reading, Study, Vote

MAX_BALLOTS = 5000
MAX_TEXT = 5000


@dataclass
class Ballot:
    """`id` is made by the client, so a retry is harmless. `base_version` is the version of its
    own vote on this position that the client saw, or 0."""

    id: UUID
    position: int = field(metadata=within(0, 10**7))
    answer: str | None = None
    base_version: int = field(default=0, metadata=within(0, 10**6))
    is_flagged: bool = False
    comment: str = ""
    milliseconds: int | None = field(default=None, metadata=within(0, 2**31 - 1))
    amendment_reason: str = ""


def is_open(reading: Reading) -> bool:
    if reading.is_adjudication:
        return reading.final_answers is None
    return reading.study.state == Study.State.OPEN


@transaction.atomic
def cast_votes(user: User, reading_id: UUID, ballots: Sequence[Ballot]) -> None:
    if len(ballots) > MAX_BALLOTS:
        raise BadInput(f"Send at most {MAX_BALLOTS} votes at a time.")
    reading = blinding.own_reading(user, reading_id)
    own = Vote.objects.filter(reading=reading, position__in={each.position for each in ballots})
    known = list(own.order_by("version").values_list("pk", "position", "version", "answer"))
    received = {pk for pk, *_ in known}
    latest = {position: (version, answer) for _, position, version, answer in known}
    design = Design.stored(reading.study.design)
    codes = {choice.name: design.tree.code(choice.name) for choice in design.choices()}

    votes = []
    for ballot in ballots:
        if ballot.id in received:
            continue
        version, earlier_answer = latest.get(ballot.position, (0, None))
        _check(reading, ballot, version, codes)
        # A flag or a comment alone leaves the answer as it was.
        answer = earlier_answer if ballot.answer is None else codes[ballot.answer]
        received.add(ballot.id)
        latest[ballot.position] = (version + 1, answer)
        votes.append(
            Vote(
                id=ballot.id,
                reading=reading,
                position=ballot.position,
                version=version + 1,
                answer=answer,
                is_flagged=ballot.is_flagged,
                comment=ballot.comment,
                milliseconds=ballot.milliseconds,
                amendment_reason=ballot.amendment_reason if reading.submitted_at else "",
            )
        )
    if Vote.objects.filter(pk__in=[vote.pk for vote in votes]).exists():
        raise BadInput("Each vote needs an id of its own.")
    Vote.objects.bulk_create(votes)
    if not reading.other_role and (role := lifecycle.other_role(user, reading.study.project_id)):
        Reading.objects.filter(pk=reading.pk).update(other_role=role)


def _check(reading: Reading, ballot: Ballot, version: int, codes: dict[str, int | None]) -> None:
    if not is_open(reading):
        raise Conflict("The study is closed, so votes can no longer change.")
    if ballot.position >= len(reading.item_numbers):
        raise BadInput(f"There is no item at position {ballot.position}.")
    if ballot.answer is not None and ballot.answer not in codes:
        raise BadInput(f"The answer must be one of: {'; '.join(codes)}.")
    if max(len(ballot.comment), len(ballot.amendment_reason)) > MAX_TEXT:
        raise BadInput(f"A comment or a reason has at most {MAX_TEXT} characters.")
    if reading.submitted_at and not ballot.amendment_reason:
        raise Conflict("You have submitted your votes. Changing one now needs a reason.")
    if ballot.base_version != version:
        raise Conflict(f"You have answered item {ballot.position + 1} in another tab meanwhile.")


@transaction.atomic
def submit_reading(user: User, reading_id: UUID) -> None:
    reading = blinding.own_reading(user, reading_id)
    if reading.submitted_at:
        return
    if not is_open(reading):
        raise Conflict("The study is closed.")
    if missing := len(reading.item_numbers) - blinding.answered_count(reading):
        raise Conflict(f"Items without an answer: {missing}.")
    reading.submitted_at = timezone.now()
    reading.save(update_fields=["submitted_at"])
    if reading.is_adjudication:
        lifecycle.freeze(reading)
