"""The labels that an evaluation keeps."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import shapely

from coverslip.accounts.models import User
from coverslip.errors import BadInput
from coverslip.slides.models import Slide, Split
from coverslip.tables import fold
from coverslip_annotations.regions.models import Shape
from coverslip_inference.detections.marks import marked_slides
from coverslip_inference.detections.snapshots import settle_crop_splits
from coverslip_inference.mitosis.labels import Figure
from coverslip_inference.review.models import Correction, Evaluation
from coverslip_inference.runs.cards import Past
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.recipes import TUMOUR
from coverslip_inference.tumours.snapshots import diagnosis_among

SEEN = "The model was trained or tuned on its case."


@dataclass
class FrozenLabel:
    slide: int
    name: str
    case: str
    diagnosis: str
    left_out_because: str | None
    site: str = ""
    specimen: str = ""
    outlines: list[str] = field(default_factory=list)  # GeoJSON: the verified ones of its diagnosis
    figures: list[Figure] = field(default_factory=list)
    complete: str = ""  # GeoJSON
    is_corrected: bool = False  # since someone saw a model's output for it

    @staticmethod
    def stored(data: dict[str, Any]) -> "FrozenLabel":
        figures = [Figure(**each) for each in data.get("figures", ())]
        return replace(FrozenLabel(**data), figures=figures)

    @property
    def truth(self) -> object:
        return (
            self.diagnosis,
            self.complete,
            [(f.x, f.y, f.is_mitosis, f.level_1, f.level_2) for f in self.figures],
        )


def labels_of(evaluation: Evaluation) -> dict[int, FrozenLabel]:
    return {each["slide"]: FrozenLabel.stored(each) for each in evaluation.labels}


@dataclass(frozen=True)
class Choice:
    """Slides by id, or else a split."""

    split: str
    slides: Collection[int] | None
    is_for_learning: bool

    def takes(self, slide: Slide, split: str) -> bool:
        if self.slides is not None:
            return slide.pk in self.slides
        return split == self.split or (not split and self.split == Split.TRAIN)


def freeze(user: User, model: TrainedModel, choice: Choice) -> list[FrozenLabel]:
    rows = Slide.objects.listed().filter(project_id=model.project_id)
    slides = list(rows.defer("levels", "tile_profile", "metadata").order_by("name", "pk"))
    if set(choice.slides or ()) - {slide.pk for slide in slides}:
        raise BadInput("Choose slides of the model's project.")
    labelled = _diagnoses if model.family is TUMOUR else _marks
    past, corrected, labels = Past(model), _corrected(model), []
    earlier = _earlier_truths(model)
    for slide, label in labelled(user, model, slides, choice):
        if not choice.is_for_learning and past.has_seen(label.case, slide.digest):
            label.left_out_because = label.left_out_because or SEEN
        label.site, label.specimen = slide.site, slide.specimen
        label.is_corrected = (
            slide.pk in corrected or earlier.get(slide.pk, label.truth) != label.truth
        )
        labels.append(label)
    return labels


def _corrected(model: TrainedModel) -> set[int]:
    ours = {"slide__project_id": model.project_id}
    verified = Correction.objects.filter(
        state=Correction.State.VERIFIED, verdict__slide__project_id=model.project_id
    )
    is_tumour = model.family is TUMOUR
    accepted = Shape.objects.live().filter(origin=Shape.Origin.MODEL, **ours)
    accepted = accepted.filter(kind=Shape.Kind.AREA if is_tumour else Shape.Kind.POINT)
    return {
        *verified.filter(verdict__item__is_figure=not is_tumour).values_list(
            "verdict__slide", flat=True
        ),
        *accepted.values_list("slide", flat=True).distinct(),
    }


def _earlier_truths(model: TrainedModel) -> dict[int, object]:
    """What each slide's labels were when a model's errors on it were first shown."""
    family = model.family
    done = Evaluation.objects.filter(model__project_id=model.project_id, result__isnull=False)
    done = done.filter(model__recipe__in=[*family.recipes, family.imported_recipe])
    return {
        label.slide: label.truth
        for evaluation in done.only("labels").order_by("-pk").iterator(1)
        for label in labels_of(evaluation).values()
        if not label.left_out_because
    }


def _diagnoses(
    user: User, model: TrainedModel, slides: list[Slide], choice: Choice
) -> Iterator[tuple[Slide, FrozenLabel]]:
    classes, outlines = model.classes, defaultdict(list)
    areas = Shape.objects.live().filter(slide__project_id=model.project_id, kind=Shape.Kind.AREA)
    verified = areas.filter(is_verified=True).exclude(label=None).order_by("pk")
    for slide_id, name, geometry in verified.values_list("slide", "label__name", "geometry"):
        outlines[slide_id, fold(name)].append(geometry)
    for slide in slides:
        if choice.takes(slide, slide.split):
            diagnosis = diagnosis_among(classes, slide.diagnosis)
            reason = None if diagnosis else f"Its diagnosis is none of {', '.join(classes.names)}."
            label = FrozenLabel(
                slide.pk, slide.name, slide.case_key, diagnosis or slide.diagnosis, reason
            )
            if diagnosis in classes.lesions:
                label.outlines = outlines[slide.pk, fold(slide.diagnosis)]
            yield slide, label


def _marks(
    user: User, model: TrainedModel, slides: list[Slide], choice: Choice
) -> Iterator[tuple[Slide, FrozenLabel]]:
    """A detector is judged in completely labelled areas, and a crop judges subtypes alone."""
    marked = marked_slides(user, model.project_id)
    settle_crop_splits(list(marked.values()), {slide.case_key: slide.split for slide in slides})
    only_subtypes = model.recipe == "subtype"
    takes_crops = model.recipe != model.family.imported_recipe and len(model.facts["classes"]) > 1
    crops = [each.slide for each in marked.values() if each.slide.is_crop]
    for slide in [*slides, *(crops if takes_crops or only_subtypes else ())]:
        own = marked.get(slide.pk)
        if not choice.takes(slide, own.split if own else slide.split):
            continue
        label = FrozenLabel(slide.pk, slide.name, own.case if own else slide.case_key, "", None)
        label.figures = own.figures if own else []
        if only_subtypes or slide.is_crop:
            if not any(figure.level_1 for figure in label.figures):
                label.left_out_because = "It has no figure with an agreed subtype."
        elif own and own.complete:
            label.complete = shapely.to_geojson(own.complete)
        else:
            label.left_out_because = "It has no completely labelled area."
        yield slide, label
