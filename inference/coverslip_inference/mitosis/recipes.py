"""The mitosis recipes' settings. No torch here: the web process reads them too."""

from dataclasses import dataclass
from typing import Literal

from coverslip_inference.learning.settings import PatientSettings, Settings, between, one_of

SUBTYPE_ENCODER = "efficientnet_b0.ra_in1k"
SUBTYPE_MPP = 0.2

Labels = Literal["votes", "consensus"]


@dataclass(frozen=True, kw_only=True)
class SubtypeRecipe(Settings):
    # With `votes`, a figure on which readers split teaches each answer by its share.
    labels: Labels = one_of("votes", "consensus")
    patches_per_epoch: int = between(8, 10**6, 2400)


@dataclass(frozen=True, kw_only=True)
class MitosisRecipe(SubtypeRecipe):
    subtype_encoder: str = SUBTYPE_ENCODER
    mined_mm2: float = between(0, 1000, 2.0)


@dataclass(frozen=True, kw_only=True)
class FcosRecipe(PatientSettings):
    patch: int = between(64, 2048, 1024, step=32)
    width: int = between(16, 512, 256, step=8)
    patches_per_epoch: int = between(8, 10**6, 2000)


_PAPER = FcosRecipe(
    encoder="resnet18.a1_in1k", mpp=0.25, batch_size=8, learning_rate=1e-4, max_epochs=50
)
RECIPES: dict[str, Settings] = {
    "mitosis": MitosisRecipe(encoder="efficientnet_lite0.ra_in1k", mpp=0.5, max_epochs=12),
    "subtype": SubtypeRecipe(encoder=SUBTYPE_ENCODER, mpp=SUBTYPE_MPP, max_epochs=12),
    "hfcos": _PAPER,
    "fcos": _PAPER,
}
