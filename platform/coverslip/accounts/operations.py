import hashlib
import re
import secrets
from collections.abc import Iterable
from datetime import timedelta
from itertools import count

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX, make_password
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from coverslip.accounts.models import SHELL_USER_NAME, ApiToken, Link, User, folded
from coverslip.audit.log import record
from coverslip.audit.models import Action
from coverslip.errors import BadInput, Conflict, NotFound

LINK_LIFETIME = timedelta(days=7)
SPENT_LINK = "This link has been used or has expired. Ask for a new one."


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def shell_user() -> User:
    """The author of what commands do. Whoever holds the shell may do everything."""
    fields = {"folded_name": SHELL_USER_NAME, "password": make_password(None)}
    return User.objects.get_or_create(
        name=SHELL_USER_NAME, defaults={**fields, "is_admin": True, "is_active": False}
    )[0]


def hash_password(password: str) -> str:
    """Slow by design, so callers do this before they open a transaction."""
    try:
        validate_password(password)
    except ValidationError as error:
        raise BadInput(" ".join(error.messages)) from error
    return make_password(password)


def _checked_name(name: str) -> str:
    name = User.normalize_username(" ".join(name.split()))
    if not re.fullmatch(r"\w[\w .@'+-]{0,99}", name):
        raise BadInput("A name has 1 to 100 letters, digits, spaces and . @ ' + - _")
    return name


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The name itself, or else with a number after it."""
    used = set(map(folded, taken))
    names = (name if number == 1 else f"{name} {number}" for number in count(1))
    return next(each for each in names if folded(each) not in used)


def create_user(
    name: str, *, password_hash: str | None = None, is_admin: bool = False, by: str = ""
) -> User:
    name = _checked_name(name)
    try:
        with transaction.atomic():
            record(Action.ACCOUNT_MADE, by or name, "An administrator" * is_admin, subject=name)
            return User.objects.create(
                name=name,
                folded_name=folded(name),
                password=password_hash or make_password(None),
                is_admin=is_admin,
            )
    except IntegrityError as error:
        raise Conflict(f"The name '{name}' is taken.") from error


def user_named(name: str) -> User:
    user = User.objects.exclude(name=SHELL_USER_NAME).filter(folded_name=folded(name)).first()
    if user is None:
        raise NotFound(f"There is no user '{name}'.")
    return user


def identities() -> QuerySet[SocialAccount]:
    """Those of today's provider. Another one may use the same identifiers for other people."""
    found: QuerySet[SocialAccount] = SocialAccount.objects.filter(provider=settings.OIDC_ISSUER)
    return found


def set_password(user: User, password_hash: str) -> None:
    """Ends the user's sessions."""
    user.password = password_hash
    user.save(update_fields=["password"])
    end_password_links(user)


def change_password(user: User, current: str, new: str) -> None:
    if not user.has_usable_password():
        raise Conflict("You have no password. An administrator can give you a link to set one.")
    if not user.check_password(current):
        record(Action.SIGN_IN_FAILED, "", "Wrong password, on changing it", subject=user.name)
        raise BadInput("Your current password is wrong.")
    password_hash = hash_password(new)
    with transaction.atomic():
        set_password(user, password_hash)
        record(Action.PASSWORD_CHANGED, user.name)


@transaction.atomic
def issue_token(user: User, name: str = "", *, by: str = "") -> str:
    taken = list(user.tokens.values_list("name", flat=True))
    name = _checked_name(name or unused_name("Token", taken))
    if name in taken:
        raise Conflict(f"You already have a token called '{name}'.")
    token = secrets.token_hex(32)
    ApiToken.objects.create(user=user, name=name, digest=digest(token))
    record(Action.TOKEN_MADE, by or user.name, name, subject=user.name)
    return token


@transaction.atomic
def revoke_tokens(by: User, user: User, name: str | None = None) -> None:
    """The token of this name, or else all of the user's."""
    tokens = [each for each in user.tokens.all() if name in (None, each.name)]
    if name and not tokens:
        raise NotFound("You have no such token.")
    for token in tokens:
        token.delete()
        record(Action.TOKEN_REVOKED, by.name, token.name, subject=user.name)


def issue_link(
    purpose: Link.Purpose, *, user: User | None = None, made_by: User | None = None
) -> tuple[Link, str]:
    """The link's row and its path. The secret is in the fragment, which no log records."""
    secret = secrets.token_urlsafe(24)
    link = Link.objects.create(
        digest=digest(secret),
        purpose=purpose,
        user=user,
        made_by=made_by,
        expires_at=timezone.now() + LINK_LIFETIME,
    )
    return link, f"{settings.PUBLIC_URL}/join#{secret}"


def end_password_links(user: User) -> None:
    Link.objects.filter(user=user, used_at=None).delete()


def needs_first_account() -> bool:
    has_password = ~Q(password__startswith=UNUSABLE_PASSWORD_PREFIX)
    can_enter = has_password | Q(pk__in=identities().values("user"))
    return not User.objects.filter(can_enter, is_admin=True, is_active=True).exists()


def issue_first_account_link() -> str | None:
    """A fresh link, which ends any earlier one; None once an administrator can sign in."""
    Link.objects.filter(purpose=Link.Purpose.FIRST_ACCOUNT).delete()
    return issue_link(Link.Purpose.FIRST_ACCOUNT)[1] if needs_first_account() else None


def open_link(secret: str) -> Link:
    return usable_link(digest=digest(secret))


def usable_link(**which: object) -> Link:
    link = Link.objects.filter(used_at=None, expires_at__gt=timezone.now(), **which).first()
    if link is None:
        raise NotFound(SPENT_LINK)
    return link


def spend_link(link: Link) -> None:
    if not Link.objects.filter(pk=link.pk, used_at=None).update(used_at=timezone.now()):
        raise NotFound(SPENT_LINK)
