"""Starting an evaluation, and going round the loop again."""

import re
from collections.abc import Collection
from dataclasses import asdict
from itertools import count

from django.db import transaction

from coverslip.accounts.models import User
from coverslip.errors import BadInput, Conflict
from coverslip.jobs.models import Job, Queue
from coverslip.jobs.operations import submit
from coverslip.projects.access import fetch
from coverslip.projects.models import Role
from coverslip.slides.models import Slide, Split
from coverslip_inference.review.freezing import Choice, freeze
from coverslip_inference.review.models import Evaluation, Verdict
from coverslip_inference.runs import operations as runs
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.recipes import MITOSIS, defaults_of

EPOCHS_AGAIN_SHARE = 1 / 3


def evaluation_for(user: User, evaluation_id: int, needed: Role = Role.VIEWER) -> Evaluation:
    rows = Evaluation.objects.select_related("model")
    return fetch(user, rows, evaluation_id, needed, via="model__project_id")


def finished_evaluation(user: User, evaluation_id: int, needed: Role = Role.VIEWER) -> Evaluation:
    evaluation = evaluation_for(user, evaluation_id, needed)
    if evaluation.result is None:
        raise Conflict("The evaluation has not finished.")
    return evaluation


def new_evaluation(user: User, model: TrainedModel, choice: Choice) -> Evaluation:
    """Unsaved, and without its job."""
    evaluation = Evaluation(
        model=model,
        split=choice.split if choice.slides is None else "",
        is_for_learning=choice.is_for_learning,
    )
    labels = freeze(user, model, choice)
    if not labels:
        raise BadInput(f"The project has no slide in the {choice.split} split.")
    if all(label.left_out_because for label in labels):
        example = f"{labels[0].name}: {labels[0].left_out_because}"
        raise BadInput(f"None of {evaluation.title} can be counted. {example}")
    evaluation.labels = [asdict(label) for label in labels]
    return evaluation


def start_evaluation(
    user: User,
    model_id: int,
    split: Split,
    slides: Collection[int] | None = None,
    *,
    for_learning: bool = False,
) -> Evaluation:
    model = runs.finished(runs.model_for(user, model_id, Role.REVIEWER))
    if for_learning and (split != Split.TRAIN or slides is not None):
        raise BadInput("The queue to learn from is of the train split. Evaluate the pool as usual.")
    if slides is not None and not slides:
        raise BadInput("Choose at least one slide.")
    evaluation = new_evaluation(user, model, Choice(split, slides and set(slides), for_learning))
    title = f"Evaluate {model.name} on {evaluation.title}"
    with transaction.atomic():
        evaluation.job = submit(user, model.project_id, "evaluate", title=title, queue=Queue.BATCH)
        evaluation.save()
    return evaluation


def _slides_again(model: TrainedModel) -> set[int] | None:
    """Those that were chosen for the model, and those with hard examples from its reviews."""
    if model.snapshot.chosen is None:
        return None
    taught = Verdict.objects.filter(evaluation__model=model).exclude(hard_example=None)
    listed = Slide.objects.listed().filter(project_id=model.project_id)
    wanted = {*model.snapshot.chosen, *taught.values_list("slide", flat=True)}
    return wanted.intersection(listed.values_list("pk", flat=True))


def learn_again(user: User, model_id: int) -> TrainedModel:
    """A new snapshot and a model that begins with this one. Its job then evaluates both."""
    model = runs.runnable(runs.model_for(user, model_id, Role.OWNER))
    settings = {}
    if model.family is MITOSIS:
        usual = round(defaults_of(model.recipe).max_epochs * EPOCHS_AGAIN_SHARE)
        settings["max_epochs"] = str(min(usual, model.settings["max_epochs"]))
    order = runs.order_of(
        user,
        model.project_id,
        recipe=model.recipe,
        settings=settings,
        slides=_slides_again(model),
        parent=model.pk,
    )
    stem = re.sub(r", round \d+$", "", model.name)[:180]
    in_use = model.project.trained_models.exclude(
        job__state__in=[Job.State.FAILED, Job.State.CANCELLED]
    )
    taken = set(in_use.values_list("name", flat=True))
    name = next(name for number in count(2) if (name := f"{stem}, round {number}") not in taken)
    return runs.start_training(order, name, "learn-again")
