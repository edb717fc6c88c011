from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.utils.http import parse_header_parameters

from coverslip.accounts.addresses import client_address
from coverslip.audit.log import Visit, current_visit, record
from coverslip.audit.models import Action

Handler = Callable[[HttpRequest], HttpResponseBase]


def audited(answer: Handler) -> Handler:
    """Gives events their address, and logs every download before it leaves."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        visit = Visit(client_address(request))
        earlier = current_visit.set(visit)
        try:
            response = answer(request)
            kind, parts = parse_header_parameters(response.get("Content-Disposition", "inline"))
            if kind == "attachment" and request.method != "HEAD":
                what = f"{parts.get('filename', 'A file')}, from {request.path}"
                actor = request.user.get_username()
                record(Action.EXPORTED, actor, what, project_id=visit.project_id)
            return response
        finally:
            current_visit.reset(earlier)

    return middleware
