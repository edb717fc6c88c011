from dataclasses import dataclass, field

from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.providers.base import AuthProcess
from allauth.socialaccount.providers.openid_connect.views import callback
from django.conf import settings
from django.contrib import auth
from django.http import HttpResponse
from django.urls import path
from django.utils.http import url_has_allowed_host_and_scheme
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.accounts import operations as accounts
from coverslip.accounts.api import DoorView
from coverslip.accounts.authentication import SessionAuthentication
from coverslip.accounts.models import Link
from coverslip.api import View, at_most, reply, schema
from coverslip.errors import BadInput, NotFound, Refusal
from coverslip.oidc import operations
from coverslip.oidc.adapter import PROBLEM, problem_page, provider_failure
from coverslip.projects.api import opened_link

SECONDS_AT_PROVIDER = 900
# What allauth lets through when a provider is down (requests' errors are OSErrors) or is none.
PROVIDER_ERRORS = (OSError, KeyError)


class ProviderFailed(Refusal):
    status = 502


@dataclass
class LastTry:
    problem: str | None


@dataclass
class OwnIdentity:
    is_linked: bool


@dataclass
class Departure:
    next: str = field(default="/", metadata=at_most(2000))
    invitation: str = ""


@dataclass
class ProviderAddress:
    url: str


def _require_provider() -> None:
    if not settings.OIDC_ISSUER:
        raise NotFound("This server has no OpenID Connect provider.")


def _depart(request: Request, back_to: str, **purpose: int) -> Response:
    """Answers with an address, to which the page goes itself: its forms may not leave it."""
    _require_provider()
    request.session.pop(PROBLEM, None)
    if auth.SESSION_KEY not in request.session:  # Or visitors' sessions would pile up for weeks.
        request.session.clear_expired()
        request.session.set_expiry(SECONDS_AT_PROVIDER)
    provider = get_adapter().get_provider(request._request, settings.OIDC_ISSUER)
    try:
        away = provider.redirect(request._request, AuthProcess.LOGIN, back_to, purpose)
    except PROVIDER_ERRORS as error:
        raise ProviderFailed(provider_failure(error)) from error
    return reply(ProviderAddress(away.url))


class ProviderView(DoorView):
    authentication_classes = []

    @schema(returns=LastTry)
    def get(self, request: Request) -> Response:
        """Why this browser's last try at the provider failed."""
        return reply(LastTry(request.session.get(PROBLEM)))

    @schema(body=Departure, returns=ProviderAddress)
    def post(self, request: Request) -> Response:
        """Begin to sign in at the provider, perhaps with an invitation link's secret."""
        departure = self.body(Departure)
        if not url_has_allowed_host_and_scheme(departure.next, allowed_hosts=None):
            raise BadInput("next: It must be a path on this server.")
        if not departure.invitation:
            return _depart(request, departure.next)
        link = opened_link(request, departure.invitation)
        if link.purpose != Link.Purpose.INVITATION:
            raise BadInput("That link is no invitation.")
        return _depart(request, departure.next, invitation=link.pk)


class CallbackView(DoorView):
    authentication_classes = [SessionAuthentication]

    @extend_schema(exclude=True)
    def get(self, request: Request, provider_id: str) -> HttpResponse:
        _require_provider()
        try:
            response: HttpResponse = callback(request._request, provider_id)
        except PROVIDER_ERRORS as error:
            return problem_page(request._request, provider_failure(error))
        return response


class IdentityView(View):
    @schema(returns=OwnIdentity)
    def get(self, request: Request) -> Response:
        return reply(OwnIdentity(accounts.identities().filter(user=self.user).exists()))

    @schema(returns=ProviderAddress)
    def post(self, request: Request) -> Response:
        """Begin to link an identity at the provider to the caller's account."""
        return _depart(request, "/account", linking_user=self.user.pk)

    @schema()
    def delete(self, request: Request) -> Response:
        """Unlink the caller's identity."""
        operations.unlink(self.user)
        return reply()


urlpatterns = [
    path("oidc/", ProviderView.as_view()),
    path("oidc/identity/", IdentityView.as_view()),
    path(
        "oidc/callback/",
        CallbackView.as_view(),
        {"provider_id": settings.OIDC_ISSUER},
        name="openid_connect_callback",
    ),
]
