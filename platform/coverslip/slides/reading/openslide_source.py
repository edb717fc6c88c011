from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import imagecodecs
import openslide
from PIL import Image

from coverslip.slides.reading.source import (
    Box,
    Level,
    Source,
    exact_downsample,
    mosaic,
    on_background,
    trusted_mpp,
)
from coverslip.slides.reading.stored_tiles import APERIO_RGB_JPEG_2000, StoredTiles

# One cache for all open slides; by default each would have its own 32 MB.
_decoded_tiles = openslide.OpenSlideCache(64 * 2**20)
LARGE_READ_TILES = 3  # each way


class _LeftToOpenSlide(Exception):
    pass


class OpenSlideSource(Source):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._slide = openslide.OpenSlide(path)
        self._slide.set_cache(_decoded_tiles)
        self._native_downsamples = self._slide.level_downsamples
        self._profile = self._slide._profile
        # OpenSlide would copy the profile, which can have megabytes, onto each region it reads.
        self._slide._profile = None
        self.format = self._slide.properties[openslide.PROPERTY_NAME_VENDOR]
        self.mpp = trusted_mpp(self._number("mpp-x"), self._number("mpp-y"))
        sizes = self._slide.level_dimensions
        self.levels = [
            Level(
                *size,
                tile_width=int(self._number(f"level[{index}].tile-width")),
                tile_height=int(self._number(f"level[{index}].tile-height")),
                downsample=self._downsample(index),
            )
            for index, size in enumerate(sizes)
        ]
        bounds = Box(*(self._number(f"bounds-{part}") for part in Box._fields))
        self.bounds = bounds if bounds.width and bounds.height else None

    def _number(self, name: str) -> float:
        return float(self._slide.properties.get(f"openslide.{name}", 0))

    def _downsample(self, index: int) -> float:
        native = self._native_downsamples[index]
        if native.is_integer():
            return native
        return exact_downsample(self._slide.dimensions, self._slide.level_dimensions[index])

    def read(self, level: int, x: int, y: int, width: int, height: int) -> Image.Image:
        """Decoding Aperio's tiles here is up to four times as fast, but has no cache behind it."""
        area, own = (x, y, width, height), self.levels[level]
        if self.format == "aperio":
            is_large = min(width // own.tile_width, height // own.tile_height) >= LARGE_READ_TILES
            is_one_tile = area == own.tile_area(x // own.tile_width, y // own.tile_height)
            with suppress(_LeftToOpenSlide):
                if is_large or is_one_tile:
                    return mosaic(own, self._decoder(level, jpeg_too=is_large), *area)
        return self._through_openslide(level, *area)

    def _through_openslide(
        self, level: int, x: int, y: int, width: int, height: int
    ) -> Image.Image:
        scale = self._native_downsamples[level]
        corner = (round(x * scale), round(y * scale))
        return on_background(self._slide.read_region(corner, level, (width, height)))

    @cached_property
    def _jpeg_2000(self) -> StoredTiles:
        return StoredTiles(self._path, compression=APERIO_RGB_JPEG_2000)

    @cached_property
    def _jpeg(self) -> StoredTiles:
        return StoredTiles(self._path)

    def _decoder(self, level: int, *, jpeg_too: bool) -> Callable[[int, int], Image.Image]:
        own = self.levels[level]
        decode: Callable[[bytes], Any]
        if (page := self._jpeg_2000.page_of(own)) is not None:
            stored, decode = partial(self._jpeg_2000.stored_bytes, page), imagecodecs.jpeg2k_decode
        elif jpeg_too and (page := self._jpeg.page_of(own)) is not None and self._jpeg_is_usual:
            stored, decode = partial(self._jpeg.tile, page), imagecodecs.jpeg8_decode
        else:
            raise _LeftToOpenSlide

        def tile(column: int, row: int) -> Image.Image:
            if not (data := stored(row * own.columns + column)):
                raise _LeftToOpenSlide
            return Image.fromarray(decode(data))

        return tile

    @cached_property
    def _jpeg_is_usual(self) -> bool:
        """Whether the middle tile comes out exactly as it does through OpenSlide."""
        own = self.levels[0]
        column, row, page = own.columns // 2, own.rows // 2, self._jpeg.page_of(own)
        if page is None or not (data := self._jpeg.tile(page, row * own.columns + column)):
            return False
        expected = self._through_openslide(0, *own.tile_area(column, row))
        ours = imagecodecs.jpeg8_decode(data)[: expected.height, : expected.width]
        return ours.tobytes() == expected.tobytes()

    def colour_profile(self) -> bytes | None:
        return self._profile

    def photograph_names(self) -> list[str]:
        return list(self._slide.associated_images)

    def photograph(self, name: str) -> Image.Image:
        return on_background(self._slide.associated_images[name])

    def metadata(self) -> dict[str, str]:
        return dict(self._slide.properties)
