"""Writes the log. An operation records its event in its own transaction: both happen or neither."""

from contextvars import ContextVar
from dataclasses import dataclass

from coverslip.accounts.models import SHELL_USER_NAME
from coverslip.audit.models import Action, Event


@dataclass
class Visit:
    """What is known of the request that is being answered."""

    address: str
    project_id: int | None = None


current_visit: ContextVar[Visit | None] = ContextVar("current_visit", default=None)


def note_project(project_id: int) -> None:
    """An export belongs to the project in which the caller's rights were checked for it."""
    if visit := current_visit.get():
        visit.project_id = project_id


def record(
    action: Action,
    actor: str,
    detail: str = "",
    *,
    subject: str = "",
    project_id: int | None = None,
) -> None:
    """Owners who are blind read this too, so `detail` must never depend on a vote."""
    visit = current_visit.get()
    event = Event(
        action=action,
        actor=actor,
        subject=subject,
        project_id=project_id,
        detail=detail.encode(errors="replace").decode(),  # A file's name need not be Unicode.
        address=visit.address if visit else "",
    )
    Event.objects.bulk_create([event])


def record_shell_export(what: str, project_id: int | None = None) -> None:
    record(Action.EXPORTED, SHELL_USER_NAME, what, project_id=project_id)
