"""The one place that decides what a user may reach in a project."""

from typing import TypeVar

from django.db.models import Model, QuerySet

from coverslip.accounts.models import User
from coverslip.audit.log import note_project
from coverslip.errors import Forbidden, NotFound
from coverslip.projects.models import Membership, Project, Role

Row = TypeVar("Row", bound=Model)


def projects_of(user: User) -> QuerySet[Project]:
    everything = Project.objects.all()
    return everything if user.is_admin else everything.filter(memberships__user=user)


def role_in(user: User, project_id: int) -> Role | None:
    note_project(project_id)
    if user.is_admin:
        return Role.OWNER
    membership = Membership.objects.filter(user=user, project_id=project_id).first()
    return Role(membership.role) if membership else None


def has_role(user: User, project_id: int, needed: Role) -> bool:
    return role_in(user, project_id) in needed.and_higher()


def fetch(
    user: User, rows: QuerySet[Row], pk: object, needed: Role, *, via: str = "project_id"
) -> Row:
    """The row, if the user has the role in its project, which the field path `via` leads to.

    A row that the user may not see is answered exactly as one that does not exist.
    """
    project_id = rows.filter(pk=pk).values_list(via, flat=True).first()
    role = role_in(user, project_id) if project_id else None
    if role in needed.and_higher():
        return rows.get(pk=pk)
    if role is None or (role == Role.READER and rows.model is not Project):
        raise NotFound(f"There is no such {rows.model._meta.verbose_name}.")
    raise Forbidden(f"That needs the role of {needed} in this project; yours is {role}.")


def project_for(user: User, project_id: int, needed: Role) -> Project:
    return fetch(user, Project.objects.all(), project_id, needed, via="id")
