"""The routes outside the API: the single page, and the health check."""

import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.http import require_safe

from coverslip import content_policy
from coverslip.outages import outage


@require_safe
def single_page(request: HttpRequest) -> HttpResponse:
    return content_policy.page((settings.FRONT_END_DIR / "index.html").read_text("utf-8"))


def _json(status: int, fields: dict[str, str]) -> JsonResponse:
    headers = {content_policy.HEADER: content_policy.FOR_DATA}
    return JsonResponse(fields, status=status, headers=headers)


@require_safe
def health(request: HttpRequest) -> JsonResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return _json(200, {"status": "ok"})


def bad_request(request: HttpRequest, exception: Exception) -> JsonResponse:
    if isinstance(exception, DisallowedHost):
        return _json(400, {"detail": "The server is not known by this name. See COVERSLIP_URL."})
    return _json(400, {"detail": "The request is malformed, or has too many fields or files."})


def not_found(request: HttpRequest, exception: Exception) -> JsonResponse:
    return _json(404, {"detail": "There is no such address."})


def server_error(request: HttpRequest) -> JsonResponse:
    if refusal := outage(sys.exception()):
        return _json(refusal.status, {"detail": str(refusal)})
    return _json(500, {"detail": "The server failed; its log has the cause."})
