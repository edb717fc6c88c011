from collections.abc import Callable
from typing import Any

from coverslip.errors import NotFound, Refusal
from coverslip.jobs.running import Run
from coverslip.slides.models import Slide
from coverslip_inference.runs import archives
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.prediction import each_slide, predictor_for
from coverslip_inference.runs.training import ModelRun
from coverslip_inference.tiling.grid import Progress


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


def over_slides(
    run: Run, model_id: int, slide_ids: list[int], work: Callable[[Slide, Progress], object]
) -> dict[str, Any]:
    rows = Slide.objects.live().filter(project_id=run.job.project_id).order_by("name")
    wanted = set(slide_ids)
    slides = [slide for slide in rows.defer("levels", "tile_profile") if slide.pk in wanted]
    made = each_slide(work, slides, run.report)
    problems = [str(result) for _, result in made if isinstance(result, Refusal)]
    return {"model": model_id, "scored": len(slides) - len(problems), "problems": problems}


def predict_job(run: Run, *, model_id: int, slide_ids: list[int]) -> dict[str, Any]:
    return over_slides(run, model_id, slide_ids, predictor_for(surviving_model(pk=model_id)).layer)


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
