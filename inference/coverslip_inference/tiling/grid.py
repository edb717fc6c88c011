from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from os import cpu_count
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from coverslip.slides.reading.source import Box, Size

TILE = 224
STRIDE = 112
# Tiles overlap, so they are put together from pieces that do not: each pixel is read once.
PIECE = 1344
NEIGHBOURS = np.ones((3, 3), bool)
READING_THREADS = max(1, min(8, (cpu_count() or 1) // 2))

Pixels = NDArray[np.uint8]
Mask = NDArray[np.bool_]
TissueRule = Literal["stain", "otsu"]
Place = tuple[int, int]  # row and column
Progress = Callable[[float], None]
# What a network makes of each wanted tile of one slide, wherever that is computed.
Scan = Callable[[Mask, Progress], Iterable[tuple[Place, NDArray[Any]]]]
Item = TypeVar("Item")
Result = TypeVar("Result")


class Readable(Protocol):
    width: int
    height: int

    def pixels(self, box: Box, size: Size) -> Pixels: ...


def unreported(share: float) -> None:
    """Progress that nobody watches."""


def read_ahead(read: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like map, but threads stay a few items ahead, so that a network never waits for pixels."""
    with ThreadPoolExecutor(READING_THREADS) as threads:
        coming: deque[Future[Result]] = deque()
        for item in items:
            coming.append(threads.submit(read, item))
            if len(coming) > READING_THREADS:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


@dataclass(frozen=True)
class TileGrid:
    """Tiles over a whole slide. `scale` is level-0 pixels for each pixel of a tile."""

    width: int
    height: int
    scale: float
    tile: int = TILE
    stride: int = STRIDE

    def _starts(self, level_0_length: int) -> NDArray[np.int64]:
        """The last tile moves inwards to end at the edge; a lone one sits in the middle."""
        room = int(level_0_length / self.scale) - self.tile
        return np.append(np.arange(0, room, self.stride), room if room > 0 else room // 2)

    @cached_property
    def xs(self) -> NDArray[np.int64]:
        return self._starts(self.width)

    @cached_property
    def ys(self) -> NDArray[np.int64]:
        return self._starts(self.height)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ys), len(self.xs)

    def box(self, row: int, column: int) -> Box:
        corner = float(self.xs[column]), float(self.ys[row])
        return Box(*(value * self.scale for value in (*corner, self.tile, self.tile)))

    def centres(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each tile's x and y in level-0 pixels, by row and column."""
        xs, ys = ((starts + self.tile / 2) * self.scale for starts in (self.xs, self.ys))
        across, down = np.meshgrid(xs, ys)
        return across, down

    def nearest(self, x: float, y: float) -> Place:
        row, column = (
            int(np.abs(starts + self.tile / 2 - value / self.scale).argmin())
            for starts, value in ((self.ys, y), (self.xs, x))
        )
        return row, column

    def read(
        self, slide: Readable, wanted: Mask, on_progress: Progress = unreported
    ) -> Iterator[tuple[Place, Pixels]]:
        """Each wanted tile, as soon as the last of its pieces has been read."""
        in_piece: dict[Place, list[Place]] = defaultdict(list)
        last_piece = {}
        for row, column in np.argwhere(wanted).tolist():
            for down in self._pieces(self.ys[row]):
                for across in self._pieces(self.xs[column]):
                    in_piece[down, across].append((row, column))
                    last_piece[row, column] = down, across
        pieces, done = sorted(in_piece), 0
        pictures = read_ahead(lambda p: self._read_piece(slide, p, in_piece[p]), pieces)
        begun: dict[Place, Pixels] = {}
        for piece, (left, top, pixels) in zip(pieces, pictures, strict=True):
            for place in in_piece[piece]:
                y, x = self.ys[place[0]] - top, self.xs[place[1]] - left
                part = pixels[max(0, y) : y + self.tile, max(0, x) : x + self.tile]
                tile = begun.setdefault(place, np.empty((self.tile, self.tile, 3), np.uint8))
                tile[max(0, -y) :, max(0, -x) :][: part.shape[0], : part.shape[1]] = part
                if last_piece[place] == piece:
                    yield place, begun.pop(place)
                    done += 1
                    on_progress(done / len(last_piece))

    def portions(self, wanted: Mask, pixels: int) -> list[list[Place]]:
        """The wanted tiles in sets of about so many pixels. They part along pieces."""
        in_piece: dict[Place, list[Place]] = defaultdict(list)
        for row, column in np.argwhere(wanted).tolist():
            in_piece[self.ys[row] // PIECE, self.xs[column] // PIECE].append((row, column))
        portions: list[list[Place]] = []
        for piece in sorted(in_piece):
            if not portions or len(portions[-1]) * self.tile**2 >= pixels:
                portions.append([])
            portions[-1] += in_piece[piece]
        return portions

    def _pieces(self, start: int) -> range:
        return range(max(0, start) // PIECE, (start + self.tile - 1) // PIECE + 1)

    def _read_piece(
        self, slide: Readable, piece: Place, places: list[Place]
    ) -> tuple[int, int, Pixels]:
        """As much of the piece as these tiles need, with its left and top."""
        rows, columns = zip(*places, strict=True)
        top, height = self._span(self.ys[list(rows)], piece[0])
        left, width = self._span(self.xs[list(columns)], piece[1])
        box = Box(*(value * self.scale for value in (left, top, width, height)))
        return left, top, slide.pixels(box, (width, height))

    def _span(self, starts: NDArray[np.int64], piece: int) -> tuple[int, int]:
        low = max(starts.min(), piece * PIECE) if piece else starts.min()
        return int(low), int(min(starts.max() + self.tile, (piece + 1) * PIECE) - low)


def cell_scores(tile_scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """For a heatmap: squares of one stride, each with the highest of the tiles that cover it."""
    padded = np.pad(tile_scores, 1, constant_values=np.nan)
    corners = (padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:])
    highest: NDArray[np.float32] = np.fmax.reduce(corners)
    return highest
