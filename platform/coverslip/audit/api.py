import tempfile
from dataclasses import dataclass, field
from typing import BinaryIO, cast

from django.http import FileResponse
from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from coverslip.api import DOWNLOAD, View, download, reply, schema, within
from coverslip.audit.reading import AuditEntry, EventFilter, entries, events_for, rows
from coverslip.spreadsheets import write_csv

PAGE_SIZE = 50


@dataclass
class WhichEvents(EventFilter):
    page: int = field(default=1, metadata=within(1, 10**9))


@dataclass
class AuditPage:
    count: int
    pages: int
    entries: list[AuditEntry]


class AuditView(View):
    @schema(query=WhichEvents, returns=AuditPage)
    def get(self, request: Request, project_id: int | None = None) -> Response:
        """The audit log, newest first, 50 entries to a page."""
        wanted = self.query(WhichEvents)
        events = events_for(self.user, project_id, wanted)
        count, end = events.count(), wanted.page * PAGE_SIZE
        shown = list(entries(self.user, events[end - PAGE_SIZE : end]))
        return reply(AuditPage(count, -(-count // PAGE_SIZE), shown))


class AuditExportView(View):
    @schema(query=EventFilter, returns=DOWNLOAD)
    def get(self, request: Request, project_id: int | None = None) -> FileResponse:
        """The audit log as CSV."""
        events = events_for(self.user, project_id, self.query(EventFilter))
        file = cast(BinaryIO, tempfile.TemporaryFile())  # noqa: SIM115  (the response closes it)
        write_csv(rows(self.user, events), file)
        return download(file, "audit log.csv")


urlpatterns = [
    path("audit/", AuditView.as_view()),
    path("audit/export/", AuditExportView.as_view()),
    path("projects/<int:project_id>/audit/", AuditView.as_view()),
    path("projects/<int:project_id>/audit/export/", AuditExportView.as_view()),
]
