"""Signing in and out of a browser."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponseBase

from coverslip.accounts import throttling
from coverslip.accounts.addresses import client_network
from coverslip.accounts.models import User, folded
from coverslip.accounts.operations import digest
from coverslip.audit.log import record
from coverslip.audit.models import Action
from coverslip.errors import BadInput

KNOWN_FOR = timedelta(days=365)


def _known_cookie(name: str) -> str:
    """One for each person, since colleagues share computers."""
    return f"coverslip_known_{digest(folded(name))[:16]}"


def _salt(user: User | None) -> str:
    """Whoever knew the old password is a stranger once it has changed."""
    return user.get_session_auth_hash() if user else ""


def _limits(request: HttpRequest, name: str) -> list[throttling.Limit]:
    """Others' guesses never shut someone out of a browser in which they have signed in before."""
    account, network = folded(name), client_network(request)
    salt = _salt(User.objects.filter(folded_name=account).first())
    if browser := request.get_signed_cookie(_known_cookie(name), None, salt, KNOWN_FOR):
        return [throttling.from_one_place(account, browser)]
    return [
        throttling.from_address(network, at="passwords"),
        throttling.from_one_place(account, network),
        throttling.from_anywhere(account),
    ]


def check_password(request: HttpRequest, name: str, password: str) -> User:
    with throttling.guessing(*_limits(request, name)):
        if user := auth.authenticate(request, username=name, password=password):
            return user
        # An unknown name is left out of the log: it may be a password typed in the wrong field.
        if known := User.objects.filter(folded_name=folded(name)).first():
            cause = "Wrong password" if known.is_active else "The account is deactivated"
            record(Action.SIGN_IN_FAILED, "", cause, subject=known.name)
        else:
            record(Action.SIGN_IN_FAILED, "", "Unknown name")
        raise BadInput("The name or the password is wrong.")


def sign_in(request: HttpRequest, response: HttpResponseBase, user: User, how: str) -> None:
    record(Action.SIGNED_IN, user.name, how)
    auth.login(request, user)
    request.session.set_expiry(None)
    request.session.clear_expired()
    response.set_signed_cookie(
        _known_cookie(user.name),
        secrets.token_urlsafe(9),
        _salt(user),
        max_age=KNOWN_FOR,
        path="/api/session/",
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )


def sign_out(request: HttpRequest) -> None:
    if request.user.is_authenticated:
        record(Action.SIGNED_OUT, request.user.get_username())
    auth.logout(request)
