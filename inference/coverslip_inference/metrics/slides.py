"""How well slide scores match the diagnoses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from coverslip_inference.dcis.calls import Classes
from coverslip_inference.metrics.classification import Floats, Truth, auc, log_loss
from coverslip_inference.metrics.intervals import Cases, Drawn, Figure


@dataclass(frozen=True)
class Scored:
    case: str
    diagnosis: str
    scores: Mapping[str, float]


@dataclass
class Contrast:
    name: str
    positives: int
    negatives: int
    auc: Figure | None
    log_loss: Figure | None
    undefined_because: str | None


def two_class_figures(
    truth: Truth, scores: Floats, case_of: NDArray[np.intp], cases: Cases, name: str, noun: str
) -> tuple[Drawn, Drawn]:
    """The AUC and the log loss of telling `name` from the rest."""
    of = f"{truth.sum():,} of {len(truth):,} {noun}s"
    if truth.all() or not truth.any():
        missing = f"no {noun} other than {name}" if truth.any() else f"no {name} {noun}"
        return (Drawn(of, None, f"There is {missing}."),) * 2
    has_spread = all(len(np.unique(case_of[side])) > 1 for side in (truth, ~truth))
    with np.errstate(invalid="ignore"):
        losses = log_loss(truth, scores, cases.weights, case_of)
    areas = auc(truth, scores, cases.weights, case_of)
    return Drawn(of, areas, None, has_spread), Drawn(of, losses, None, has_spread)


@dataclass(frozen=True)
class SlideSample:
    slides: Sequence[Scored]
    classes: Classes

    def _contrasts(self, cases: Cases) -> dict[str, tuple[Truth, Drawn, Drawn]]:
        """Each class against all other slides; then each lesser lesion against benign alone."""
        diagnoses = np.array([slide.diagnosis for slide in self.slides], str)
        case_of, negative = cases.numbers([s.case for s in self.slides]), self.classes.negative
        everything = np.ones(len(diagnoses), bool)
        plans = [(name, name, everything) for name in self.classes.names]
        plans += [
            (f"{name} against {negative}", name, np.isin(diagnoses, [name, negative]))
            for name in self.classes.lesions[:-1]
        ]
        found = {}
        for title, name, among in plans:
            truth = diagnoses[among] == name
            scores = np.array([slide.scores[name] for slide in self.slides], float)[among]
            found[title] = (
                truth,
                *two_class_figures(truth, scores, case_of[among], cases, name, "slide"),
            )
        return found

    def drawn(self, cases: Cases) -> dict[str, Drawn]:
        return {
            f"{title}: {name}": drawn
            for title, (_, *both) in self._contrasts(cases).items()
            for name, drawn in zip(("AUC", "log loss"), both, strict=True)
        }

    def contrasts(self) -> list[Contrast]:
        found = self._contrasts(Cases([slide.case for slide in self.slides]))
        return [
            Contrast(
                title,
                int(truth.sum()),
                int((~truth).sum()),
                area.figure(),
                loss.figure(),
                area.undefined_because,
            )
            for title, (truth, area, loss) in found.items()
        ]
