"""About how long training takes, from rates measured on two cores. No torch here."""

from coverslip_inference.learning.settings import SMALL_ENCODER, Settings
from coverslip_inference.mitosis.recipes import FcosRecipe, MitosisRecipe, SubtypeRecipe

START_SECONDS = 10
# Patches a second.
SUBTYPE_RATE, FINDER_RATE, FULL_SIZE_FCOS_RATE = 55, 150, 0.12
SCANNED_MM2_A_SECOND, VALIDATED_MM2 = 0.25, 4
SMALL_ENCODER_GAIN = 5
USUAL_BEST_EPOCH = 10


def seconds_on_two_cores(recipe: Settings, *, has_subtypes: bool) -> float:
    if isinstance(recipe, FcosRecipe):
        size = (recipe.patch / 1024) ** 2 * (0.25 + 0.75 * (recipe.width / 256) ** 2)
        epochs = min(recipe.max_epochs, USUAL_BEST_EPOCH + recipe.patience)
        work = epochs * recipe.patches_per_epoch * size / FULL_SIZE_FCOS_RATE
    else:
        assert isinstance(recipe, SubtypeRecipe)
        epoch = has_subtypes * recipe.patches_per_epoch / SUBTYPE_RATE
        if isinstance(recipe, MitosisRecipe):
            epoch += recipe.patches_per_epoch / FINDER_RATE
            epoch += (recipe.mined_mm2 + VALIDATED_MM2) / SCANNED_MM2_A_SECOND
        work = recipe.max_epochs * epoch
    return START_SECONDS + work / (SMALL_ENCODER_GAIN if recipe.encoder == SMALL_ENCODER else 1)
