from dataclasses import dataclass, field

from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.accounts import operations as accounts
from coverslip.accounts import throttling
from coverslip.accounts.addresses import client_network
from coverslip.accounts.api import AS_TYPED, DoorView, Session, session_of, signed_in
from coverslip.accounts.models import Link, User
from coverslip.api import View, reply, schema
from coverslip.projects import operations
from coverslip.projects.access import project_for, projects_of
from coverslip.projects.models import Project, Role


@dataclass
class ProjectSummary:
    id: int
    name: str
    is_synthetic: bool
    role: Role


@dataclass
class NewProject:
    name: str


@dataclass
class Member:
    id: int
    name: str
    role: Role
    is_deactivated: bool = False


@dataclass
class RoleChoice:
    role: Role


@dataclass
class InvitationLink:
    link: str


@dataclass
class LinkSecret:
    secret: str


@dataclass
class LinkOffer:
    purpose: Link.Purpose
    user_name: str | None
    project: ProjectSummary | None


@dataclass
class Joining:
    secret: str
    name: str = ""
    password: str = field(default="", metadata=AS_TYPED)


def _summary(project: Project, role: str) -> ProjectSummary:
    return ProjectSummary(project.pk, project.name, project.is_synthetic, Role(role))


def _summaries(user: User, projects: list[Project]) -> list[ProjectSummary]:
    roles = dict(user.memberships.values_list("project_id", "role"))
    return [_summary(each, Role.OWNER if user.is_admin else roles[each.pk]) for each in projects]


class ProjectsView(View):
    @schema(returns=list[ProjectSummary])
    def get(self, request: Request) -> Response:
        return reply(_summaries(self.user, list(projects_of(self.user).order_by("name"))))

    @schema(body=NewProject, returns=ProjectSummary, status=201)
    def post(self, request: Request) -> Response:
        project = operations.create_project(self.user, self.body(NewProject).name)
        return reply(_summary(project, Role.OWNER), 201)


class ProjectView(View):
    @schema(returns=ProjectSummary)
    def get(self, request: Request, project_id: int) -> Response:
        return reply(_summaries(self.user, [project_for(self.user, project_id, Role.READER)])[0])


class MembersView(View):
    @schema(returns=list[Member])
    def get(self, request: Request, project_id: int) -> Response:
        memberships = project_for(self.user, project_id, Role.VIEWER).memberships
        rows = memberships.select_related("user").order_by("user__folded_name")
        return reply(
            [Member(m.user_id, m.user.name, Role(m.role), not m.user.is_active) for m in rows]
        )


class MemberView(View):
    @schema(body=RoleChoice)
    def put(self, request: Request, project_id: int, user_id: int) -> Response:
        operations.set_role(self.user, project_id, user_id, self.body(RoleChoice).role)
        return reply()

    @schema()
    def delete(self, request: Request, project_id: int, user_id: int) -> Response:
        operations.set_role(self.user, project_id, user_id, None)
        return reply()


class InvitationsView(View):
    @schema(body=RoleChoice, returns=InvitationLink, status=201)
    def post(self, request: Request, project_id: int) -> Response:
        link = operations.invite(self.user, project_id, self.body(RoleChoice).role)
        return reply(InvitationLink(link), 201)


def opened_link(request: Request, secret: str) -> Link:
    with throttling.guessing(throttling.from_address(client_network(request), at="links")):
        return accounts.open_link(secret)


class LinkView(DoorView):
    @schema(body=LinkSecret, returns=LinkOffer)
    def post(self, request: Request) -> Response:
        """What a one-time link offers. Looking does not use it up."""
        link = opened_link(request, self.body(LinkSecret).secret)
        project = None
        if link.purpose == Link.Purpose.INVITATION:
            project = _summary(link.invitation.project, link.invitation.role)
        user_name = link.user.name if link.user else None
        return reply(LinkOffer(Link.Purpose(link.purpose), user_name, project))


class JoinView(DoorView):
    @schema(body=Joining, returns=Session)
    def post(self, request: Request) -> Response:
        joining = self.body(Joining)
        user = operations.join(
            opened_link(request, joining.secret),
            signed_in=self.user if request.user.is_authenticated else None,
            name=joining.name,
            password=joining.password,
        )
        if joining.password:
            return signed_in(request, user, "With a one-time link")
        return reply(session_of(user))


urlpatterns = [
    path("link/", LinkView.as_view()),
    path("join/", JoinView.as_view()),
    path("projects/", ProjectsView.as_view()),
    path("projects/<int:project_id>/", ProjectView.as_view()),
    path("projects/<int:project_id>/members/", MembersView.as_view()),
    path("projects/<int:project_id>/members/<int:user_id>/", MemberView.as_view()),
    path("projects/<int:project_id>/invitations/", InvitationsView.as_view()),
]
