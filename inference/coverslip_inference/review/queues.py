"""An evaluation's items in the order of review, and a picture of each."""

from typing import Any

import numpy as np
import shapely
from PIL import Image, ImageDraw
from shapely.geometry.base import BaseGeometry

from coverslip.errors import NotFound
from coverslip.slides.models import Slide
from coverslip.slides.pyramid import pyramid_of
from coverslip.slides.reading.source import Box
from coverslip_inference.review.items import Item, QueueName
from coverslip_inference.review.models import Evaluation
from coverslip_inference.runs.recipes import TUMOUR
from coverslip_inference.tumours.layers import TileMap

PICTURE = (1120, 840)
TILES_ACROSS, FIGURE_BOXES_ACROSS = 4, 5
HEAT_OPACITY = 0.35
# The viewer's ramp: viridis from its blue on.
RAMP = np.array([[49, 104, 142], [33, 145, 140], [53, 183, 121], [144, 215, 67], [253, 231, 37]])
OUTLINE, FRAME, HALO = (0, 158, 115), (0, 0, 0), (255, 255, 255)


def _slide_item(slide: dict[str, Any]) -> Item:
    return Item(
        key=str(slide["slide"]),
        slide=slide["slide"],
        name=slide["name"],
        is_figure=False,
        outcome=slide["outcome"],
        reference=slide["diagnosis"],
        call=slide["call"],
        lesion=slide["lesion"],
        score=slide["scores"][slide["lesion"]],
        boxes=slide.get("tiles") or [slide["hottest"]],
    )


def all_items(evaluation: Evaluation) -> list[Item]:
    result = evaluation.result or {}
    if evaluation.model.family is TUMOUR:
        return [_slide_item(slide) for slide in result["slides"]]
    return [Item(**item) for item in result["items"]]


def queue(evaluation: Evaluation, name: QueueName) -> list[Item]:
    """The most confident first. A controversial slide passes the thresholds of two lesions."""
    if name != "controversial" or evaluation.model.family is not TUMOUR:
        return [item for item in all_items(evaluation) if item.outcome == name]
    thresholds = evaluation.model.thresholds

    def second_highest(slide: dict[str, Any]) -> float:
        passing = sorted(
            slide["scores"][n] for n, least in thresholds.items() if slide["scores"][n] >= least
        )
        return passing[-2] if len(passing) > 1 else -1

    slides = sorted((evaluation.result or {})["slides"], key=second_highest, reverse=True)
    return [_slide_item(slide) for slide in slides if second_highest(slide) >= 0]


def item_of(evaluation: Evaluation, key: str) -> Item:
    if item := next((each for each in all_items(evaluation) if each.key == key), None):
        return item
    raise NotFound("The evaluation has no such item.")


def slide_of(item: Item) -> Slide:
    if slide := Slide.objects.filter(pk=item.slide).first():
        return slide
    raise NotFound(f"{item.name} has been deleted.")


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


def picture_of(evaluation: Evaluation, item: Item, *, is_plain: bool = False) -> Image.Image:
    """With the heatmap, the reference outlines and a frame around the item itself."""
    slide = slide_of(item)
    box = _surroundings(item, slide)
    picture = pyramid_of(slide).picture(box, PICTURE).copy()
    if is_plain:
        return picture
    layer = evaluation.model.layers.filter(slide=slide, mpp=slide.mpp or 0).first()
    if layer and layer.grid and not item.is_figure:
        lesion = evaluation.model.classes.lesions.index(item.lesion)
        _add_heat(picture, TileMap.of(layer), lesion, box)
    drawing, scale = ImageDraw.Draw(picture), PICTURE[0] / box.width

    def trace(geometry: BaseGeometry, colour: tuple[int, int, int]) -> None:
        for ring in shapely.get_rings(shapely.get_parts(geometry)):
            points = ((shapely.get_coordinates(ring) - box[:2]) * scale).ravel().tolist()
            drawing.line(points, HALO, 5, "curve")
            drawing.line(points, colour, 3, "curve")

    label = next(each for each in evaluation.labels if each["slide"] == item.slide)
    for outline in label.get("outlines", ()):
        trace(shapely.from_geojson(outline), OUTLINE)
    x, y, width, height = item.boxes[0]
    if item.is_figure or (layer and layer.grid):
        trace(shapely.box(x, y, x + width, y + height), FRAME)
    return picture


def _add_heat(picture: Image.Image, tiles: TileMap, lesion: int, box: Box) -> None:
    """Low scores stay clear, so that the tissue can be read."""
    cells = np.nan_to_num(tiles.cells(lesion))
    stops = np.linspace(0, 1, len(RAMP))
    channels = [np.interp(cells, stops, channel) for channel in RAMP.T]
    heat = Image.fromarray(np.dstack([*channels, 255 * HEAT_OPACITY * cells]).astype(np.uint8))
    left, top = (box.x - tiles.x) / tiles.cell_size, (box.y - tiles.y) / tiles.cell_size
    extent = left, top, left + box.width / tiles.cell_size, top + box.height / tiles.cell_size
    placed = heat.transform(picture.size, Image.Transform.EXTENT, extent)
    picture.paste(placed, mask=placed)
