"""What administrators do to other people's accounts."""

import secrets

from django.db import transaction
from django.db.models import Q, QuerySet

from coverslip.accounts import operations
from coverslip.accounts.models import SHELL_USER_NAME, Link, User
from coverslip.audit.log import record
from coverslip.audit.models import Action
from coverslip.errors import Conflict, Forbidden, NotFound


def require_admin(user: User) -> None:
    if not user.is_admin:
        raise Forbidden("That is for administrators only.")


def people(admin: User) -> QuerySet[User]:
    require_admin(admin)
    return User.objects.exclude(name=SHELL_USER_NAME).order_by("folded_name")


def _locked(admin: User, user_id: int) -> User:
    person = people(admin).filter(pk=user_id).first()
    if person is None:
        raise NotFound("There is no such user.")
    return person


def _end_sessions(person: User) -> None:
    person.session_salt = secrets.token_hex(8)
    person.save(update_fields=["session_salt"])


def _end_links_made_by(person: User) -> None:
    """Otherwise they could come back through a link that they kept."""
    Link.objects.filter(Q(made_by=person) | Q(invitation__invited_by=person), used_at=None).delete()


@transaction.atomic
def issue_password_link(admin: User, user_id: int) -> str:
    """Its holder can enter as that person, so it is logged, and they are signed out."""
    person = _locked(admin, user_id)
    if not person.is_active:
        raise Conflict(f"{person.name} is deactivated. Reactivate them first.")
    _end_sessions(person)
    operations.end_password_links(person)
    record(Action.PASSWORD_LINK_MADE, admin.name, subject=person.name)
    return operations.issue_link(Link.Purpose.PASSWORD, user=person, made_by=admin)[1]


@transaction.atomic
def change_standing(
    admin: User, user_id: int, *, is_active: bool | None = None, is_admin: bool | None = None
) -> None:
    person = _locked(admin, user_id)
    if person == admin and False in (is_active, is_admin):
        raise Conflict("You cannot take away your own rights. Ask another administrator.")
    if is_admin is not None and is_admin != person.is_admin:
        person.is_admin = is_admin
        now = "Now an administrator" if is_admin else "No longer an administrator"
        record(Action.RIGHTS_CHANGED, admin.name, now, subject=person.name)
        if not is_admin:
            _end_links_made_by(person)
    if is_active is not None and is_active != person.is_active:
        person.is_active = is_active
        action = Action.REACTIVATED if is_active else Action.DEACTIVATED
        record(action, admin.name, subject=person.name)
        if not is_active:
            _end_sessions(person)
            _end_links_made_by(person)
            operations.end_password_links(person)
            operations.revoke_tokens(admin, person)
    person.save(update_fields=["is_admin", "is_active"])
