import io
import math
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, fields
from itertools import pairwise, product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from coverslip_client import frames
from coverslip_client.connection import Connection, CoverslipError

# Half of what the server allows, so that one request never holds much of its memory.
PIECE_SIDE = 2048


class Span(NamedTuple):
    """A piece of a region along one axis: in level-0 pixels, and in the array."""

    start: int
    length: int
    target: slice

    @property
    def size(self) -> int:
        return int(self.target.stop - self.target.start)


def _spans(start: int, length: int, size: int) -> list[Span]:
    pieces = min(length, math.ceil(size / PIECE_SIDE))
    cuts = [size * number // pieces for number in range(pieces + 1)]
    places = {cut: start + round(cut * length / size) for cut in cuts}
    return [Span(places[a], places[b] - places[a], slice(a, b)) for a, b in pairwise(cuts)]


@dataclass
class Slide:
    """A slide as it was when it was listed. `mpp` is its µm/px, if that is known."""

    connection: InitVar[Connection]
    id: int
    name: str
    folder: str
    width: int
    height: int
    mpp: float | None
    case: str
    diagnosis: str
    split: str
    specimen: str
    site: str

    def __post_init__(self, connection: Connection) -> None:
        self._connection = connection

    @classmethod
    def of(cls, connection: Connection, row: Mapping[str, Any]) -> Self:
        return cls(connection, *(row[field.name] for field in fields(cls)))

    @property
    def file(self) -> str:
        """Its name in tables. The folder tells apart slides of the same name."""
        return f"{self.folder}/{self.name}" if self.folder else self.name

    def read_region(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        *,
        downsample: float | None = None,
        mpp: float | None = None,
    ) -> NDArray[np.uint8]:
        """An area in whole level-0 pixels, as rows × columns × sRGB. Off the slide it is white."""
        if mpp is not None:
            if downsample is not None:
                raise CoverslipError("Give downsample or mpp, not both.")
            if not self.mpp:
                raise CoverslipError(f"{self.name}: its scale is unknown. Give downsample.")
            downsample = mpp / self.mpp
        factor = 1 if downsample is None else downsample
        x, y, width, height = map(round, (x, y, width, height))
        if not (width >= 1 and height >= 1 and factor > 0):
            raise CoverslipError("A region's width, height and scale must be positive.")
        columns, rows = (max(1, round(length / factor)) for length in (width, height))
        region = np.empty((rows, columns, 3), np.uint8)
        for down, across in product(_spans(y, height, rows), _spans(x, width, columns)):
            region[down.target, across.target] = self._piece(across, down)
        return region

    def _piece(self, across: Span, down: Span) -> NDArray[np.uint8]:
        box = {"x": across.start, "y": down.start, "width": across.length, "height": down.length}
        query = box | {"size": max(across.size, down.size)}
        response = self._connection.request("GET", f"slides/{self.id}/region.jpg", params=query)
        # The server rounds the shorter side by itself, and may differ by a pixel.
        return np.asarray(Image.open(io.BytesIO(response.content)).resize((across.size, down.size)))

    def annotations(self) -> pd.DataFrame:
        """A row for each shape. `geometry` is GeoJSON, and a point also has `x` and `y`."""
        return frames.of_annotations(self._annotation_rows())

    def _annotation_rows(self) -> list[dict[str, Any]]:
        features = self._connection.get(f"slides/{self.id}/annotations/")["features"]
        return [frames.annotation_row(self.id, self.file, feature) for feature in features]
