"""allauth speaks the protocol. These hooks take over before it would make a user or show a page."""

import logging
from typing import Any, NoReturn

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.base import AuthError
from django.conf import settings
from django.http import HttpRequest, HttpResponseRedirect

from coverslip.accounts import operations as accounts
from coverslip.accounts import sessions
from coverslip.accounts.models import User
from coverslip.audit.log import record
from coverslip.audit.models import Action
from coverslip.errors import Forbidden, Refusal
from coverslip.oidc import operations

PROBLEM = "oidc_problem"
logger = logging.getLogger(__name__)


def provider_failure(cause: object) -> str:
    logger.warning("Signing in through %s failed: %.500r", settings.OIDC_ISSUER, cause)
    return (
        f"{settings.OIDC_NAME} did not answer as it should. Try again, or tell an administrator: "
        "the server's log has the cause."
    )


def problem_page(request: HttpRequest, problem: str | None) -> HttpResponseRedirect:
    """The words wait in the session, so that no address can put its own on our page."""
    if request.session.session_key:
        request.session[PROBLEM] = problem
    return HttpResponseRedirect("/sign-in-problem")


def _arrive(request: HttpRequest, login: SocialLogin) -> HttpResponseRedirect:
    response, purpose = HttpResponseRedirect(login.state["next"]), login.state.get("data") or {}
    if "linking_user" not in purpose:
        invitation = accounts.usable_link(pk=purpose["invitation"]) if purpose else None
        user = operations.enter(login.account, invitation)
        sessions.sign_in(request, response, user, f"Through {settings.OIDC_NAME}")
    elif isinstance(request.user, User) and request.user.pk == purpose["linking_user"]:
        operations.link(request.user, login.account)
    else:
        raise Forbidden("You were signed out meanwhile. Sign in, and link again.")
    return response


class Adapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: Any) -> Any:
        return sociallogin.user

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        known_as = sociallogin.user.name
        try:
            response = _arrive(request, sociallogin)
        except Refusal as refusal:
            cause = str(refusal).partition(". ")[0]
            detail = f"{sociallogin.account.uid} at {settings.OIDC_ISSUER} was told: {cause}"
            record(Action.SIGN_IN_FAILED, "", detail, subject=known_as)
            response = problem_page(request, str(refusal))
        raise ImmediateHttpResponse(response)

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: str, exception: Any, extra_context: Any
    ) -> NoReturn:
        if "state" not in extra_context:
            problem = None  # Too late, or in another browser, which the page says by itself.
        elif error == AuthError.CANCELLED:
            problem = f"You cancelled, or {settings.OIDC_NAME} does not let you in here."
        else:
            said = [request.GET.get(name) for name in ("error", "error_description")]
            problem = provider_failure(exception or said)
        raise ImmediateHttpResponse(problem_page(request, problem))
