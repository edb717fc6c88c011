import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import shapely

from coverslip.errors import BadInput, NotFound, Refusal
from coverslip.files import publishing
from coverslip.jobs.running import PartFailed, Report, Run, part_of
from coverslip.slides.models import Slide, Split
from coverslip.slides.reading.reader import SlideReader
from coverslip_annotations.agreement.tally import MISSING
from coverslip_annotations.studies.design import Design
from coverslip_inference.detections.layers import StoredLayer, searched_layers
from coverslip_inference.detections.models import DetectionLayer
from coverslip_inference.detections.prediction import Predictor as MitosisPredictor
from coverslip_inference.metrics.detection import MATCH_MICRONS
from coverslip_inference.metrics.mitoses import MitosisArrays
from coverslip_inference.mitosis.labels import KINDS, SUBTYPES, kinds_of, places_of
from coverslip_inference.review import mitosis_results, slide_results
from coverslip_inference.review.freezing import Choice, FrozenLabel, labels_of
from coverslip_inference.review.items import LeftOut
from coverslip_inference.review.models import Evaluation, ModelReading
from coverslip_inference.review.operations import new_evaluation
from coverslip_inference.runs.cards import Past
from coverslip_inference.runs.models import Layer, TrainedModel
from coverslip_inference.runs.prediction import (
    NOT_IMPORTED,
    each_slide,
    known_scale,
    warm_predictor,
)
from coverslip_inference.runs.recipes import TUMOUR
from coverslip_inference.runs.spreading import spread_scan
from coverslip_inference.runs.tasks import a_part_each, surviving_model
from coverslip_inference.runs.training import ModelRun
from coverslip_inference.tiling.grid import Progress
from coverslip_inference.tumours.layers import current_layers

TRAINING_SHARE = 0.7


class NoTissue(Refusal):
    pass


def _slide_outcomes(
    run: Run,
    model: TrainedModel,
    labels: dict[int, FrozenLabel],
    slides: list[Slide],
    report: Report,
) -> Iterator[tuple[Slide, object]]:
    def stored() -> dict[int, Layer]:
        return {layer.slide_id: layer for layer in current_layers().filter(model=model)}

    layers, problems = stored(), {}
    unscored = [slide for slide in slides if slide.pk not in layers]
    if model.recipe == TUMOUR.imported_recipe:
        problems = {slide.pk: NOT_IMPORTED for slide in unscored}
    elif unscored:
        for slide, part in a_part_each(run, "predict", unscored, report, model_id=model.pk):
            if part.result is None:  # A fault of the server's must not pass for one of a slide's.
                raise PartFailed(f"{slide.name}: {part.message}")
            problems[slide.pk] = " ".join(part.result["problems"])
        layers = stored()
    for slide in slides:
        if (layer := layers.get(slide.pk)) is None:
            yield slide, Refusal(problems.get(slide.pk) or "it was changed or binned meanwhile.")
        elif layer.status == Layer.Status.NO_TISSUE:
            yield slide, NoTissue()
        else:
            layer.slide = slide
            yield slide, slide_results.slide_outcome(labels[slide.pk], layer)


def _mitosis_part(
    run: Run, predictor: Any, label: FrozenLabel, slide: Slide, on_progress: Progress
) -> object:
    model, mpp = predictor.model, known_scale(slide.name, slide.mpp)
    judging = mitosis_results.Judging(label, mpp, model.thresholds)
    if not label.complete:
        points = places_of(judging.subtyped_figures())
        return judging.of_subtypes(
            predictor.subtypes_at(SlideReader(slide.present_file()), mpp, points)
        )
    whole = searched_layers().filter(model=model, slide=slide, scope=DetectionLayer.Scope.TISSUE)
    if layer := whole.first():
        return judging.of_detections(StoredLayer(layer).rows)
    predictor.refuse_if_imported(slide)
    area = shapely.from_geojson(label.complete).buffer(MATCH_MICRONS / mpp)
    reader = SlideReader(slide.present_file())
    scan = spread_scan(run, predictor, slide, reader, mpp)
    found = predictor.detect(reader, mpp, area, on_progress, scan)
    if found is None:
        raise NoTissue
    return judging.of_detections(found)


def evaluate(run: Run, evaluation: Evaluation, report: Report) -> None:
    """Every slide ends up counted, or left out by name with the reason."""
    model, labels = evaluation.model, labels_of(evaluation)
    rows = Slide.objects.filter(project_id=model.project_id).defer("levels", "tile_profile")
    wanted = {pk for pk, label in labels.items() if not label.left_out_because}
    slides = [slide for slide in rows.order_by("name", "pk") if slide.pk in wanted]
    if model.family is TUMOUR:
        outcomes = _slide_outcomes(run, model, labels, slides, report)
    else:
        judge = partial(_mitosis_part, run, warm_predictor(model))
        outcomes = each_slide(lambda s, progress: judge(labels[s.pk], s, progress), slides, report)
    parts: dict[int, Any] = {}
    for slide, part in outcomes:
        if isinstance(part, NoTissue):
            labels[slide.pk].left_out_because = "No tissue was found in it."
        elif isinstance(part, Refusal):
            labels[
                slide.pk
            ].left_out_because = f"It failed: {str(part).removeprefix(f'{slide.name}: ')}"
        else:
            parts[slide.pk] = part

    result: slide_results.EvaluationResult | mitosis_results.MitosisResult
    counted, with_figures = list(parts.values()), not evaluation.is_for_learning
    if model.family is TUMOUR:
        result = slide_results.summarise(
            counted, labels, model.classes, model.thresholds, with_figures=with_figures
        )
    else:
        nothing = mitosis_results.Judging(FrozenLabel(0, "", "", "", None), 1, model.thresholds)
        empty = nothing.of_subtypes(np.empty((0, len(SUBTYPES))))
        arrays = MitosisArrays.joined([part.arrays for part in (empty, *counted)])
        with publishing(evaluation.arrays_file) as draft:
            np.savez(draft, **vars(arrays))
        result = mitosis_results.summarise(counted, arrays, model, with_figures=with_figures)
    result.left_out = [
        LeftOut(pk, label.name, label.left_out_because or "It has been deleted.")
        for pk, label in labels.items()
        if pk not in parts
    ]
    result.corrected = [labels[pk].name for pk in parts if labels[pk].is_corrected]
    evaluation.result = json.loads(json.dumps(result, default=vars))  # asdict takes far longer.
    with run.publishing():
        evaluation.save(update_fields=["result"])


def evaluate_job(run: Run) -> dict[str, int]:
    evaluation = Evaluation.objects.filter(job=run.job).first()
    if evaluation is None:
        raise NotFound("The model has been deleted.")
    if evaluation.result is None:
        evaluate(run, evaluation, run.report)
    return {"evaluation": evaluation.pk}


def learn_again_job(run: Run) -> dict[str, Any]:
    """Trains, then evaluates the old and the new model on the test split as it is now."""
    model = surviving_model(job=run.job)
    if model.card is None:
        model.family.part("training.train")(
            ModelRun(run, model), part_of(run.report, 0, TRAINING_SHARE)
        )
    both = list(Evaluation.objects.filter(job=run.job).order_by("pk"))
    if not both and model.parent:
        choice = Choice(Split.TEST, None, is_for_learning=False)
        try:
            both = [new_evaluation(run.job.user, each, choice) for each in (model.parent, model)]
        except BadInput as error:
            return {"model": model.pk, "not_compared_because": str(error)}
        with run.publishing():
            for evaluation in both:
                evaluation.job = run.job
                evaluation.save()
    for number, evaluation in enumerate(both):
        if evaluation.result is None:
            rest = part_of(run.report, TRAINING_SHARE, 1)
            evaluate(run, evaluation, part_of(rest, number / 2, (number + 1) / 2))
    return {"model": model.pk, "evaluations": [evaluation.pk for evaluation in both]}


def read_study_job(run: Run) -> dict[str, int]:
    reading = ModelReading.objects.filter(job=run.job).first()
    if reading is None:
        raise NotFound("The model has been deleted.")
    model, tree = reading.model, Design.stored(reading.study.design).tree
    items = list(
        reading.study.items.filter(number__gte=0).select_related("slide").order_by("number")
    )
    predictor, past = MitosisPredictor(model), Past(model)
    by_slide: dict[Slide, list[Any]] = {}
    for item in items:
        case = (item.slide.case or item.case).casefold() or item.slide.case_key
        if not past.has_seen(case, item.slide.digest):
            by_slide.setdefault(item.slide, []).append(item)
    answers = np.full(len(items), MISSING, np.int8)

    def answer(slide: Slide, _: Progress) -> None:
        own, mpp = by_slide[slide], known_scale(slide.name, slide.mpp)
        points = np.array([(item.x, item.y) for item in own])
        scores = predictor.subtypes_at(SlideReader(slide.present_file()), mpp, points)
        rows = np.column_stack([points, np.ones(len(own)), scores]).astype(np.float32)
        for item, kind in zip(own, kinds_of(rows, model.thresholds), strict=True):
            code = tree.code(KINDS[kind])
            answers[item.number] = MISSING if code is None else code

    failed = [s for s, done in each_slide(answer, list(by_slide), run.report) if done is not None]
    reading.answers = answers.tobytes()
    reading.seen_items = len(items) - sum(map(len, by_slide.values()))
    with run.publishing():
        reading.save(update_fields=["answers", "seen_items"])
    return {"failed_slides": len(failed)}
