"""What an identity that the provider vouches for may do. It is never matched by name or e-mail."""

import re
from collections.abc import Mapping

from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.db import transaction

from coverslip.accounts import operations as accounts
from coverslip.accounts.models import Link, User
from coverslip.audit.log import record
from coverslip.audit.models import Action
from coverslip.errors import Conflict, Forbidden
from coverslip.projects.operations import accept_invitation


def _name_for(claims: Mapping[str, object]) -> str:
    given = User.normalize_username(
        str(claims.get("name") or claims.get("preferred_username") or "")
    )
    words = re.findall(r"\w[\w.@'+-]*", given)
    name = " ".join(words)[:90].strip() or "Colleague"
    return accounts.unused_name(name, User.objects.values_list("name", flat=True))


def _attach(identity: SocialAccount, user: User) -> None:
    identity.user = user
    identity.save()
    record(Action.IDENTITY_LINKED, user.name, f"{identity.uid} at {identity.provider}")


@transaction.atomic
def enter(identity: SocialAccount, invitation: Link | None) -> User:
    """The identity's user. A new one has no rights but those of the invitation."""
    if identity.pk:
        user: User = identity.user
    elif invitation or settings.OIDC_ADMITS == "anyone":
        user = accounts.create_user(_name_for(identity.extra_data["userinfo"]))
        _attach(identity, user)
    else:
        raise Forbidden(
            "You have no account here yet. Ask a project's owner for an invitation link. If you "
            f"have a password, sign in with that, and link {settings.OIDC_NAME} under Your account."
        )
    if not user.is_active:
        raise Forbidden("Your account is deactivated. Ask an administrator.")
    if invitation:
        accounts.spend_link(invitation)
        accept_invitation(invitation.invitation, user)
    return user


@transaction.atomic
def link(user: User, identity: SocialAccount) -> None:
    if identity.pk and identity.user != user:
        raise Conflict("That identity already belongs to another account here.")
    if not identity.pk:
        if accounts.identities().filter(user=user).exists():
            raise Conflict("Your account is linked to another identity. Unlink that first.")
        _attach(identity, user)


@transaction.atomic
def unlink(user: User) -> None:
    if not user.has_usable_password():
        raise Conflict("You have no password, so you could not sign in afterwards.")
    for identity in accounts.identities().filter(user=user):
        record(Action.IDENTITY_UNLINKED, user.name, f"{identity.uid} at {identity.provider}")
        identity.delete()
