"""An evaluation's curves, as points for the screen and as a figure for print."""

import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coverslip_inference.metrics.classification import Floats, Truth
from coverslip_inference.review.models import Evaluation
from coverslip_inference.runs.recipes import TUMOUR

CALIBRATION_BINS = 5
PRINT_DPI = 300
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


@dataclass
class Line:
    name: str
    x: list[float]
    y: list[float]
    thresholds: list[float]  # for each point: the least score that is called


@dataclass
class Chart:
    title: str
    across: str
    up: str
    has_diagonal: bool
    lines: list[Line]


def _roc(name: str, truth: Truth, scores: Floats) -> Line:
    cuts = np.unique(scores)[::-1]
    rates = (
        1 - np.searchsorted(np.sort(scores[side]), cuts) / side.sum() for side in (~truth, truth)
    )
    x, y = ([0, *rate.tolist()] for rate in rates)
    return Line(name, x, y, [2, *cuts.tolist()])


def _calibration(name: str, truth: Truth, scores: Floats) -> Line:
    bins = np.minimum((scores * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    x, y = ([float(each[bins == n].mean()) for n in np.unique(bins)] for each in (scores, truth))
    return Line(name, x, y, [])


def charts_of(evaluations: Sequence[Evaluation]) -> list[Chart]:
    if evaluations[0].model.family is not TUMOUR:
        curves = {
            e.model.name: np.reshape((e.result or {})["curve"], (-1, 3)).T.tolist()
            for e in evaluations
        }
        lines = [Line(name, x, y, cuts) for name, (cuts, y, x) in curves.items() if cuts]
        return [Chart("Precision and recall", "Recall", "Precision", False, lines)] if lines else []
    roc = Chart("ROC", "1 – specificity", "Sensitivity", True, [])
    calibration = Chart("Calibration", "Mean probability", "Share of slides", True, [])
    for evaluation in evaluations:
        slides = (evaluation.result or {})["slides"]
        for lesion in evaluation.model.classes.lesions:
            truth = np.array([slide["diagnosis"] == lesion for slide in slides], bool)
            scores = np.array([slide["scores"][lesion] for slide in slides])
            name = lesion if len(evaluations) == 1 else f"{evaluation.model.name}: {lesion}"
            if truth.any() and not truth.all():
                roc.lines.append(_roc(name, truth, scores))
                calibration.lines.append(_calibration(name, truth, scores))
    return [roc, calibration] if roc.lines else []


def figure_of(charts: Sequence[Chart], kind: str) -> bytes:
    from matplotlib.figure import Figure  # Slow to import.

    figure = Figure(figsize=(4.4 * len(charts), 4.4), layout="constrained")
    for chart, axes in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
        if chart.has_diagonal:
            axes.plot([0, 1], [0, 1], color="#adb5bd", linestyle=":")
        drawn = [
            axes.plot(
                line.x,
                line.y,
                color=COLOURS[n % len(COLOURS)],
                marker="" if line.thresholds else "o",
            )[0]
            for n, line in enumerate(chart.lines)
        ]
        axes.set(title=chart.title, xlabel=chart.across, ylabel=chart.up, aspect="equal")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        legend = axes.legend(drawn, [line.name for line in chart.lines], fontsize="small")
        for text in legend.get_texts():
            text.set_parse_math(False)  # A name with two dollar signs is no formula.
    figure.savefig(buffer := io.BytesIO(), format=kind, dpi=PRINT_DPI)
    return buffer.getvalue()
