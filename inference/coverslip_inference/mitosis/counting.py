"""The mitotic count's fields. Tissue is a raster of cells; a field is the cells nearest a place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage
from scipy.special import betaincinv

from coverslip_inference.tiling.grid import Mask, Place

CELL_MICRONS = 50
CELL_MM2 = CELL_MICRONS**2 / 1e6
COUNTED_MM2 = 2
COUNTED_CELLS = round(COUNTED_MM2 / CELL_MM2)
# Twice the radius of a round 2 mm². On a core narrower than 0.6 mm it takes a second field.
REACH_CELLS = 32
MAX_FIELDS = 20
STEPS_A_RING = 128

Cells = NDArray[np.intp]  # rows of row and column


@cache
def _nearest_first() -> Cells:
    steps = np.argwhere(np.ones((2 * REACH_CELLS + 1,) * 2)) - REACH_CELLS
    squares = (steps**2).sum(1)
    return steps[np.argsort(squares, kind="stable")][: (squares <= REACH_CELLS**2).sum()]


def field_at(tissue: Mask, centre: Place, wanted: int) -> Cells:
    """The nearest cells of tissue, so that glass and necrosis add nothing to its area."""
    cells: Cells = _nearest_first() + centre
    cells = cells[((cells >= 0) & (cells < tissue.shape)).all(1)]
    return cells[tissue[cells[:, 0], cells[:, 1]]][:wanted]


def _fields_everywhere(tissue: Mask, figures: NDArray[np.int32], wanted: int) -> NDArray[np.int64]:
    """By cell: its field's figures, the cells that it lacks, and the steps that it took.

    All fields grow together, a ring at a time. Only one that fills up within a ring goes through
    it cell by cell, and only if it can still become the best.
    """
    steps = _nearest_first()[(np.abs(_nearest_first()) < tissue.shape).all(1)]
    both = np.pad(np.stack([tissue, figures * tissue]), [(0, 0), *[(REACH_CELLS,) * 2] * 2])
    shape = [fft.next_fast_len(length, real=True) for length in both.shape[1:]]
    spectra, (height, width) = fft.rfft2(both.astype(float), shape), tissue.shape
    found, room, taken = fields = np.zeros((3, height, width), np.int64)
    room[tissue] = wanted
    for ring in np.split(steps + REACH_CELLS, range(wanted, len(steps), STEPS_A_RING)):
        if not room.any():
            break
        kernel = np.zeros((2 * REACH_CELLS + 1,) * 2)
        kernel[tuple(ring.T)] = 1
        sums = fft.irfft2(spectra * fft.rfft2(kernel, shape).conj(), shape)[:, :height, :width]
        cells, inside = sums.round().astype(np.int64)
        takes_all = (room > cells) | (room == len(ring))
        fills_up = (room > 0) & ~takes_all
        fields += takes_all * np.stack([inside, -cells, np.full_like(cells, len(ring))])
        # Among equals, a field that was full before took fewer steps.
        most = found.max()
        to_reach = most + (tissue & (room == 0) & (found == most)).any()
        has_hope = found + inside >= to_reach
        best = rows, columns = np.nonzero(fills_up & has_hope)
        offered, counts = both[:, rows[:, None] + ring[:, 0], columns[:, None] + ring[:, 1]]
        is_growing = offered.cumsum(1) - offered < room[best][:, None]
        found[best] += (counts * is_growing).sum(1)
        taken[best] += is_growing.sum(1)
        found[fills_up & ~has_hope] = -1
        room[fills_up] = 0
    return fields


def busiest_centre(tissue: Mask, figures: NDArray[np.int32], wanted: int) -> Place:
    """Of all cells of tissue. Among equals, the one whose field is fullest, then roundest."""
    (top, left), (bottom, right) = (pick(np.argwhere(tissue), 0) for pick in (np.min, np.max))
    window = np.s_[top : bottom + 1, left : right + 1]
    found, room, steps = _fields_everywhere(tissue[window], figures[window], wanted)
    is_best, width = tissue[window].copy(), found.shape[1]
    for merit in (found, -room, -steps):
        is_best &= merit == merit[is_best].max()
    # The innermost of them, so that the figures do not sit at the field's edge.
    depth = ndimage.distance_transform_edt(np.pad(is_best, 1))[1:-1, 1:-1]
    row, column = divmod(int(np.argmax(depth)), width)
    return int(top + row), int(left + column)


@dataclass(frozen=True)
class Field:
    centre: Place
    cells: Cells


def lay_fields(
    tissue: Mask, figures: NDArray[np.int32], centres: Sequence[Place] | None
) -> list[Field]:
    """At the given centres, or else where most figures are, until they add up to 2 mm².

    Several given centres share the area evenly, and no cell is in two fields.
    """
    left, wanted, fields = tissue.copy(), COUNTED_CELLS, []
    for number in range(MAX_FIELDS if centres is None else len(centres)):
        if not (wanted and left.any()):
            break
        if centres is None:
            centre, share = busiest_centre(left, figures, wanted), wanted
        else:
            centre, share = centres[number], -(-wanted // (len(centres) - number))
        cells = field_at(left, centre, share)
        left[cells[:, 0], cells[:, 1]] = False
        wanted -= len(cells)
        fields.append(Field(centre, cells))
    return fields


def ratio_interval(atypical: int, normal: int) -> tuple[float, float]:
    """95%, from Clopper and Pearson's exact interval of the atypical share. Needs a normal one."""
    low = betaincinv(atypical, normal + 1, 0.025) if atypical else 0
    high = betaincinv(atypical + 1, normal, 0.975)
    return float(low / (1 - low)), float(high / (1 - high))


def nottingham_score(figures: int, score_2_from: int, score_3_from: int) -> int:
    return 1 + (figures >= score_2_from) + (figures >= score_3_from)
