from pathlib import Path

from django.db import models

from coverslip.accounts.models import User
from coverslip.jobs.models import Job
from coverslip.projects.models import Project
from coverslip.slides.models import Slide, Split
from coverslip_annotations.studies.models import Study
from coverslip_inference.runs.models import HardExample, TrainedModel


class Evaluation(models.Model):
    """A model on some slides, frozen with the labels that they had when it was asked for."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="evaluations")
    split = models.CharField(max_length=10, choices=Split, blank=True, help_text="Or a chosen set.")
    is_for_learning = models.BooleanField(
        default=False, help_text="It lists errors on training slides, and gives no figures."
    )
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    labels = models.JSONField()
    result = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def arrays_file(self) -> Path:
        return self.model.folder / "evaluations" / f"{self.pk}.npz"

    @property
    def title(self) -> str:
        return f"the {self.split} slides" if self.split else "chosen slides"


class Verdict(models.Model):
    """What a reviewer said of an item. Each reviewer's latest stands; all outlive the model."""

    class Finding(models.TextChoices):
        MODEL_WRONG = "model-wrong"
        REFERENCE_WRONG = "reference-wrong"
        CANNOT_TELL = "cannot-tell"
        WITHDRAWN = "withdrawn"

    uid = models.UUIDField(unique=True)
    evaluation = models.ForeignKey(Evaluation, models.SET_NULL, null=True, related_name="verdicts")
    model_name = models.CharField(max_length=200)
    slide = models.ForeignKey(Slide, models.CASCADE, related_name="+")
    key = models.CharField(max_length=30)
    item = models.JSONField(help_text="As the reviewer saw it.")
    finding = models.CharField(max_length=20, choices=Finding)
    cause = models.CharField(max_length=200, blank=True)
    comment = models.TextField(blank=True)
    hard_example = models.ForeignKey(HardExample, models.SET_NULL, null=True, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def proposal(self) -> "Correction | None":
        return getattr(self, "correction", None)

    @property
    def opinion(self) -> tuple[str, str]:
        """What two verdicts share when they agree."""
        return self.finding, self.proposal.label if self.proposal else ""


class Correction(models.Model):
    """A label that a reviewer would change. It changes nothing until it is verified."""

    class State(models.TextChoices):
        PROPOSED = "proposed"
        VERIFIED = "verified"
        REJECTED = "rejected"
        WITHDRAWN = "withdrawn"

    verdict = models.OneToOneField(Verdict, models.CASCADE, related_name="correction")
    label = models.CharField(max_length=200)
    state = models.CharField(max_length=10, choices=State, default=State.PROPOSED)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided_at = models.DateTimeField(null=True)


class CauseList(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    family = models.CharField(max_length=10)
    names = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "family"], name="causes_once")]


class ModelReading(models.Model):
    """A model's answers to a closed study. They never enter its consensus."""

    model = models.ForeignKey(TrainedModel, models.CASCADE, related_name="+")
    study = models.ForeignKey(Study, models.CASCADE, related_name="+")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    answers = models.BinaryField(null=True, help_text="By item; set when the job is done.")
    seen_items = models.PositiveIntegerField(default=0, help_text="Left out: it trained on them.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["model", "study"], name="model_reads_once")]
