"""Evaluations side by side, on the slides that all of them counted with the same labels."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coverslip.accounts.models import User
from coverslip.errors import BadInput
from coverslip_inference.metrics.intervals import Cases, Drawn, Measure
from coverslip_inference.metrics.mitoses import MitosisArrays
from coverslip_inference.review import mitosis_results, slide_results
from coverslip_inference.review.freezing import labels_of
from coverslip_inference.review.items import ERRORS
from coverslip_inference.review.models import Evaluation
from coverslip_inference.review.operations import finished_evaluation
from coverslip_inference.runs.recipes import TUMOUR

MAX_COMPARED = 20


@dataclass
class Change:
    slide: int
    name: str
    before: str
    after: str


@dataclass
class Compared:
    """`differences`, `fixed` and `broken` are against the first evaluation."""

    evaluation: int
    model: int
    model_name: str
    measures: list[Measure]
    differences: list[Measure]
    fixed: list[Change]
    broken: list[Change]


@dataclass
class Comparison:
    n: int
    cases: int
    not_shared: list[str]
    corrected: list[str]
    models: list[Compared]


class Side:
    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.model = evaluation, evaluation.model
        self.labels = labels_of(evaluation)
        self.rows = {row["slide"]: row for row in (evaluation.result or {})["slides"]}

    @cached_property
    def errors(self) -> dict[int, tuple[int, str]]:
        """For each slide: how many, and in words."""
        if self.model.family is TUMOUR:
            return {
                pk: (int(row["outcome"] in ERRORS), f"{row['diagnosis']}, called {row['call']}")
                for pk, row in self.rows.items()
            }
        counts = {pk: mitosis_results.SlideCounts(**row) for pk, row in self.rows.items()}
        return {
            pk: (
                c.errors,
                f"{c.false_positives} false, {c.false_negatives} missed"
                + f", {c.wrong_subtypes} of another subtype" * bool(c.wrong_subtypes),
            )
            for pk, c in counts.items()
        }

    def _outcomes(self, slides: Sequence[int]) -> list[slide_results.SlideOutcome]:
        return [slide_results.SlideOutcome(**self.rows[pk]) for pk in slides]

    def _arrays(self, slides: Sequence[int]) -> tuple[MitosisArrays, dict[int, str]]:
        with np.load(self.evaluation.arrays_file) as stored:
            return MitosisArrays(**stored), {pk: self.labels[pk].case for pk in slides}

    def drawn(self, slides: Sequence[int], cases: Cases) -> dict[str, Drawn]:
        if self.model.family is TUMOUR:
            outcomes = self._outcomes(slides)
            return slide_results.sample_of(outcomes, self.labels, self.model.classes).drawn(cases)
        return mitosis_results.sample_of(*self._arrays(slides), self.model).drawn(cases)

    def figures_on(self, slides: Sequence[int]) -> dict[str, Any]:
        """The result's `n`, figures and curves, had it counted only these of its slides."""
        model = self.model
        if len(slides) == len(self.rows):
            return dict(self.evaluation.result or {})
        corrected = [self.labels[pk].name for pk in slides if self.labels[pk].is_corrected]
        own = {"n": len(slides), "corrected": corrected}
        if model.family is TUMOUR:
            outcomes = self._outcomes(slides)
            result = slide_results.summarise(outcomes, self.labels, model.classes, model.thresholds)
            return asdict(result) | own
        measures, curve = mitosis_results.figures_of(*self._arrays(slides), model)
        return {"measures": list(map(asdict, measures)), "curve": curve} | own


def comparable(user: User, project_id: int, evaluation_ids: Sequence[int]) -> list[Evaluation]:
    if not 0 < len(evaluation_ids) <= MAX_COMPARED:
        raise BadInput(f"Choose 1 to {MAX_COMPARED} evaluations.")
    evaluations = [finished_evaluation(user, pk) for pk in evaluation_ids]
    if {(e.model.project_id, e.model.family.name) for e in evaluations} != {
        (project_id, evaluations[0].model.family.name)
    }:
        raise BadInput("Compare this project's models of one kind: tumours, or mitoses.")
    if any(evaluation.is_for_learning for evaluation in evaluations):
        raise BadInput("A queue of training slides has no figures to compare.")
    return evaluations


def _shared_slides(sides: Sequence[Side]) -> list[int]:
    first = sides[0]

    def is_shared(pk: int) -> bool:
        own = first.labels[pk]
        return all(
            pk in s.rows and (s.labels[pk].truth, s.labels[pk].case) == (own.truth, own.case)
            for s in sides
        )

    shared = sorted(filter(is_shared, first.rows))
    if not shared:
        raise BadInput("These evaluations share no slide with the same labels.")
    return shared


Figures = list[tuple[Evaluation, dict[str, Any]]]


def shared_figures(evaluations: Sequence[Evaluation]) -> Figures:
    """For tables and curves, which must agree with the comparison."""
    if len(evaluations) == 1:
        return [(evaluations[0], evaluations[0].result or {})]
    sides = [Side(evaluation) for evaluation in evaluations]
    shared = _shared_slides(sides)
    return [(side.evaluation, side.figures_on(shared)) for side in sides]


def compare(evaluations: Sequence[Evaluation]) -> Comparison:
    sides = [Side(evaluation) for evaluation in evaluations]
    first, shared = sides[0], _shared_slides(sides)
    names = [first.labels[pk].case for pk in shared]
    cases = Cases(names)
    drawn = [side.drawn(shared, cases) for side in sides]
    models = []
    for side, own in zip(sides, drawn, strict=True):
        changes = {
            pk: Change(pk, first.labels[pk].name, first.errors[pk][1], side.errors[pk][1])
            for pk in shared
        }
        differences = [own[n].minus(drawn[0][n]).measure(n) for n in own if n in drawn[0]]
        models.append(
            Compared(
                side.evaluation.pk,
                side.model.pk,
                side.model.name,
                [each.measure(name) for name, each in own.items()],
                differences if side is not first else [],
                fixed=[c for pk, c in changes.items() if side.errors[pk][0] < first.errors[pk][0]],
                broken=[c for pk, c in changes.items() if side.errors[pk][0] > first.errors[pk][0]],
            )
        )
    counted = {pk: side.labels[pk].name for side in sides for pk in side.rows}
    not_shared = sorted(counted[pk] for pk in counted.keys() - set(shared))
    corrected = [counted[pk] for pk in shared if any(s.labels[pk].is_corrected for s in sides)]
    return Comparison(len(shared), len(set(names)), not_shared, corrected, models)
