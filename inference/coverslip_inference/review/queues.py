"""An evaluation's items in the order of review, and how many there are."""

from collections import Counter
from typing import Any

from coverslip.errors import NotFound
from coverslip.slides.models import Slide
from coverslip_inference.review.items import Item, QueueName
from coverslip_inference.review.mitosis_results import SlideCounts
from coverslip_inference.review.models import Evaluation
from coverslip_inference.runs.recipes import TUMOUR


def _slide_item(slide: dict[str, Any]) -> Item:
    return Item(
        key=str(slide["slide"]),
        slide=slide["slide"],
        name=slide["name"],
        is_figure=False,
        outcome=slide["outcome"],
        reference=slide["diagnosis"],
        call=slide["call"],
        lesion=slide["lesion"],
        score=slide["scores"][slide["lesion"]],
        boxes=slide.get("tiles") or [slide["hottest"]],
    )


def all_items(evaluation: Evaluation) -> list[Item]:
    result = evaluation.result or {}
    if evaluation.model.family is TUMOUR:
        return [_slide_item(slide) for slide in result["slides"]]
    return [Item(**item) for item in result["items"]]


def totals(evaluation: Evaluation) -> Counter[str]:
    """By outcome. Of figures, there can be more than the queues list."""
    slides = (evaluation.result or {})["slides"]
    if evaluation.model.family is TUMOUR:
        return Counter(slide["outcome"] for slide in slides)
    return sum((Counter(SlideCounts(**slide).by_outcome) for slide in slides), Counter())


def is_cut(evaluation: Evaluation) -> bool:
    return totals(evaluation).total() > len(all_items(evaluation))


def queue(evaluation: Evaluation, name: QueueName) -> list[Item]:
    """The most confident first. A controversial slide passes the thresholds of two lesions."""
    if name != "controversial" or evaluation.model.family is not TUMOUR:
        return [item for item in all_items(evaluation) if item.outcome == name]
    thresholds = evaluation.model.thresholds

    def second_highest(slide: dict[str, Any]) -> float:
        passing = sorted(
            slide["scores"][n] for n, least in thresholds.items() if slide["scores"][n] >= least
        )
        return passing[-2] if len(passing) > 1 else -1

    slides = sorted((evaluation.result or {})["slides"], key=second_highest, reverse=True)
    return [_slide_item(slide) for slide in slides if second_highest(slide) >= 0]


def item_of(evaluation: Evaluation, key: str) -> Item:
    if item := next((each for each in all_items(evaluation) if each.key == key), None):
        return item
    raise NotFound("The evaluation has no such item.")


def slide_of(item: Item) -> Slide:
    if slide := Slide.objects.filter(pk=item.slide).first():
        return slide
    raise NotFound(f"{item.name} has been deleted.")
