import uuid
from pathlib import Path

from django.db import models

from coverslip.accounts.models import User
from coverslip.projects.models import Project
from coverslip.slides.models import Slide
from coverslip_inference.runs.models import TrainedModel


class DetectionLayer(models.Model):
    """What a model found in a part of a slide. It never changes, and it is no annotation."""

    class Scope(models.TextChoices):
        TISSUE = "tissue"
        REGION = "region"
        TUMOUR = "tumour"
        MARKS = "marks"

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="detection_layers")
    slide = models.ForeignKey(Slide, models.CASCADE, related_name="detection_layers")
    mpp = models.FloatField(help_text="The slide's scale when it was examined.")
    scope = models.CharField(max_length=10, choices=Scope)
    examined_mm2 = models.FloatField()
    counts = models.JSONField(help_text="By subtype: how many score at least 0, 0.01, … 1.")
    uid = models.UUIDField(default=uuid.uuid4, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "layer"

    @property
    def folder(self) -> Path:
        return self.model.folder / "detections" / self.uid.hex


class MitoticCount(models.Model):
    """Where a pathologist put the fields. The latest counts, and it outlives the model."""

    slide = models.ForeignKey(Slide, models.CASCADE, related_name="mitotic_counts")
    layer = models.ForeignKey(DetectionLayer, models.SET_NULL, null=True, related_name="+")
    mpp = models.FloatField()
    threshold = models.FloatField()
    fields = models.JSONField(help_text="Each one's centre and cells, as rows and columns.")
    detections = models.JSONField(
        default=list,
        help_text="Those in the fields, for when the layer is gone: x, y, score, kind.",
    )
    is_called_invasive = models.BooleanField()
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)


class ScoreRule(models.Model):
    """The least mitoses in 2 mm² for each Nottingham score."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    score_2_from = models.PositiveSmallIntegerField(default=8)
    score_3_from = models.PositiveSmallIntegerField(default=15)
