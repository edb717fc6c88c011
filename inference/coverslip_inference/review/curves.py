"""An evaluation's curves, as points for the screen and as a figure for print."""

import io
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coverslip.words import count
from coverslip_inference.metrics.classification import Floats, Truth
from coverslip_inference.review.comparing import Figures, shared_figures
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
    counted: str  # in words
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


def _precision_charts(figures: Figures) -> list[Chart]:
    lines = []
    for evaluation, result in figures:
        if result["curve"]:
            cuts, precision, recall = np.transpose(result["curve"]).tolist()
            lines.append(Line(evaluation.model.name, recall, precision, cuts))
    counted = count(figures[0][1]["n"], "image")
    chart = Chart("Precision and recall", "Recall", "Precision", False, counted, lines)
    return [chart] if lines else []


def _slide_charts(figures: Figures) -> list[Chart]:
    """One model's lesions share their charts. Several models share a pair for each lesion."""
    samples = defaultdict(list)
    for evaluation, result in figures:
        for lesion in evaluation.model.classes.lesions:
            truth = np.array([slide["diagnosis"] == lesion for slide in result["slides"]], bool)
            scores = np.array([slide["scores"][lesion] for slide in result["slides"]])
            suffix, name = (f": {lesion}", evaluation.model.name) if figures[1:] else ("", lesion)
            if truth.any() and not truth.all():
                samples[suffix].append((name, truth, scores))
    counted = count(figures[0][1]["n"], "slide")
    kinds = (
        ("ROC", "1 – specificity", "Sensitivity", _roc),
        ("Calibration", "Mean probability", "Share of slides", _calibration),
    )
    return [
        Chart(title + suffix, across, up, True, counted, [line(*each) for each in own])
        for suffix, own in samples.items()
        for title, across, up, line in kinds
    ]


def charts_of(evaluations: Sequence[Evaluation]) -> list[Chart]:
    charts = _slide_charts if evaluations[0].model.family is TUMOUR else _precision_charts
    return charts(shared_figures(evaluations))


def figure_of(charts: Sequence[Chart], kind: str) -> bytes:
    from matplotlib.figure import Figure  # Slow to import.

    rows, columns = math.ceil(len(charts) / 2), min(len(charts), 2)
    figure = Figure(figsize=(4.4 * columns, 4.4 * rows), layout="constrained")
    for number, chart in enumerate(charts, 1):
        axes = figure.add_subplot(rows, columns, number)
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
        axes.set_title(f"{chart.title} ({chart.counted})", parse_math=False)
        axes.set(xlabel=chart.across, ylabel=chart.up, aspect="equal")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        legend = axes.legend(drawn, [line.name for line in chart.lines], fontsize="small")
        for text in legend.get_texts():
            text.set_parse_math(False)  # A name with two dollar signs is no formula.
    figure.savefig(buffer := io.BytesIO(), format=kind, dpi=PRINT_DPI)
    return buffer.getvalue()
