"""The classifier of a figure that has been found: atypical or normal, and if normal its phase."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from coverslip_inference.learning import encoders
from coverslip_inference.learning.augmenting import all_orientations, vary_stain
from coverslip_inference.learning.device import as_input, mixed_precision, move_to_device
from coverslip_inference.learning.runners import Eager, Runner
from coverslip_inference.learning.training import Outcome, Report, Training, stage
from coverslip_inference.metrics.classification import midway_threshold
from coverslip_inference.mitosis import patches
from coverslip_inference.mitosis.labels import ATYPICAL, SUBTYPES, Figure, LabelledImage
from coverslip_inference.mitosis.recipes import SubtypeRecipe
from coverslip_inference.tiling.grid import Pixels

SIDE = 112
SHIFT_MICRONS = 1.0  # how far from its middle a mark or a detection may sit
FROZEN_SHARE = 0.15
WEIGHT_DECAY = 0.05
STAIN_STRENGTH = 0.7
PHASE_WEIGHT = 0.5
MAX_VALIDATED = 2000
UNLEARNT = -30.0

Placed = tuple[LabelledImage, Figure]


class Subtyper(encoders.Normalise):
    """To logits by SUBTYPES: one for atypical, and the phases' given that it is normal."""

    is_learnt: Tensor

    def __init__(
        self, architecture: encoders.Architecture, weights_from: str | None, learnt: Sequence[str]
    ) -> None:
        super().__init__()
        self.body = encoders.create(architecture, weights_from)
        encoders.freeze_first(self.body, FROZEN_SHARE)
        self.head = encoders.new_head(encoders.feature_count(self.body), len(SUBTYPES))
        self.adopt_statistics(self.body)
        self.register_buffer("is_learnt", torch.tensor([name in learnt for name in SUBTYPES]))
        move_to_device(self)

    def forward(self, pictures: Tensor) -> Tensor:
        return torch.where(
            self.is_learnt, self.head(self.body(self.normalised(pictures))), UNLEARNT
        )

    def probabilities(self, logits: NDArray[np.float32]) -> NDArray[np.float32]:
        """NaN for what it never learnt: it gives no subtype then, never a guess."""
        given = torch.from_numpy(logits).reshape(-1, len(SUBTYPES))
        both = torch.cat([given[:, :1].sigmoid(), given[:, 1:].softmax(1)], 1)
        return torch.where(self.is_learnt.cpu(), both, torch.nan).numpy()


def mean_of_orientations(
    runner: Runner, pictures: Iterable[Pixels]
) -> Iterator[NDArray[np.float32]]:
    """A figure has no right way up, so all eight ways vote."""
    views = (
        (number, view) for each in pictures for number, view in enumerate(all_orientations(each))
    )
    outputs = []
    for number, output in runner.map(views):
        outputs.append(output)
        if number == 7:
            yield np.mean(outputs, 0)
            outputs = []


def subtype_loss(logits: Tensor, wanted: Tensor) -> Tensor:
    """Gated: a level that is unknown for a figure gets no gradient from it."""
    has_level_1, has_phase = ~wanted[:, 0].isnan(), ~wanted[:, 1].isnan()
    first = binary_cross_entropy_with_logits(
        logits[has_level_1, 0], wanted[has_level_1, 0], reduction="sum"
    )
    second = cross_entropy(logits[has_phase, 1:], wanted[has_phase, 1:], reduction="sum")
    return (first + PHASE_WEIGHT * second) / len(logits)


class SubtypeLessons:
    """The figures that say something of their subtype, and how to learn from them."""

    def __init__(
        self,
        recipe: SubtypeRecipe,
        mpp: float,
        network: Subtyper,
        train: Sequence[LabelledImage],
        validation: Sequence[LabelledImage],
    ) -> None:
        self.recipe, self.mpp, self.network = recipe, mpp, network
        self.train, self.validation = self._informative(train), self._informative(validation)
        self.validation = self.validation[:: 1 + len(self.validation) // MAX_VALIDATED]

    def _targets(self, figures: Iterable[Figure | None]) -> NDArray[np.float32]:
        by_votes = self.recipe.labels == "votes"
        rows = [figure.subtype_targets(by_votes=by_votes) for figure in figures if figure]
        wanted = np.array(rows, np.float32).reshape(-1, len(SUBTYPES))
        is_learnt = self.network.is_learnt.cpu().numpy()
        wanted[:, 0] = wanted[:, 0] if is_learnt[0] else np.nan
        phases = wanted[:, 1:] * is_learnt[1:]
        with np.errstate(invalid="ignore"):
            wanted[:, 1:] = phases / phases.sum(1, keepdims=True)
        return wanted

    def _informative(self, images: Sequence[LabelledImage]) -> list[Placed]:
        placed = [(image, figure) for image in images for figure in image.figures]
        is_known = ~np.isnan(self._targets(figure for _, figure in placed))
        return [placed[number] for number in np.flatnonzero(is_known.any(1))]

    def losses(self, rng: np.random.Generator) -> Iterator[tuple[float, Tensor]]:
        """One epoch's batches, each with the share that is done before it."""
        # Rare classes come more often, by the square root: half-way to an even mix.
        kinds = [figure.level_2 or figure.level_1 or "" for _, figure in self.train]
        _, kind_of, counts = np.unique(kinds, return_inverse=True, return_counts=True)
        turns = np.cumsum(counts[kind_of] ** -0.5)
        count = self.recipe.patches_per_epoch
        chosen = np.searchsorted(turns, (np.arange(count) + rng.random()) * turns[-1] / count)
        reach = SHIFT_MICRONS / self.mpp
        epoch = [
            patches.around(image, figure, patches.turned(self.mpp, image.mpp, rng), reach, rng)
            for image, figure in (self.train[number] for number in rng.permutation(chosen))
        ]
        done = 0
        encoders.train_unfrozen(self.network)
        for batch, pixels in patches.batches(epoch, SIDE, self.recipe.batch_size):
            pictures = vary_stain(as_input(pixels), STAIN_STRENGTH)
            with mixed_precision():
                logits = self.network(pictures).float()
            wanted = logits.new_tensor(self._targets(patch.figure for patch in batch))
            yield done / count, subtype_loss(logits, wanted)
            done += len(batch)

    def validate(self, *, is_last: bool) -> tuple[float, dict[str, float]]:
        """The loss and the threshold. Only the last epoch is worth all eight orientations."""
        if not self.validation:
            return 0, {ATYPICAL: 0.5} if self.network.is_learnt[0] else {}
        upright = [
            patches.Patch(image, np.array([f.x, f.y]), patches.upright(self.mpp, image.mpp))
            for image, f in self.validation
        ]
        runner, pixels = Eager(self.network), patches.read_patches(upright, SIDE)
        if is_last:
            logits = np.array(list(mean_of_orientations(runner, pixels)))
        else:
            logits = np.array([output for _, output in runner.map(enumerate(pixels))])
        wanted = self._targets(figure for _, figure in self.validation)
        loss = subtype_loss(torch.from_numpy(logits), torch.from_numpy(wanted)).item()
        if not self.network.is_learnt[0]:
            return loss, {}
        is_clear = np.abs(wanted[:, 0] - 0.5) > 0
        scores = self.network.probabilities(logits)[is_clear, 0].astype(float)
        return loss, {ATYPICAL: midway_threshold(wanted[is_clear, 0] > 0.5, scores)}


class SubtypeTraining(Training):
    def __init__(
        self,
        recipe: SubtypeRecipe,
        network: Subtyper,
        train: Sequence[LabelledImage],
        validation: Sequence[LabelledImage],
    ) -> None:
        super().__init__(recipe, network, WEIGHT_DECAY)
        self.lessons = SubtypeLessons(recipe, recipe.mpp, network, train, validation)

    def _epoch(self, number: int, rng: np.random.Generator, report: Report) -> Outcome:
        progress = stage(report, 0, 0.9, f"Epoch {number}: learning")
        loss = self._annealed_steps(number, self.lessons.losses(rng), progress)
        report(0.9, f"Epoch {number}: validating")
        return Outcome(loss, *self.lessons.validate(is_last=number == self.settings.max_epochs))
