"""What a model knows of its past."""

import hashlib
from dataclasses import dataclass, field

from coverslip.api import Json
from coverslip_inference.runs.models import TrainedModel


@dataclass
class EpochLosses:
    number: int
    training_loss: float
    validation_loss: float
    seconds: float
    stage: str = ""


@dataclass(kw_only=True)
class Card:
    classes: list[str]
    thresholds: dict[str, float]
    learnt_classes: list[str]
    best_epoch: int
    stopped_because: str
    trained_weights: int
    colours: str
    training_slides: int
    validation_slides: int
    outlined_slides: int = 0
    without_tissue: list[str] = field(default_factory=list)
    hard_examples: int = 0
    began_with: str = ""
    device: str
    seconds: float | None = None
    is_synthetic: bool
    versions: dict[str, str]


@dataclass(kw_only=True)
class WholeCard(Card):
    format: int
    name: str
    recipe: str
    settings: dict[str, str]
    architectures: dict[str, Json] = field(default_factory=dict)
    cases: list[str]
    case_hashes: list[str]
    slide_digests: list[str]


def case_hash(case_key: str) -> str:
    return hashlib.sha256(f"Coverslip case {case_key}".encode()).hexdigest()[:24]


class Past:
    def __init__(self, model: TrainedModel) -> None:
        card = model.facts
        self._cases = {*card.get("case_hashes", ()), *map(case_hash, card["cases"])}
        self._digests = set(card["slide_digests"])

    def has_seen(self, case_key: str, digest: str) -> bool:
        return digest in self._digests or case_hash(case_key) in self._cases
