"""Weights and checkpoints as safetensors, each published by rename."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from coverslip.files import publishing
from coverslip_inference.learning.training import Epoch, Training

FORMAT = {"coverslip_format": "1"}
Weights = dict[str, Tensor]


def weights_of(network: nn.Module) -> Weights:
    return {name: value.cpu().contiguous().clone() for name, value in network.state_dict().items()}


def save_weights(weights: Weights, path: Path, **metadata: str) -> None:
    with publishing(path) as draft:
        draft.write_bytes(save(weights, FORMAT | metadata))  # save_file hides a full disk's errno


def load_weights(network: nn.Module, path: Path, part: str = "") -> None:
    """`part` names the module that `network` was when the file was saved."""
    prefix, stored = f"{part}." if part else "", load_file(path).items()
    network.load_state_dict({k.removeprefix(prefix): v for k, v in stored if k.startswith(prefix)})


def save_checkpoint(training: Training, best: Weights, path: Path) -> None:
    """One file, so that the weights, the optimiser and the history always agree."""
    groups = {"now": weights_of(training.network), "best": best}
    groups |= {str(i): state for i, state in training.optimiser.state_dict()["state"].items()}
    flat = {
        f"{group}/{name}": value.cpu().contiguous()
        for group, tensors in groups.items()
        for name, value in tensors.items()
    }
    save_weights(flat, path, history=json.dumps([asdict(epoch) for epoch in training.history]))


def restore_checkpoint(training: Training, path: Path) -> Weights:
    """Put the training back where it was, and return the best weights so far."""
    groups: dict[str, Weights] = {}
    for key, value in load_file(path).items():
        group, _, name = key.partition("/")
        groups.setdefault(group, {})[name] = value
    training.network.load_state_dict(groups.pop("now"))
    best = groups.pop("best")
    moments = {int(index): state for index, state in groups.items()}
    training.optimiser.load_state_dict(training.optimiser.state_dict() | {"state": moments})
    with safe_open(path, "pt") as file:
        training.history = [Epoch(**epoch) for epoch in json.loads(file.metadata()["history"])]
    return best
