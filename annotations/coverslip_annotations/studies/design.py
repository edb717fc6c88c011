"""A study's protocol: what is shown, to whom, and what they may answer."""

import base64
import io
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from PIL import Image

from coverslip.errors import BadInput
from coverslip.slides.pyramid import encode
from coverslip.slides.reading.source import on_background
from coverslip_annotations.agreement.consensus import Rule
from coverslip_annotations.agreement.tree import (
    CANNOT_TELL,
    NOT_A_MITOSIS,
    Tree,
    TreeClass,
    mitosis_classes,
    unsure_of,
)

MAX_EXAMPLES = 4
EXAMPLE_SIDE = 256
MAX_EXAMPLE_PIXELS = 25 * 10**6
JPEG_URL = "data:image/jpeg;base64,"
NOT_A_MITOSIS_KEY, CANNOT_TELL_KEY, UNSURE_KEYS = "n", "u", "pqrstvwxyz"
SCREEN_KEYS = "cfmk"  # comment, flag, marker, context

Source = Literal["points", "detections", "crops", "slides"]


@dataclass
class Detection:
    slide: int
    x: float
    y: float


@dataclass
class Design:
    """Items are `points` with one of `labels`, the given `detections`, or the images under
    `folder`: their centres as `crops`, or whole as `slides`."""

    readers: list[int] = field(default_factory=list)
    source: Source = "points"
    labels: list[str] = field(default_factory=lambda: ["mitosis"])
    detections: list[Detection] = field(default_factory=list)
    folder: str = ""
    sample_size: int | None = None
    stratify_by: Literal["case", "label", "diagnosis", "site"] = "case"
    seed: int = 0
    practice_items: int = 0
    repeat_share: float = 0.0
    field_microns: float = 40.0
    classes: list[TreeClass] = field(default_factory=mitosis_classes)
    offers_not_a_mitosis: bool = True
    offers_cannot_tell: bool = True
    consensus_rule: Rule = "unanimous"
    instructions: str = ""

    @staticmethod
    def stored(data: dict[str, Any]) -> "Design":
        classes = [TreeClass(**each) for each in data["classes"]]
        detections = [Detection(**each) for each in data["detections"]]
        return replace(Design(**data), classes=classes, detections=detections)

    @property
    def tree(self) -> Tree:
        return Tree(self.classes)

    def choices(self) -> list[TreeClass]:
        """What a reader can press."""
        parents = self.tree.parents
        choices = [each for each in self.classes if each.name not in parents]
        if self.offers_cannot_tell:
            choices += [
                TreeClass(unsure_of(parent), key, parent, "The class is clear; its subtype is not.")
                for parent, key in zip(parents, UNSURE_KEYS, strict=False)
            ]
            choices.append(TreeClass(CANNOT_TELL, CANNOT_TELL_KEY))
        if self.offers_not_a_mitosis:
            choices.append(TreeClass(NOT_A_MITOSIS, NOT_A_MITOSIS_KEY))
        return choices


def checked(design: Design) -> Design:
    limits = {
        "The sample size": (design.sample_size or 1, 1, 10**6),
        "The seed": (design.seed, 0, 2**31 - 1),
        "The number of practice items": (design.practice_items, 0, 1000),
        "The share of repeats": (design.repeat_share, 0, 0.5),
        "The field's width in µm": (design.field_microns, 5, 2000),
        "The length of the instructions": (len(design.instructions), 0, 20_000),
        "The number of classes with subtypes": (len(design.tree.parents), 0, len(UNSURE_KEYS)),
    }
    for what, (value, low, high) in limits.items():
        if not low <= value <= high:
            raise BadInput(f"{what} lies between {low} and {high}.")
    design = replace(design, classes=[_checked_class(each) for each in design.classes])
    if len(design.classes) - len(design.tree.parents) < 2:
        raise BadInput("A study needs at least two classes to choose from.")
    taken = set(SCREEN_KEYS)
    for choice in reversed(design.choices()):
        if len(choice.key) != 1 or not choice.key.isalnum() or choice.key in taken:
            raise BadInput(
                f"'{choice.name}' needs a letter or digit of its own as its key. "
                f"These are taken: {' '.join(sorted(taken))}."
            )
        taken.add(choice.key)
    return design


def _checked_class(given: TreeClass) -> TreeClass:
    if len(given.name) > 60 or len(given.definition) > 2000 or len(given.examples) > MAX_EXAMPLES:
        raise BadInput(
            f"A class has a name of at most 60 characters, a definition of at most 2,000 "
            f"and at most {MAX_EXAMPLES} examples."
        )
    examples = [_small_picture(url, given.name) for url in given.examples]
    return replace(given, key=given.key.lower(), examples=examples)


def _small_picture(url: str, class_name: str) -> str:
    """Encoding it anew also drops whatever its metadata said of the case."""
    try:
        data = base64.b64decode(url.partition(";base64,")[2], validate=True)
        with Image.open(io.BytesIO(data), formats=["JPEG", "PNG"]) as picture:
            if picture.width * picture.height > MAX_EXAMPLE_PIXELS:
                raise ValueError("too large")
            picture.thumbnail((EXAMPLE_SIDE, EXAMPLE_SIDE))
            plain = on_background(picture).copy()
    except (ValueError, OSError) as error:
        raise BadInput(f"An example of '{class_name}' is not a small JPEG or PNG.") from error
    plain.info.clear()
    return JPEG_URL + base64.b64encode(encode(plain, quality=95)).decode()
