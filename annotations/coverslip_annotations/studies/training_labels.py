"""The consensus that models may learn from. An open study gives none, so no model can leak it."""

from collections import Counter
from dataclasses import dataclass

from coverslip.accounts.models import User
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip_annotations.agreement.tally import MISSING
from coverslip_annotations.studies.models import Study
from coverslip_annotations.studies.results import Outcome


@dataclass
class AgreedFigure:
    """None is unknown. `is_mitosis` is false for a look-alike. `votes` counts the answers."""

    study: int
    slide: int
    x: float
    y: float
    case: str
    split: str
    is_mitosis: bool | None
    level_1: str | None
    level_2: str | None
    votes: dict[str, int]


def agreed_figures(
    user: User, project_id: int, only_slide: int | None = None
) -> list[AgreedFigure]:
    """Where two studies read the same figure, the last to close with two votes on it decides."""
    studies = project_for(user, project_id, Role.VIEWER).studies.filter(state=Study.State.CLOSED)
    figures, on_slide = {}, {"slide": only_slide} if only_slide else {}
    for study in studies.order_by("closed_at"):
        if study.design["source"] == "slides" or not study.items.filter(**on_slide).exists():
            continue
        outcome = Outcome(user, study)
        agreed, votes = outcome.consensus, (outcome.tally.answers != MISSING).sum(1)
        items = study.items.filter(number__gte=0, slide__binned_at=None, **on_slide).order_by(
            "number"
        )
        fields = ("number", "slide", "x", "y", "case", "split", "slide__case", "slide__split")
        for number, slide, x, y, case, split, slide_case, slide_split in items.values_list(*fields):
            if (slide, x, y) in figures and votes[number] < 2 and not agreed[number].is_adjudicated:
                continue
            # A slide's own labels are the current ones; an imported crop has only its item's.
            said = Counter(filter(None, outcome.answers_to(number).values()))
            figures[slide, x, y] = AgreedFigure(
                study.pk,
                slide,
                x,
                y,
                slide_case or case,
                slide_split or split,
                agreed[number].is_mitosis,
                agreed[number].level_1,
                agreed[number].level_2,
                dict(said),
            )
    return list(figures.values())
