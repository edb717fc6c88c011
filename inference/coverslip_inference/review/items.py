"""What a reviewer is shown: one slide or one figure, and how the model did on it."""

from dataclasses import dataclass
from typing import Literal

Outcome = Literal[
    "false-positive", "false-negative", "wrong-class", "true-positive", "true-negative"
]
QueueName = Literal[
    "false-positive",
    "false-negative",
    "wrong-class",
    "true-positive",
    "true-negative",
    "controversial",
]
ERRORS = ("false-positive", "false-negative", "wrong-class")
# A figure's reference or call, where it names no class.
NOTHING, SECOND_DETECTION = "nothing", "second detection"


def in_words(name: str) -> str:
    """Of an outcome or a finding."""
    return name.replace("-", " ")


@dataclass
class LeftOut:
    slide: int
    name: str
    reason: str


@dataclass
class Item:
    """`boxes` are the hottest tiles of `lesion`, or the one box around a figure."""

    key: str
    slide: int
    name: str
    is_figure: bool
    outcome: Outcome
    reference: str
    call: str
    lesion: str
    score: float | None
    boxes: list[list[float]]

    @property
    def middle(self) -> tuple[float, float]:
        x, y, width, height = self.boxes[0]
        return x + width / 2, y + height / 2
