"""Trains a tumour model on its snapshot."""

import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from torch import nn

from coverslip.errors import BadInput
from coverslip.jobs.running import Report, part_of
from coverslip.slides.models import Split
from coverslip_inference.dcis.adapting import Adapting
from coverslip_inference.dcis.calls import Classes
from coverslip_inference.dcis.examples import Example, MinedTile, some_of_each_label
from coverslip_inference.dcis.features import FeatureStore
from coverslip_inference.dcis.fitting import Fitting
from coverslip_inference.dcis.network import DcisNetwork, Scorer
from coverslip_inference.dcis.paper_network import RnnNetwork, TileFeatures, TileNetwork
from coverslip_inference.dcis.paper_training import GruTraining, TileTraining
from coverslip_inference.dcis.recipes import NO_ENCODER, RNN_RECIPE, DcisRecipe
from coverslip_inference.learning.checkpoints import load_weights
from coverslip_inference.learning.training import Epoch, stage
from coverslip_inference.runs.operations import features_root
from coverslip_inference.runs.training import ModelRun, ending_of
from coverslip_inference.tumours.examples import example_of
from coverslip_inference.tumours.snapshots import TumourEntry, classes_in, missing_classes

PREPARATION_SHARE = 0.03

Trained = tuple[nn.Module, dict[str, Any]]


def train(job: ModelRun, report: Report) -> None:
    recipe, classes = job.settings, classes_in(job.settings)
    entries = [TumourEntry(**entry) for entry in job.model.snapshot.slides]
    usable, rule = [], job.model.settings.get("tissue", "stain")
    for number, (entry, slide) in enumerate(zip(entries, job.slides(entries), strict=True)):
        report(PREPARATION_SHARE * number / len(entries), f"Finding tissue in {entry.name}")
        if (example := example_of(entry, *slide, recipe.mpp, rule)).tiles.any():
            usable.append((entry, example))
    used = [entry for entry, _ in usable]
    if obstacles := missing_classes(used, classes):
        raise BadInput(f"{len(entries) - len(usable)} slides have no tissue. {obstacles[0]}")

    lessons = Lessons(
        job,
        classes,
        train=[example for entry, example in usable if entry.split == Split.TRAIN],
        validation=[example for entry, example in usable if entry.split == Split.VALIDATION],
        slide_of={entry.digest: entry.id for entry in used},
    )
    method = lessons.default if isinstance(recipe, DcisRecipe) else lessons.paper
    network, facts = method(part_of(report, PREPARATION_SHARE, 1))
    facts |= {
        "classes": classes.names,
        "learnt_classes": sorted({example.diagnosis for example in lessons.train}),
        "outlined_slides": sum(example.is_outlined for example in lessons.train),
        "hard_examples": sum(example.is_hard for example in lessons.train),
        "without_tissue": [e.name for e in entries if e.digest not in lessons.slide_of],
    }
    job.publish(network, used, facts)


@dataclass
class Lessons:
    job: ModelRun
    classes: Classes
    train: Sequence[Example]
    validation: Sequence[Example]
    slide_of: dict[str, int]

    def _show(self, mined: Sequence[MinedTile]) -> None:
        self.job.show_mined(
            [
                (self.slide_of[t.example.key], t.example.grid.box(*t.place), t.label, t.score)
                for t in some_of_each_label(mined)
            ]
        )

    def paper(self, report: Report) -> Trained:
        job, parent = self.job, self.job.parent
        tiles = TileNetwork(*job.encoder())
        is_rnn = job.model.recipe == RNN_RECIPE
        whole: nn.Module = RnnNetwork(tiles) if is_rnn else tiles
        if parent:
            load_weights(whole if parent.recipe == job.model.recipe else tiles, parent.weights_file)
        if not parent or parent.recipe == job.model.recipe:
            training = TileTraining(job.settings, tiles, self.train, self.validation)
            share = part_of(report, 0, 0.85 if is_rnn else 1)
            job.run_epochs(training, share, after_each=lambda: self._show(training.mined))
        if not isinstance(whole, RnnNetwork):
            return tiles, ending_of(training)

        store = FeatureStore(TileFeatures(tiles), features_root())
        everything = [*self.train, *self.validation]
        for number, example in enumerate(everything):
            start, end = (0.85 + 0.1 * each / len(everything) for each in (number, number + 1))
            store.of(example, example.tiles, stage(report, start, end, "Computing tile features"))
        gru = GruTraining(
            job.settings, whole.slides, self.train, self.validation, lambda e: store.of(e, e.tiles)
        )
        job.run_epochs(gru, part_of(report, 0.95, 1), "GRU")
        return whole, ending_of(gru) | {"feature_sets": [store.folder.name]}

    def default(self, report: Report) -> Trained:
        """With a parent, its encoders stay as they are, and so do the features cached for them."""
        job, recipe = self.job, self.job.settings
        second = None if recipe.second_encoder == NO_ENCODER else job.encoder("second_encoder")
        network = DcisNetwork(
            job.encoder(), second, len(self.classes.lesions), recipe.tiles_per_slide
        )
        for part, encoder in network.named_children():
            if job.parent and part.endswith("encoder"):
                load_weights(encoder, job.parent.weights_file, part)
        reason, stores = "only its heads were to be fitted", set[str]()

        def fitting() -> Fitting:
            scorer = Scorer(network, features_root())
            stores.update(each.folder.name for each in (scorer.store, scorer.second_store) if each)
            return Fitting(scorer, self.classes, recipe.seed)

        if recipe.patches_per_epoch and not job.parent:
            survey = fitting()
            mined = survey.fit_tile_head(self.train, part_of(report, 0, 0.05))
            self._show(mined)
            checked, _ = survey.mine(self.validation, stage(report, 0.05, 0.06, "Choosing tiles"))
            adapting = Adapting(recipe, network, self.classes, mined, checked)
            job.run_epochs(adapting, part_of(report, 0.06, 0.6))
            reason, report = str(adapting.reason_to_stop()), part_of(report, 0.6, 1)

        started, final = time.monotonic(), fitting()
        self._show(final.fit_tile_head(self.train, part_of(report, 0, 0.2)))
        loss = final.fit_slides(self.train, part_of(report, 0.2, 0.8))
        outcome = final.calibrate(self.validation, part_of(report, 0.8, 1), loss)
        epochs = sum(not epoch["stage"] for epoch in job.model.history)
        with job.run.publishing():
            job.record("heads", [Epoch(1, **asdict(outcome), seconds=time.monotonic() - started)])
        return network, {
            "thresholds": outcome.thresholds,
            "best_epoch": epochs,
            "stopped_because": reason,
            "feature_sets": sorted(stores),
        }
