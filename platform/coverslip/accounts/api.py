from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.middleware.csrf import get_token
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.accounts import administration, operations, sessions, throttling
from coverslip.accounts.authentication import SessionAuthentication
from coverslip.accounts.models import User
from coverslip.api import View, reply, schema

AS_TYPED = {"serializer_kwargs": {"trim_whitespace": False, "max_length": 1000}}


@dataclass
class Account:
    id: int
    name: str
    is_admin: bool
    has_password: bool


@dataclass
class Session:
    user: Account | None
    needs_first_account: bool
    provider: str | None


@dataclass
class Credentials:
    name: str
    password: str = field(metadata=AS_TYPED)


@dataclass
class PasswordChange:
    current: str = field(metadata=AS_TYPED)
    new: str = field(metadata=AS_TYPED)


@dataclass
class TokenName:
    name: str = ""


@dataclass
class NewToken:
    token: str


@dataclass
class TokenSummary:
    name: str
    created_at: datetime
    last_used_at: datetime | None


@dataclass
class Person:
    id: int
    name: str
    is_admin: bool
    is_active: bool
    last_signed_in_at: datetime | None


@dataclass
class Standing:
    is_admin: bool | None = None
    is_active: bool | None = None


@dataclass
class PasswordLink:
    link: str


def person_of(user: User) -> Person:
    return Person(user.pk, user.name, user.is_admin, user.is_active, user.last_login)


def session_of(user: object) -> Session:
    provider = settings.OIDC_NAME if settings.OIDC_ISSUER else None
    if isinstance(user, User):
        account = Account(user.pk, user.name, user.is_admin, user.has_usable_password())
        return Session(account, needs_first_account=False, provider=provider)
    return Session(None, operations.needs_first_account(), provider)


def signed_in(request: Request, user: User, how: str) -> Response:
    response = reply(session_of(user))
    sessions.sign_in(request._request, response, user, how)
    return response


class DoorView(View):
    """A route that is open before sign-in, and closed to other sites' pages."""

    permission_classes = [AllowAny]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if "Origin" in request.headers:
            SessionAuthentication().enforce_csrf(request)


class SessionView(DoorView):
    @schema(returns=Session)
    def get(self, request: Request) -> Response:
        get_token(request._request)  # Sets the cookie that signing in needs.
        return reply(session_of(request.user))

    @schema(body=Credentials, returns=Session)
    def post(self, request: Request) -> Response:
        credentials = self.body(Credentials)
        user = sessions.check_password(request._request, credentials.name, credentials.password)
        return signed_in(request, user, "With a password")

    @schema()
    def delete(self, request: Request) -> Response:
        sessions.sign_out(request._request)
        return reply()


class PasswordView(View):
    @schema(body=PasswordChange)
    def put(self, request: Request) -> Response:
        """Change the caller's password, which ends their other sessions."""
        change = self.body(PasswordChange)
        with throttling.guessing(throttling.from_one_place(self.user.folded_name, "inside")):
            operations.change_password(self.user, change.current, change.new)
        if request.auth is None:
            auth.update_session_auth_hash(request._request, self.user)
        return reply()


class TokensView(View):
    @schema(returns=list[TokenSummary])
    def get(self, request: Request) -> Response:
        tokens = self.user.tokens.order_by("pk")
        return reply(
            [TokenSummary(each.name, each.created_at, each.last_used_at) for each in tokens]
        )

    @schema(body=TokenName, returns=NewToken, status=201)
    def post(self, request: Request) -> Response:
        return reply(NewToken(operations.issue_token(self.user, self.body(TokenName).name)), 201)

    @schema()
    def delete(self, request: Request) -> Response:
        """Revoke all of the caller's tokens."""
        operations.revoke_tokens(self.user, self.user)
        return reply()


class TokenView(View):
    @extend_schema(operation_id="tokens_destroy_one")
    @schema()
    def delete(self, request: Request, name: str) -> Response:
        operations.revoke_tokens(self.user, self.user, name)
        return reply()


class PeopleView(View):
    @schema(returns=list[Person])
    def get(self, request: Request) -> Response:
        return reply([person_of(each) for each in administration.people(self.user)])


class PersonView(View):
    @schema(body=Standing)
    def patch(self, request: Request, user_id: int) -> Response:
        """Deactivate or reactivate someone, or change whether they are an administrator."""
        administration.change_standing(self.user, user_id, **vars(self.body(Standing)))
        return reply()


class PasswordLinkView(View):
    @schema(returns=PasswordLink, status=201)
    def post(self, request: Request, user_id: int) -> Response:
        """A one-time link for setting this user's password. It ends their sessions."""
        return reply(PasswordLink(administration.issue_password_link(self.user, user_id)), 201)


urlpatterns = [
    path("session/", SessionView.as_view()),
    path("password/", PasswordView.as_view()),
    path("tokens/", TokensView.as_view()),
    path("tokens/<str:name>/", TokenView.as_view()),
    path("users/", PeopleView.as_view()),
    path("users/<int:user_id>/", PersonView.as_view()),
    path("users/<int:user_id>/password-link/", PasswordLinkView.as_view()),
]
