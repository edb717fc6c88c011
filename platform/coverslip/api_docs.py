"""The API's schema, and Swagger UI for browsing it. The web server has Swagger UI's files."""

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.utils import extend_schema
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip import content_policy
from coverslip.api import TOPICS, View

INTRODUCTION = """
**Try it out** acts as whoever is [signed in](/) to this browser, on the real data. A script sends
`Authorization: Token …` instead.

- An error is `{"detail": "one line"}`. Whatever lies in a project that you are not in answers 404,
  and what your role may not do answers 403.
- Long work answers 202 with a job. Poll `/api/jobs/{job_id}/` until its `state` is `done`,
  `failed` or `cancelled`.
- Coordinates are pixels of the finest level, from the top left. Scale is in µm/px.
"""


@cache
def _schema() -> dict[str, Any]:
    schema: dict[str, Any] = SchemaGenerator().get_schema(public=True)
    schema["info"]["description"] = INTRODUCTION
    schema["tags"] = [{"name": topic} for topic in dict.fromkeys(TOPICS.values())]
    return schema


class SchemaView(View):
    permission_classes = [AllowAny]

    @extend_schema(responses=dict)
    def get(self, request: Request) -> Response:
        """This description, in OpenAPI 3."""
        return Response(_schema())


@require_safe
@ensure_csrf_cookie
def docs_page(request: HttpRequest) -> HttpResponse:
    html = Path(__file__).with_suffix(".html").read_text("utf-8")
    return content_policy.page(html.replace("SWAGGER_VERSION", version("drf-spectacular-sidecar")))
