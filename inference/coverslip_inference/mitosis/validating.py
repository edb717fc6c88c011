"""A detector against the completely labelled areas of images."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import shapely
from scipy.spatial import KDTree
from shapely.geometry.base import BaseGeometry

from coverslip_inference.metrics.classification import midway_threshold
from coverslip_inference.metrics.detection import MATCH_MICRONS, UNMATCHED, Curve, match_centres
from coverslip_inference.mitosis.labels import (
    ATYPICAL,
    MITOSIS,
    Detections,
    LabelledImage,
    inside,
    places_of,
    split_by,
)
from coverslip_inference.mitosis.scanning import Scanner
from coverslip_inference.tiling.grid import Mask, Progress, Readable, TileGrid
from coverslip_inference.tiling.tissue import tiles_touching

VALIDATED_MM2 = 20

Detect = Callable[[Readable, TileGrid, Mask], Detections]


def scan_some(
    scanner: Scanner,
    detect: Detect,
    images: Sequence[LabelledImage],
    mm2: float,
    rng: np.random.Generator,
    on_progress: Progress,
) -> Iterator[tuple[LabelledImage, BaseGeometry, Detections]]:
    """About `mm2` of the completely labelled areas: each image, its part, and its detections."""
    labelled = [image for image in images if image.complete_mm2]
    share = mm2 / max(sum(image.complete_mm2 for image in labelled), 1e-9)
    for number, image in enumerate(labelled):
        on_progress(number / len(labelled))
        grid = scanner.grid(image.width, image.height, image.mpp)
        wanted, area = tiles_touching(grid, image.complete), image.complete
        if share < 1:
            wanted &= rng.random(grid.shape) < share
            boxes = [grid.box(*place) for place in np.argwhere(wanted)]
            margin = MATCH_MICRONS / image.mpp
            seen = shapely.union_all([shapely.box(x, y, x + w, y + h) for x, y, w, h in boxes])
            area = area.intersection(seen.buffer(-margin))
        if wanted.any():
            yield image, area, inside(detect(image.open(), grid, wanted), area)


def away_from_marks(image: LabelledImage, found: Detections, *, doubtful_only: bool) -> Detections:
    """Without what lies on a figure that may be a mitosis, or also on one that is."""
    kinds = (None,) if doubtful_only else (None, True)
    others = KDTree(places_of(each for each in image.figures if each.is_mitosis in kinds))
    return np.compress(
        np.ravel(others.query(found[:, :2])[0]) * image.mpp > MATCH_MICRONS, found, 0
    )


def validate_detector(
    scanner: Scanner, detect: Detect, images: Sequence[LabelledImage], on_progress: Progress
) -> tuple[float, dict[str, float]]:
    """One minus the average precision, and the thresholds."""
    hits, scores, marks = [np.empty(0, bool)], [np.empty(0)], 0
    atypical: list[tuple[bool, float]] = []
    same_areas = np.random.default_rng(0)
    for image, area, found in scan_some(
        scanner, detect, images, VALIDATED_MM2, same_areas, on_progress
    ):
        found = away_from_marks(image, found, doubtful_only=True)
        figures = [figure for figure in split_by(area, image.figures)[0] if figure.is_mitosis]
        scores.append(found[:, 2].astype(float))
        matches = match_centres(
            found[:, :2].astype(float) * image.mpp, scores[-1], places_of(figures) * image.mpp
        )
        hits.append(matches != UNMATCHED)
        marks += len(figures)
        atypical += [
            (figures[match].level_1 == ATYPICAL, float(row[3]))
            for match, row in zip(matches, found, strict=True)
            if match != UNMATCHED and figures[match].level_1 and not np.isnan(row[3])
        ]
    curve = Curve.of(np.concatenate(hits), np.concatenate(scores), marks)
    thresholds = {MITOSIS: curve.best_threshold()}
    if atypical:
        thresholds[ATYPICAL] = midway_threshold(*map(np.array, zip(*atypical, strict=True)))
    return 1 - curve.average_precision, thresholds
