"""The mitotic count's fields. Tissue is a raster of cells; a field is the cells nearest a place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.special import betaincinv

from coverslip_inference.tiling.grid import Mask, Place

CELL_MICRONS = 50
CELL_MM2 = CELL_MICRONS**2 / 1e6
COUNTED_MM2 = 2
COUNTED_CELLS = round(COUNTED_MM2 / CELL_MM2)
# Twice the radius of a round 2 mm². On a core narrower than 0.6 mm it takes a second field.
REACH_CELLS = 32
MAX_FIELDS = 20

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


def busiest_centre(tissue: Mask, figures: NDArray[np.int32], wanted: int) -> Place:
    """Tries every cell of tissue. Among equals, the one whose field is fullest, then roundest."""
    (top, left), (bottom, right) = (pick(np.argwhere(tissue), 0) for pick in (np.min, np.max))
    window = np.s_[top : bottom + 1, left : right + 1]
    is_tissue, counts = np.pad(tissue[window], REACH_CELLS), np.pad(figures[window], REACH_CELLS)
    height, width = tissue[window].shape
    room = np.where(tissue[window], np.int16(wanted), np.int16(0))
    found, steps = np.zeros(room.shape, np.int32), np.zeros(room.shape, np.int16)
    for row, column in (_nearest_first() + REACH_CELLS).tolist():
        if not (is_growing := room > 0).any():
            break
        shifted = np.s_[row : row + height, column : column + width]
        takes = is_growing & is_tissue[shifted]
        found += takes * counts[shifted]
        room -= takes
        steps += is_growing
    is_best = tissue[window].copy()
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
