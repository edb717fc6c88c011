"""Trains the default recipe, which looks for its own false positives before each epoch."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss
from torchvision.ops import sigmoid_focal_loss

from coverslip_inference.learning import encoders
from coverslip_inference.learning.augmenting import vary_stain
from coverslip_inference.learning.device import as_input, mixed_precision
from coverslip_inference.learning.runners import Eager
from coverslip_inference.learning.training import Outcome, Report, Training, stage
from coverslip_inference.mitosis import finding, patches, validating
from coverslip_inference.mitosis.labels import Figure, LabelledImage
from coverslip_inference.mitosis.recipes import SUBTYPE_MPP, MitosisRecipe
from coverslip_inference.mitosis.scanning import Scanner
from coverslip_inference.mitosis.subtyping import WEIGHT_DECAY, Placed, SubtypeLessons
from coverslip_inference.tiling.grid import Progress

FIGURE_RADIUS_MICRONS = 4.0
SHIFT_PIXELS = 16
MITOSIS_SHARE, MISTAKE_SHARE = 0.35, 0.45  # the rest of the patches lie anywhere
HARD_EXAMPLE_REPEATS = 3
OFFSET_WEIGHT = 0.5

Mistake = tuple[float, LabelledImage, Figure]


def finder_loss(maps: Tensor, targets: patches.Targets) -> Tensor:
    cells = maps.flatten(2).transpose(1, 2)
    presence = maps.new_tensor(targets.presence)
    is_known, is_figure = ~presence.isnan(), presence == 1
    found = sigmoid_focal_loss(cells[is_known][:, 0], presence[is_known], -1, 1, "sum")
    offsets = maps.new_tensor(targets.offsets)[is_figure] / finding.STRIDE
    placed = smooth_l1_loss(cells[is_figure][:, 1:], offsets, reduction="sum", beta=0.25)
    loss: Tensor = (found + OFFSET_WEIGHT * placed) / len(maps)
    return loss


def _drawn(pool: Sequence[Placed], count: int, rng: np.random.Generator) -> list[Placed]:
    """Each comes as often as any other, to within one."""
    if not pool:
        return []
    return [pool[number] for number in np.resize(rng.permutation(len(pool)), count).tolist()]


class MitosisTraining(Training):
    mistakes: Sequence[Mistake] = ()

    def __init__(
        self,
        recipe: MitosisRecipe,
        network: finding.MitosisNetwork,
        train: Sequence[LabelledImage],
        validation: Sequence[LabelledImage],
    ) -> None:
        super().__init__(recipe, network, WEIGHT_DECAY)
        self.recipe, self.finder = recipe, network.finder
        self.train, self.validation = train, validation
        self.subtypes = network.subtyper and SubtypeLessons(
            recipe, SUBTYPE_MPP, network.subtyper, train, validation
        )
        scanner = Scanner(Eager(finding.Peaks(self.finder)), finding.SCAN_SIDE, recipe.mpp)
        self.detector = finding.LightDetector(scanner, Eager(finding.Middle(self.finder)))

    def _marked(self, *, is_mitosis: bool) -> list[Placed]:
        # Shown nothing but mitoses from a study's scanner, a finder would learn the scanner.
        return [
            (image, figure)
            for image in self.train
            for figure in image.figures
            if figure.is_mitosis is is_mitosis and not (image.is_crop and is_mitosis)
            for _ in range(HARD_EXAMPLE_REPEATS if figure.is_hard else 1)
        ]

    def false_positives(self, rng: np.random.Generator, on_progress: Progress) -> list[Mistake]:
        """The surest first."""
        scanner = self.detector.scanner
        scans = validating.scan_some(
            scanner, scanner.detect, self.train, self.recipe.mined_mm2, rng, on_progress
        )
        mistakes = [
            (score, image, Figure(x, y, is_mitosis=False))
            for image, _, found in scans
            for x, y, score in validating.away_from_marks(image, found, doubtful_only=False)[
                :, :3
            ].tolist()
        ]
        return sorted(mistakes, key=lambda each: -each[0])

    def _losses(
        self, mistakes: list[Placed], rng: np.random.Generator
    ) -> Iterator[tuple[float, Tensor]]:
        count, mpp = self.recipe.patches_per_epoch, self.recipe.mpp
        wrong = round(MISTAKE_SHARE * count)
        chosen = _drawn(self._marked(is_mitosis=True), round(MITOSIS_SHARE * count), rng)
        pool = self._marked(is_mitosis=False) + mistakes[: wrong // 2]
        chosen += _drawn(pool, min(wrong, 8 * len(pool)), rng)
        chosen += patches.background_places(self.train, count - len(chosen), rng)
        epoch = [
            patches.around(image, figure, patches.turned(mpp, image.mpp, rng), SHIFT_PIXELS, rng)
            for image, figure in (chosen[number] for number in rng.permutation(count))
        ]
        cells, done = patches.cell_offsets(finding.CLOSE_SIDE, finding.STRIDE), 0
        encoders.train_unfrozen(self.finder)
        for batch, pixels in patches.batches(epoch, finding.CLOSE_SIDE, self.recipe.batch_size):
            pictures = vary_stain(as_input(pixels))
            with mixed_precision():
                maps = self.finder(pictures).float()
            targets = [patches.targets_at(each, cells, FIGURE_RADIUS_MICRONS) for each in batch]
            yield done / count, finder_loss(maps, patches.stacked(targets))
            done += len(batch)

    def _epoch(self, number: int, rng: np.random.Generator, report: Report) -> Outcome:
        def at(start: float, end: float, doing: str) -> Progress:
            return stage(report, start, end, f"Epoch {number}: {doing}")

        looking = at(0, 0.2, "looking for false positives")
        self.mistakes = self.false_positives(rng, looking) if number > 1 else []
        losses = self._losses([(image, figure) for _, image, figure in self.mistakes], rng)
        if self.subtypes:
            both = zip(losses, self.subtypes.losses(rng), strict=True)
            losses = ((done, torch.add(one, other)) for (done, one), (_, other) in both)
        training_loss = self._annealed_steps(number, losses, at(0.2, 0.8, "learning"))

        is_last = number == self.recipe.max_epochs
        detect = self.detector.detect
        loss, thresholds = validating.validate_detector(
            self.detector.scanner, detect, self.validation, at(0.8, 1, "validating")
        )
        if self.subtypes:
            subtype_loss, more = self.subtypes.validate(is_last=is_last)
            loss, thresholds = loss + subtype_loss, thresholds | more
        return Outcome(training_loss, loss, thresholds)
