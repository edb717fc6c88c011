"""What people have said of a project's figures: their marks, and closed studies' consensus."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from coverslip.accounts.models import User
from coverslip.slides.models import Slide
from coverslip_annotations.agreement.tree import CANNOT_TELL, fold_answer, unsure_of
from coverslip_annotations.regions.models import Label, Shape
from coverslip_annotations.studies.models import Study
from coverslip_annotations.studies.training_labels import AgreedFigure, agreed_figures
from coverslip_inference.metrics.detection import MATCH_MICRONS
from coverslip_inference.mitosis.labels import (
    ATYPICAL,
    LOOK_ALIKE,
    MITOSIS,
    NORMAL,
    PHASES,
    SUBTYPES,
    Figure,
    places_of,
)

LARGEST_BOX_MICRONS = 60
OTHER_NAMES = {
    MITOSIS: ("mitoses", "mitotic figure"),
    LOOK_ALIKE: ("hard negative", "not mitotic figure", "non-mitotic figure", "not a mitosis"),
    ATYPICAL: ("atypical mitosis",),
    NORMAL: ("normal mitosis", unsure_of(NORMAL)),
}
_MEANINGS = {
    fold_answer(spelling): name
    for name in (MITOSIS, LOOK_ALIKE, NORMAL, *SUBTYPES)
    for spelling in (name, *OTHER_NAMES.get(name, ()))
}


@lru_cache(1024)
def meaning_of(label: str | None) -> str | None:
    return _MEANINGS.get(fold_answer(label or ""))


def figure_meant(meaning: str, x: float, y: float) -> Figure:
    if meaning == CANNOT_TELL:
        return Figure(x, y, is_mitosis=None)
    if meaning in PHASES:
        return Figure(x, y, True, NORMAL, meaning)
    return Figure(x, y, meaning != LOOK_ALIKE, meaning if meaning in (ATYPICAL, NORMAL) else None)


def name_of(figure: Figure) -> str:
    if not figure.is_mitosis:
        return CANNOT_TELL if figure.is_mitosis is None else LOOK_ALIKE
    return figure.level_2 or figure.level_1 or MITOSIS


def label_meanings(project_id: int) -> dict[int, str]:
    labels = Label.objects.filter(project_id=project_id)
    meanings = {e.pk: CANNOT_TELL if e.is_uncertain else meaning_of(e.name) for e in labels}
    return {pk: meaning for pk, meaning in meanings.items() if meaning}


class Drawn(NamedTuple):
    uid: UUID
    kind: str
    meaning: str
    geometry: BaseGeometry
    boxes: list[list[float]]  # the bounds of each of its parts


@dataclass
class Marked:
    slide: Slide
    case: str
    split: str
    figures: list[Figure] = field(default_factory=list)
    complete: BaseGeometry = field(default_factory=shapely.Polygon)
    # By a figure's place, the shapes that mark it and nothing else: those that may be relabelled.
    shapes: dict[tuple[float, float], list[UUID]] = field(default_factory=dict)

    def nearest(self, places: NDArray[np.floating], reach: float) -> dict[int, Figure]:
        """By the index of each place that has a figure within reach."""
        tree = KDTree(places_of(self.figures))
        gaps, found = np.array(tree.query(places, distance_upper_bound=reach + 1))
        return {int(at): self.figures[int(found[at])] for at in np.flatnonzero(gaps <= reach)}

    def shapes_of(self, figure: Figure) -> list[UUID]:
        return self.shapes.get((figure.x, figure.y), [])


def marked_slides(user: User, project_id: int, only: Slide | None = None) -> dict[int, Marked]:
    """Slides and study crops with any figure or completely labelled area, by id."""
    rows = Slide.objects.live().filter(project_id=project_id).defer("levels", "tile_profile")
    slides = {only.pk: only} if only else rows.in_bulk()
    meanings = label_meanings(project_id)
    shapes = Shape.objects.live().filter(label_id__in=meanings)
    shapes = shapes.filter(slide=only) if only else shapes.filter(slide__project_id=project_id)
    by_slide = defaultdict(list)
    stored = list(shapes.order_by("pk").values_list("slide", "uid", "kind", "label", "geometry"))
    geometries = shapely.from_geojson(np.array([row[-1] for row in stored], object))
    parts, owners = shapely.get_parts(geometries, return_index=True)
    boxes = defaultdict(list)
    for owner, box in zip(owners.tolist(), shapely.bounds(parts).tolist(), strict=True):
        boxes[owner].append(box)
    for number, (pk, uid, kind, label, _) in enumerate(stored):
        by_slide[pk].append(Drawn(uid, kind, meanings[label], geometries[number], boxes[number]))
    found = {pk: _from_shapes(slides[pk], own) for pk, own in by_slide.items() if pk in slides}

    agreed = defaultdict(list)
    consensus = agreed_figures(user, project_id, only.pk if only else None)
    studies = Study.objects.filter(project_id=project_id).order_by("closed_at")
    closing = list(studies.values_list("pk", flat=True))
    for figure in sorted(consensus, key=lambda each: closing.index(each.study)):
        agreed[figure.slide].append(figure)
    for pk, figures in agreed.items():
        marked = found[pk] = found.get(pk) or _from_shapes(slides[pk], ())
        if marked.slide.is_crop:
            marked.case, marked.split = figures[0].case.casefold() or marked.case, figures[0].split
        _add_consensus(marked, figures)
    return {pk: each for pk, each in sorted(found.items()) if each.figures or each.complete}


def marked_slide(user: User, slide: Slide) -> Marked:
    return marked_slides(user, slide.project_id, slide).get(slide.pk) or _from_shapes(slide, ())


def reach_on(slide: Slide) -> float:
    """Two places within so many pixels are one figure."""
    return MATCH_MICRONS / (slide.mpp or 1)


def _on_one_place(figures: Sequence[Figure], slide: Slide) -> list[tuple[int, int]]:
    """Pairs of indices, each with the earlier first."""
    return sorted(KDTree(places_of(figures)).query_pairs(reach_on(slide)))


def _reconciled(marks: Sequence[Figure]) -> Figure:
    """Marks on one figure count once. What they disagree on is unknown, and so is all below it."""
    if len(marks) == 1:
        return marks[0]
    agreed: dict[str, Any] = {}
    for level in ("is_mitosis", "level_1", "level_2"):
        if len(said := {getattr(mark, level) for mark in marks} - {None}) != 1:
            break
        agreed[level] = said.pop()
    return replace(Figure(marks[0].x, marks[0].y, None), **agreed)


def _from_shapes(slide: Slide, shapes: Iterable[Drawn]) -> Marked:
    """The one rule for what a mark is."""
    marked, areas = Marked(slide, slide.case_key, slide.split), defaultdict(list)
    marks, own_shapes = [], []
    for uid, kind, meaning, geometry, parts in shapes:
        if kind == Shape.Kind.COMPLETE_AREA or (kind, meaning) == (Shape.Kind.AREA, CANNOT_TELL):
            areas[meaning].append(geometry)
        elif kind != Shape.Kind.LINE:
            for left, top, right, bottom in parts:
                # An outline of normal tissue is no normal mitosis.
                if max(right - left, bottom - top) * (slide.mpp or 0) <= LARGEST_BOX_MICRONS:
                    marks.append(figure_meant(meaning, (left + right) / 2, (top + bottom) / 2))
                    own_shapes.append([uid] if len(parts) == 1 else [])
    groups = {number: [mark] for number, mark in enumerate(marks)}
    for first, second in _on_one_place(marks, slide):
        if first in groups and second in groups:
            groups[first] += groups.pop(second)
            own_shapes[first] += own_shapes[second]
    marked.figures = [_reconciled(group) for group in groups.values()]
    marked.shapes = {(marks[first].x, marks[first].y): own_shapes[first] for first in groups}
    if areas:
        area = defaultdict(shapely.Polygon, {n: shapely.union_all(a) for n, a in areas.items()})
        # A file of subtypes says that all mitoses are marked without naming them so.
        all_normal = area[NORMAL] | (area[PHASES[0]] & area[PHASES[1]])
        whole = shapely.box(0, 0, slide.width, slide.height)
        complete = ((area[MITOSIS] | (area[ATYPICAL] & all_normal)) & whole) - area[CANNOT_TELL]
        marked.complete = complete.buffer(0)
    return marked


def _add_consensus(marked: Marked, agreed: Iterable[AgreedFigure]) -> None:
    """It takes the place of a mark on the same figure, and of an earlier study's consensus."""
    figures = list(marked.figures)
    for each in agreed:
        if each.is_mitosis is None and sum(each.votes.values()) < 2:
            continue
        votes: dict[str, int] = defaultdict(int)
        for answer, count in each.votes.items():
            votes[meaning_of(answer) or CANNOT_TELL] += count
        finest = meaning_of(each.level_2) or meaning_of(each.level_1) or MITOSIS
        meaning = {True: finest, False: LOOK_ALIKE, None: CANNOT_TELL}[each.is_mitosis]
        figures.append(replace(figure_meant(meaning, each.x, each.y), votes=dict(votes)))
    overruled = {earlier for earlier, _ in _on_one_place(figures, marked.slide)}
    marked.figures = [each for number, each in enumerate(figures) if number not in overruled]
