"""Runs a mitosis model. This imports torch, so the web process must not import it."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from shapely.geometry.base import BaseGeometry
from torch import nn

from coverslip.accounts.operations import shell_user
from coverslip.errors import BadInput
from coverslip.jobs.running import Run
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip_inference.detections import layers
from coverslip_inference.detections.marks import marked_slides
from coverslip_inference.detections.models import DetectionLayer
from coverslip_inference.detections.training import new_network
from coverslip_inference.learning.runners import Runner, runner_for
from coverslip_inference.metrics.classification import Floats
from coverslip_inference.metrics.detection import MATCH_MICRONS
from coverslip_inference.mitosis import finding, patches, subtyping
from coverslip_inference.mitosis.labels import (
    SUBTYPES,
    Detections,
    inside,
    named_scores,
    no_detections,
    places_of,
)
from coverslip_inference.mitosis.scanning import Scanner
from coverslip_inference.runs.prediction import BasePredictor, FileResult, known_scale, scored
from coverslip_inference.runs.recipes import stored_settings
from coverslip_inference.runs.spreading import spread_scan
from coverslip_inference.runs.training import stored_architecture
from coverslip_inference.tiling.grid import Mask, Place, Progress, Readable, Scan, TileGrid
from coverslip_inference.tiling.tissue import tiles_touching, tiles_with_any_tissue

LARGEST_CROP_MICRONS = 200
Scope = DetectionLayer.Scope


class Predictor(BasePredictor):
    def _new_network(self) -> nn.Module:
        model = self.model
        settings = stored_settings(model.recipe, model.settings)
        return new_network(
            model.recipe,
            settings,
            lambda name: (stored_architecture(model, name), None),
            self.learnt,
        )

    @property
    def learnt(self) -> list[str]:
        return [name for name in self.model.facts["classes"] if name in SUBTYPES]

    def _runner(self, name: str, network: nn.Module, side: int) -> Runner:
        return runner_for(network, side, self.model.folder / "compiled" / name)

    @cached_property
    def _classifier(self) -> finding.Classifier | None:
        if isinstance(self.network, subtyping.Subtyper):
            runner = self._runner("subtypes", self.network, subtyping.SIDE)
            return finding.Classifier(self.network, runner, self.model.settings["mpp"])
        subtyper = getattr(self.network, "subtyper", None)
        return subtyper and finding.Classifier(
            subtyper, self._runner("subtypes", subtyper, subtyping.SIDE)
        )

    @cached_property
    def _scanner(self) -> Scanner:
        is_light = isinstance(self.network, finding.MitosisNetwork)
        network = finding.Peaks(self.network.finder) if is_light else self.network
        side = finding.SCAN_SIDE if is_light else self.model.settings["patch"]
        return Scanner(self._runner("scan", network, side), side, self.model.settings["mpp"])

    @cached_property
    def _detector(self) -> finding.LightDetector | Scanner:
        if not isinstance(self.network, finding.MitosisNetwork):
            return self._scanner
        close = self._runner("close", finding.Middle(self.network.finder), finding.CLOSE_SIDE)
        return finding.LightDetector(self._scanner, close, self._classifier)

    def grid(self, reader: Readable, mpp: float) -> TileGrid:
        return self._scanner.grid(reader.width, reader.height, mpp)

    def scan(
        self, reader: Readable, grid: TileGrid, wanted: Mask, on_progress: Progress
    ) -> Iterator[tuple[Place, Detections]]:
        return self._scanner.candidates(reader, grid, wanted, on_progress)

    def detect(
        self,
        reader: SlideReader,
        mpp: float,
        area: BaseGeometry | None,
        on_progress: Progress,
        scan: Scan | None = None,
    ) -> Detections | None:
        """In the area's tissue, or in all of it. None if there is no tissue."""
        grid = self.grid(reader, mpp)
        wanted = tiles_with_any_tissue(reader, grid)
        if area is not None:
            wanted &= tiles_touching(grid, area)
        if not wanted.any():
            return None
        found = self._detector.detect(reader, grid, wanted, on_progress, scan)
        return found if area is None else inside(found, area)

    def subtypes_at(self, reader: SlideReader, mpp: float, points: Floats) -> NDArray[np.float32]:
        """By point and SUBTYPES; NaN for what the model has not learnt."""
        if self._classifier:
            return self._classifier.scores(reader, mpp, points)
        scores = np.full((len(points), len(SUBTYPES)), np.nan, np.float32)
        if self.learnt:
            scanner = self._scanner
            axes = patches.upright(scanner.mpp, mpp)
            pictures = (patches.cut(reader, point, axes, scanner.side) for point in points)
            for number, rows in scanner.runner.map(enumerate(pictures)):
                away = np.hypot(*(rows[:, :2] - scanner.side / 2).T) * scanner.mpp
                scores[number] = rows[np.argmax(rows[:, 2] - (away > MATCH_MICRONS)), 3:]
        return scores

    def of_file(self, reader: SlideReader, mpp: float, on_progress: Progress) -> FileResult:
        if self.model.recipe == "subtype":
            if max(reader.width, reader.height) * mpp > LARGEST_CROP_MICRONS:
                raise BadInput(
                    f"{reader.path.name}: a subtype model takes a crop around one figure, "
                    f"at most {LARGEST_CROP_MICRONS} µm wide."
                )
            if not layers.examined_tissue(reader, mpp, None).any():
                return FileResult("no_tissue")
            middle = np.array([[reader.width, reader.height]]) / 2
            return FileResult("ok", named_scores(self.subtypes_at(reader, mpp, middle)[0]))
        if (found := self.detect(reader, mpp, None, on_progress)) is None:
            return FileResult("no_tissue")
        sure = found[found[:, 2] >= np.float32(layers.threshold_of(self.model))].tolist()
        rows = [
            {"x": x, "y": y, "score": s, "scores": named_scores(rest)} for x, y, s, *rest in sure
        ]
        return FileResult("ok", detections=rows)

    def layer(self, slide: Slide, on_progress: Progress, run: Run) -> DetectionLayer:
        whole = self.model.detection_layers.filter(
            slide=slide, mpp=slide.mpp or 0, scope=Scope.TISSUE
        )
        return whole.first() or self.new_layer(slide, Scope.TISSUE, None, on_progress, run)

    def new_layer(
        self, slide: Slide, scope: str, area: BaseGeometry | None, on_progress: Progress, run: Run
    ) -> DetectionLayer:
        """It ends the job, or the job's part, which so cannot make a second one."""
        self.refuse_if_imported(slide)
        mpp, reader = known_scale(slide.name, slide.mpp), SlideReader(slide.present_file())
        if self.model.recipe == "subtype":
            scope, rows = Scope.MARKS, self._of_marks(slide, reader, mpp)
            examined = np.zeros((1, 1), bool)
        else:
            scan = spread_scan(run, self, slide, reader, mpp)
            detected = self.detect(reader, mpp, area, on_progress, scan)
            rows = no_detections() if detected is None else detected
            examined = layers.examined_tissue(reader, mpp, area)
        layer = layers.write_layer(self.model, slide, scope, rows, examined)
        with run.publishing():
            layer.save()
            run.finish(scored(self.model.pk, 1))
        return layer

    def _of_marks(self, slide: Slide, reader: SlideReader, mpp: float) -> Detections:
        marked = marked_slides(shell_user(), slide.project_id, slide).get(slide.pk)
        points = places_of(each for each in (marked.figures if marked else ()) if each.is_mitosis)
        if not len(points):
            raise BadInput(f"{slide.name}: it has no mitosis marks to give subtypes to.")
        columns = points, np.ones(len(points)), self.subtypes_at(reader, mpp, points)
        return np.column_stack(columns).astype(np.float32)
