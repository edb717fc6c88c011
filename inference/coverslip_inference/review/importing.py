"""Other people's predictions become a model without weights, with layers like any other."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from django.db import transaction

from coverslip.accounts.models import User
from coverslip.errors import BadInput, Refusal
from coverslip.files import publishing
from coverslip.jobs.models import Queue
from coverslip.jobs.operations import submit
from coverslip.jobs.running import Run
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides import storage
from coverslip.slides.matching import SlideMatcher
from coverslip.slides.models import Slide
from coverslip.slides.reading.reader import SlideReader
from coverslip.tables import Table, read_table_file
from coverslip.words import count
from coverslip_annotations.formats import read_annotations
from coverslip_annotations.formats.points import FILE_COLUMNS
from coverslip_inference.dcis.calls import Classes
from coverslip_inference.detections import layers as detection_layers
from coverslip_inference.detections.models import DetectionLayer
from coverslip_inference.metrics.detection import BOX_MICRONS
from coverslip_inference.mitosis.labels import LOOK_ALIKE, MITOSIS, SUBTYPES, Detections
from coverslip_inference.review import prediction_files
from coverslip_inference.runs import operations as runs
from coverslip_inference.runs import recipes
from coverslip_inference.runs.models import Snapshot, TrainedModel
from coverslip_inference.tumours import layers as tumour_layers
from coverslip_inference.tumours.snapshots import projects_classes

MAX_FILES = 1000
DOCUMENT_SUFFIXES = (".json", ".geojson")
NO_LABEL = "(no label)"


def start_import(
    user: User,
    project_id: int,
    name: str,
    files: Sequence[tuple[str, BinaryIO]],
    threshold: float,
    renamed: Mapping[str, str],
) -> TrainedModel:
    project = project_for(user, project_id, Role.OWNER)
    if not 0 < len(files) <= MAX_FILES:
        raise BadInput(f"Import 1 to {MAX_FILES:,} files at a time.")
    if not 0 <= threshold <= 1:
        raise BadInput("The threshold lies between 0 and 1.")
    model = TrainedModel(project=project, recipe=recipes.TUMOUR.imported_recipe, settings={})
    try:
        for number, (file_name, content) in enumerate(files):
            path = model.folder / "files" / f"{number:04}" / storage.relative_path(file_name).name
            with publishing(path) as draft, draft.open("wb") as copy:
                shutil.copyfileobj(content, copy)
        with transaction.atomic():
            model.name = runs.free_name(user, project.pk, name)
            model.snapshot = Snapshot.objects.create(project=project, slides=[])
            model.job = submit(
                user,
                project.pk,
                "import-predictions",
                title=f"Import {model.name}",
                queue=Queue.SHORT,
                threshold=threshold,
                renamed=dict(renamed),
            )
            model.save()
    except BaseException:
        shutil.rmtree(model.folder, ignore_errors=True)
        raise
    return model


def import_job(run: Run, *, threshold: float, renamed: dict[str, str]) -> dict[str, Any]:
    model = TrainedModel.objects.filter(job=run.job).first()
    if model is None:
        return {"model": None, "scored": 0, "problems": []}
    _clear(run, model)
    work = Import(run, model, threshold, renamed)
    try:
        work.take(sorted(model.folder.glob("files/*/*")))
    except Refusal:
        _discard(run, model)
        raise
    with run.publishing():
        model.save(update_fields=["recipe", "card"])
        run.finish(
            result := {"model": model.pk, "scored": len(work.done), "problems": work.problems}
        )
    shutil.rmtree(model.folder / "files")
    return result


def _clear(run: Run, model: TrainedModel) -> None:
    """Of what an attempt that did not finish has stored."""
    with run.publishing():
        model.layers.all().delete()
        model.detection_layers.all().delete()
    for folder in model.folder.glob("*/"):
        if folder.name != "files":
            shutil.rmtree(folder)


def _discard(run: Run, model: TrainedModel) -> None:
    """The job keeps the cause."""
    with run.publishing():
        snapshot = model.snapshot
        model.delete()
        snapshot.delete()
    shutil.rmtree(model.folder, ignore_errors=True)


def imported_card(classes: list[str], thresholds: dict[str, float]) -> dict[str, Any]:
    """Nothing is known of the past of a model that was made elsewhere."""
    counts = ("best_epoch", "trained_weights", "training_slides", "validation_slides")
    return {
        "format": 1,
        "classes": classes,
        "learnt_classes": classes,
        "thresholds": thresholds,
        "is_synthetic": False,
        "versions": {},
        "cases": [],
        "slide_digests": [],
        **dict.fromkeys(("stopped_because", "colours", "device"), ""),
        **dict.fromkeys(counts, 0),
    }


def _require_on(slide: Slide, tiles: tumour_layers.TileMap | None) -> None:
    if tiles:
        left, top = tiles.box(tiles.grid.shape[0] - 1, tiles.grid.shape[1] - 1)[:2]
        if left > slide.width or top > slide.height or min(tiles.x, tiles.y) < -tiles.cell_size:
            raise BadInput(f"{slide.name}: some tiles lie off it. Give level-0 pixels.")


def _kept_on(slide: Slide, mpp: float, rows: Detections) -> Detections:
    """The box of a figure at the edge can have its middle just past it."""
    places = np.clip(rows[:, :2], 0, (slide.width - 1, slide.height - 1))
    if not (np.abs(places - rows[:, :2]) * mpp <= BOX_MICRONS).all():
        raise BadInput(f"{slide.name}: some detections lie off it. Give level-0 pixels.")
    rows[:, :2] = places
    return rows


@dataclass
class Import:
    run: Run
    model: TrainedModel
    threshold: float
    renamed: dict[str, str]

    def __post_init__(self) -> None:
        rows = Slide.objects.listed().filter(project_id=self.model.project_id)
        slides = list(rows.defer("levels", "tile_profile", "metadata"))
        self._matcher = SlideMatcher(slides)
        own, usual = projects_classes(slides), Classes().lesions
        self._known = [*(name for name in own if name not in usual), *usual]
        self.done: set[int] = set()
        self.problems: list[str] = []
        self._found: dict[Slide, prediction_files.Found] = {}
        self._labels: Counter[str] = Counter()

    def take(self, files: Sequence[Path]) -> None:
        for number, path in enumerate(files):
            self.run.report(number / len(files) / 2, path.name)
            self._read(path)
        if self._found:
            self._store_detections()
        if not self.done:
            raise BadInput(
                f"No prediction belongs to a slide of the project. {''.join(self.problems[:1])}"
            )

    def _read(self, path: Path) -> None:
        if path.suffix.casefold() not in DOCUMENT_SUFFIXES:
            expected = (*FILE_COLUMNS, *prediction_files.TILE_COLUMNS, "x", "y", *self._known)
            table = read_table_file(path, expected=expected)
            if table.find("minx") or not table.find("x"):
                return self._read_scores(path, table)
        return self._read_detections(path)

    def _slide(self, name: str) -> Slide | None:
        try:
            slide = self._matcher.find(name)
        except BadInput as error:
            self.problems.append(str(error))
            return None
        if slide.pk in self.done or slide in self._found:
            raise BadInput(f"{slide.name} has predictions twice. Give each slide's once.")
        return slide

    def _describe(
        self, path: Path, family: recipes.Family, classes: list[str], called: Sequence[str]
    ) -> None:
        if self.model.card and self.model.card["classes"] != classes:
            raise BadInput(f"{path.name}: it has other classes than the files before it.")
        self.model.recipe = family.imported_recipe
        self.model.card = imported_card(classes, dict.fromkeys(called, self.threshold))

    def _read_scores(self, path: Path, table: Table) -> None:
        columns = prediction_files.ClassColumns.of(table, self._known, self.renamed)
        classes = columns.classes
        self._describe(path, recipes.TUMOUR, classes.names, classes.lesions)
        if table.find("minx"):
            tiles = prediction_files.tile_scores(table, columns)
            scored = [(path.stem, classes.by_highest_tile(tiles.scores), tiles)]
        else:
            scored = [(*row, None) for row in prediction_files.slide_scores(table, columns)]  # type: ignore[misc]
        for start in range(0, len(scored), 500):
            with self.run.publishing():
                for name, scores, own in scored[start : start + 500]:
                    if scores and (slide := self._slide(name)):
                        _require_on(slide, own)
                        tumour_layers.store_layer(self.model, slide, scores, own)
                        self.done.add(slide.pk)

    def _read_detections(self, path: Path) -> None:
        reading = read_annotations(path)
        self.problems += reading.skipped
        self._describe(path, recipes.MITOSIS, [MITOSIS], [MITOSIS])
        # A file that labels nothing holds nothing but mitoses.
        no_label = NO_LABEL if any(each.label for each in reading.annotations) else MITOSIS
        by_image: dict[str, list[Any]] = defaultdict(
            list, {name: [] for name in reading.images or [path.stem]}
        )
        for annotation in reading.annotations:
            by_image[annotation.image or path.stem].append(annotation)
        for name, annotations in by_image.items():
            found = prediction_files.Found.of(path.name, annotations, no_label)
            self._labels.update(found.labels)
            if slide := self._slide(name):
                self._found[slide] = found

    def _mitosis_meanings(self) -> prediction_files.Meanings:
        """Over all files together: one slide's file may happen to hold a single class."""
        meanings = prediction_files.meanings_of(self._labels, self.renamed)
        unknown = sorted(self._labels.keys() - meanings.keys())
        if len(self._labels) == 1 and unknown:
            self.problems.append(f"The only label, '{unknown[0]}', is taken to mean mitosis.")
            return {unknown[0]: MITOSIS}
        kept = {label: meaning for label, meaning in meanings.items() if meaning != LOOK_ALIKE}
        if unknown and not kept:
            raise BadInput(f"No label means a mitosis. Say which does, as in {unknown[0]}=mitosis.")
        if others := sorted(self._labels.keys() - kept.keys()):
            left = count(sum(self._labels[label] for label in others), "shape")
            self.problems.append(f"{left} left out, labelled {', '.join(others[:5])}.")
        return kept

    def _store_detections(self) -> None:
        meanings = self._mitosis_meanings()
        classes = [MITOSIS, *(name for name in SUBTYPES if name in meanings.values())]
        self.model.card = imported_card(classes, {MITOSIS: self.threshold})
        for number, (slide, found) in enumerate(self._found.items()):
            self.run.report((1 + number / len(self._found)) / 2, slide.name)
            try:
                if not (mpp := slide.mpp):
                    raise BadInput(f"{slide.name}: its scale is unknown. Give its µm/px first.")
                tissue = detection_layers.examined_tissue(
                    SlideReader(slide.present_file()), mpp, None
                )
            except Refusal as error:
                self.problems.append(str(error))
                continue
            rows = _kept_on(slide, mpp, found.rows(meanings))
            layer = detection_layers.write_layer(
                self.model, slide, DetectionLayer.Scope.TISSUE, rows, tissue
            )
            with self.run.publishing():
                layer.save()
            self.done.add(slide.pk)
