"""About how long training takes, from rates measured on two cores. No torch here."""

from collections.abc import Sequence

from coverslip_inference.dcis.recipes import NO_ENCODER, RNN_RECIPE, DcisRecipe, PaperRecipe
from coverslip_inference.learning.settings import SMALL_ENCODER, Settings
from coverslip_inference.tiling.grid import STRIDE

START_SECONDS, SECONDS_A_SLIDE = 10, 0.05
# Tiles a second: compiled, scored in PyTorch, and learnt from.
COMPILED, EAGER, LEARNING = 70, 40, 12
LIGHT, LIGHT_LEARNING, SECOND = 200, 40, 10
SMALL_ENCODER_GAIN = 15
LARGEST_FIELD_MICRONS, TISSUE_SHARE_OF_A_SLIDE = 4000, 0.35
USUAL_BEST_EPOCH = 10


def _tiles(microns: tuple[float, float], mpp: float) -> float:
    across, down = (max(1, side / mpp / STRIDE - 0.5) for side in microns)
    return across * down * (1 if max(microns) < LARGEST_FIELD_MICRONS else TISSUE_SHARE_OF_A_SLIDE)


def seconds_on_two_cores(
    name: str, recipe: Settings, microns: Sequence[tuple[float, float]], *, has_parent: bool
) -> float:
    """`microns` has each slide's width and height."""
    counts = [_tiles(each, recipe.mpp) for each in microns]
    if isinstance(recipe, DcisRecipe):
        one_pass = sum(count if count <= 128 else count / 4 for count in counts) / LIGHT
        adapting = recipe.max_epochs * recipe.patches_per_epoch / LIGHT_LEARNING
        seen_twice = sum(min(count, 2 * recipe.tiles_per_slide) for count in counts)
        second = (recipe.second_encoder != NO_ENCODER) * seen_twice / SECOND
        work = second / 10 if has_parent else one_pass + second + (adapting and adapting + one_pass)
    else:
        assert isinstance(recipe, PaperRecipe)
        epoch = sum(counts) / EAGER + len(counts) * recipe.tiles_per_slide / LEARNING
        epochs = min(recipe.max_epochs, USUAL_BEST_EPOCH + recipe.patience)
        is_rnn = name == RNN_RECIPE
        work = epochs * epoch * (not (is_rnn and has_parent)) + is_rnn * sum(counts) / COMPILED * 2
    gain = SMALL_ENCODER_GAIN if recipe.encoder == SMALL_ENCODER else 1
    return START_SECONDS + SECONDS_A_SLIDE * len(counts) + work / gain
