"""Which items a study shows, and in what order each reader sees them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import orjson
from numpy.typing import NDArray

from coverslip.errors import BadInput
from coverslip.slides.models import Slide
from coverslip_annotations.regions.models import Shape
from coverslip_annotations.studies.design import Design

MAX_ITEMS = 200_000
REPEAT_GAP_SHARE = 1 / 3


@dataclass(frozen=True)
class Candidate:
    slide: Slide
    x: float
    y: float
    label: str = ""


def candidates(project_id: int, design: Design) -> list[Candidate]:
    rows = Slide.objects.listed().filter(project_id=project_id).defer("levels", "tile_profile")
    # Not by the database, whose order of names depends on its locale; a seed must not.
    slides = {slide.pk: slide for slide in sorted(rows, key=lambda each: (each.name, each.pk))}
    if design.source == "points":
        found = list(_marked_points(project_id, slides, design.labels))
    elif design.source == "detections":
        found = [_detection(slides.get(each.slide), each.x, each.y) for each in design.detections]
    else:
        inside = f"{design.folder}/" if design.folder else ""
        chosen = [slide for slide in slides.values() if f"{slide.folder}/".startswith(inside)]
        found = [Candidate(slide, slide.width / 2, slide.height / 2) for slide in chosen]
    # A figure that was marked twice would count twice.
    return list({(each.slide.pk, each.x, each.y): each for each in found}.values())


def _detection(slide: Slide | None, x: float, y: float) -> Candidate:
    if slide is None or not (0 <= x <= slide.width and 0 <= y <= slide.height):
        raise BadInput(f"The detection at {x:g}, {y:g} lies on no slide of the project.")
    return Candidate(slide, x, y)


def _marked_points(
    project_id: int, slides: dict[int, Slide], labels: list[str]
) -> Iterator[Candidate]:
    """Points, and the centres of areas: MIDOG marks its figures with boxes."""
    marks = Shape.objects.live().filter(
        slide__project_id=project_id,
        label__name__in=labels,
        kind__in=[Shape.Kind.POINT, Shape.Kind.AREA],
    )
    for pk, label, text in marks.order_by("pk").values_list("slide_id", "label__name", "geometry"):
        if slide := slides.get(pk):
            for x, y in _centres(orjson.loads(text)):
                if 0 <= x <= slide.width and 0 <= y <= slide.height:
                    yield Candidate(slide, x, y, label)


def _centres(geometry: dict[str, list]) -> list[list[float]]:  # type: ignore[type-arg]
    kind, coordinates = str(geometry["type"]), geometry["coordinates"]
    parts = coordinates if kind.startswith("Multi") else [coordinates]
    if kind.endswith("Point"):
        return parts
    return [((np.min(rings[0], 0) + np.max(rings[0], 0)) / 2).tolist() for rings in parts]


def draw_items(found: list[Candidate], design: Design) -> tuple[list[Candidate], list[Candidate]]:
    """The practice items, and the items that count."""
    available = len(found) - design.practice_items
    size = min(design.sample_size or available, available)
    if size < 1:
        lack = {"points": "no mark has that label", "detections": "no detection was given"}
        why = "practice takes them all" if found else lack.get(design.source, "there is no image")
        raise BadInput(f"No item is left to read: {why}.")
    if size > MAX_ITEMS:
        raise BadInput(f"A study holds at most {MAX_ITEMS:,} items. Take a sample.")
    rng = np.random.default_rng(design.seed)
    shuffled = rng.permutation(len(found)).tolist()
    practice, rest = shuffled[: design.practice_items], shuffled[design.practice_items :]

    strata = defaultdict(list)
    for index in rest:
        strata[_stratum(found[index], design)].append(index)
    # Even steps through the strata, laid end to end, give each its share to within one item.
    lined_up = [index for members in strata.values() for index in members]
    picks = ((np.arange(size) + rng.random()) * len(lined_up) / size).astype(int).tolist()
    counted = sorted(lined_up[pick] for pick in picks)

    chosen = [found[i] for i in practice], [found[i] for i in counted]
    unscaled = next((c.slide for part in chosen for c in part if not c.slide.mpp), None)
    if unscaled and design.source != "slides":
        raise BadInput(f"The scale of {unscaled.name} is unknown, so no crop of a fixed size fits.")
    return chosen


def _stratum(candidate: Candidate, design: Design) -> str:
    if design.stratify_by == "label":
        return candidate.label
    return str(getattr(candidate.slide, design.stratify_by.replace("case", "case_key")))


def repeat_count(design: Design, item_count: int) -> int:
    return min(round(design.repeat_share * item_count), item_count // 2)


def reading_order(design: Design, item_count: int, reader_number: int) -> NDArray[np.int64]:
    """Practice first, then a shuffle in which a repeat comes at least a third of the way later."""
    rng = np.random.default_rng([design.seed, 1 + reader_number])
    shuffled = rng.permutation(item_count)
    firsts = rng.choice(max(1, item_count // 2), repeat_count(design, item_count), replace=False)
    seconds = rng.uniform(firsts + 1 + item_count * REPEAT_GAP_SHARE, item_count + 1)
    places = np.concatenate([np.arange(item_count), seconds])
    counted = np.concatenate([shuffled, shuffled[firsts]])[np.argsort(places)]
    return np.concatenate([-1 - np.arange(design.practice_items), counted])
