"""Other people's predictions become a model without weights, with layers like any other."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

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
from coverslip_inference.mitosis.labels import MITOSIS, SUBTYPES
from coverslip_inference.review import prediction_files
from coverslip_inference.runs import operations as runs
from coverslip_inference.runs import recipes
from coverslip_inference.runs.models import Snapshot, TrainedModel
from coverslip_inference.tumours import layers as tumour_layers
from coverslip_inference.tumours.snapshots import projects_classes

MAX_FILES = 1000
DOCUMENT_SUFFIXES = (".json", ".geojson")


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
    if model is None or model.card:
        return {"model": model and model.pk, "scored": 0, "problems": []}
    # Layers of a model without a card are shown nowhere, so a failure leaves no half result.
    model.layers.all().delete()
    model.detection_layers.all().delete()
    work = Import(run, model, threshold, renamed)
    files = sorted(model.folder.glob("files/*/*"))
    for number, path in enumerate(files):
        run.report(number / len(files), path.name)
        work.read(path)
    if not work.done:
        raise BadInput(
            f"No prediction belongs to a slide of the project. {''.join(work.problems[:1])}"
        )
    with run.publishing():
        model.save(update_fields=["recipe", "card"])
    shutil.rmtree(model.folder / "files")
    return {"model": model.pk, "scored": len(work.done), "problems": work.problems}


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

    def read(self, path: Path) -> None:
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
        if slide.pk in self.done:
            raise BadInput(f"{slide.name} has predictions twice. Give each slide's once.")
        return slide

    def _describe(
        self, path: Path, family: recipes.Family, classes: list[str], called: Sequence[str]
    ) -> None:
        before = self.model.card
        if before and family is recipes.MITOSIS and self.model.family is family:
            classes = [
                name for name in (MITOSIS, *SUBTYPES) if name in (*classes, *before["classes"])
            ]
        elif before and before["classes"] != classes:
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
        meanings = prediction_files.meanings_of(reading.annotations, self.renamed)
        if others := sorted(
            {each.label or "" for each in reading.annotations if each.label not in meanings}
        ):
            left = sum(each.label not in meanings for each in reading.annotations)
            self.problems.append(
                f"{path.name}: {count(left, 'shape')} left out, labelled {', '.join(others[:5])}."
            )
        if reading.annotations and not meanings:
            raise BadInput(
                f"{path.name}: no label means a mitosis. Say which does, as in {others[0]}=mitosis."
            )
        self.problems += reading.skipped
        self._describe(
            path,
            recipes.MITOSIS,
            [MITOSIS, *(n for n in SUBTYPES if n in meanings.values())],
            [MITOSIS],
        )
        by_image: dict[str, list[Any]] = defaultdict(
            list, {name: [] for name in reading.images or [path.stem]}
        )
        for annotation in reading.annotations:
            by_image[annotation.image or path.stem].append(annotation)
        for name, annotations in by_image.items():
            rows = prediction_files.detection_rows(path.name, annotations, meanings)
            if slide := self._slide(name):
                self._store(slide, rows)

    def _store(self, slide: Slide, rows: Any) -> None:
        try:
            if not slide.mpp:
                raise BadInput(f"{slide.name}: its scale is unknown. Give its µm/px first.")
            if not ((rows[:, :2] >= 0) & (rows[:, :2] <= (slide.width, slide.height))).all():
                raise BadInput(f"{slide.name}: some detections lie off it. Give level-0 pixels.")
            examined = detection_layers.examined_tissue(
                SlideReader(slide.present_file()), slide.mpp, None
            )
        except Refusal as error:
            self.problems.append(str(error))
            return
        self.run.report(self.run.job.progress, slide.name)
        detection_layers.store_layer(self.model, slide, DetectionLayer.Scope.TISSUE, rows, examined)
        self.done.add(slide.pk)
