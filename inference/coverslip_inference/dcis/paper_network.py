"""The networks of Kanavati, Ichihara and Tsuneki (2022)."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from coverslip_inference.dcis.calls import Classes, Scores
from coverslip_inference.learning import encoders
from coverslip_inference.learning.device import best_device, move_to_device

CLASSES = Classes()
GRU_UNITS = 128
# cuDNN refuses longer sequences.
LONGEST_RUN = 2**15


class TileNetwork(encoders.Normalise):
    """From tiles to a logit for each lesion. Only batch norm and the last layer learn."""

    def __init__(self, architecture: encoders.Architecture, weights_from: str | None) -> None:
        super().__init__()
        self.body = encoders.create(architecture, weights_from, len(CLASSES.lesions))
        if not isinstance(self.body, encoders.SmallNetwork):
            self.body.requires_grad_(False)
            # timm scales a new last layer by its outputs, so two would start out near certain.
            for weights in self.last_layer.parameters():
                nn.init.normal_(weights, std=0.01)
            norms = (each for each in self.body.modules() if isinstance(each, nn.BatchNorm2d))
            for module in (self.last_layer, *norms):
                module.requires_grad_(True)
        self.adopt_statistics(self.body)
        move_to_device(self)

    @property
    def last_layer(self) -> nn.Module:
        layer: nn.Module = self.body.get_classifier()  # type: ignore[operator]
        return layer

    def forward(self, tiles: Tensor) -> Tensor:
        logits: Tensor = self.body(self.normalised(tiles))
        return logits


class TileFeatures(nn.Module):
    """What a tile network's last layer is given."""

    def __init__(self, network: TileNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, tiles: Tensor) -> Tensor:
        return encoders.pooled_features(self.network.body, self.network.normalised(tiles))


class SlideGru(nn.Module):
    """From all of a slide's tile features, row by row, to a logit for each class."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.gru = nn.GRU(features, GRU_UNITS)
        self.outputs = nn.Linear(GRU_UNITS, len(CLASSES.names))
        self.to(best_device())

    def forward(self, features: NDArray[np.float16]) -> Tensor:
        state = None
        for run in torch.from_numpy(features).split(LONGEST_RUN):
            _, state = self.gru(run.to(best_device(), torch.float32), state)
        logits: Tensor = self.outputs(state)[0]
        return logits

    @torch.inference_mode()
    def probabilities(self, features: NDArray[np.float16]) -> Scores:
        scores: Scores = self(features).sigmoid().cpu().numpy()
        return scores


class RnnNetwork(nn.Module):
    def __init__(self, tiles: TileNetwork) -> None:
        super().__init__()
        self.tiles, self.slides = tiles, SlideGru(encoders.feature_count(tiles.body))
