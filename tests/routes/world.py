"""Two furnished projects, a caller of each kind, and a way to send them the table's requests."""

import json
import os
from contextlib import contextmanager
from urllib.parse import urlencode

from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test import Client as Browser
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from coverslip.accounts.models import User
from coverslip.accounts.operations import create_user, hash_password, issue_token
from coverslip.projects.models import Membership, Role
from coverslip.slides.models import Upload
from devtools.server import PASSWORD
from tests.conftest import Client, Lab
from tests.routes.furnishing import furnish, planted
from tests.routes.table import ADMIN, ANYONE, NAME_IN_BRACES, OWNER, SIGNED_IN, File

IN_BOTH = "owner of both"
# How many requests schemathesis makes of each row. With it, more odd values are tried too.
LONG_RUN_EXAMPLES = int(os.environ.get("COVERSLIP_FUZZ_EXAMPLES") or 0)


def filled(value, ids):
    """With each name in braces replaced by its id."""
    match value:
        case dict():
            return {key: filled(each, ids) for key, each in value.items()}
        case list():
            return [filled(each, ids) for each in value]
        case File():
            return File(value.name, filled(value.content, ids))
        case str() if whole := NAME_IN_BRACES.fullmatch(value):
            return ids[whole[1]]
        case str():
            return NAME_IN_BRACES.sub(lambda name: str(ids[name[1]]), value)
    return value


def address(row, ids):
    return filled(row.path if row.path.startswith("/") else f"/api/{row.path}", ids)


def is_form(data):
    return any(isinstance(each, File) for each in (data or {}).values())


def _part(value):
    if not isinstance(value, File):
        return str(value).encode(errors="replace").decode()
    content = value.content
    return SimpleUploadedFile(
        value.name,
        content if isinstance(content, bytes) else content.encode(errors="surrogatepass"),
    )


def encoded(row, ids):
    """The address, the headers and the body."""
    path, data, headers = address(row, ids), filled(row.data, ids), dict(row.headers)
    if data is None:
        return path, headers, b""
    if row.method == "GET":
        return f"{path}?{urlencode(data, errors='surrogatepass')}", headers, b""
    if is_form(data):
        form = encode_multipart(BOUNDARY, {name: _part(each) for name, each in data.items()})
        return path, headers | {"Content-Type": MULTIPART_CONTENT}, form
    body = json.dumps(data, default=str).encode()
    return path, headers | {"Content-Type": "application/json"}, body


@contextmanager
def undone():
    uploads = [each.file for each in Upload.objects.all()]
    with transaction.atomic():
        yield
        transaction.set_rollback(True)
    for file in uploads:
        file.touch()


class World:
    def __init__(self, folder):
        ours, theirs = Lab("ours", folder), Lab("theirs", folder)
        self.callers = {role.value: ours.member(role) for role in Role} | {
            OWNER: ours.owner,
            SIGNED_IN: theirs.owner,
            ADMIN: Client(create_user(ADMIN, is_admin=True)),
            IN_BOTH: ours.member(OWNER),
        }
        Membership.objects.create(
            project=theirs.project, user=self.callers[IN_BOTH].user, role=OWNER
        )
        once = Membership.objects.create(project=ours.project, user=theirs.owner.user, role=OWNER)
        self.ours, self._own = furnish(ours, self.callers, list(self.callers.values()))
        once.delete()
        both = [self.callers[IN_BOTH], theirs.owner]
        self.theirs, own = furnish(theirs, {"annotator": theirs.member("annotator")}, both)
        self.theirs |= own[both[0].user.pk]

        ours.project.name = planted("project")
        ours.project.save()
        User.objects.update(password=hash_password(PASSWORD))
        for caller in self.callers.values():
            caller.user.refresh_from_db()
            caller.force_login(caller.user)
            issue_token(caller.user)
        link = ours.owner.ok("POST", f"{ours.url}/invitations/", {"role": "viewer"})["link"]
        self.ours |= {"invitation": link.partition("#")[2], "root": str(folder)}

    def ids(self, caller):
        return self.ours | self._own[self.callers[OWNER if caller == ANYONE else caller].user.pk]

    def cookies(self, caller):
        jar = {} if caller == ANYONE else self.callers[caller].cookies
        return {name: cookie.value for name, cookie in jar.items()}

    def send(self, caller, row, **other_ids):
        """The response, with its `body`. Whatever the request changed is undone."""
        browser = Browser(HTTP_HOST="localhost", raise_request_exception=False)
        browser.cookies.load(self.cookies(caller))
        path, headers, body = encoded(row, self.ids(caller) | other_ids)
        with undone():
            response = browser.generic(row.method, path, body, headers=headers)
            response.body = response.getvalue()
        return response
