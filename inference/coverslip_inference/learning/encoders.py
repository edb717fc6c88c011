"""Any timm network: by its timm name, as `hf-hub:owner/name`, or from a folder."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from coverslip.errors import BadInput
from coverslip_inference.learning.settings import SMALL_ENCODER

HUB_PREFIX = "hf-hub:"
CONFIG, WEIGHTS = "config.json", "model.safetensors"
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
SMALL_WIDTHS, SMALL_STRIDES = (16, 32, 48, 64), (4, 8, 16, 32)
# timm would open the files that these arguments name.
FILE_ARGUMENT = re.compile("pretrained|checkpoint|path|file|cache")


@dataclass(frozen=True)
class Architecture:
    """Enough to build the network again where its source is not at hand."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)


class Normalise(nn.Module):
    """Holds a network's input statistics, so that they are saved with its weights."""

    mean: Tensor
    std: Tensor

    def adopt_statistics(self, body: nn.Module) -> None:
        statistics = getattr(body, "pretrained_cfg", {})
        for name, default in (("mean", IMAGENET_MEAN), ("std", IMAGENET_STD)):
            self.register_buffer(name, torch.tensor(statistics.get(name, default)).view(1, 3, 1, 1))

    def normalised(self, pictures: Tensor) -> Tensor:
        return (pictures - self.mean) / self.std


def _folder_of(encoder: str) -> Path | None:
    if encoder.startswith(HUB_PREFIX):
        from huggingface_hub import hf_hub_download

        try:
            files = [hf_hub_download(encoder[len(HUB_PREFIX) :], n) for n in (CONFIG, WEIGHTS)]
        except Exception as error:
            raise _not_fetched(encoder, error) from error
        return Path(files[0]).parent
    if not Path(encoder).is_absolute():
        return None
    # Without the second, timm would unpickle whatever other weights the folder holds.
    if missing := [name for name in (CONFIG, WEIGHTS) if not Path(encoder, name).is_file()]:
        raise BadInput(f"The encoder's folder {encoder} has no {' and no '.join(missing)}.")
    return Path(encoder)


def _not_fetched(encoder: str, error: Exception) -> BadInput:
    return BadInput(
        f"The weights of {encoder} could not be fetched from Hugging Face "
        f"({type(error).__name__}). Without a network, name a folder or set encoder=small."
    )


def architecture_of(encoder: str) -> Architecture:
    if (folder := _folder_of(encoder)) is None:
        return Architecture(encoder)
    try:
        config = json.loads((folder / CONFIG).read_bytes())
        return Architecture(config["architecture"], dict(config.get("model_args", {})))
    except (ValueError, KeyError, TypeError) as error:
        raise BadInput(f"{encoder}: its {CONFIG} does not describe a timm network.") from error


def create(architecture: Architecture, weights_from: str | None, outputs: int = 0) -> nn.Module:
    """Without outputs it gives pooled features. `weights_from` names the encoder, or none."""
    if architecture.name == SMALL_ENCODER:
        return SmallNetwork(outputs)
    network: nn.Module = _from_timm(architecture, weights_from, num_classes=outputs)
    return network


def create_maps(
    architecture: Architecture, weights_from: str | None, strides: Sequence[int]
) -> tuple[nn.Module, list[int]]:
    """A network that gives feature maps at these strides, and their widths."""
    if architecture.name == SMALL_ENCODER:
        return SmallMaps(strides), [SMALL_WIDTHS[SMALL_STRIDES.index(each)] for each in strides]
    offered = _from_timm(architecture, None, features_only=True).feature_info.reduction()
    if not set(strides) <= set(offered):
        raise BadInput(f"{architecture.name} has no feature pyramid. Name a convolutional encoder.")
    stages = [offered.index(stride) for stride in strides]
    body = _from_timm(architecture, weights_from, features_only=True, out_indices=stages)
    return body, body.feature_info.channels()


def _from_timm(architecture: Architecture, weights_from: str | None, **options: Any) -> Any:
    import timm

    if re.search("[:/]", architecture.name) or not timm.is_model(architecture.name):
        raise BadInput(
            f"timm has no encoder '{architecture.name}'. Give a timm name, "
            f"{HUB_PREFIX}owner/name, or a folder's whole path."
        )
    if any(map(FILE_ARGUMENT.search, architecture.arguments)):
        raise BadInput("An encoder's arguments may not name files.")
    if is_transformer(architecture):
        options["dynamic_img_size"] = options["dynamic_img_pad"] = True
    folder = weights_from and _folder_of(weights_from)
    name = f"local-dir:{folder}" if folder else architecture.name
    try:
        return timm.create_model(name, bool(weights_from), **architecture.arguments | options)
    except (TypeError, RuntimeError, AssertionError) as error:
        cause = str(error).partition("\n")[0]
        raise BadInput(f"timm cannot build {architecture.name}: {cause}") from error
    except Exception as error:
        raise _not_fetched(architecture.name, error) from error


def is_transformer(architecture: Architecture) -> bool:
    if architecture.name == SMALL_ENCODER:
        return False
    import timm

    modules = ["vision_transformer", "deit", "eva"]
    return timm.models.is_model_in_modules(architecture.name.partition(".")[0], modules)


class SmallNetwork(nn.Sequential):
    num_features = SMALL_WIDTHS[-1]

    def __init__(self, outputs: int) -> None:
        layers: list[nn.Module] = []
        for before, after in pairwise((3, *SMALL_WIDTHS)):
            kernel, stride, padding = (4, 4, 0) if before == 3 else (3, 2, 1)
            convolution = nn.Conv2d(before, after, kernel, stride, padding, bias=False)
            layers += [convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)]
        last = nn.Linear(self.num_features, outputs) if outputs else nn.Identity()
        super().__init__(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), last)

    def get_classifier(self) -> nn.Module:
        return self[-1]


class SmallMaps(SmallNetwork):
    def __init__(self, strides: Sequence[int]) -> None:
        super().__init__(outputs=0)
        self.strides = strides
        del self[3 * (1 + SMALL_STRIDES.index(max(strides))) :]

    def forward(self, pictures: Tensor) -> list[Tensor]:
        maps = list(accumulate(self, lambda before, layer: layer(before), initial=pictures))[3::3]
        return [maps[SMALL_STRIDES.index(stride)] for stride in self.strides]


def new_head(features: int, outputs: int) -> nn.Module:
    last = nn.Linear(features, outputs)
    nn.init.normal_(last.weight, std=0.01)
    return nn.Sequential(nn.Dropout(0.2), last)


def feature_count(body: nn.Module) -> int:
    return int(getattr(body, "head_hidden_size", body.num_features))  # type: ignore[arg-type]


def pooled_features(body: Any, pictures: Tensor) -> Tensor:
    """What the last layer is given."""
    if isinstance(body, SmallNetwork):
        return reduce(lambda before, layer: layer(before), list(body)[:-1], pictures)
    features: Tensor = body.forward_head(body.forward_features(pictures), pre_logits=True)
    return features


def freeze_first(body: nn.Module, share: float) -> None:
    """Early layers know edges and colours already, and cost most of a CPU's backward pass."""
    if isinstance(body, SmallNetwork):
        return
    from timm.models import group_parameters

    groups = list(group_parameters(body, body.group_matcher(), return_values=True).values())  # type: ignore[operator]
    for group in groups[: round(share * len(groups))]:
        for weights in group:
            weights.requires_grad_(False)


def train_unfrozen(network: nn.Module) -> None:
    """A frozen batch norm keeps its statistics too."""
    network.train()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
            module.eval()
