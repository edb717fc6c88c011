"""Another lab's stain and another turn of the slide, for batches with values from 0 to 1."""

import numpy as np
import torch
from torch import Tensor

from coverslip_inference.tiling.grid import Pixels

# The optical densities of haematoxylin and eosin (Ruifrok and Johnston, 2001), and what is left.
STAINS = torch.tensor([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
LEAST_LIGHT = 1 / 255


def _around_zero(*shape: int) -> Tensor:
    return 2 * torch.rand(shape) - 1


def vary_stain(pictures: Tensor, strength: float = 1) -> Tensor:
    """Changes each stain's amount and hue, and the lamp. Glass stays near white."""
    count = len(pictures)
    amounts = (0.35 * strength * _around_zero(count, 3, 1)).exp()
    amounts *= (0.2 * strength * _around_zero(count, 1, 1)).exp()
    hues = STAINS + 0.1 * strength * _around_zero(count, 3, 3)
    mixing = (STAINS.inverse() @ (amounts * hues)).to(pictures.device)
    lamp = (0.04 * strength * _around_zero(count, 1, 3)).to(pictures.device)
    densities = pictures.permute(0, 2, 3, 1).flatten(1, 2).clamp(min=LEAST_LIGHT).log()
    varied: Tensor = torch.baddbmm(lamp, densities, mixing).exp_().clamp_(max=1)
    return varied.view(count, *pictures.shape[2:], 3).permute(0, 3, 1, 2)


def all_orientations(square: Pixels) -> list[Pixels]:
    """The eight ways to lay a square down, the first as it is."""
    sides = (square, square[::-1])
    return [np.ascontiguousarray(np.rot90(side, turns)) for side in sides for turns in range(4)]


def vary_orientation(pictures: Tensor) -> Tensor:
    ways = torch.randint(8, (len(pictures),)).tolist()
    turned = [
        (picture.flip(1) if way & 4 else picture).rot90(way % 4, (1, 2))
        for picture, way in zip(pictures, ways, strict=True)
    ]
    return torch.stack(turned).contiguous(memory_format=torch.channels_last)
