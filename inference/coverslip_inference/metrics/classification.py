"""Two-class figures.

`weights` has a row for each bootstrap draw and a column for each case, and gives a figure for each
row. `case_of` is each item's column.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

Floats = NDArray[np.float64]
Truth = NDArray[np.bool_]
Weights = NDArray[np.float32]

LEAST_PROBABILITY = 1e-7


def auc(truth: Truth, scores: Floats, weights: Weights, case_of: NDArray[np.intp]) -> Floats:
    """Ties count half. NaN where a class has no weight."""
    values = np.unique(scores[truth])
    # Each positive score is a step, and so is each gap between two of them.
    steps = np.searchsorted(values, scores) + np.searchsorted(values, scores, "right")
    shape = 2 * len(values) + 1, weights.shape[1]
    positive, negative = (
        sparse.csr_array((np.ones(side.sum(), np.float32), (steps[side], case_of[side])), shape)
        @ weights.T
        for side in (truth, ~truth)
    )
    positive, beaten = positive[1::2], np.cumsum(negative, 0)[1::2] - negative[1::2] / 2
    pairs = positive.sum(0, float) * negative.sum(0, float)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.einsum("sd,sd->d", positive, beaten, dtype=float) / pairs)


def losses(truth: Truth, scores: Floats) -> Floats:
    return -np.log(np.maximum(np.where(truth, scores, 1 - scores), LEAST_PROBABILITY))


def log_loss(truth: Truth, scores: Floats, weights: Weights, case_of: NDArray[np.intp]) -> Floats:
    sums = [np.bincount(case_of, each, weights.shape[1]) for each in (losses(truth, scores), None)]
    total, count = (weights @ np.transpose(sums)).T
    return np.asarray(total / count)


def best_threshold(truth: Truth, scores: Floats) -> float:
    """The cut with the highest sensitivity plus specificity, midway between two scores."""
    values = np.unique(scores)
    if truth.all() or not truth.any() or len(values) < 2:
        return 0.5
    cuts = (values[1:] + values[:-1]) / 2
    missed, cleared = (
        np.searchsorted(np.sort(scores[side]), cuts) / side.sum() for side in (truth, ~truth)
    )
    return float(cuts[np.argmax(cleared - missed)])


def midway_threshold(truth: Truth, scores: Floats) -> float:
    """Midway between the two classes' mean logits.

    Where the classes overlap, the very best cut of one sample is mostly luck; this holds better.
    """
    if truth.all() or not truth.any():
        return 0.5
    logits = logit(np.clip(scores, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY))
    return float(expit((logits[truth].mean() + logits[~truth].mean()) / 2))
