"""How JSON comes in and goes out."""

from collections.abc import Iterable
from typing import IO, Any

import orjson
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.parsers import JSONParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from coverslip.errors import BadInput

ESCAPED_BACKSLASH, ESCAPED_NUL = rb"\\", rb"\u0000"


class StorableJson(JSONParser):
    """Refuses what not both databases can store: NUL, half a surrogate pair, and infinity."""

    def parse(self, stream: IO[Any], *_: Any, **__: Any) -> Any:
        content = stream.read()
        if ESCAPED_NUL in content and ESCAPED_NUL in content.replace(ESCAPED_BACKSLASH, b""):
            raise BadInput("Text cannot hold the character NUL.")
        try:
            return orjson.loads(content)
        except orjson.JSONDecodeError as error:
            raise BadInput(f"The body is not valid JSON: {error}.") from error


class AlwaysJson(DefaultContentNegotiation):
    """Ignores Accept, so that a client that asks for image/jpeg gets its tile and not a 406."""

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type
