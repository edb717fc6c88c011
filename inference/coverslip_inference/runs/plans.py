"""What a model would learn from, what it leaves out, and what stands in the way."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median

from django.db.models import Q

from coverslip.accounts.models import User
from coverslip.errors import BadInput, Conflict
from coverslip.slides.labels import settle_splits
from coverslip.slides.models import Slide, Split
from coverslip_inference.learning.settings import Settings
from coverslip_inference.runs.models import HardExample, TrainedModel
from coverslip_inference.runs.recipes import family_of

VALIDATION_SHARE = 0.2
RUNS_REMEMBERED = 5


@dataclass(frozen=True)
class Order:
    """What was asked for. Without `slides`, all of the project's."""

    user: User
    project_id: int
    recipe: str
    settings: Settings
    slides: Collection[int] | None = None
    parent: TrainedModel | None = None


@dataclass
class Entry:
    """A slide in a snapshot."""

    id: int
    name: str
    digest: str
    mpp: float
    case: str
    split: str


@dataclass
class SplitCount:
    split: str
    diagnosis: str
    slides: int


@dataclass
class TrainingPlan:
    """`counts` are of slides by diagnosis or, where `counted` says so, of figures by class."""

    counted: str = "Slides"
    classes: list[str] = field(default_factory=list)
    counts: list[SplitCount] = field(default_factory=list)
    outlined_slides: int = 0
    notes: list[str] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    expected_seconds: float = 0

    def count(self, splits_and_classes: Iterable[tuple[str, str]]) -> None:
        self.counts = [
            SplitCount(*key, n) for key, n in sorted(Counter(splits_and_classes).items())
        ]


@dataclass
class Draft:
    entries: Sequence[Entry]
    plan: TrainingPlan
    settings: Settings  # with what the project decides, such as the classes, filled in
    seconds_on_two_cores: float


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def chosen_slides(order: Order, plan: TrainingPlan) -> list[Slide]:
    """Each with its case's split. A case in two is an obstacle, whichever slides are chosen."""
    rows = Slide.objects.listed().filter(project_id=order.project_id)
    slides = list(rows.defer("levels", "tile_profile", "metadata").order_by("pk"))
    try:
        settle_splits(slides)
    except Conflict as error:
        plan.obstacles.append(str(error))
    if order.slides is None:
        return slides
    wanted = set(order.slides)
    if wanted - {slide.pk for slide in slides}:
        raise BadInput("Choose slides of this project.")
    return [slide for slide in slides if slide.pk in wanted]


def hard_examples(order: Order) -> dict[int, list[HardExample]]:
    found = defaultdict(list)
    rows = HardExample.objects.filter(slide__project_id=order.project_id)
    for example in rows.filter(family=family_of(order.recipe).name).order_by("pk"):
        found[example.slide_id].append(example)
    return dict(found)


def role_in_training(split: str, *, is_reviewed: bool) -> str | None:
    """A test slide has none, whatever was said of it; a pool slide joins once it is reviewed."""
    if split == Split.TEST or (split == Split.POOL and not is_reviewed):
        return None
    return Split.VALIDATION.value if split == Split.VALIDATION else Split.TRAIN.value


def check_scales(entries: Sequence[Entry], plan: TrainingPlan) -> None:
    if unscaled := [entry.name for entry in entries if not entry.mpp]:
        plan.obstacles.append(f"The scale of {some(unscaled)} is unknown. Set it first.")


def ensure_validation(
    order: Order, entries: Sequence[Entry], kinds: Sequence[str], plan: TrainingPlan
) -> None:
    """Where no slide is marked for it, a fifth of the cases of each kind validate."""
    if not entries or any(entry.split == Split.VALIDATION for entry in entries):
        return
    # Weights that began elsewhere have learnt from those cases, which then cannot judge them.
    before = order.parent.snapshot.slides if order.parent else []
    held_out = {e["case"] for e in before if e["split"] == Split.VALIDATION}
    held_out &= {entry.case for entry in entries}
    if not held_out:
        cases = defaultdict(list)
        for case, kind in sorted({e.case: k for e, k in zip(entries, kinds, strict=True)}.items()):
            cases[kind].append(case)
        rng = random.Random(order.settings.seed)
        for _, names in sorted(cases.items()):
            count = max(1, round(len(names) * VALIDATION_SHARE)) if len(names) > 1 else 0
            held_out.update(rng.sample(names, count))
    for entry in entries:
        if entry.case in held_out:
            entry.split = Split.VALIDATION.value
    plan.notes.append("No slide is marked for validation, so a fifth of the cases validate.")


def on_this_server(order: Order, seconds_on_two_cores: float) -> float:
    """Corrected by how long the latest runs of this recipe and encoder took here."""
    alike = TrainedModel.objects.filter(recipe=order.recipe, card__isnull=False)
    alike, from_scratch = (
        alike.filter(settings__encoder=order.settings.encoder),
        Q(snapshot__parent_name=""),
    )
    alike = alike.filter(~from_scratch if order.parent else from_scratch)
    paces = alike.filter(card__has_key="pace").order_by("-pk").values_list("card__pace", flat=True)
    pace = median(paces[:RUNS_REMEMBERED] or [1])
    return float(min(seconds_on_two_cores * pace, order.settings.max_minutes * 60))
