from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.db import DatabaseError
from django.utils import timezone
from drf_spectacular.authentication import SessionScheme, TokenScheme
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from coverslip.accounts.models import ApiToken, User
from coverslip.accounts.operations import digest

USE_NOTED_EVERY = timedelta(minutes=10)


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, ApiToken]:
        tokens = ApiToken.objects.select_related("user").filter(user__is_active=True)
        token = tokens.filter(digest=digest(key)).first()
        if token is None:
            raise exceptions.AuthenticationFailed("The token is not valid.")
        now = timezone.now()
        if token.last_used_at is None or now - token.last_used_at > USE_NOTED_EVERY:
            with suppress(DatabaseError):  # A full disk must not stop anyone from reading.
                ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
        return token.user, token


class SessionAuthentication(authentication.SessionAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Any] | None:
        signed_in = super().authenticate(request)
        # Tabs share a cookie. A tab names its user, so that work queued by one person is never
        # saved under, and no answer is shown from, the account of whoever signed in next.
        tab_user = request.headers.get("X-Coverslip-User")
        if signed_in and tab_user and tab_user != str(signed_in[0].pk):
            raise exceptions.AuthenticationFailed("Someone else has signed in to this browser.")
        return signed_in


class TokenDescription(TokenScheme):
    target_class = f"{__name__}.TokenAuthentication"
    priority = 1


class SessionDescription(SessionScheme):
    target_class = f"{__name__}.SessionAuthentication"
