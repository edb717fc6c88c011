"""The tumour recipes' settings. No torch here: the web process reads them too."""

from dataclasses import dataclass, replace
from typing import Literal

from coverslip_inference.learning.settings import PatientSettings, Settings, between, one_of
from coverslip_inference.tiling.grid import TissueRule

PAPER_ENCODER = "tf_efficientnet_b1.ns_jft_in1k"
SCANNING_ENCODER = "mobilenetv3_large_100.ra_in1k"
SECOND_ENCODER = "vit_small_patch14_dinov2.lvd142m"
NO_ENCODER = "none"
RNN_RECIPE = "ws-x10-rnn"


@dataclass(frozen=True, kw_only=True)
class PaperRecipe(PatientSettings):
    tissue: TissueRule = one_of("stain", "otsu")
    tiles_per_slide: int = between(1, 256, 4)
    tiles_per_round: int = between(1, 8192, 256)


@dataclass(frozen=True, kw_only=True)
class DcisRecipe(Settings):
    # Diagnoses from the harmless one to the gravest, with commas. Empty: the project's own.
    classes: str = ""
    tiles_per_slide: int = between(1, 256, 4)
    # With none, the encoder stays as it came, which suits a pathology foundation model.
    patches_per_epoch: int = between(0, 10**6, 1024)
    # Sees only the highest tiles. Empty: SECOND_ENCODER beside the usual encoder, else none.
    second_encoder: str = ""
    scan: Literal["coarse-first", "full"] = one_of("coarse-first", "full")

    def settled(self, classes: str) -> "DcisRecipe":
        second = SECOND_ENCODER if self.encoder == SCANNING_ENCODER else NO_ENCODER
        return replace(
            self, classes=self.classes or classes, second_encoder=self.second_encoder or second
        )


RECIPES: dict[str, Settings] = {
    "dcis": DcisRecipe(encoder=SCANNING_ENCODER, mpp=2.0, batch_size=16, max_epochs=8),
    "ws-x10": PaperRecipe(encoder=PAPER_ENCODER, mpp=1.0),
    "ws-x5": PaperRecipe(encoder=PAPER_ENCODER, mpp=2.0),
    RNN_RECIPE: PaperRecipe(encoder=PAPER_ENCODER, mpp=1.0),
}
