"""A run, an epoch at a time. Each epoch has its own seed, so resuming changes nothing."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from coverslip.errors import BadInput
from coverslip_inference.learning.device import best_device, has_gpu
from coverslip_inference.learning.settings import PatientSettings, Settings
from coverslip_inference.tiling.grid import Progress

WARM_UP_SHARE = 0.05

Report = Callable[[float, str], None]


@dataclass(frozen=True)
class Epoch:
    number: int
    training_loss: float
    validation_loss: float
    thresholds: dict[str, float]
    seconds: float


@dataclass(frozen=True)
class Outcome:
    training_loss: float
    validation_loss: float
    thresholds: dict[str, float]


class Training(ABC):
    def __init__(self, settings: Settings, network: nn.Module, weight_decay: float = 0) -> None:
        self.settings, self.network = settings, network
        self.history: list[Epoch] = []
        learning = [each for each in network.parameters() if each.requires_grad]
        self.optimiser = torch.optim.AdamW(
            learning, settings.learning_rate, weight_decay=weight_decay, foreach=True
        )
        self._scaler = torch.amp.GradScaler(best_device().type, enabled=has_gpu())

    @abstractmethod
    def _epoch(self, number: int, rng: np.random.Generator, report: Report) -> Outcome: ...

    @property
    def best(self) -> Epoch:
        """The rate ends near zero, so the last epoch is the one to keep."""
        return self.history[-1]

    def reason_to_stop(self) -> str | None:
        if not self.history:
            return None
        if len(self.history) >= self.settings.max_epochs:
            return "it reached the limit of epochs"
        with_one_more = sum(epoch.seconds for epoch in self.history) + self.history[-1].seconds
        if with_one_more > self.settings.max_minutes * 60:
            return "another epoch would pass the time limit"
        return None

    def epochs_expected(self) -> int:
        if not self.history:
            return self.settings.max_epochs
        in_time = int(self.settings.max_minutes * 60 / self.history[-1].seconds)
        return max(min(self.settings.max_epochs, in_time), len(self.history) + 1)

    def run_epoch(self, report: Report) -> Epoch:
        started = time.monotonic()
        number = len(self.history) + 1
        rng = np.random.default_rng([self.settings.seed, number])
        torch.manual_seed(int(rng.integers(2**63)))
        outcome = self._epoch(number, rng, report)
        if not math.isfinite(outcome.training_loss + outcome.validation_loss):
            raise BadInput(f"The loss ran away in epoch {number}. Lower learning_rate.")
        self.history.append(Epoch(number, **vars(outcome), seconds=time.monotonic() - started))
        return self.history[-1]

    def _set_rate(self, factor: float) -> None:
        self.optimiser.param_groups[0]["lr"] = self.settings.learning_rate * factor

    def _annealed_steps(
        self, number: int, losses: Iterable[tuple[float, Tensor]], on_progress: Progress
    ) -> float:
        """Each loss comes with the share of the epoch that is done. Returns their mean."""
        values = []
        for done, loss in losses:
            share = (number - 1 + done) / self.settings.max_epochs
            self._set_rate(min(0.05 + share / WARM_UP_SHARE, (1 + math.cos(math.pi * share)) / 2))
            values.append(self._step(loss))
            on_progress(done)
        return float(np.mean(values))

    def _step(self, loss: Tensor) -> float:
        self.optimiser.zero_grad()
        self._scaler.scale(loss).backward()
        self._scaler.step(self.optimiser)
        self._scaler.update()
        return loss.item()


class EarlyStopping(Training):
    """Goes on while the validation loss improves, and keeps the epoch where it was lowest."""

    settings: PatientSettings

    @property
    def best(self) -> Epoch:
        return min(self.history, key=lambda epoch: epoch.validation_loss)

    def reason_to_stop(self) -> str | None:
        if self.history and len(self.history) - self.best.number >= self.settings.patience:
            return f"no better validation loss in {self.settings.patience} epochs"
        return super().reason_to_stop()

    def epochs_expected(self) -> int:
        """How many epochs there will be if the validation loss improves no more."""
        patient_until = (self.best.number if self.history else 1) + self.settings.patience
        return max(min(super().epochs_expected(), patient_until), len(self.history) + 1)


def stage(report: Report, start: float, end: float, message: str) -> Progress:
    return lambda share: report(start + (end - start) * share, message)
