from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields
from datetime import datetime

from django.db.models import Q, QuerySet

from coverslip.accounts.administration import require_admin
from coverslip.accounts.models import User
from coverslip.audit.models import Action, Event
from coverslip.projects.access import project_for
from coverslip.projects.models import Role

# Whoever holds such a link can see a reader's votes, which concerns those who run the study.
OF_MEMBERS = (Action.PASSWORD_LINK_MADE, Action.PASSWORD_LINK_USED)


@dataclass
class EventFilter:
    action: Action | None = None
    search: str = ""
    since: datetime | None = None
    before: datetime | None = None


@dataclass
class AuditEntry:
    at: datetime
    action: Action
    actor: str
    subject: str
    project: str
    detail: str
    address: str


def events_for(user: User, project_id: int | None, wanted: EventFilter) -> QuerySet[Event]:
    """Newest first: a project's for its owners, and all of them for administrators."""
    events = Event.objects.select_related("project").order_by("-pk")
    if project_id is None:
        require_admin(user)
    else:
        members = project_for(user, project_id, Role.OWNER).memberships.values("user__name")
        events = events.filter(
            Q(project=project_id) | Q(action__in=OF_MEMBERS, subject__in=members)
        )
    for word in wanted.search.split()[:10]:
        texts = ("actor", "subject", "project__name", "detail", *["address"] * user.is_admin)
        events = events.filter(
            Q(*((f"{each}__icontains", word) for each in texts), _connector="OR")
        )
    limits = {"action": wanted.action, "at__gte": wanted.since, "at__lt": wanted.before}
    return events.filter(**{name: value for name, value in limits.items() if value})


def entries(user: User, events: QuerySet[Event]) -> Iterator[AuditEntry]:
    for event in events.iterator():
        yield AuditEntry(
            event.at.replace(microsecond=0),
            Action(event.action),
            event.actor,
            event.subject,
            event.project.name if event.project else "",
            event.detail,
            event.address if user.is_admin else "",
        )


def rows(user: User, events: QuerySet[Event]) -> Iterator[tuple[object, ...]]:
    yield tuple(column.name for column in fields(AuditEntry))
    yield from map(astuple, entries(user, events))
