import uuid
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models

from coverslip.errors import Conflict
from coverslip.jobs.models import Job
from coverslip.projects.models import Project
from coverslip.slides.models import Slide
from coverslip_inference.dcis.calls import Classes
from coverslip_inference.runs.recipes import Family, family_of


class Snapshot(models.Model):
    """The labels and splits that a model learnt from, as they were. It never changes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    slides = models.JSONField()
    chosen = models.JSONField(null=True, help_text="The slides' ids, unless all were asked for.")
    notes = models.JSONField(default=list, help_text="What it left out, in words.")
    parent_name = models.CharField(max_length=200, blank=True)
    seconds_on_two_cores = models.FloatField(default=0, help_text="How long it should take.")
    created_at = models.DateTimeField(auto_now_add=True)


class TrainedModel(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="trained_models")
    name = models.CharField(max_length=200)
    recipe = models.CharField(max_length=30)
    settings = models.JSONField()
    snapshot = models.ForeignKey(Snapshot, models.PROTECT, related_name="+")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    parent = models.ForeignKey(
        "self", models.SET_NULL, null=True, related_name="+", help_text="It began with its weights."
    )
    history = models.JSONField(default=list)
    mined = models.JSONField(default=list, help_text="Some of the places that it last learnt from.")
    card = models.JSONField(null=True, help_text="Set when the weights are published.")
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "model"
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="model_name_once")]

    @property
    def folder(self) -> Path:
        return Path(settings.DATA_DIR, "models", self.uid.hex)

    @property
    def weights_file(self) -> Path:
        return self.folder / "weights.safetensors"

    @property
    def family(self) -> Family:
        return family_of(self.recipe)

    @property
    def facts(self) -> dict[str, Any]:
        """The card of a model that has finished."""
        if self.card is None:
            raise Conflict(f"The model '{self.name}' has not finished training.")
        return dict(self.card)

    @property
    def classes(self) -> Classes:
        return Classes.of(self.facts["classes"])

    @property
    def thresholds(self) -> dict[str, float]:
        return dict(self.facts["thresholds"])


class Layer(models.Model):
    """What a model made of a slide at one scale. It never changes, and it is no annotation."""

    class Status(models.TextChoices):
        OK = "ok"
        NO_TISSUE = "no_tissue"

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="layers")
    slide = models.ForeignKey(Slide, models.CASCADE, related_name="layers")
    mpp = models.FloatField(help_text="The slide's scale when it was scored.")
    status = models.CharField(max_length=10, choices=Status)
    scores = models.JSONField()
    hottest = models.JSONField(help_text="Each class's highest tile: x, y, width, height.")
    grid = models.JSONField(null=True, help_text="Where its tiles lie; none without tile scores.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "slide", "mpp"], name="layer_once")]

    @property
    def file(self) -> Path:
        return self.model.folder / "layers" / f"{self.slide.digest}-{self.mpp!r}.npy"


class HardExample(models.Model):
    """A place where a person found a model wrong. It brings a pool slide into training."""

    slide = models.ForeignKey(Slide, models.CASCADE, related_name="hard_examples")
    family = models.CharField(max_length=10)
    x = models.FloatField(null=True)
    y = models.FloatField(null=True)
    label = models.CharField(max_length=200, help_text="What is really there.")
    created_at = models.DateTimeField(auto_now_add=True)
