from typing import Any, NoReturn

from django.db import models

from coverslip.projects.models import Project


class Action(models.TextChoices):
    SIGNED_IN = "signed-in"
    SIGN_IN_FAILED = "sign-in-failed"
    SIGNED_OUT = "signed-out"
    ACCOUNT_MADE = "account-made"
    DEACTIVATED = "deactivated"
    REACTIVATED = "reactivated"
    PASSWORD_CHANGED = "password-changed"
    PASSWORD_LINK_MADE = "password-link-made"
    PASSWORD_LINK_USED = "password-link-used"
    IDENTITY_LINKED = "identity-linked"
    IDENTITY_UNLINKED = "identity-unlinked"
    TOKEN_MADE = "token-made"
    TOKEN_REVOKED = "token-revoked"
    INVITED = "invited"
    RIGHTS_CHANGED = "rights-changed"
    READERS_CHANGED = "readers-changed"
    UNBLINDED = "unblinded"
    EXPORTED = "exported"
    RESTORED = "restored"


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise TypeError("The audit log is only added to.")


class Events(models.QuerySet["Event"]):
    update = delete = _refuse


class Event(models.Model):
    at = models.DateTimeField(auto_now_add=True)
    action = models.CharField(max_length=30)
    # Names, since a failed sign-in has no user and a name never changes.
    actor = models.CharField(max_length=100)
    subject = models.CharField(max_length=100)
    project = models.ForeignKey(Project, models.PROTECT, null=True, related_name="+")
    detail = models.TextField()
    address = models.CharField(max_length=45)

    objects = Events.as_manager()
    save = delete = _refuse
