"""A CUDA GPU when there is one, in mixed precision; else the CPU, in full precision."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from coverslip_inference.tiling.grid import Pixels


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_gpu() -> bool:
    return best_device().type == "cuda"


def device_name() -> str:
    return torch.cuda.get_device_name() if has_gpu() else "cpu"


def mixed_precision() -> torch.autocast:
    return torch.autocast(best_device().type, enabled=has_gpu())


def move_to_device(network: nn.Module) -> None:
    network.to(best_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]


def as_input(pictures: Sequence[Pixels]) -> Tensor:
    """A batch with values from 0 to 1, which is what every network here takes."""
    batch = torch.from_numpy(np.stack(pictures)).to(best_device(), non_blocking=True)
    return batch.permute(0, 3, 1, 2).float().div_(255)
