"""The settings of a training run. No torch here: the web process reads them too."""

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any, TypeVar

from coverslip.errors import BadInput

# A few layers that learn from scratch and need no download.
SMALL_ENCODER = "small"

Value = TypeVar("Value")


def between(low: float, high: float, default: Value, step: int = 0) -> Value:
    return field(default=default, metadata={"range": (low, high), "step": step})


def one_of(default: Value, *others: Value) -> Value:
    return field(default=default, metadata={"options": (default, *others)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    encoder: str
    mpp: float = between(0.1, 16, 1.0)
    batch_size: int = between(2, 512, 32)
    learning_rate: float = between(1e-7, 1, 0.001)
    max_epochs: int = between(1, 10_000, 200)
    max_minutes: float = between(0.01, 100_000, 10_080)
    seed: int = between(0, 2**31, 0)


@dataclass(frozen=True, kw_only=True)
class PatientSettings(Settings):
    patience: int = between(1, 1000, 10)


Chosen = TypeVar("Chosen", bound=Settings)


def with_changes(defaults: Chosen, typed: Mapping[str, str]) -> Chosen:
    known = {each.name: each for each in fields(defaults)}
    if unknown := typed.keys() - known.keys():
        raise BadInput(f"There is no setting '{min(unknown)}'. There are {', '.join(known)}.")
    return replace(defaults, **{key: _parsed(known[key], text) for key, text in typed.items()})


def _parsed(setting: Field[Any], text: str) -> Any:
    if options := setting.metadata.get("options"):
        if text not in options:
            raise BadInput(f"The setting {setting.name} is {' or '.join(map(repr, options))}.")
        return text
    if "range" not in setting.metadata:
        return text
    low, high = setting.metadata["range"]
    step = setting.metadata["step"]
    kind = int if setting.type is int else float
    try:
        if low <= (value := kind(text)) <= high and not (step and value % step):
            return value
    except ValueError:
        pass
    number = f"multiple of {step}" if step else "whole number" if kind is int else "number"
    raise BadInput(
        f"The setting {setting.name} is a {number} from {low:g} to {high:g}, not '{text}'."
    )
