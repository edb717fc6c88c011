from dataclasses import dataclass, field

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import JPEG, View, jpeg, reply, schema, within
from coverslip.errors import NotFound
from coverslip.projects.models import Role
from coverslip.slides import deep_zoom
from coverslip.slides.access import slide_for
from coverslip.slides.models import Slide
from coverslip.slides.pyramid import encode, pyramid_of
from coverslip.slides.reading.reader import MAX_SLIDE_SIDE, decoding
from coverslip.slides.reading.source import Box
from coverslip.slides.tile_shortcut import cache_control, grant_pass

MAX_REGION_SIDE = 4096


@dataclass
class Region:
    """An area in level-0 pixels, and the longer side of the picture to make of it."""

    x: int = field(metadata=within(-MAX_SLIDE_SIDE, MAX_SLIDE_SIDE))
    y: int = field(metadata=within(-MAX_SLIDE_SIDE, MAX_SLIDE_SIDE))
    width: int = field(metadata=within(1, MAX_SLIDE_SIDE))
    height: int = field(metadata=within(1, MAX_SLIDE_SIDE))
    size: int | None = field(default=None, metadata=within(1, MAX_REGION_SIDE))


@dataclass
class Identity:
    photographs: list[str]
    metadata: dict[str, str]


def _picture(request: Request, slide: Slide, data: bytes) -> HttpResponse:
    return jpeg(data, cache_control=cache_control(slide, request.META.get("QUERY_STRING", "")))


class TileView(View):
    @schema(returns=JPEG)
    def get(
        self, request: Request, slide_id: int, level: int, column: int, row: int
    ) -> HttpResponse:
        """A tile of the slide's own grid. Level 0 is the finest."""
        slide = slide_for(self.user, slide_id)
        grant_pass(request.META, slide)
        return _picture(request, slide, pyramid_of(slide).tile(level, column, row))


class ThumbnailView(View):
    @schema(returns=JPEG)
    def get(self, request: Request, slide_id: int) -> HttpResponse:
        """The whole slide, small."""
        slide = slide_for(self.user, slide_id, binned_too=True)
        return _picture(request, slide, pyramid_of(slide).thumbnail())


class RegionView(View):
    @schema(query=Region, returns=JPEG)
    def get(self, request: Request, slide_id: int) -> HttpResponse:
        """Any area, at any size up to 4,096 px."""
        slide = slide_for(self.user, slide_id)
        region = self.query(Region)
        box = Box(region.x, region.y, region.width, region.height)
        size = box.size_at(region.size or min(max(box.width, box.height), MAX_REGION_SIDE))
        return _picture(request, slide, encode(pyramid_of(slide).picture(box, size)))


class DeepZoomView(View):
    @schema(returns={(200, "application/xml"): OpenApiTypes.STR})
    def get(self, request: Request, slide_id: int) -> HttpResponse:
        """The Deep Zoom descriptor, for other viewers."""
        return HttpResponse(deep_zoom.descriptor(slide_for(self.user, slide_id)), "application/xml")


class DeepZoomTileView(View):
    @schema(returns=JPEG)
    def get(
        self, request: Request, slide_id: int, level: int, column: int, row: int
    ) -> HttpResponse:
        """A Deep Zoom tile. Level 0 is the coarsest."""
        slide = slide_for(self.user, slide_id)
        return _picture(request, slide, deep_zoom.tile(slide, level, column, row))


class IdentityView(View):
    @schema(returns=Identity)
    def get(self, request: Request, slide_id: int) -> Response:
        """What in the file can identify a patient. For the project's owners."""
        source = pyramid_of(slide_for(self.user, slide_id, Role.OWNER)).reader.source
        response = reply(Identity(source.photograph_names(), source.metadata()))
        response["Cache-Control"] = "no-store"
        return response


class PhotographView(View):
    @schema(returns=JPEG)
    def get(self, request: Request, slide_id: int, name: str) -> HttpResponse:
        """The label or macro photograph. For the project's owners."""
        slide = slide_for(self.user, slide_id, Role.OWNER)
        source = pyramid_of(slide).reader.source
        if name not in source.photograph_names():
            raise NotFound("The slide has no such photograph.")
        with decoding(slide.name):
            return jpeg(encode(source.photograph(name)), cache_control="no-store")
