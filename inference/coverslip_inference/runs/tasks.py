from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from coverslip.errors import NotFound, Refusal, UnreadableSlide
from coverslip.jobs.models import Job
from coverslip.jobs.parts import Part, spread
from coverslip.jobs.running import Report, Run
from coverslip.slides.models import Slide
from coverslip_inference.runs import archives
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.prediction import each_slide, predictor_for, scored, warm_predictor
from coverslip_inference.runs.spreading import scan_portion
from coverslip_inference.runs.training import ModelRun
from coverslip_inference.tiling.grid import Place, Progress


def surviving_model(**lookup: Any) -> TrainedModel:
    model = TrainedModel.objects.filter(**lookup).first()
    if model is None:
        raise NotFound("The model has been deleted.")
    return model


def train_job(run: Run) -> dict[str, Any]:
    model = surviving_model(job=run.job)
    if model.card is None:
        model.family.part("training.train")(ModelRun(run, model), run.report)
    return {"model": model.pk}


def a_part_each(
    run: Run, kind: str, slides: Sequence[Slide], report: Report, **arguments: Any
) -> Iterator[tuple[Slide, Job]]:
    """Runs a job of this kind for each slide, on all the workers that are free."""
    parts = [Part(slide.name, {**arguments, "slide_ids": [slide.pk]}) for slide in slides]

    def progress(share: float) -> None:
        number = min(int(share * len(slides)), len(slides) - 1)
        report(share, f"{slides[number].name} ({number + 1} of {len(slides)})")

    return zip(slides, spread(run, kind, parts, progress), strict=True)


def over_slides(run: Run, work: Callable[[Slide, Progress], object]) -> dict[str, Any]:
    """For a job with `model_id` and `slide_ids`. A slide fails alone, even one that crashes."""
    arguments = dict(run.job.arguments)
    model_id, wanted = arguments["model_id"], set(arguments.pop("slide_ids"))
    rows = Slide.objects.live().filter(project_id=run.job.project_id).order_by("name", "pk")
    if len(wanted) == 1:
        made = list(each_slide(work, list(rows.filter(pk__in=wanted)), run.report))
        problems = [str(result) for _, result in made if isinstance(result, Refusal)]
        return scored(model_id, len(made) - len(problems), problems)
    slides = [slide for slide in rows.only("name") if slide.pk in wanted]
    count, problems = 0, []
    for slide, part in a_part_each(run, run.job.kind, slides, run.report, **arguments):
        result = part.result or scored(model_id, 0, [f"{slide.name}: {part.message}"])
        count += result["scored"]
        problems += result["problems"]
    return scored(surviving_model(pk=model_id).pk, count, problems)


def predict_job(run: Run, *, model_id: int, slide_ids: list[int]) -> dict[str, Any]:
    return over_slides(run, partial(warm_predictor(surviving_model(pk=model_id)).layer, run=run))


def scan_job(
    run: Run, *, model_id: int, slide_id: int, mpp: float, places: list[Place]
) -> dict[str, str] | None:
    """Its result is what is wrong with the slide. It fails only by a fault of the server's."""
    slide = Slide.objects.filter(pk=slide_id).first()
    if slide is None:
        raise NotFound("The slide has been deleted.")
    try:
        scan_portion(run, warm_predictor(surviving_model(pk=model_id)), slide, mpp, places)
    except UnreadableSlide as error:
        return {"problem": str(error)}
    return None


def check_import_job(run: Run) -> dict[str, Any]:
    """An imported model is published only once its weights have fitted its network."""
    model = surviving_model(job=run.job)
    if model.card is None:
        model.card = archives.card_in(model.weights_file)
        with archives.refusing(model.name):
            _ = predictor_for(model).network
        with run.publishing():
            model.save(update_fields=["card"])
    return {"model": model.pk}
