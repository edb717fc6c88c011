import shutil
from collections.abc import Collection, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path

from django.conf import settings as django_settings
from django.db import transaction

from coverslip.accounts.models import User
from coverslip.errors import BadInput, Conflict, Forbidden, NotFound
from coverslip.jobs import operations as jobs
from coverslip.jobs.models import Job, Queue
from coverslip.projects.access import fetch, project_for
from coverslip.projects.models import Role
from coverslip.projects.operations import clean_name
from coverslip.slides.models import Slide
from coverslip.words import count
from coverslip_inference.dcis.recipes import RNN_RECIPE
from coverslip_inference.learning.settings import with_changes
from coverslip_inference.runs import plans
from coverslip_inference.runs.models import Snapshot, TrainedModel
from coverslip_inference.runs.recipes import configure, family_of, stored_settings

# What a model's weights depend on, and so what one that begins with them must keep.
INHERITED = ("encoder", "second_encoder", "subtype_encoder", "mpp", "patch", "width")


def model_for(user: User, model_id: int, needed: Role = Role.VIEWER) -> TrainedModel:
    return fetch(user, TrainedModel.objects.select_related("job"), model_id, needed)


def finished(model: TrainedModel) -> TrainedModel:
    _ = model.facts
    return model


def runnable(model: TrainedModel) -> TrainedModel:
    if model.recipe == model.family.imported_recipe:
        raise Conflict(
            f"'{model.name}' is a set of imported predictions; it has no weights to run."
        )
    return finished(model)


def model_named(name: str, project_id: int | None) -> TrainedModel:
    models = TrainedModel.objects.filter(name=name)
    found = list(models.filter(project_id=project_id) if project_id else models)
    if not found:
        raise NotFound(f"There is no model '{name}'{' in that project' if project_id else ''}.")
    if len(found) > 1:
        raise Conflict(f"Several projects have a model '{name}'. Name one with --project.")
    return finished(found[0])


def free_name(user: User, project_id: int, name: str) -> str:
    """A model that failed gives its name up."""
    name = clean_name(name, "model")
    if earlier := TrainedModel.objects.filter(project_id=project_id, name=name).first():
        if earlier.card or earlier.job.state in Job.UNFINISHED:
            raise Conflict(f"The project already has a model called '{name}'.")
        delete_model(user, earlier.pk)
    return name


def is_folder(setting: str, value: object) -> bool:
    return setting.endswith("encoder") and Path(str(value)).is_absolute()


def order_of(
    user: User,
    project_id: int,
    *,
    recipe: str,
    settings: Mapping[str, str],
    slides: Collection[int] | None = None,
    parent: int | None = None,
) -> plans.Order:
    """With a parent, the settings are its own unless they are given."""
    project = project_for(user, project_id, Role.VIEWER)
    if any(is_folder(*pair) for pair in settings.items()) and not user.is_admin:
        raise Forbidden("Only an administrator may name a folder on the server as the encoder.")
    if parent is None:
        return plans.Order(user, project.pk, recipe, configure(recipe, settings), slides)
    first = runnable(model_for(user, parent))
    fitting = {first.recipe, RNN_RECIPE if first.recipe == "ws-x10" else None}
    if first.project_id != project.pk or recipe not in fitting:
        raise BadInput(
            f"A {recipe} model cannot begin with '{first.name}', a {first.recipe} model."
        )
    chosen = with_changes(stored_settings(recipe, first.settings), settings)
    if changed := [n for n in INHERITED if getattr(chosen, n, None) != first.settings.get(n)]:
        raise BadInput(f"A model that begins with '{first.name}' must keep its {changed[0]}.")
    return plans.Order(user, project.pk, recipe, chosen, slides, first)


def draft(order: plans.Order) -> plans.Draft:
    drafted: plans.Draft = family_of(order.recipe).part("snapshots.draft")(order)
    drafted.plan.expected_seconds = plans.on_this_server(order, drafted.seconds_on_two_cores)
    return drafted


def start_training(order: plans.Order, name: str, kind: str = "train") -> TrainedModel:
    project = project_for(order.user, order.project_id, Role.OWNER)
    drafted = draft(order)
    if drafted.plan.obstacles:
        raise BadInput(" ".join(drafted.plan.obstacles))
    entries = [asdict(entry) for entry in drafted.entries]
    with transaction.atomic():
        name = free_name(order.user, project.pk, name)
        snapshot = Snapshot.objects.create(
            project=project,
            slides=entries,
            chosen=None if order.slides is None else sorted(order.slides),
            notes=drafted.plan.notes,
            parent_name=order.parent.name if order.parent else "",
            seconds_on_two_cores=drafted.seconds_on_two_cores,
        )
        return TrainedModel.objects.create(
            project=project,
            name=name,
            recipe=order.recipe,
            settings=asdict(drafted.settings),
            snapshot=snapshot,
            parent=order.parent,
            job=jobs.submit(order.user, project.pk, kind, title=f"Train {name}", queue=Queue.LONG),
        )


@transaction.atomic
def resume_training(user: User, model_id: int) -> TrainedModel:
    model = model_for(user, model_id, Role.OWNER)
    if model.card or model.job.state in Job.UNFINISHED:
        raise Conflict("Only training that failed or was cancelled can resume.")
    old = model.job
    model.job = jobs.submit(
        user, model.project_id, old.kind, title=old.title, queue=Queue(old.queue), **old.arguments
    )
    model.save(update_fields=["job"])
    return model


def features_root() -> Path:
    return Path(django_settings.DATA_DIR, "features")


@transaction.atomic
def delete_model(user: User, model_id: int) -> None:
    """Its layers and evaluations go with it. People's work does not."""
    model = model_for(user, model_id, Role.OWNER)
    jobs.cancel(user, model.job_id)
    feature_sets, folders = set((model.card or {}).get("feature_sets", ())), [model.folder]
    snapshot = model.snapshot
    model.delete()
    snapshot.delete()
    others = TrainedModel.objects.filter(card__has_key="feature_sets")
    feature_sets = feature_sets.difference(*others.values_list("card__feature_sets", flat=True))
    folders += [features_root() / name for name in feature_sets]
    for folder in folders:
        transaction.on_commit(partial(shutil.rmtree, folder, ignore_errors=True))


@transaction.atomic
def start_prediction(
    user: User,
    model_id: int,
    slide_ids: Collection[int] | None,
    kind: str = "predict",
    **arguments: object,
) -> Job:
    """Score the given slides, or all of the project's."""
    model = runnable(model_for(user, model_id, Role.ANNOTATOR))
    slides = Slide.objects.listed().filter(project_id=model.project_id)
    known = set(slides.values_list("pk", flat=True))
    ids = known if slide_ids is None else set(slide_ids)
    if not ids or ids - known:
        raise BadInput("Choose slides of the model's project.")
    return jobs.submit(
        user,
        model.project_id,
        kind,
        title=f"Run {model.name} on {count(len(ids), 'slide')}",
        queue=Queue.SHORT if len(ids) == 1 else Queue.BATCH,
        model_id=model.pk,
        slide_ids=sorted(ids),
        **arguments,
    )
