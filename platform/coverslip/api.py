"""What all REST views share. Bodies are dataclasses, which also give the schema."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import MISSING, asdict, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar, cast, get_args, get_origin

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.http import FileResponse, HttpResponse
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView, exception_handler
from rest_framework_dataclasses.serializers import DataclassSerializer

from coverslip import content_policy
from coverslip.accounts.models import User
from coverslip.errors import NotFound, Refusal, TooLarge
from coverslip.negotiation import StorableJson
from coverslip.outages import outage

Shape = TypeVar("Shape")
Method = TypeVar("Method", bound=Callable[..., Any])
MAX_INTEGER = 2**31 - 1  # PostgreSQL's
JPEG = {(200, "image/jpeg"): OpenApiTypes.BINARY}
DOWNLOAD = {(200, "application/octet-stream"): OpenApiTypes.BINARY}
# The headings of the API's docs, by the name of the app or module that has the view.
TOPICS = {
    "accounts": "Accounts",
    "oidc": "Accounts",
    "projects": "Projects and members",
    "slides": "Slides",
    "regions": "Annotations",
    "studies": "Studies",
    "runs": "Models",
    "tumours": "Heatmaps",
    "detections": "Mitoses",
    "review": "Evaluation and review",
    "jobs": "Jobs",
    "audit": "Audit log",
    "demo": "Projects and members",
    "api_docs": "Schema",
}

if TYPE_CHECKING:
    Json = object
    File = UploadedFile[bytes]
else:
    File = UploadedFile

    class Json:
        """Any JSON value. As a key of the field mapping, `object` would match every type."""


class StorableInteger(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        number = super().to_internal_value(data)
        if self.max_value is None and abs(number) > MAX_INTEGER:
            raise serializers.ValidationError(f"It must lie within ±{MAX_INTEGER:,}.")
        return number


class ShapeSerializer(DataclassSerializer[Any]):
    serializer_field_mapping = {
        **DataclassSerializer.serializer_field_mapping,
        int: StorableInteger,
        File: serializers.FileField,
        Json: serializers.JSONField,
    }

    @property
    def serializer_dataclass_field(self) -> type["ShapeSerializer"]:
        return ShapeSerializer

    def build_standard_field(self, field_name: str, type_info: Any) -> Any:
        """Text may be empty wherever it may be left out."""
        field_class, options = super().build_standard_field(field_name, type_info)
        declared = self.dataclass_definition.fields[field_name]
        if type_info.base_type is str and declared.default is not MISSING:
            options["allow_blank"] = True
        return field_class, options


@cache
def serializer_for(shape: type) -> type[ShapeSerializer]:
    meta = type("Meta", (), {"dataclass": shape})
    return type(f"{shape.__name__}Serializer", (ShapeSerializer,), {"Meta": meta})


def _described(shape: Any) -> Any:
    if get_origin(shape) is list:
        return _described(get_args(shape)[0])(many=True)
    return serializer_for(shape) if isinstance(shape, type) and is_dataclass(shape) else shape


def schema(
    *, body: Any = None, query: Any = None, returns: Any = None, status: int = 200
) -> Callable[[Method], Method]:
    """Describe a method by dataclasses, serializers or `list[…]` of either."""
    responses = returns if isinstance(returns, dict) else {status: _described(returns)}
    return extend_schema(
        request=_described(body),
        parameters=[_described(query)] if query else None,
        responses=responses if returns else {204: None},
    )


def reply(value: Any = None, status: int = 200) -> Response:
    if value is None:
        return Response(status=204)
    data = [asdict(item) for item in value] if isinstance(value, list) else asdict(value)
    return Response(data, status=status)


def jpeg(content: bytes, *, cache_control: str = "private, max-age=3600") -> HttpResponse:
    return HttpResponse(content, "image/jpeg", headers={"Cache-Control": cache_control})


def download(content: BinaryIO, file_name: str) -> FileResponse:
    content.seek(0)
    return FileResponse(content, as_attachment=True, filename=file_name)


class ByTopic(AutoSchema):
    def get_summary(self) -> str | None:
        return self.get_description().partition("\n")[0].partition(". ")[0].rstrip(".") or None

    def get_tags(self) -> list[str]:
        app = type(self.view).__module__.split(".")[1]
        return [TOPICS.get(app, app.capitalize())]


class View(APIView):
    schema = ByTopic()
    parser_classes: Sequence[type[BaseParser]] = [StorableJson]
    streams_body = False

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        for part in kwargs.values():
            if "\0" in str(part) or (isinstance(part, int) and part > MAX_INTEGER):
                raise NotFound("There is no such address.")
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if not self.streams_body and int(request.headers.get("Content-Length") or 0) > limit:
            raise TooLarge(f"The request is larger than {limit // 10**6} MB.")

    def finalize_response(
        self, request: Request, response: Response, *args: Any, **kwargs: Any
    ) -> Response:
        # A JPEG can run nothing, and the policy would break the browser's own picture viewer.
        if response.get("Content-Type") != "image/jpeg":
            response.setdefault(content_policy.HEADER, content_policy.FOR_DATA)
        return super().finalize_response(request, response, *args, **kwargs)

    @property
    def user(self) -> User:
        return cast(User, self.request.user)

    def body(self, shape: type[Shape]) -> Shape:
        return validated(shape, self.request.data)

    def query(self, shape: type[Shape]) -> Shape:
        return validated(shape, self.request.query_params.dict())


def validated(shape: type[Shape], data: Any) -> Shape:
    serializer = serializer_for(cast(type, shape))(data=data)
    serializer.is_valid(raise_exception=True)
    return cast(Shape, serializer.validated_data)


def at_most(length: int) -> dict[str, Any]:
    """Field metadata for text or a list of bounded length."""
    return {"serializer_kwargs": {"max_length": length}}


def within(low: float, high: float) -> dict[str, Any]:
    """Field metadata for a bounded number."""
    return {"serializer_kwargs": {"min_value": low, "max_value": high}}


def one_line_errors(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error is {"detail": "one line"}."""
    if refusal := outage(error):
        logging.getLogger(__name__).error("%s (%s)", refusal, str(error).strip())
        error = refusal
    if isinstance(error, Refusal):
        return Response({"detail": " ".join(str(error).splitlines())}, status=error.status)
    if isinstance(error, RecursionError):
        return Response({"detail": "The request is nested too deeply."}, status=400)
    response = exception_handler(error, context)
    if response is not None:
        response.data = {"detail": " ".join(_messages(response.data))}
    return response


def _messages(errors: Any, field: str = "") -> Iterator[str]:
    if isinstance(errors, dict):
        for name, inner in errors.items():
            unnamed = name in ("detail", "non_field_errors") or isinstance(name, int)
            yield from _messages(inner, field if unnamed else name)
    elif isinstance(errors, list):
        for inner in errors:
            yield from _messages(inner, field)
    else:
        yield f"{field}: {errors}" if field else str(errors)
