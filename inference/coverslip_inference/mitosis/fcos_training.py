"""The paper's sampling and schedule."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from coverslip_inference.learning.augmenting import vary_stain
from coverslip_inference.learning.device import as_input, mixed_precision
from coverslip_inference.learning.runners import Eager
from coverslip_inference.learning.training import EarlyStopping, Outcome, Report, stage
from coverslip_inference.metrics.detection import BOX_MICRONS
from coverslip_inference.mitosis import patches, validating
from coverslip_inference.mitosis.fcos import CENTRE_RADIUS, Fcos
from coverslip_inference.mitosis.labels import ATYPICAL, LOOK_ALIKE, LabelledImage
from coverslip_inference.mitosis.recipes import FcosRecipe
from coverslip_inference.mitosis.scanning import Scanner
from coverslip_inference.mitosis.subtyping import Placed

LOOK_ALIKE_SHARE = 0.3
WEIGHT_DECAY = 0.01
STAIN_STRENGTH = 0.5


def stratified_figures(
    images: Sequence[LabelledImage], count: int, rng: np.random.Generator
) -> list[Placed]:
    """Look-alikes get their share, and the six classes that there are share the rest evenly."""
    strata = defaultdict(list)
    for image in images:
        for figure in image.figures:
            if figure.is_mitosis is not None:
                name = ATYPICAL if figure.level_1 == ATYPICAL else figure.level_2 or ""
                strata[name if figure.is_mitosis else LOOK_ALIKE].append((image, figure))
    look_alikes = LOOK_ALIKE_SHARE * (LOOK_ALIKE in strata)
    each = (1 - look_alikes) / len(strata.keys() - {LOOK_ALIKE})
    names = sorted(strata)
    drawn = rng.choice(names, count, p=[look_alikes if n == LOOK_ALIKE else each for n in names])
    return [strata[name][rng.integers(len(strata[name]))] for name in drawn]


class FcosTraining(EarlyStopping):
    network: Fcos

    def __init__(
        self,
        recipe: FcosRecipe,
        network: Fcos,
        train: Sequence[LabelledImage],
        validation: Sequence[LabelledImage],
    ) -> None:
        super().__init__(recipe, network, WEIGHT_DECAY)
        self.recipe, self.train, self.validation = recipe, train, validation

    def _epoch(self, number: int, rng: np.random.Generator, report: Report) -> Outcome:
        recipe, network = self.recipe, self.network
        reach = max(0, recipe.patch / 2 - BOX_MICRONS / recipe.mpp / 2)
        epoch = [
            patches.around(image, figure, patches.turned(recipe.mpp, image.mpp, rng), reach, rng)
            for image, figure in stratified_figures(self.train, recipe.patches_per_epoch, rng)
        ]
        network.train()
        losses: list[float] = []
        radius = CENTRE_RADIUS * recipe.mpp
        for batch, pixels in patches.batches(epoch, recipe.patch, recipe.batch_size):
            report(0.8 * len(losses) * recipe.batch_size / len(epoch), f"Epoch {number}: learning")
            pictures = vary_stain(as_input(pixels), STAIN_STRENGTH)
            with mixed_precision():
                outputs = network.outputs(pictures)
            targets = [patches.targets_at(patch, network.offsets, radius) for patch in batch]
            losses.append(self._step(network.loss(outputs, patches.stacked(targets))))
        scanner = Scanner(Eager(network), recipe.patch, recipe.mpp)
        progress = stage(report, 0.8, 1, f"Epoch {number}: validating")
        judged = validating.validate_detector(scanner, scanner.detect, self.validation, progress)
        return Outcome(float(np.mean(losses)), *judged)
