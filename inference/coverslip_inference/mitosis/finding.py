"""The light detector: one shallow map of where a figure may be, then a close look at each peak."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from coverslip_inference.learning import encoders
from coverslip_inference.learning.device import move_to_device
from coverslip_inference.learning.runners import Runner
from coverslip_inference.metrics.classification import Floats
from coverslip_inference.mitosis import patches, subtyping
from coverslip_inference.mitosis.labels import SUBTYPES, Detections
from coverslip_inference.mitosis.recipes import SUBTYPE_MPP
from coverslip_inference.mitosis.scanning import Scanner, merged
from coverslip_inference.tiling.grid import Mask, Progress, Readable, Scan, TileGrid, unreported

STRIDE = 8  # figures are all of one size, so one map is enough
WIDTH = 64
SCAN_SIDE, CLOSE_SIDE = 256, 64
PRIOR_LOGIT = -4.0
# The close look costs as much as 0.008 mm² of scanning, so only a likely peak gets one.
WORTH_A_LOOK, WORTH_KEEPING = 0.3, 0.15
MOST_LOOKS_A_MM2 = 200  # far more than any tumour has figures


class Finder(encoders.Normalise):
    """To a map of logits, and of offsets from each cell to its figure in strides."""

    def __init__(self, architecture: encoders.Architecture, weights_from: str | None) -> None:
        super().__init__()
        self.body, (fine, coarse) = encoders.create_maps(architecture, weights_from, (8, 16))
        self.from_fine, self.from_coarse = nn.Conv2d(fine, WIDTH, 1), nn.Conv2d(coarse, WIDTH, 1)
        last = nn.Conv2d(WIDTH, 3, 1)
        nn.init.normal_(last.weight, std=0.01)
        last.bias = nn.Parameter(torch.tensor([PRIOR_LOGIT, 0, 0]))
        mixing = nn.Conv2d(WIDTH, WIDTH, 3, padding=1, bias=False)
        self.head = nn.Sequential(nn.ReLU(), mixing, nn.BatchNorm2d(WIDTH), nn.ReLU(), last)
        self.adopt_statistics(self.body)
        move_to_device(self)

    def forward(self, pictures: Tensor) -> Tensor:
        fine, coarse = self.body(self.normalised(pictures))
        context = functional.interpolate(self.from_coarse(coarse), scale_factor=2.0)
        maps: Tensor = self.head(self.from_fine(fine) + context)
        return maps


class Peaks(nn.Module):
    """A finder's cells as candidate rows; one that is not the highest around it scores 0."""

    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.finder = finder

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.finder(pictures).float()
        logits = maps[:, :1]
        scores = logits.sigmoid() * (logits >= functional.max_pool2d(logits, 3, 1, 1))
        cells = maps.new_tensor(patches.cell_offsets(SCAN_SIDE, STRIDE) + SCAN_SIDE / 2)
        places = cells + STRIDE * maps[:, 1:].flatten(2).transpose(1, 2)
        rows = torch.cat([places, scores.flatten(1).unsqueeze(2)], 2)
        return functional.pad(rows, (0, len(SUBTYPES)), value=torch.nan)


class Middle(nn.Module):
    """How sure a finder is that a patch is centred on a figure."""

    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.finder = finder

    def forward(self, pictures: Tensor) -> Tensor:
        middle = slice(CLOSE_SIDE // STRIDE // 2 - 1, CLOSE_SIDE // STRIDE // 2 + 1)
        logits: Tensor = self.finder(pictures)[:, :1, middle, middle].mean((2, 3))
        return logits


class MitosisNetwork(nn.Module):
    def __init__(self, finder: Finder, subtyper: subtyping.Subtyper | None) -> None:
        super().__init__()
        self.finder, self.subtyper = finder, subtyper


@dataclass(frozen=True)
class Classifier:
    network: subtyping.Subtyper
    runner: Runner
    mpp: float = SUBTYPE_MPP

    def scores(self, slide: Readable, slide_mpp: float, points: Floats) -> NDArray[np.float32]:
        axes = patches.upright(self.mpp, slide_mpp)
        pictures = (patches.cut(slide, point, axes, subtyping.SIDE) for point in points)
        logits = list(subtyping.mean_of_orientations(self.runner, pictures))
        return self.network.probabilities(np.array(logits, np.float32))


@dataclass(frozen=True)
class LightDetector:
    scanner: Scanner
    close: Runner
    classifier: Classifier | None = None

    def detect(
        self,
        slide: Readable,
        grid: TileGrid,
        wanted: Mask,
        on_progress: Progress = unreported,
        scan: Scan | None = None,
    ) -> Detections:
        slide_mpp = self.scanner.mpp / grid.scale
        found = self.scanner.detect(
            slide, grid, wanted, lambda share: on_progress(0.8 * share), scan
        )
        mm2 = wanted.sum() * (self.scanner.side * self.scanner.mpp / 1000) ** 2
        found = found[found[:, 2] >= WORTH_A_LOOK][: 16 + round(MOST_LOOKS_A_MM2 * mm2)]
        found = found[np.lexsort((found[:, 0], found[:, 1] // (grid.tile * grid.scale)))]
        parts: Sequence[Detections] = np.array_split(found, 1 + len(found) // 64)
        for number, part in enumerate(parts):
            self._look_closely(slide, slide_mpp, part)
            on_progress(0.8 + 0.2 * (number + 1) / len(parts))
        return merged(found[found[:, 2] >= WORTH_KEEPING], slide_mpp)

    def _look_closely(self, slide: Readable, slide_mpp: float, found: Detections) -> None:
        axes = patches.upright(self.scanner.mpp, slide_mpp)
        pictures = (patches.cut(slide, row[:2].astype(float), axes, CLOSE_SIDE) for row in found)
        found[:, 2] = expit(np.ravel(list(subtyping.mean_of_orientations(self.close, pictures))))
        if self.classifier:
            is_kept = found[:, 2] >= WORTH_KEEPING
            points = found[is_kept, :2].astype(float)
            found[is_kept, 3:] = self.classifier.scores(slide, slide_mpp, points)
