"""The mitotic count of a slide, from its fields and from the figures as they are now."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from coverslip.api import Json, within
from coverslip.errors import BadInput
from coverslip.slides.models import Slide
from coverslip.tables import fold
from coverslip.words import count
from coverslip_annotations.regions.models import Label, Shape
from coverslip_inference.detections import layers
from coverslip_inference.detections.marks import Marked, name_of
from coverslip_inference.detections.models import DetectionLayer, MitoticCount, ScoreRule
from coverslip_inference.metrics.detection import UNMATCHED, match_centres
from coverslip_inference.mitosis import counting
from coverslip_inference.mitosis.labels import (
    ATYPICAL,
    KINDS,
    NORMAL,
    PHASES,
    kinds_of,
    places_of,
)
from coverslip_inference.mitosis.point_index import count_from
from coverslip_inference.tiling.grid import Mask

INVASIVE_LABELS = {"idc", "ilc", "invasive", "invasive carcinoma", "microinvasion"}
CONFIRMED = -1
MOST_LISTED = 1000
LEFT_OUT_LABELS = {"necrosis", "dcis"}


@dataclass
class Centre:
    x: float = field(metadata=within(0, 10**7))
    y: float = field(metadata=within(0, 10**7))


@dataclass
class Rule:
    score_2_from: int = field(metadata=within(1, 1000))
    score_3_from: int = field(metadata=within(2, 1000))

    def __str__(self) -> str:
        two, three = self.score_2_from, self.score_3_from
        return (
            f"In 2 mm²: score 1 is 0 to {two - 1}, 2 is {two} to {three - 1}, 3 is {three} or more."
        )


@dataclass
class Figures:
    """`ratio` is atypical to normal, with its 95% interval; `no_ratio_because` says why not."""

    count: int
    per_mm2: float | None
    by_kind: dict[str, int]
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    no_ratio_because: str = ""


@dataclass
class CountField:
    centre: Centre
    mm2: float
    outline: Json


@dataclass
class CountResult:
    layer: int | None
    model_name: str
    threshold: float
    placed_by: str | None
    fields: list[CountField]
    mm2: float
    is_in_invasive_outlines: bool
    is_called_invasive: bool
    confirmed: Figures
    unconfirmed: Figures
    unconfirmed_detections: list[layers.Found]
    score: int | None
    no_score_because: str
    rule: str
    short_of_area: str


def rule_of(project_id: int) -> Rule:
    stored = ScoreRule.objects.filter(project_id=project_id).first() or ScoreRule()
    return Rule(stored.score_2_from, stored.score_3_from)


def _figures(kinds: Sequence[str], mm2: float) -> Figures:
    tally = Counter(kinds)
    found = Figures(
        len(kinds), len(kinds) / mm2 if mm2 else None, {k: tally[k] for k in KINDS if tally[k]}
    )
    atypical, normal = tally[ATYPICAL], sum(tally[name] for name in (NORMAL, *PHASES))
    if normal:
        found.ratio = atypical / normal
        found.ratio_low, found.ratio_high = counting.ratio_interval(atypical, normal)
    else:
        lacks = "is normal" if atypical else "has a subtype"
        found.no_ratio_because = f"No figure {lacks}." if kinds else "No figures."
    return found


def _united(areas: list[BaseGeometry]) -> BaseGeometry:
    """Most outlines touch no other."""
    return shapely.disjoint_subset_union_all(areas) if areas else shapely.Polygon()


def _outlined(slide: Slide) -> tuple[BaseGeometry, BaseGeometry, BaseGeometry]:
    """What is invasive, as much of it as a person has drawn or verified, and what is left out."""
    labels = Label.objects.filter(project_id=slide.project_id).values_list("pk", "name")
    names = {
        pk: fold(name) for pk, name in labels if fold(name) in INVASIVE_LABELS | LEFT_OUT_LABELS
    }
    areas = Shape.objects.live().filter(slide=slide, kind=Shape.Kind.AREA, label_id__in=names)
    vouched: list[BaseGeometry] = []
    proposed: list[BaseGeometry] = []
    left_out: list[BaseGeometry] = []
    for label, origin, is_verified, text in areas.values_list(
        "label", "origin", "is_verified", "geometry"
    ):
        invasive = proposed if origin == Shape.Origin.MODEL and not is_verified else vouched
        (left_out if names[label] in LEFT_OUT_LABELS else invasive).append(
            shapely.from_geojson(text)
        )
    sure = _united(vouched)
    return (
        _united([sure, *proposed]) if proposed else sure,
        sure,
        _united(left_out),
    )


def _are_among(cells: counting.Cells, others: Collection[tuple[int, ...]]) -> Mask:
    return np.array([tuple(cell) in others for cell in cells.tolist()], bool)


class Counting:
    """One slide's outlines, marks and detections, on the count's raster."""

    def __init__(self, stored: MitoticCount, marked: Marked | None) -> None:
        self.stored, self.slide = stored, stored.slide
        self._marks = marked.figures if marked else []
        self._cell = counting.CELL_MICRONS / stored.mpp
        self.invasive, self._vouched, self.left_out = _outlined(self.slide)
        self._areas = layers.cell_areas(self.slide)

    @cached_property
    def _detections(self) -> NDArray[np.float32]:
        """Rows of x, y, score and kind. A raised threshold hides none from the Nottingham score."""
        if not (layer := self.stored.layer):
            return np.array(self.stored.detections, np.float32).reshape(-1, 4)
        least = min(self.stored.threshold, layers.threshold_of(layer.model))
        found = layers.StoredLayer(layer).above(least)
        kinds = kinds_of(found, layer.model.thresholds)
        return np.column_stack([found[:, :3], kinds]).astype(np.float32)

    def _is_counted(self, ranks: NDArray[np.intp]) -> Mask:
        return ranks < count_from(self._detections, self.stored.threshold)

    def _cells_of(self, places: NDArray[np.floating]) -> counting.Cells:
        return np.floor(places[:, 1::-1] / self._cell).astype(np.intp)

    @cached_property
    def _all_figures(self) -> tuple[counting.Cells, NDArray[np.object_], NDArray[np.intp]]:
        """Each figure's cell, its kind, and its rank in the layer unless it is CONFIRMED."""
        marks = places_of(self._marks)
        is_mitosis = np.array([bool(each.is_mitosis) for each in self._marks], bool)
        places, kinds = marks[is_mitosis], [name_of(e) for e in self._marks if e.is_mitosis]
        found, mpp = self._detections.astype(float), self.stored.mpp
        is_decided = np.array([each.is_mitosis is not None for each in self._marks], bool)
        is_open = (
            match_centres(found[:, :2] * mpp, found[:, 2], marks[is_decided] * mpp) == UNMATCHED
        )
        ranks = np.concatenate([np.full(len(kinds), CONFIRMED), np.flatnonzero(is_open)])
        places = np.concatenate([places, found[is_open, :2]])
        kinds += [KINDS[int(kind)] for kind in found[is_open, 3]]
        counts = ~shapely.intersects_xy(self.left_out, *places.T)
        if self.invasive:
            counts &= shapely.intersects_xy(self.invasive, *places.T)
        return self._cells_of(places)[counts], np.array(kinds, object)[counts], ranks[counts]

    def _countable(self, cells: Mask) -> Mask:
        mpp = self.stored.mpp
        cells = layers.cells_inside(cells, self.invasive, mpp) if self.invasive else cells
        return cells & ~layers.cells_inside(cells, self.left_out, mpp)

    def lay_fields(self, layer: DetectionLayer, centres: Sequence[Centre] | None) -> None:
        tissue = self._countable(layers.StoredLayer(layer).examined)
        # Cells that overhang the slide would leave a field short of its area.
        if (whole := tissue & (self._areas == counting.CELL_MM2)).sum() >= counting.COUNTED_CELLS:
            tissue = whole
        cells, _, ranks = self._all_figures
        cells, figures = cells[self._is_counted(ranks)], np.zeros(tissue.shape, np.int32)
        np.add.at(figures, tuple(cells[((cells >= 0) & (cells < tissue.shape)).all(1)].T), 1)
        places = [(int(c.y / self._cell), int(c.x / self._cell)) for c in centres or ()]
        fields = counting.lay_fields(tissue, figures, places or None)
        if places and not all(len(each.cells) for each in fields):
            where = "inside the invasive outlines" if self.invasive else "that the model examined"
            raise BadInput(f"There is no tissue {where} near that place.")
        self.stored.fields = [{"centre": f.centre, "cells": f.cells.tolist()} for f in fields]

    def save(self) -> None:
        cells = {tuple(cell) for each in self.stored.fields for cell in each["cells"]}
        is_in = _are_among(self._cells_of(self._detections), cells)
        self.stored.detections = self._detections[is_in].tolist()
        self.stored.save()

    def _mm2(self, cells: Collection[tuple[int, int]]) -> float:
        return round(float(sum(self._areas[cell] for cell in cells)), 6)

    def _is_vouched_for(self, cells: Collection[tuple[int, int]]) -> bool:
        """A model's outline limits the field, but only people call tissue invasive."""
        rows, columns = (np.reshape(list(cells), (-1, 2)).T + 0.5) * self._cell
        return bool(self._vouched and shapely.intersects_xy(self._vouched, columns, rows).all())

    def _still_countable(self, cells: list[list[int]]) -> list[tuple[int, int]]:
        """An outline that was drawn since the field was laid takes its cells away."""
        raster = np.zeros(np.max(cells, 0) + 1, bool)
        raster[tuple(np.transpose(cells))] = True
        return [(row, column) for row, column in np.argwhere(self._countable(raster)).tolist()]

    def _field(self, centre: Sequence[int], cells: list[tuple[int, int]]) -> CountField:
        # Cells come row by row, and a few runs of them unite far faster than all would.
        rows, columns = np.transpose(cells)
        starts = np.flatnonzero(np.r_[True, (np.diff(rows) != 0) | (np.diff(columns) != 1)])
        ends = np.r_[starts[1:], len(cells)] - 1
        runs = shapely.box(columns[starts], rows[starts], columns[ends] + 1, rows[starts] + 1)
        outline: BaseGeometry = shapely.union_all(runs).simplify(0)
        scaled = shapely.transform(outline, lambda points: points * self._cell)
        scaled = shapely.clip_by_rect(scaled, 0, 0, self.slide.width, self.slide.height)
        middle = Centre(*((each + 0.5) * self._cell for each in reversed(centre)))
        return CountField(middle, self._mm2(cells), scaled.__geo_interface__)

    def result(self) -> CountResult:
        stored, rule = self.stored, rule_of(self.slide.project_id)
        laid = [(each["centre"], self._still_countable(each["cells"])) for each in stored.fields]
        counted = {cell for _, cells in laid for cell in cells}
        places, kinds, ranks = self._all_figures
        is_confirmed = ranks == CONFIRMED
        is_in, mm2 = _are_among(places, counted), self._mm2(counted)
        is_unconfirmed = is_in & ~is_confirmed & self._is_counted(ranks)
        is_full, is_vouched_for = mm2 >= counting.COUNTED_MM2, self._is_vouched_for(counted)
        found = CountResult(
            layer=stored.layer_id,
            model_name=stored.layer.model.name if stored.layer else "",
            threshold=stored.threshold,
            placed_by=stored.user.name if stored.pk else None,
            fields=[self._field(centre, cells) for centre, cells in laid if cells],
            mm2=round(mm2, 4),
            is_in_invasive_outlines=is_vouched_for,
            is_called_invasive=is_vouched_for or stored.is_called_invasive,
            confirmed=_figures(kinds[is_in & is_confirmed].tolist(), mm2),
            unconfirmed=_figures(kinds[is_unconfirmed].tolist(), mm2),
            unconfirmed_detections=layers.StoredLayer(stored.layer).described(
                ranks[is_unconfirmed][:MOST_LISTED].tolist()
            )
            if stored.layer
            else [],
            score=None,
            no_score_because="",
            rule=str(rule),
            short_of_area="" if is_full else f"Only {mm2:.2f} mm² were examined, less than 2 mm².",
        )
        undecided = int((is_in & ~is_confirmed).sum())
        lowest, highest = (
            counting.nottingham_score(found.confirmed.count + more, **vars(rule))
            for more in (0, undecided)
        )
        if not found.is_called_invasive:
            found.no_score_because = "Nobody has called this tissue invasive."
        elif not is_full:
            found.no_score_because = "A score needs 2 mm²."
        elif lowest != highest:
            waiting = count(undecided, "unconfirmed figure")
            found.no_score_because = f"{waiting} could raise it from {lowest} to {highest}."
            if hidden := undecided - found.unconfirmed.count:
                found.no_score_because += f" The threshold hides {hidden} of them."
        else:
            found.score = lowest
        return found
