import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import BinaryIO, cast

from django.http import FileResponse
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import DOWNLOAD, File, View, download, reply, schema
from coverslip.jobs.api import JobStatus, job_status
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from coverslip.slides.access import slide_for
from coverslip.slides.models import Slide
from coverslip_annotations.regions.batches import undo_import
from coverslip_annotations.regions.exporting import export
from coverslip_annotations.regions.importing import ImportOptions, start_import
from coverslip_annotations.regions.models import Batch

IMPORTS_SHOWN = 50


@dataclass(kw_only=True)
class AnnotationUpload(ImportOptions):
    file: File


@dataclass
class PastImport:
    id: int
    file_name: str
    count: int
    user: str
    created_at: datetime


@dataclass
class ExportFormat:
    format: str = "geojson"


class ImportsView(View):
    parser_classes = [MultiPartParser]
    streams_body = True

    @schema(returns=list[PastImport])
    def get(self, request: Request, project_id: int) -> Response:
        """The latest imports."""
        project = project_for(self.user, project_id, Role.VIEWER)
        batches = Batch.objects.filter(project=project, is_published=True).order_by("-pk")
        rows = batches.values_list("pk", "file_name", "count", "job__user__name", "created_at")
        return reply([PastImport(*row) for row in rows[:IMPORTS_SHOWN]])

    @schema(body=AnnotationUpload, returns=JobStatus, status=202)
    def post(self, request: Request, project_id: int) -> Response:
        """Import a file of annotations. The job's result says what was added and skipped."""
        project_for(self.user, project_id, Role.ANNOTATOR)
        fields = vars(self.body(AnnotationUpload))
        file = fields.pop("file")
        job = start_import(self.user, project_id, file.name, file, ImportOptions(**fields))
        return reply(job_status(job), 202)


class ImportView(View):
    @schema()
    def delete(self, request: Request, batch_id: int) -> Response:
        """Undo an import."""
        undo_import(self.user, batch_id)
        return reply()


class ExportView(View):
    def export(self, project_id: int, slide: Slide | None, stem: str) -> FileResponse:
        file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115  (the response closes it)
        suffix = export(project_id, slide, self.query(ExportFormat).format, file)
        return download(file, stem + suffix)


class SlideExportView(ExportView):
    @schema(query=ExportFormat, returns=DOWNLOAD)
    def get(self, request: Request, slide_id: int) -> FileResponse:
        """The slide's shapes as geojson, asap, coco, csv or mask."""
        slide = slide_for(self.user, slide_id)
        return self.export(slide.project_id, slide, Path(slide.name).stem)


class ProjectExportView(ExportView):
    @schema(query=ExportFormat, returns=DOWNLOAD)
    def get(self, request: Request, project_id: int) -> FileResponse:
        """Every slide's shapes as geojson, asap, coco, csv or mask."""
        project = project_for(self.user, project_id, Role.VIEWER)
        return self.export(project.pk, None, project.name)
