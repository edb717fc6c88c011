"""The mitotic count of a slide, from its fields and from the figures as they are now."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import shapely
from django.db.models import QuerySet
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry

from coverslip.accounts.models import User
from coverslip.api import Json, at_most, within
from coverslip.errors import BadInput
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides.access import slide_for
from coverslip.slides.models import Slide
from coverslip.tables import fold
from coverslip.words import count
from coverslip_annotations.regions.models import Shape
from coverslip_inference.detections import layers
from coverslip_inference.detections.marks import Marked, marked_slides, name_of
from coverslip_inference.detections.models import DetectionLayer, MitoticCount, ScoreRule
from coverslip_inference.metrics.detection import UNMATCHED, match_centres
from coverslip_inference.mitosis import counting
from coverslip_inference.mitosis.labels import (
    ATYPICAL,
    KINDS,
    MITOSIS,
    NORMAL,
    PHASES,
    kinds_of,
    places_of,
)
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
class CountChoice:
    """Without `centres`, the fields go where most figures are."""

    layer: int
    threshold: float | None = field(default=None, metadata=within(0, 1))
    centres: list[Centre] | None = field(default=None, metadata=at_most(counting.MAX_FIELDS))
    is_called_invasive: bool = False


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


def set_rule(user: User, project_id: int, rule: Rule) -> None:
    project = project_for(user, project_id, Role.OWNER)
    if rule.score_3_from <= rule.score_2_from:
        raise BadInput("Score 3 must begin at more mitoses than score 2.")
    ScoreRule.objects.update_or_create(project=project, defaults=vars(rule))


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
        lacks_subtypes = tally[MITOSIS] and not atypical
        found.no_ratio_because = f"No figure {'has a subtype' if lacks_subtypes else 'is normal'}."
    return found


class Counting:
    """One slide's outlines, marks and detections, on the count's raster."""

    def __init__(self, stored: MitoticCount, marked: Marked | None) -> None:
        self.stored, self.slide = stored, stored.slide
        self._marks = marked.figures if marked else []
        self._cell = counting.CELL_MICRONS / stored.mpp
        areas = Shape.objects.live().filter(slide=self.slide, kind=Shape.Kind.AREA)
        outlines = defaultdict(list)
        for label, geometry in areas.exclude(label=None).values_list("label__name", "geometry"):
            outlines[fold(label)].append(geometry)
        self.invasive, self.left_out = (
            shapely.union_all([shapely.from_geojson(text) for n in names for text in outlines[n]])
            for names in (INVASIVE_LABELS, LEFT_OUT_LABELS)
        )

    @cached_property
    def _all_figures(self) -> tuple[counting.Cells, NDArray[np.object_], NDArray[np.intp]]:
        """Each figure's cell, its kind, and its rank in the layer unless it is CONFIRMED."""
        marks = places_of(self._marks)
        is_mitosis = np.array([bool(each.is_mitosis) for each in self._marks], bool)
        places, kinds = marks[is_mitosis], [name_of(e) for e in self._marks if e.is_mitosis]
        ranks = np.full(len(kinds), CONFIRMED)
        if layer := self.stored.layer:
            found, mpp = layers.StoredLayer(layer).above(self.stored.threshold), self.stored.mpp
            is_decided = np.array([each.is_mitosis is not None for each in self._marks], bool)
            matches = match_centres(
                found[:, :2].astype(float) * mpp, found[:, 2].astype(float), marks[is_decided] * mpp
            )
            open_ones = found[matches == UNMATCHED]
            ranks = np.concatenate([ranks, np.flatnonzero(matches == UNMATCHED)])
            places = np.concatenate([places, open_ones[:, :2]])
            kinds += [KINDS[kind] for kind in kinds_of(open_ones, layer.model.thresholds)]
        counts = ~shapely.intersects_xy(self.left_out, *places.T)
        if self.invasive:
            counts &= shapely.intersects_xy(self.invasive, *places.T)
        cells = np.floor(places[:, ::-1] / self._cell).astype(np.intp)
        return cells[counts], np.array(kinds, object)[counts], ranks[counts]

    def _countable(self, cells: Mask) -> Mask:
        mpp = self.stored.mpp
        cells = layers.cells_inside(cells, self.invasive, mpp) if self.invasive else cells
        return cells & ~layers.cells_inside(cells, self.left_out, mpp)

    def lay_fields(self, layer: DetectionLayer, centres: Sequence[Centre] | None) -> None:
        tissue = self._countable(layers.StoredLayer(layer).examined)
        cells, figures = self._all_figures[0], np.zeros(tissue.shape, np.int32)
        np.add.at(figures, tuple(cells[((cells >= 0) & (cells < tissue.shape)).all(1)].T), 1)
        places = [(int(c.y / self._cell), int(c.x / self._cell)) for c in centres or ()]
        fields = counting.lay_fields(tissue, figures, places or None)
        if places and not all(len(each.cells) for each in fields):
            where = "inside the invasive outlines" if self.invasive else "that the model examined"
            raise BadInput(f"There is no tissue {where} near that place.")
        self.stored.fields = [{"centre": f.centre, "cells": f.cells.tolist()} for f in fields]

    def _still_countable(self, cells: list[list[int]]) -> list[tuple[int, int]]:
        """An outline that was drawn since the field was laid takes its cells away."""
        raster = np.zeros(np.max(cells, 0) + 1, bool)
        raster[tuple(np.transpose(cells))] = True
        return [(row, column) for row, column in np.argwhere(self._countable(raster)).tolist()]

    def _field(self, centre: Sequence[int], cells: list[tuple[int, int]]) -> CountField:
        squares = [shapely.box(column, row, column + 1, row + 1) for row, column in cells]
        outline: BaseGeometry = shapely.union_all(squares).simplify(0)
        scaled = shapely.transform(outline, lambda points: points * self._cell)
        middle = Centre(*((each + 0.5) * self._cell for each in reversed(centre)))
        return CountField(middle, len(cells) * counting.CELL_MM2, scaled.__geo_interface__)

    def result(self) -> CountResult:
        stored, rule = self.stored, rule_of(self.slide.project_id)
        laid = [(each["centre"], self._still_countable(each["cells"])) for each in stored.fields]
        counted = {cell for _, cells in laid for cell in cells}
        places, kinds, ranks = self._all_figures
        is_confirmed = ranks == CONFIRMED
        is_in = np.array([(row, column) in counted for row, column in places.tolist()], bool)
        mm2, is_full = len(counted) * counting.CELL_MM2, len(counted) == counting.COUNTED_CELLS
        found = CountResult(
            layer=stored.layer_id,
            model_name=stored.layer.model.name if stored.layer else "",
            threshold=stored.threshold,
            placed_by=stored.user.name if stored.pk else None,
            fields=[self._field(centre, cells) for centre, cells in laid if cells],
            mm2=round(mm2, 4),
            is_in_invasive_outlines=bool(self.invasive),
            is_called_invasive=bool(self.invasive) or stored.is_called_invasive,
            confirmed=_figures(kinds[is_in & is_confirmed].tolist(), mm2),
            unconfirmed=_figures(kinds[is_in & ~is_confirmed].tolist(), mm2),
            unconfirmed_detections=layers.StoredLayer(stored.layer).described(
                ranks[is_in & ~is_confirmed][:MOST_LISTED].tolist()
            )
            if stored.layer
            else [],
            score=None,
            no_score_because="",
            rule=str(rule),
            short_of_area="" if is_full else f"Only {mm2:.2f} mm² were examined, less than 2 mm².",
        )
        lowest, highest = (
            counting.nottingham_score(found.confirmed.count + more, **vars(rule))
            for more in (0, found.unconfirmed.count)
        )
        if not found.is_called_invasive:
            found.no_score_because = "Nobody has called this tissue invasive."
        elif not is_full:
            found.no_score_because = "A score needs 2 mm²."
        elif lowest != highest:
            waiting = count(found.unconfirmed.count, "unconfirmed figure")
            found.no_score_because = f"{waiting} could raise it from {lowest} to {highest}."
        elif not stored.layer:
            found.no_score_because = "The model's layer is gone, so figures may be unconfirmed."
        else:
            found.score = lowest
        return found


def _draft(layer: DetectionLayer, threshold: float | None = None) -> MitoticCount:
    threshold = layers.threshold_of(layer.model) if threshold is None else threshold
    return MitoticCount(
        slide=layer.slide, layer=layer, mpp=layer.mpp, threshold=threshold, is_called_invasive=False
    )


def _countable_layers() -> QuerySet[DetectionLayer]:
    return layers.current_layers().exclude(scope=DetectionLayer.Scope.MARKS)


def _latest(slide: Slide, marked: Marked | None, layer_id: int | None) -> CountResult | None:
    """What a pathologist placed last; else the hot spot of the latest layer."""
    placed = slide.mitotic_counts.filter(mpp=slide.mpp or 0).order_by("-pk")
    offered = _countable_layers().filter(slide=slide)
    if layer_id:
        placed, offered = placed.filter(layer=layer_id), offered.filter(pk=layer_id)
    if stored := placed.first():
        return Counting(stored, marked).result()
    if not (layer := offered.first()):
        return None
    automatic = Counting(_draft(layer), marked)
    automatic.lay_fields(layer, None)
    return automatic.result()


def count_of(user: User, slide_id: int, layer_id: int | None) -> CountResult | None:
    slide = slide_for(user, slide_id)
    return _latest(slide, marked_slides(user, slide.project_id, slide).get(slide.pk), layer_id)


def place_count(user: User, slide_id: int, choice: CountChoice) -> CountResult:
    slide = slide_for(user, slide_id, Role.ANNOTATOR)
    if not (layer := _countable_layers().filter(slide=slide, pk=choice.layer).first()):
        raise BadInput("The slide has no such layer of detections.")
    stored = _draft(layer, choice.threshold)
    stored.user, stored.is_called_invasive = user, choice.is_called_invasive
    placed = Counting(stored, marked_slides(user, slide.project_id, slide).get(slide.pk))
    placed.lay_fields(layer, choice.centres)
    stored.save()
    return placed.result()


def count_rows(user: User, project_id: int) -> Iterator[list[object]]:
    """A header, and a row for each slide that has a count or a layer."""
    project = project_for(user, project_id, Role.VIEWER)
    marked = marked_slides(user, project.pk)
    measures = ["figures", "per mm2", *KINDS[1:], "no subtype", "ratio", "ratio low", "ratio high"]
    sides = [f"{side} {name}" for side in ("confirmed", "unconfirmed") for name in measures]
    first = ["file", "case", "model", "threshold", "placed by", "fields", "mm2", "invasive"]
    yield [*first, "Nottingham score", *sides, "remarks", "rule"]
    slides = Slide.objects.listed().filter(project=project).defer("levels", "tile_profile")
    for slide in slides.exclude(detection_layers=None, mitotic_counts=None).order_by("name"):
        if not (found := _latest(slide, marked.get(slide.pk), None)):
            continue
        row: list[object] = [slide.name, slide.case, found.model_name, found.threshold]
        row += [found.placed_by or "automatic", len(found.fields), found.mm2]
        row += ["yes" if found.is_called_invasive else "not said", found.score]
        remarks = [found.short_of_area, found.no_score_because]
        for side, each in (("Confirmed", found.confirmed), ("Unconfirmed", found.unconfirmed)):
            row += [
                each.count,
                each.per_mm2,
                *(each.by_kind.get(k, 0) for k in (*KINDS[1:], MITOSIS)),
            ]
            row += [each.ratio, each.ratio_low, each.ratio_high]
            remarks.append(each.no_ratio_because and f"{side}: {each.no_ratio_because}")
        yield [*row, " ".join(filter(None, remarks)), found.rule]
