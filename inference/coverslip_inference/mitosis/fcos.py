"""HFCOS (Aubreville et al., 2023) and its baseline, plain FCOS, from torchvision's FCOS parts."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from timm.layers.norm_act import freeze_batch_norm_2d
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.models.detection.fcos import FCOSClassificationHead, FCOSRegressionHead
from torchvision.ops import FeaturePyramidNetwork, generalized_box_iou_loss, sigmoid_focal_loss
from torchvision.ops.feature_pyramid_network import LastLevelP6P7

from coverslip_inference.learning import encoders
from coverslip_inference.learning.device import move_to_device
from coverslip_inference.metrics.detection import BOX_MICRONS
from coverslip_inference.mitosis.labels import PHASES, SUBTYPES
from coverslip_inference.mitosis.patches import Targets, cell_offsets
from coverslip_inference.mitosis.recipes import FcosRecipe

STRIDES = (8, 16, 32, 64, 128)  # P3 to P7; FCOS gives boxes of a figure's size to P3 alone
CENTRE_RADIUS = 1.5 * STRIDES[0]
ALPHA, GAMMA = 0.25, 2
CHANNELS_A_GROUP = 8  # as in FCOS at its full width

Outputs = dict[str, Tensor]  # each by patch and place


def _focal(logits: Tensor, wanted: Tensor) -> Tensor:
    """Zero where the label is unknown."""
    is_known = ~wanted.isnan()
    loss: Tensor = sigmoid_focal_loss(logits[is_known], wanted[is_known], ALPHA, GAMMA, "sum")
    return loss


def _corners(distances: Tensor) -> Tensor:
    return distances * distances.new_tensor([-1, -1, 1, 1])


class Fcos(encoders.Normalise):
    """The baseline, whose six classes are unknown subtype, atypical and the four phases."""

    is_learnt: Tensor
    places: Tensor
    CLASSES = {"classes": 1 + len(SUBTYPES)}

    def __init__(
        self,
        recipe: FcosRecipe,
        architecture: encoders.Architecture,
        weights_from: str | None,
        learnt: Sequence[str],
    ) -> None:
        super().__init__()
        width, self.recipe = recipe.width, recipe
        self.body, widths = encoders.create_maps(architecture, weights_from, STRIDES[:3])
        if not isinstance(self.body, encoders.SmallNetwork):
            freeze_batch_norm_2d(self.body)
        self.pyramid = FeaturePyramidNetwork(widths, width, LastLevelP6P7(width, width))
        norm = partial(nn.GroupNorm, width // CHANNELS_A_GROUP)
        self.boxes = FCOSRegressionHead(width, 1, norm_layer=norm)
        # Its distances pass a ReLU, so they start as a figure's and not at zero.
        nn.init.constant_(self.boxes.bbox_reg.bias, BOX_MICRONS / recipe.mpp / 2 / STRIDES[0])
        self.heads = nn.ModuleDict(
            {
                name: FCOSClassificationHead(width, 1, count, norm_layer=norm)
                for name, count in self.CLASSES.items()
            }
        )
        self.adopt_statistics(self.body)
        self.register_buffer("is_learnt", torch.tensor([name in learnt for name in SUBTYPES]))
        self.offsets = np.concatenate([cell_offsets(recipe.patch, stride) for stride in STRIDES])
        self.finest = len(cell_offsets(recipe.patch, STRIDES[0]))
        places = torch.tensor(self.offsets + recipe.patch / 2, dtype=torch.float32)
        self.register_buffer("places", places, persistent=False)
        move_to_device(self)

    def outputs(self, pictures: Tensor) -> Outputs:
        maps = {str(level): each for level, each in enumerate(self.body(self.normalised(pictures)))}
        levels = list(self.pyramid(maps).values())
        distances, centredness = self.boxes(levels)
        found = {name: head(levels) for name, head in self.heads.items()}
        found |= {"distances": distances * STRIDES[0], "centredness": centredness[..., 0]}
        return {name: value.float() for name, value in found.items()}

    def forward(self, pictures: Tensor) -> Tensor:
        """Candidate rows. All recipes are judged by boxes of one size, so only middles are kept."""
        outputs = self.outputs(pictures)
        presence, subtypes = self._read_classes(outputs)
        middles = self.places + _corners(outputs["distances"]).unflatten(-1, (2, 2)).mean(-2)
        scores = (presence * outputs["centredness"].sigmoid()).sqrt().unsqueeze(-1)
        phases = subtypes[..., 1:] * self.is_learnt[1:]
        subtypes = torch.cat([subtypes[..., :1], phases / phases.sum(-1, keepdim=True)], -1)
        return torch.cat([middles, scores, torch.where(self.is_learnt, subtypes, torch.nan)], -1)

    def _read_classes(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        classes = outputs["classes"].sigmoid()
        return classes.amax(-1), classes[..., 1:] / classes[..., 1:].sum(-1, keepdim=True)

    def _class_loss(self, outputs: Outputs, presence: Tensor, subtypes: Tensor) -> Tensor:
        named = subtypes.nan_to_num()
        wanted = torch.cat([1 - named.sum(-1, keepdim=True), named], -1) * presence.unsqueeze(-1)
        return _focal(outputs["classes"], wanted)

    def loss(self, outputs: Outputs, targets: Targets) -> Tensor:
        presence, to_figure, subtypes = map(self.places.new_tensor, vars(targets).values())
        presence[:, self.finest :] *= 0
        subtypes[:, self.finest :] = torch.nan
        is_figure = presence == 1
        half = BOX_MICRONS / self.recipe.mpp / 2
        before, after = half - to_figure[is_figure], half + to_figure[is_figure]
        wanted_boxes = _corners(torch.cat([before, after], -1))
        boxes = generalized_box_iou_loss(
            _corners(outputs["distances"][is_figure]), wanted_boxes, "sum"
        )
        evenness = (torch.minimum(before, after) / torch.maximum(before, after)).clamp(min=0)
        centred = binary_cross_entropy_with_logits(
            outputs["centredness"][is_figure], evenness.prod(-1).sqrt(), reduction="sum"
        )
        loss: Tensor = self._class_loss(outputs, presence, subtypes) + boxes + centred
        return loss / is_figure.sum().clamp(min=1)


class Hfcos(Fcos):
    """One object class, and a head for each level that only figures with its label teach."""

    CLASSES = {"object": 1, "level_1": 2, "level_2": len(PHASES)}

    def _read_classes(self, outputs: Outputs) -> tuple[Tensor, Tensor]:
        first = outputs["level_1"].sigmoid()
        atypical = first[..., :1] / first.sum(-1, keepdim=True)
        subtypes = torch.cat([atypical, outputs["level_2"].sigmoid()], -1)
        return outputs["object"][..., 0].sigmoid(), subtypes

    def _class_loss(self, outputs: Outputs, presence: Tensor, subtypes: Tensor) -> Tensor:
        atypical = subtypes[..., :1]
        return (
            _focal(outputs["object"][..., 0], presence)
            + _focal(outputs["level_1"], torch.cat([atypical, 1 - atypical], -1))
            + _focal(outputs["level_2"], subtypes[..., 1:])
        )
