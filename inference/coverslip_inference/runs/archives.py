"""A model as one file: its weights as safetensors, with its card in the header."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any, BinaryIO

from django.db import transaction
from rest_framework.exceptions import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from coverslip.accounts.models import User
from coverslip.api import validated
from coverslip.errors import BadInput, Conflict, Refusal, TooLarge
from coverslip.files import publishing
from coverslip.jobs import operations as jobs
from coverslip.jobs.models import Queue
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip_inference.runs import operations
from coverslip_inference.runs.cards import EpochLosses, WholeCard, case_hash
from coverslip_inference.runs.models import Snapshot, TrainedModel
from coverslip_inference.runs.recipes import configure

FORMAT = 1
HEADER_KEY = "coverslip_model"
SUFFIX = ".coverslip"
MAX_BYTES = 10 * 10**9
# These speak of this server, or name patients' slides.
LEFT_BEHIND = ("without_tissue", "snapshot", "pace", "feature_sets")


def exported(user: User, model_id: int) -> tuple[str, bytes]:
    """The file's name and content. Case names leave only as hashes."""
    model = operations.model_for(user, model_id, Role.OWNER)
    card = {name: value for name, value in model.facts.items() if name not in LEFT_BEHIND}
    if model.recipe == model.family.imported_recipe:
        raise Conflict("Imported predictions have no weights to export.")
    card["case_hashes"] = sorted({*card.get("case_hashes", ()), *map(case_hash, card["cases"])})
    card["cases"] = []
    card["settings"] = {
        name: PurePath(value).name if operations.is_folder(name, value) else value
        for name, value in model.settings.items()
    }
    header = {HEADER_KEY: json.dumps({"format": FORMAT, "card": card, "history": model.history})}
    return f"{model.name}{SUFFIX}", save(load_file(model.weights_file), header)


@contextmanager
def refusing(name: str) -> Iterator[None]:
    try:
        yield
    except Refusal as error:
        raise BadInput(f"{name}: {error}") from error
    except (
        SafetensorError,
        ValidationError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise BadInput(f"{name}: it is damaged, or no model that Coverslip exported.") from error


def _header(path: Path) -> dict[str, Any]:
    with safe_open(path, "np") as file:
        header = dict(json.loads(file.metadata()[HEADER_KEY]))
    if header["format"] > FORMAT:
        raise BadInput("a newer Coverslip exported it. Upgrade first.")
    return header


def card_in(path: Path) -> dict[str, Any]:
    return asdict(validated(WholeCard, _header(path)["card"]))


def import_model(
    user: User, project_id: int, file_name: str, content: BinaryIO, name: str = ""
) -> TrainedModel:
    project = project_for(user, project_id, Role.OWNER)
    if content.seek(0, 2) > MAX_BYTES:
        raise TooLarge(f"{file_name}: a model may have at most {MAX_BYTES // 10**9} GB.")
    content.seek(0)
    model = TrainedModel(project=project)
    try:
        with publishing(model.weights_file) as draft, draft.open("wb") as copy:
            shutil.copyfileobj(content, copy)
        with refusing(file_name):
            card = card_in(model.weights_file)
            model.recipe = card["recipe"]
            model.settings = asdict(configure(model.recipe, card["settings"]))
            history = _header(model.weights_file)["history"]
            model.history = [asdict(validated(EpochLosses, epoch)) for epoch in history]
        with transaction.atomic():
            model.name = operations.free_name(user, project.pk, name or card["name"])
            model.snapshot = Snapshot.objects.create(project=project, slides=[])
            model.job = jobs.submit(
                user, project.pk, "import-model", title=f"Import {model.name}", queue=Queue.SHORT
            )
            model.save()
    except BaseException:
        shutil.rmtree(model.folder, ignore_errors=True)
        raise
    return model
