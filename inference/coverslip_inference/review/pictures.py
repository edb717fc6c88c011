"""An item with its surroundings, and what the reference and the model say of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFont
from shapely.geometry.base import BaseGeometry

from coverslip.slides.models import Slide
from coverslip.slides.pyramid import pyramid_of
from coverslip.slides.reading.source import Box
from coverslip_inference.detections.marks import name_of
from coverslip_inference.metrics.detection import MATCH_MICRONS
from coverslip_inference.mitosis.labels import Figure
from coverslip_inference.review.freezing import FrozenLabel
from coverslip_inference.review.items import Item
from coverslip_inference.review.mitosis_results import SHOWN_MICRONS
from coverslip_inference.review.models import Evaluation
from coverslip_inference.review.queues import slide_of
from coverslip_inference.tumours.layers import TileMap, current_layers

PICTURE = (1120, 840)
TILES_ACROSS, FIGURE_BOXES_ACROSS = 4, 5
MARK_MICRONS = 10  # the radius of a mark's ring: clear of the figure, and of the item's own ring
HOT_OPACITY = 0.06
MARGIN = 20
SCALE_BARS = [digit * 10**power for power in range(5) for digit in (1, 2, 5)]

Colour = tuple[int, int, int]
REFERENCE, NO_MITOSIS, HOT = (0, 158, 115), (0, 114, 178), (230, 159, 0)
BLACK, HALO = (0, 0, 0), (255, 255, 255)


@cache
def _font() -> ImageFont.FreeTypeFont:
    """Pillow's own has no µ."""
    import matplotlib  # Slow to import.

    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), 16)


@dataclass
class Sheet:
    """Draws on a picture of `box`. Geometry is in level-0 pixels."""

    picture: Image.Image
    box: Box

    def __post_init__(self) -> None:
        self._drawing = ImageDraw.Draw(self.picture)
        self._scale = self.picture.width / self.box.width

    def _points(self, geometry: BaseGeometry) -> list[float]:
        return list(((shapely.get_coordinates(geometry) - self.box[:2]) * self._scale).ravel())

    def _line(self, points: list[float], colour: Colour) -> None:
        self._drawing.line(points, HALO, 5, "curve")
        self._drawing.line(points, colour, 3, "curve")

    def _write(self, x: float, y: float, text: str, colour: Colour) -> None:
        font = _font()
        self._drawing.text((x, y - 6), text, colour, font, "md", stroke_width=2, stroke_fill=HALO)

    def trace(self, geometry: BaseGeometry, colour: Colour) -> None:
        for ring in shapely.get_rings(shapely.get_parts(geometry)):
            self._line(self._points(ring), colour)

    def tint(self, area: BaseGeometry, colour: Colour) -> None:
        mask = Image.new("L", self.picture.size)
        # The largest first, so that an island is painted after the hole that it lies in.
        for part in sorted(shapely.get_parts(area), key=lambda each: -each.envelope.area):
            for number, ring in enumerate(shapely.get_rings(part)):
                opacity = 0 if number else round(255 * HOT_OPACITY)
                ImageDraw.Draw(mask).polygon(self._points(ring), opacity)
        self.picture.paste(colour, mask=mask)

    def mark(self, figures: Iterable[Figure], radius: float) -> None:
        x, y, width, height = self.box
        for figure in figures:
            if x <= figure.x <= x + width and y <= figure.y <= y + height:
                colour = REFERENCE if figure.is_mitosis else NO_MITOSIS
                self.trace(shapely.Point(figure.x, figure.y).buffer(radius), colour)
                left, top = self._points(shapely.Point(figure.x, figure.y - radius))
                self._write(left, top, name_of(figure), colour)

    def scale_bar(self, mpp: float) -> None:
        longest = self.box.width * mpp / 5
        microns = max((each for each in SCALE_BARS if each <= longest), default=SCALE_BARS[0])
        right, y = self.picture.width - MARGIN, self.picture.height - MARGIN
        left = right - microns / mpp * self._scale
        self._line([left, y, right, y], BLACK)
        self._write((left + right) / 2, y, f"{microns:,} µm", BLACK)


def _surroundings(item: Item, slide: Slide) -> Box:
    """Around the item, and no farther off the slide than its shape makes necessary."""
    shape = np.array(PICTURE) / PICTURE[0]
    whole = np.array(slide.bounds[2:])
    width = item.boxes[0][2] * (FIGURE_BOXES_ACROSS if item.is_figure else TILES_ACROSS)
    size = min(width, (whole / shape).max()) * shape
    room = whole - size
    corner = np.array(item.middle) - size / 2 - slide.bounds[:2]
    corner = np.where(room > 0, np.clip(corner, 0, np.maximum(room, 0)), room / 2)
    return Box(*(corner + slide.bounds[:2]).tolist(), *size.tolist())


def _hot_area(tiles: TileMap, lesion: int, threshold: float, box: Box) -> BaseGeometry:
    """Only near the box: a whole slide's takes long."""
    grid, reach = tiles.grid, box.width + 2 * tiles.grid.tile * tiles.grid.scale
    columns = np.abs(tiles.x + grid.xs * grid.scale - box.x) <= reach
    rows = np.abs(tiles.y + grid.ys * grid.scale - box.y) <= reach
    return tiles.region((tiles.scores[..., lesion] >= threshold) & np.outer(rows, columns))


def picture_of(evaluation: Evaluation, item: Item, *, is_plain: bool = False) -> Image.Image:
    slide, model = slide_of(item), evaluation.model
    box = _surroundings(item, slide)
    sheet = Sheet(pyramid_of(slide).picture(box, PICTURE).copy(), box)
    if is_plain:
        return sheet.picture
    label = FrozenLabel.stored(next(e for e in evaluation.labels if e["slide"] == item.slide))
    x, y, width, height = item.boxes[0]
    if item.is_figure:
        micron = width / SHOWN_MICRONS
        sheet.mark(label.figures, MARK_MICRONS * micron)
        sheet.trace(shapely.Point(item.middle).buffer(MATCH_MICRONS * micron), BLACK)
    elif (layer := current_layers().filter(model=model, slide=slide).first()) and layer.grid:
        lesion, threshold = model.classes.lesions.index(item.lesion), model.thresholds[item.lesion]
        hot = _hot_area(TileMap.of(layer), lesion, threshold, box)
        sheet.tint(hot, HOT)
        sheet.trace(hot, HOT)
        sheet.trace(shapely.box(x, y, x + width, y + height), BLACK)
    for outline in label.outlines:
        sheet.trace(shapely.from_geojson(outline), REFERENCE)
    if slide.mpp:
        sheet.scale_bar(slide.mpp)
    return sheet.picture
