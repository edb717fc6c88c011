from dataclasses import dataclass, field, fields
from typing import Any

from django.db.models import Count, Q
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import View, at_most, reply, schema, within
from coverslip.projects.access import fetch, project_for
from coverslip.projects.models import Role
from coverslip.slides.access import slide_for
from coverslip.slides.labels import LABEL_FIELDS
from coverslip.slides.models import Slide, SlideRows
from coverslip.slides.reading.source import Level
from coverslip.slides.tile_shortcut import grant_pass, picture_version

UNSET = "-"
FILTERED_FIELDS = ("diagnosis", "split", "specimen", "site")


@dataclass
class SlideFilter:
    """A label of '-' finds the slides that have none."""

    search: str = field(default="", metadata=at_most(200))
    diagnosis: str = field(default="", metadata=at_most(200))
    split: str = field(default="", metadata=at_most(200))
    specimen: str = field(default="", metadata=at_most(200))
    site: str = field(default="", metadata=at_most(200))
    assignee: int | None = None
    unknown_scale: bool = False
    binned: bool = False

    def apply(self, project_id: int) -> SlideRows:
        slides = Slide.objects.filter(project_id=project_id, is_crop=False)
        slides = slides.exclude(binned_at=None) if self.binned else slides.live()
        for word in self.search.split():
            slides = slides.filter(
                Q(name__icontains=word) | Q(case__icontains=word) | Q(folder__icontains=word)
            )
        for name in FILTERED_FIELDS:
            if value := getattr(self, name):
                slides = slides.filter(**{name: "" if value == UNSET else value})
        if self.assignee:
            slides = slides.filter(assignee_id=self.assignee)
        return (slides.filter(mpp=None) if self.unknown_scale else slides).order_by("name", "pk")


@dataclass
class SlidePageQuery(SlideFilter):
    after: int | None = None
    limit: int = field(default=50, metadata=within(1, 1000))


@dataclass
class SlideRow:
    id: int
    project: int
    name: str
    folder: str
    width: int
    height: int
    mpp: float | None
    case: str
    diagnosis: str
    split: str
    specimen: str
    site: str
    assignee: int | None
    version: str
    problem: str | None


@dataclass
class SlideDetail(SlideRow):
    format: str
    bounds: list[float]
    levels: list[Level]
    has_colour_profile: bool
    metadata: dict[str, str]


@dataclass
class SlidePage:
    results: list[SlideRow]
    next_after: int | None


@dataclass
class SlideIds:
    ids: list[int]


@dataclass
class SlideSummary:
    count: int
    binned: int
    unknown_scale: int
    values: dict[str, list[str]]


@dataclass
class Neighbours:
    previous: int | None
    next: int | None


def _row_fields(slide: Slide, problem: str | None) -> dict[str, Any]:
    copied = ("id", "name", "folder", "width", "height", "mpp", *LABEL_FIELDS)
    return {name: getattr(slide, name) for name in copied} | {
        "project": slide.project_id,
        "assignee": slide.assignee_id,
        "version": picture_version(slide),
        "problem": problem,
    }


def _following(slides: SlideRows, slide: Slide) -> SlideRows:
    return slides.filter(name__gte=slide.name).exclude(name=slide.name, pk__lte=slide.pk)


class SlidesView(View):
    @schema(query=SlidePageQuery, returns=SlidePage)
    def get(self, request: Request, project_id: int) -> Response:
        """Slides by name. For the next page, pass `next_after` as `after`."""
        project = project_for(self.user, project_id, Role.VIEWER)
        query = self.query(SlidePageQuery)
        slides = query.apply(project.pk).defer("levels", "tile_profile", "metadata", "bounds")
        if query.after:
            last = fetch(self.user, project.slides.all(), query.after, Role.VIEWER)
            slides = _following(slides, last)
        page = list(slides[: query.limit + 1])
        rows = [
            SlideRow(**_row_fields(slide, None if slide.file.exists() else "Its file is missing."))
            for slide in page[: query.limit]
        ]
        return reply(SlidePage(rows, rows[-1].id if len(page) > query.limit else None))


class SlideIdsView(View):
    @schema(query=SlideFilter, returns=SlideIds)
    def get(self, request: Request, project_id: int) -> Response:
        """Every slide that passes the filter, for a bulk edit."""
        slides = self.query(SlideFilter).apply(project_for(self.user, project_id, Role.VIEWER).pk)
        return reply(SlideIds(list(slides.values_list("pk", flat=True))))


class SummaryView(View):
    @schema(returns=SlideSummary)
    def get(self, request: Request, project_id: int) -> Response:
        """How many slides there are, and the labels in use."""
        project = project_for(self.user, project_id, Role.VIEWER)
        slides = Slide.objects.filter(project=project, is_crop=False)
        live = Q(binned_at=None)
        groups = slides.values(*FILTERED_FIELDS).annotate(
            count=Count("project", filter=live),
            binned=Count("binned_at"),
            unknown_scale=Count("project", filter=live & Q(mpp=None)),
        )
        counts = {
            name: sum(g[name] for g in groups) for name in ("count", "binned", "unknown_scale")
        }
        used = [group for group in groups if group["count"]]
        values = {name: sorted({group[name] for group in used} - {""}) for name in FILTERED_FIELDS}
        return reply(SlideSummary(**counts, values=values))


class SlideView(View):
    @schema(returns=SlideDetail)
    def get(self, request: Request, slide_id: int) -> Response:
        """Size, scale, labels and levels, the finest first."""
        slide = slide_for(self.user, slide_id)
        grant_pass(request.META, slide)
        names = [each.name for each in fields(Level)]
        detail = SlideDetail(
            **_row_fields(slide, slide.file_problem()),
            format=slide.format,
            bounds=slide.bounds,
            levels=[Level(*(level[name] for name in names)) for level in slide.levels],
            has_colour_profile=slide.has_colour_profile,
            metadata=slide.metadata,
        )
        return reply(detail)


class NeighboursView(View):
    @schema(query=SlideFilter, returns=Neighbours)
    def get(self, request: Request, slide_id: int) -> Response:
        """The slides before and after this one in the filtered list."""
        slide = slide_for(self.user, slide_id)
        slides = self.query(SlideFilter).apply(slide.project_id)
        before = slides.filter(name__lte=slide.name).exclude(name=slide.name, pk__gte=slide.pk)
        previous = before.values_list("pk", flat=True).last()
        return reply(
            Neighbours(previous, _following(slides, slide).values_list("pk", flat=True).first())
        )
