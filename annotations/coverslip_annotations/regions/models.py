from django.db import models

from coverslip.accounts.models import User
from coverslip.jobs.models import Job
from coverslip.projects.models import Project
from coverslip.slides.models import Slide


class Protocol(models.Model):
    """How a project draws. It exists once the project has been given its default labels."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    text = models.TextField(blank=True)
    verifiers_needed = models.PositiveSmallIntegerField(default=2)


class Label(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="labels")
    name = models.CharField(max_length=200)
    colour = models.CharField(max_length=7)
    key = models.CharField(max_length=1, blank=True)
    is_uncertain = models.BooleanField(default=False, help_text="Training leaves these areas out.")
    fields = models.JSONField(default=list, help_text="[{name, options}]; no options: free text.")

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="label_name_once")]


class Sheet(models.Model):
    """The work on one slide. Its row is the lock that orders all writes to that slide."""

    class State(models.TextChoices):
        DRAFT = "draft"
        SUBMITTED = "submitted"
        RETURNED = "returned"
        VERIFIED = "verified"

    slide = models.OneToOneField(Slide, models.CASCADE, related_name="sheet")
    sequence = models.PositiveBigIntegerField(default=0, help_text="Counts the writes.")
    edited_sequence = models.PositiveBigIntegerField(default=0, help_text="The last real edit.")
    reload_sequence = models.PositiveBigIntegerField(
        default=0, help_text="The last write to so many shapes that viewers fetch all anew."
    )
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    submitted_sequence = models.PositiveBigIntegerField(null=True)
    authors = models.ManyToManyField(User, related_name="+")


class Batch(models.Model):
    """An import. Its shapes are hidden until it is published; one that is edited leaves it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    job = models.ForeignKey(Job, models.PROTECT, related_name="+")
    file_name = models.TextField()
    slides = models.ManyToManyField(Slide, related_name="+")
    count = models.PositiveIntegerField(default=0)
    is_published = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)


class ShapeState(models.Model):
    # Its write's id, not a count: two tabs that both made a "version 2" must not be confused.
    version = models.UUIDField()
    label = models.ForeignKey(Label, models.PROTECT, null=True, related_name="+", db_index=False)
    geometry = models.TextField(help_text="GeoJSON in level-0 pixels, always valid.")
    details = models.JSONField(null=True, help_text="Any of name, fields, votes, complete_area.")
    is_deleted = models.BooleanField(default=False)
    editor = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    edited_at = models.DateTimeField()
    sequence = models.PositiveBigIntegerField(help_text="The sheet's, when this was written.")

    class Meta:
        abstract = True


class ShapeRows(models.QuerySet["Shape"]):
    def published(self) -> "ShapeRows":
        return self.filter(models.Q(batch=None) | models.Q(batch__is_published=True))

    def live(self) -> "ShapeRows":
        return self.published().filter(is_deleted=False)


class Shape(ShapeState):
    """A shape as it is now. What it was before is in its revisions."""

    class Kind(models.TextChoices):
        AREA = "area"
        POINT = "point"
        LINE = "line"
        COMPLETE_AREA = "complete-area"

    class Origin(models.TextChoices):
        DRAWN = "drawn"
        IMPORTED = "imported"
        MODEL = "model"

    slide = models.ForeignKey(Slide, models.CASCADE, related_name="shapes", db_index=False)
    uid = models.UUIDField()
    kind = models.CharField(max_length=15, choices=Kind)
    author = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    origin = models.CharField(max_length=10, choices=Origin, default=Origin.DRAWN)
    batch = models.ForeignKey(Batch, models.CASCADE, null=True, related_name="shapes")
    is_verified = models.BooleanField(default=False)

    objects = ShapeRows.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["slide", "uid"], name="shape_id_once")]
        indexes = [models.Index(fields=["slide", "sequence"])]


class Revision(ShapeState):
    shape = models.ForeignKey(Shape, models.CASCADE, related_name="revisions")

    class Meta:
        ordering = ["pk"]


class Write(models.Model):
    """A write that has been applied, under the id that its client gave it."""

    id = models.UUIDField(primary_key=True)
    slide = models.ForeignKey(Slide, models.CASCADE, related_name="+")


class Note(models.Model):
    """A comment on a shape or a slide, or a step of its verification."""

    class Action(models.TextChoices):
        COMMENT = "comment"
        SUBMIT = "submit"
        VERIFY = "verify"
        SEND_BACK = "send-back"

    slide = models.ForeignKey(Slide, models.CASCADE, related_name="notes")
    shape = models.ForeignKey(Shape, models.CASCADE, null=True, related_name="+")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    action = models.CharField(max_length=10, choices=Action)
    text = models.TextField(blank=True)
    sequence = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(auto_now_add=True)


class Activity(models.Model):
    slide = models.ForeignKey(Slide, models.CASCADE, related_name="activity")
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    seconds = models.FloatField(default=0)
    heard_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["slide", "user"], name="activity_once")]
