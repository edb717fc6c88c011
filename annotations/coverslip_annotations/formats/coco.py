"""COCO JSON, and MIDOG's dialect of it, whose boxes are two corners instead of x, y, w, h."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, groupby
from operator import itemgetter
from typing import Any, BinaryIO

import numpy as np
import orjson
import shapely
from shapely.geometry.base import BaseGeometry

from coverslip.errors import BadInput
from coverslip_annotations.formats import shapes
from coverslip_annotations.formats.collector import UNBUILT, Collector
from coverslip_annotations.formats.keyhole import keyhole_outline
from coverslip_annotations.formats.model import Annotation, RaterVote, Slides
from coverslip_annotations.formats.values import as_list, as_object, as_score, as_text
from coverslip_annotations.geometry import as_numbers, repair_imported

NO_LABEL = "(no label)"
MIDOG_BOX_SIDE = 50

Record = dict[str, Any]


@dataclass(frozen=True)
class _Box:
    place: str
    numbers: list[float]
    record: Record
    image: Record


def read(document: Record, format: str | None, collector: Collector) -> str:
    """Returns the format, coco or midog, which the boxes decide if it is not given."""
    images = _by_id(document, "images", "file_name", collector)
    categories = _by_id(document, "categories", "name", collector)
    collector.images = [image["file_name"] for image in images.values()]
    entries: list[tuple[str, Record, Annotation, _Box | None]] = []
    for place, record in _records(document, "annotations", collector):
        image = _referred(images, record, "image_id")
        label = _referred(categories, record, "category_id")["name"]
        annotation = Annotation(
            UNBUILT,
            label=None if label == NO_LABEL else label,
            votes=_votes(record, categories, collector),
            image=image["file_name"],
            score=as_score(record),
        )
        box = None if record.get("segmentation") else _Box(place, _bbox(record), record, image)
        entries.append((place, record, annotation, box))
    collector.place = ""
    format = format or _dialect([box for *_, box in entries if box])
    for place, record, annotation, box in entries:
        collector.place = place
        if box:
            collector.add(_box_figure(box.numbers, are_corners=format == "midog"), annotation)
        elif isinstance(record["segmentation"], dict):
            collector.skip("a run-length mask")
        else:
            collector.add(_outlines(record["segmentation"]), annotation, _union_of_parts)
    return format


def _records(document: Record, key: str, collector: Collector) -> Iterator[tuple[str, Record]]:
    collector.place = ""
    for number, entry in enumerate(as_list(document.get(key), key), 1):
        collector.place = f"entry {number} of {key}"
        yield collector.place, as_object(entry, "the entry")


def _by_id(document: Record, key: str, name_key: str, collector: Collector) -> dict[str, Record]:
    found: dict[str, Record] = {}
    for _, record in _records(document, key, collector):
        identifier, name = as_text(record.get("id"), "id"), as_text(record.get(name_key), name_key)
        if not (identifier and name) or identifier in found:
            raise BadInput(f"It needs a {name_key} and an id of its own.")
        found[identifier] = record | {name_key: name}
    return found


def _referred(records: dict[str, Record], record: Record, key: str) -> Record:
    identifier = as_text(record.get(key), key)
    if identifier not in records:
        raise BadInput(f"Its {key} is {identifier[:40]!r}, which the file does not list.")
    return records[identifier]


def _votes(record: Record, categories: dict[str, Record], collector: Collector) -> list[RaterVote]:
    votes = []
    for number, vote in enumerate(as_list(record.get("labels"), "labels"), 1):
        if category := categories.get(as_text(vote, "a vote")):
            votes.append(RaterVote(f"rater {number}", category["name"]))
        else:
            collector.skip(f"the vote of rater {number}, which names no category")
    return votes


def _bbox(record: Record) -> list[float]:
    numbers: list[float] = as_numbers(as_list(record.get("bbox"), "bbox")).tolist()
    if len(numbers) != 4:
        raise BadInput("It needs a segmentation, or a bbox of four numbers.")
    return numbers


def _dialect(boxes: list[_Box]) -> str:
    signs = {sign for box in boxes for sign in _signs(box)}
    if not boxes or signs == {"coco"}:
        return "coco"
    if signs == {"midog"}:
        return "midog"
    raise BadInput(
        "Its boxes could be x, y, width, height or two corners. "
        "Give the format: coco for the first, midog for the second."
    )


def _signs(box: _Box) -> Iterator[str]:
    """The dialects for which this box is evidence."""
    left, top, third, fourth = box.numbers
    if third <= left or fourth <= top:
        yield "coco"
        return
    as_size, as_corners = third * fourth, (third - left) * (fourth - top)
    area, width, height = box.record.get("area"), box.image.get("width"), box.image.get("height")
    if isinstance(area, int | float) and abs(area) < 1e18:
        fits_size, fits_corners = (
            math.isclose(area, option, rel_tol=1e-3) for option in (as_size, as_corners)
        )
        if fits_size != fits_corners:
            yield "coco" if fits_size else "midog"
    if isinstance(width, int | float) and isinstance(height, int | float):
        is_centre_off_image = left + third / 2 > width > 0 or top + fourth / 2 > height > 0
        if is_centre_off_image:
            yield "midog"
    if "labels" in box.record and third - left == fourth - top == MIDOG_BOX_SIDE:
        yield "midog"


def _box_figure(numbers: list[float], *, are_corners: bool) -> shapes.Figure:
    left, top, right, bottom = numbers
    if not are_corners:
        right, bottom = left + right, top + bottom
    if right < left or bottom < top:
        raise BadInput("Its box has a negative size. Is the format coco or midog?")
    if (left, top) == (right, bottom):
        return shapes.points([(left, top)])
    return shapes.rectangle([(left, top), (right, bottom)])


def _outlines(segmentation: object) -> shapes.Figure:
    runs = as_list(segmentation, "segmentation")
    rings = []
    for run in runs if isinstance(runs[0], list) else [runs]:
        if len(as_list(run, "an outline")) % 2:
            raise BadInput("An outline has an odd number of coordinates.")
        rings.append(list(zip(run[::2], run[1::2], strict=True)) if run else [])
    if len(rings) == 1:
        return shapes.polygon(rings[0])
    return {"type": "MultiPolygon", "coordinates": [[ring] for ring in rings]}


def _union_of_parts(geometry: BaseGeometry) -> BaseGeometry:
    """COCO joins the outlines of one object, where even-odd would cancel their overlap."""
    return shapely.union_all([repair_imported(part) for part in shapely.get_parts(geometry)])


def write(slides: Slides, out: BinaryIO) -> None:
    images: list[Record] = []
    categories: dict[str, int] = {}
    numbers = count(1)
    out.write(b'{"info":{"description":"Coverslip export"},"licenses":[],"annotations":[')
    for image_id, (slide, annotations) in enumerate(slides, 1):
        size = {"width": slide.width, "height": slide.height}
        images.append({"id": image_id, "file_name": slide.name, **size})
        for owner, record in _objects([annotation.geometry for annotation in annotations]):
            number, label = next(numbers), annotations[owner].label or NO_LABEL
            category = categories.setdefault(label, len(categories) + 1)
            record |= {"id": number, "image_id": image_id, "category_id": category}
            out.write((b",\n" if number > 1 else b"\n") + orjson.dumps(record))
    named = [{"id": number, "name": name} for name, number in categories.items()]
    out.write(b'\n],"images":%b,"categories":%b}\n' % (orjson.dumps(images), orjson.dumps(named)))


def _objects(geometries: list[BaseGeometry]) -> Iterator[tuple[int, Record]]:
    """By shape. An area is one object and a point is a box of no size. COCO has no lines."""
    whole = np.array(geometries, object)
    dimensions, boxes, areas = (
        measure(whole).tolist()
        for measure in (shapely.get_dimensions, shapely.bounds, shapely.area)
    )
    parts, owners = shapely.get_parts(whole, return_index=True)
    described = zip(owners.tolist(), parts, shapely.bounds(parts).tolist(), strict=True)
    for owner, own in groupby(described, itemgetter(0)):
        if dimensions[owner] == 2:
            outlines = [keyhole_outline(part).ravel().tolist() for _, part, _ in own]
            yield owner, _object(boxes[owner], areas[owner], outlines)
        elif dimensions[owner] == 0:
            yield from ((owner, _object(box, 0.0, [])) for *_, box in own)


def _object(bounds: list[float], area: float, segmentation: list[list[float]]) -> Record:
    left, top, right, bottom = bounds
    box = [left, top, right - left, bottom - top]
    return {"segmentation": segmentation, "bbox": box, "area": area, "iscrowd": 0}
