"""Placing, fetching and exporting mitotic counts."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from coverslip.accounts.models import User
from coverslip.api import at_most, within
from coverslip.errors import BadInput
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides.access import slide_for
from coverslip.slides.models import Slide
from coverslip_inference.detections import layers
from coverslip_inference.detections.marks import Marked, marked_slide, marked_slides
from coverslip_inference.detections.models import DetectionLayer, MitoticCount, ScoreRule
from coverslip_inference.detections.tally import Centre, Counting, CountResult, Rule
from coverslip_inference.mitosis import counting
from coverslip_inference.mitosis.labels import (
    KINDS,
    MITOSIS,
)


@dataclass
class CountChoice:
    """Without `centres`, the fields go where most figures are. With their own, they stay."""

    layer: int
    threshold: float | None = field(default=None, metadata=within(0, 1))
    centres: list[Centre] | None = field(default=None, metadata=at_most(counting.MAX_FIELDS))
    is_called_invasive: bool = False


def set_rule(user: User, project_id: int, rule: Rule) -> None:
    project = project_for(user, project_id, Role.OWNER)
    if rule.score_3_from <= rule.score_2_from:
        raise BadInput("Score 3 must begin at more mitoses than score 2.")
    ScoreRule.objects.update_or_create(project=project, defaults=vars(rule))


def _draft(layer: DetectionLayer, threshold: float | None = None) -> MitoticCount:
    threshold = layers.threshold_of(layer.model) if threshold is None else threshold
    slide = layer.slide
    return MitoticCount(
        slide=slide, layer=layer, mpp=slide.mpp or 0, threshold=threshold, is_called_invasive=False
    )


def placed_count(slide: Slide) -> MitoticCount | None:
    return slide.mitotic_counts.filter(mpp=slide.mpp or 0).order_by("pk").last()


def _latest(slide: Slide, marked: Marked | None, layer_id: int | None) -> Counting | None:
    """What a pathologist placed last, on whatever layer; else the layer's hot spot."""
    if stored := placed_count(slide):
        return Counting(stored, marked)
    offered = layers.searched_layers().filter(slide=slide)
    if not (layer := (offered.filter(pk=layer_id) if layer_id else offered).first()):
        return None
    automatic = Counting(_draft(layer), marked)
    automatic.lay_fields(layer, None)
    return automatic


def count_of(user: User, slide_id: int, layer_id: int | None) -> CountResult | None:
    slide = slide_for(user, slide_id)
    latest = _latest(slide, marked_slide(user, slide), layer_id)
    return latest.result() if latest else None


def place_count(user: User, slide_id: int, choice: CountChoice) -> CountResult:
    slide = slide_for(user, slide_id, Role.ANNOTATOR)
    if not (layer := layers.searched_layers().filter(slide=slide, pk=choice.layer).first()):
        raise BadInput("The slide has no such layer of detections.")
    stored = _draft(layer, choice.threshold)
    stored.user, stored.is_called_invasive = user, choice.is_called_invasive
    marked = marked_slide(user, slide)
    placed, before = Counting(stored, marked), choice.centres and _latest(slide, marked, layer.pk)
    if (
        before
        and before.stored.layer == layer
        and choice.centres == [each.centre for each in before.result().fields]
    ):
        stored.fields = before.stored.fields
    else:
        placed.lay_fields(layer, choice.centres)
    placed.save()
    return placed.result()


def count_rows(user: User, project_id: int) -> Iterator[list[object]]:
    """A header, and a row for each slide that has a count or a layer."""
    project = project_for(user, project_id, Role.VIEWER)
    marked = marked_slides(user, project.pk)
    measures = ["figures", "per mm2", *KINDS[1:], "no subtype", "ratio", "ratio low", "ratio high"]
    sides = [f"{side} {name}" for side in ("confirmed", "unconfirmed") for name in measures]
    first = ["file", "case", "model", "threshold", "placed by", "fields", "mm2", "invasive"]
    yield [*first, "Nottingham score", *sides, "remarks", "rule"]
    slides = Slide.objects.listed().filter(project=project).defer("levels", "tile_profile")
    for slide in slides.exclude(detection_layers=None, mitotic_counts=None).order_by("name"):
        if not (latest := _latest(slide, marked.get(slide.pk), None)):
            continue
        found = latest.result()
        row: list[object] = [slide.name, slide.case, found.model_name, found.threshold]
        row += [found.placed_by or "automatic", len(found.fields), found.mm2]
        row += ["yes" if found.is_called_invasive else "not said", found.score]
        remarks = [found.short_of_area, found.no_score_because]
        for side, each in (("Confirmed", found.confirmed), ("Unconfirmed", found.unconfirmed)):
            row += [
                each.count,
                each.per_mm2,
                *(each.by_kind.get(k, 0) for k in (*KINDS[1:], MITOSIS)),
            ]
            row += [each.ratio, each.ratio_low, each.ratio_high]
            remarks.append(each.no_ratio_because and f"{side}: {each.no_ratio_because}")
        yield [*row, " ".join(filter(None, remarks)), found.rule]
