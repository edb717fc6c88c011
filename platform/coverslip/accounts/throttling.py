"""Limits on wrong guesses. They are counted in the database, so all web processes share them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from django.conf import settings
from django.utils import timezone
from rest_framework.exceptions import Throttled

from coverslip.accounts.models import Guess
from coverslip.accounts.operations import digest

HOUR = 3600
# The first is well below the second, so that no one address can close an account to others.
AT_ACCOUNT_FROM_ONE_PLACE = 40
AT_ACCOUNT_FROM_ANYWHERE = 100


@dataclass
class Limit:
    on: str
    guesses: int
    seconds: int


def from_address(network: str, at: str) -> Limit:
    return Limit(f"{at} from {network}", *settings.SIGN_IN_RATE)


def from_one_place(account: str, place: str) -> Limit:
    return Limit(f"account {account} from {place}", AT_ACCOUNT_FROM_ONE_PLACE, HOUR)


def from_anywhere(account: str) -> Limit:
    return Limit(f"any guess at {account}", AT_ACCOUNT_FROM_ANYWHERE, HOUR)


def _require_room(limit: Limit, own: int) -> None:
    now = timezone.now()
    counted = Guess.objects.filter(key=digest(limit.on), expires_at__gt=now)
    ends = counted.order_by("-expires_at").values_list("expires_at", flat=True)
    if blocking := ends[limit.guesses - 1 + own :].first():
        seconds = ceil((blocking - now).total_seconds())
        wait = "a minute" if seconds <= 60 else f"{ceil(seconds / 60)} minutes"
        error = Throttled(detail=f"Too many wrong tries. Try again in {wait}.")
        error.wait = seconds  # type: ignore[attr-defined]
        raise error


@contextmanager
def guessing(*limits: Limit) -> Iterator[None]:
    """A guess counts from its start, so that many at once gain nothing, until it proves right."""
    for limit in limits:
        _require_room(limit, own=0)
    now = timezone.now()
    Guess.objects.filter(expires_at__lte=now).delete()
    made = Guess.objects.bulk_create(
        Guess(key=digest(each.on), expires_at=now + timedelta(seconds=each.seconds))
        for each in limits
    )
    own = Guess.objects.filter(pk__in=[each.pk for each in made])
    try:
        for limit in limits:
            _require_room(limit, own=1)
    except Throttled:
        own.delete()
        raise
    yield
    own.delete()
