"""What every recipe's run shares: epochs with checkpoints, and the card that ends it."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import nn

from coverslip.errors import BadInput
from coverslip.files import publishing
from coverslip.jobs.recovery import patiently
from coverslip.jobs.running import Report, Run, part_of
from coverslip.slides.models import Slide, Split
from coverslip.slides.reading.reader import SlideReader
from coverslip.slides.reading.source import Box
from coverslip_inference.learning import checkpoints
from coverslip_inference.learning.device import device_name
from coverslip_inference.learning.encoders import Architecture, architecture_of
from coverslip_inference.learning.training import Epoch, Training
from coverslip_inference.runs.models import TrainedModel
from coverslip_inference.runs.plans import Entry
from coverslip_inference.runs.recipes import stored_settings

CARD_FORMAT = 1


def stored_architecture(model: TrainedModel, setting: str = "encoder") -> Architecture:
    described = model.facts.get("architectures", {}).get(setting)
    return Architecture(**described) if described else Architecture(model.settings[setting])


@dataclass
class ModelRun:
    run: Run
    model: TrainedModel
    _architectures: dict[str, Architecture] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.settings = stored_settings(self.model.recipe, self.model.settings)
        self.parent = self.model.parent
        if self.model.snapshot.parent_name and not self.parent:
            raise BadInput(
                f"It was to begin with {self.model.snapshot.parent_name}, which is gone."
            )
        self._started, self._was_unbroken = time.monotonic(), not self.model.history
        torch.manual_seed(self.settings.seed)

    def encoder(
        self, setting: str = "encoder", *, is_new: bool = False
    ) -> tuple[Architecture, str | None]:
        """Its architecture, and where its first weights come from unless the parent has them."""
        name = self.model.settings[setting]
        inherited = self.parent if not is_new else None
        found = stored_architecture(inherited, setting) if inherited else architecture_of(name)
        self._architectures[setting] = found
        return found, None if inherited else name

    def slides(self, entries: Sequence[Entry]) -> list[tuple[Slide, Callable[[], SlideReader]]]:
        rows = Slide.objects.filter(project_id=self.model.project_id).defer("levels").in_bulk()
        for entry in entries:
            if entry.id not in rows or rows[entry.id].digest != entry.digest:
                raise BadInput(f"{entry.name} has been deleted since training began. Train anew.")
        return [(rows[e.id], partial(SlideReader, rows[e.id].present_file())) for e in entries]

    def show_mined(self, places: Sequence[tuple[int, Box, str, float]]) -> None:
        keys = ("slide", "box", "label", "score")
        self.model.mined = [dict(zip(keys, place, strict=True)) for place in places]
        with self.run.publishing():
            self.model.save(update_fields=["mined"])

    def record(self, stage: str, epochs: Sequence[Epoch]) -> None:
        earlier = [each for each in self.model.history if each.get("stage", "") != stage]
        self.model.history = earlier + [asdict(each) | {"stage": stage} for each in epochs]
        self.model.save(update_fields=["history"])

    def _checkpoint(self, stage: str) -> Path:
        return self.model.folder / f"checkpoint{stage and '-'}{stage}.safetensors"

    def run_epochs(
        self,
        training: Training,
        report: Report,
        stage: str = "",
        after_each: Callable[[], None] = lambda: None,
    ) -> None:
        """From its checkpoint, if it has one. The network ends with its best weights."""
        checkpoint = self._checkpoint(stage)
        best = checkpoints.restore_checkpoint(training, checkpoint) if checkpoint.exists() else {}
        if training.history:
            with self.run.publishing():
                self.record(stage, training.history)
                self.run.job.log(f"Resumed after epoch {len(training.history)}.")
        while not training.reason_to_stop():
            done, expected = len(training.history), training.epochs_expected()
            epoch = training.run_epoch(part_of(report, done / expected, (done + 1) / expected))
            if epoch is training.best:
                best = checkpoints.weights_of(training.network)
            # Not within the transaction, where it would hold up everyone's strokes.
            patiently(self.run.hold)
            checkpoints.save_checkpoint(training, best, checkpoint)
            self.run.got_further()
            with self.run.publishing():
                self.record(stage, training.history)
                self.run.job.log(
                    f"{stage} Epoch {epoch.number} saved after {epoch.seconds:.0f} s. Loss "
                    f"{epoch.training_loss:.3f}, on validation {epoch.validation_loss:.3f}.".strip()
                )
            after_each()
        training.network.load_state_dict(best)

    def publish(
        self, network: nn.Module, entries: Sequence[Entry], facts: Mapping[str, Any]
    ) -> None:
        self.model.card = self._card(network, entries) | dict(facts)
        with (
            publishing(self.model.folder / "card.json") as card,
            publishing(self.model.weights_file) as weights,
        ):
            card.write_text(json.dumps(self.model.card, indent=1))
            checkpoints.save_weights(checkpoints.weights_of(network), weights)
            patiently(self.run.hold)
        with self.run.publishing():
            self.model.save(update_fields=["card"])
        for checkpoint in self.model.folder.glob("checkpoint*"):
            checkpoint.unlink()

    def _card(self, network: nn.Module, entries: Sequence[Entry]) -> dict[str, Any]:
        model, before = self.model, self.parent.facts if self.parent else {}
        profiled = Slide.objects.filter(project_id=model.project_id, has_colour_profile=True)
        converted = len(
            {entry.id for entry in entries} & set(profiled.values_list("pk", flat=True))
        )
        seconds = time.monotonic() - self._started
        card = {
            "format": CARD_FORMAT,
            "name": model.name,
            "recipe": model.recipe,
            "settings": model.settings,
            "architectures": {name: asdict(each) for name, each in self._architectures.items()},
            "began_with": model.snapshot.parent_name,
            "trained_weights": sum(p.numel() for p in network.parameters() if p.requires_grad),
            "colours": f"sRGB: {converted} of {len(entries)} slides were converted from their "
            "scanner's ICC profile, and the others were read as stored",
            "is_synthetic": model.project.is_synthetic or before.get("is_synthetic", False),
            "snapshot": model.snapshot_id,
            "training_slides": sum(entry.split == Split.TRAIN for entry in entries),
            "validation_slides": sum(entry.split == Split.VALIDATION for entry in entries),
            # What its first weights had learnt from, it has learnt from too.
            "cases": sorted({*before.get("cases", ()), *(entry.case for entry in entries)}),
            "case_hashes": before.get("case_hashes", []),
            "slide_digests": sorted(
                {*before.get("slide_digests", ()), *(e.digest for e in entries)}
            ),
            "device": device_name(),
            "versions": {name: version(name) for name in ("coverslip", "torch", "timm")},
        }
        if self._was_unbroken:
            card["seconds"] = seconds
            if (
                model.snapshot.seconds_on_two_cores
                and seconds < 0.8 * 60 * self.settings.max_minutes
            ):
                card["pace"] = seconds / model.snapshot.seconds_on_two_cores
        return card


def ending_of(training: Training) -> dict[str, Any]:
    return {
        "thresholds": training.best.thresholds,
        "best_epoch": training.best.number,
        "stopped_because": training.reason_to_stop(),
    }
