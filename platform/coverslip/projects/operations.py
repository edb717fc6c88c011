from django.db import transaction

from coverslip.accounts import operations as accounts
from coverslip.accounts.models import Link, User
from coverslip.audit.log import record
from coverslip.audit.models import Action
from coverslip.errors import BadInput, Conflict, NotFound
from coverslip.projects.access import project_for, projects_of
from coverslip.projects.models import Invitation, Membership, Project, Role

MAX_NAME_LENGTH = 200


def clean_name(name: str, of: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise BadInput(f"The name of a {of} has 1 to {MAX_NAME_LENGTH} characters.")
    return name


def _record_role(by: User, project_id: int, member: User, change: str) -> None:
    record(Action.RIGHTS_CHANGED, by.name, change, subject=member.name, project_id=project_id)


@transaction.atomic
def create_project(user: User, name: str, *, is_synthetic: bool = False) -> Project:
    name = clean_name(name, "project")
    if projects_of(user).filter(name=name).exists():
        raise Conflict(f"You already have a project called '{name}'.")
    project = Project.objects.create(name=name, is_synthetic=is_synthetic)
    if user.is_active:
        Membership.objects.create(project=project, user=user, role=Role.OWNER)
        _record_role(user, project.pk, user, "Made the project, and is its owner")
    return project


@transaction.atomic
def project_named(user: User, name: str, *, create: bool = False) -> Project:
    """Find a project by its name or, where two share one, by '#' and its id."""
    name = clean_name(name, "project")
    found = list(projects_of(user).filter(name=name))
    if not found and name.startswith("#") and name[1:].isdecimal():
        return project_for(user, int(name[1:]), Role.READER)
    if len(found) > 1:
        choices = " or ".join(f"'#{project.pk}'" for project in found)
        raise Conflict(f"Several projects are called '{name}'. Name one as {choices}.")
    if not found and not create:
        raise NotFound(f"There is no project '{name}'.")
    return found[0] if found else create_project(user, name)


@transaction.atomic
def invite(user: User, project_id: int, role: Role) -> str:
    project = project_for(user, project_id, Role.OWNER)
    link, address = accounts.issue_link(Link.Purpose.INVITATION)
    Invitation.objects.create(link=link, project=project, role=role, invited_by=user)
    record(Action.INVITED, user.name, f"A link for the role of {role}", project_id=project.pk)
    return address


def accept_invitation(invitation: Invitation, user: User) -> None:
    """Whoever is a member already keeps their role."""
    _, is_new = Membership.objects.get_or_create(
        project=invitation.project, user=user, defaults={"role": invitation.role}
    )
    if is_new:
        change = f"Joined as {invitation.role}, invited by {invitation.invited_by.name}"
        _record_role(user, invitation.project_id, user, change)


def join(link: Link, *, signed_in: User | None, name: str, password: str) -> User:
    """Use a link: as the user who is signed in, or with a new name and password."""
    is_invitation = link.purpose == Link.Purpose.INVITATION
    user = signed_in if is_invitation and not password else None
    password_hash = "" if user else accounts.hash_password(password)
    with transaction.atomic():
        accounts.spend_link(link)
        if link.user:
            user = link.user
            accounts.set_password(user, password_hash)
            # Anyone may hold the link, so it names no actor but whoever was signed in.
            holder = signed_in.name if signed_in else ""
            record(Action.PASSWORD_LINK_USED, holder, subject=user.name)
        user = user or accounts.create_user(
            name, password_hash=password_hash, is_admin=link.purpose == Link.Purpose.FIRST_ACCOUNT
        )
        if is_invitation:
            accept_invitation(link.invitation, user)
    return user


@transaction.atomic
def set_role(user: User, project_id: int, member_id: int, role: Role | None) -> None:
    """Change a member's role; None removes them. Only an administrator adds without a link."""
    project = project_for(user, project_id, Role.OWNER)
    current = project.memberships.filter(user_id=member_id).first()
    may_add = user.is_admin and User.objects.filter(pk=member_id, is_active=True).exists()
    if current is None and not may_add:
        raise NotFound("There is no such member.")
    owners = project.memberships.filter(role=Role.OWNER)
    if current and current.role == Role.OWNER != role and owners.count() == 1:
        raise Conflict("A project needs an owner. Make someone else an owner first.")
    if role:
        project.memberships.update_or_create(user_id=member_id, defaults={"role": role})
    elif current:
        current.delete()
    if role != (before := current.role if current else None):
        change = f"From {before or 'no role'} to {role or 'no role'}"
        _record_role(user, project.pk, User.objects.get(pk=member_id), change)
    if role != Role.OWNER:
        # Otherwise a former owner could come back through a link that they kept.
        made = project.invitations.filter(invited_by_id=member_id)
        Link.objects.filter(invitation__in=made, used_at=None).delete()
