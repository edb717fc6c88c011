"""Reads other people's predictions: slide scores, WSInfer's tile scores, and detections."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from coverslip.errors import BadInput, TooLarge
from coverslip.tables import Row, Table, fold
from coverslip_annotations.formats import Annotation
from coverslip_annotations.formats.points import FILE_COLUMNS
from coverslip_inference.dcis.calls import Classes
from coverslip_inference.detections.marks import figure_meant, meaning_of
from coverslip_inference.metrics.classification import Floats
from coverslip_inference.mitosis.labels import SUBTYPES, Detections
from coverslip_inference.tiling.grid import TileGrid
from coverslip_inference.tumours.layers import TileMap

TILE_COLUMNS = ("minx", "miny", "width", "height")
MAX_CELLS = 25 * 10**6
SCORE_WORDS = re.compile(r"^(prob|probability|score|p) | (prob|probability|score)$")


@dataclass(frozen=True)
class ClassColumns:
    classes: Classes
    columns: dict[str, str]  # by class; the negative one may have none

    @staticmethod
    def of(table: Table, known: Sequence[str], renamed: Mapping[str, str]) -> "ClassColumns":
        """`known` are the project's classes, the negative one first."""
        meant = {fold(name): name for name in known}
        meant |= {SCORE_WORDS.sub("", fold(k)): meant.get(fold(v), v) for k, v in renamed.items()}
        columns: dict[str, str] = {}
        for column in table.columns:
            name = meant.get(SCORE_WORDS.sub("", fold(column)))
            if name and columns.setdefault(name, column) != column:
                raise BadInput(f"{table.name}: '{columns[name]}' and '{column}' both mean {name}.")
        lesions = [*(n for n in columns if n not in known), *(n for n in known[1:] if n in columns)]
        if not lesions:
            raise BadInput(
                f"{table.name}: no column is named after a diagnosis ({', '.join(known[1:])}). "
                "Rename one, or say what it means, as in Tumor=IDC."
            )
        return ClassColumns(Classes(tuple(lesions), known[0]), columns)

    def scores(self, table: Table, row: Row) -> dict[str, float]:
        scores = {name: table.number(row, column) for name, column in self.columns.items()}
        if wrong := [name for name, score in scores.items() if not 0 <= score <= 1]:
            raise BadInput(
                f"{table.name}, line {row.line}: {self.columns[wrong[0]]} is {scores[wrong[0]]:g}, "
                "but a probability lies between 0 and 1."
            )
        return {self.classes.negative: 1 - max(scores[n] for n in self.classes.lesions)} | scores


def slide_scores(table: Table, columns: ClassColumns) -> list[tuple[str, dict[str, float] | None]]:
    """Each row's slide and scores. A row without any number says nothing of its slide."""
    file = table.require(*FILE_COLUMNS)
    return [
        (
            row.cells[file],
            columns.scores(table, row)
            if any(row.cells[c] for c in columns.columns.values())
            else None,
        )
        for row in table.rows
    ]


def tile_scores(table: Table, columns: ClassColumns) -> TileMap:
    """Each tile becomes the cell around its middle, on a grid with the tiles' usual step."""
    if not table.rows:
        raise BadInput(f"{table.name}: it has no tiles.")
    names = [table.require(name) for name in TILE_COLUMNS]
    boxes = np.array([[table.number(row, name) for name in names] for row in table.rows])
    rows = [columns.scores(table, row) for row in table.rows]
    middles, side = boxes[:, :2] + boxes[:, 2:] / 2, float(np.median(boxes[:, 2]))
    if side < 2:
        raise BadInput(
            f"{table.name}: a tile's width is in level-0 pixels, and {side:g} is too few."
        )
    along = middles[np.lexsort(middles.T)]
    gaps = np.diff(along[:, 0])[np.diff(along[:, 1]) == 0]
    step = float(np.clip(np.median(gaps) if len(gaps) else side, 2, side))
    places = np.rint((middles - middles.min(0)) / step).astype(np.int64)
    across, down = (places.max(0) + 1).tolist()
    if across * down > MAX_CELLS:
        raise TooLarge(f"{table.name}: its tiles span more than {MAX_CELLS:,} cells.")
    scores = np.full((down, across, len(columns.classes.lesions)), np.nan, np.float32)
    values = [[row[name] for name in columns.classes.lesions] for row in rows]
    np.fmax.at(scores, (places[:, 1], places[:, 0]), np.array(values, np.float32))
    grid = TileGrid(math.floor(across * step) + 1, math.floor(down * step) + 1, step, 1, 1)
    return TileMap(grid, scores, *(middles.min(0) - step / 2).tolist())


Meanings = Mapping[str, str]  # by label


def meanings_of(labels: Collection[str], renamed: Mapping[str, str]) -> Meanings:
    """Of those labels that mean a mitosis, a subtype or a look-alike."""
    given = {fold(label): meaning for label, meaning in renamed.items()}
    meant = {label: meaning_of(given.get(fold(label), label)) for label in labels}
    return {label: meaning for label, meaning in meant.items() if meaning}


@dataclass(frozen=True)
class Found:
    """A slide's shapes, each by its middle: small enough to keep until all files are read."""

    file_name: str
    labels: list[str]
    scores: list[float | None]
    middles: Floats

    @staticmethod
    def of(file_name: str, annotations: Sequence[Annotation], no_label: str) -> "Found":
        bounds = shapely.bounds([each.geometry for each in annotations]).reshape(-1, 4)
        return Found(
            file_name,
            [each.label or no_label for each in annotations],
            [each.score for each in annotations],
            (bounds[:, :2] + bounds[:, 2:]) / 2,
        )

    def rows(self, meanings: Meanings) -> Detections:
        """Of the shapes whose label has a meaning. A subtype's label counts as certain."""
        kept = [number for number, label in enumerate(self.labels) if label in meanings]
        has_scores = any(self.scores[number] is not None for number in kept)
        scores = np.array([self.scores[number] if has_scores else 1 for number in kept], float)
        if np.isnan(scores).any():
            raise BadInput(f"{self.file_name}: a detection's score is missing, or is no number.")
        if not ((scores >= 0) & (scores <= 1)).all():
            raise BadInput(f"{self.file_name}: a detection's score lies between 0 and 1.")
        subtypes = {
            label: figure_meant(meaning, 0, 0).subtype_targets(by_votes=False)
            for label, meaning in meanings.items()
        }
        named = np.reshape([subtypes[self.labels[number]] for number in kept], (-1, len(SUBTYPES)))
        return np.column_stack([self.middles[kept], scores, named]).astype(np.float32)
