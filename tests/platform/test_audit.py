import csv
import io
import json
from types import ModuleType

import pytest
from django.urls import path
from rest_framework.test import APIClient

from coverslip.accounts.operations import create_user
from coverslip.api import View, download
from coverslip.audit.log import record
from coverslip.audit.models import Action, Event
from coverslip.backups import archive
from coverslip.projects.access import project_for
from coverslip.projects.models import Role
from tests.annotations.study_helpers import META, A, Run
from tests.conftest import Client
from tests.platform.signing_in import PASSWORD, command, join, sign_in


@pytest.fixture
def admin(lab):
    return Client(create_user("administrator", is_admin=True))


def logged(client, url="audit/", **query):
    """Oldest first."""
    entries = client.ok("GET", url, query)["entries"]
    return [(e["action"], e["actor"], e["subject"], e["detail"]) for e in reversed(entries)]


def test_the_life_of_an_account_is_logged_without_its_secrets(lab, admin):
    before, browser = len(logged(admin)), APIClient(HTTP_HOST="localhost")
    link = lab.owner.ok("POST", f"{lab.url}/invitations/", {"role": "reader"})["link"]
    user_id = join(browser, link, "new").json()["user"]["id"]
    browser.post("/api/tokens/", {"name": "Script"}, format="json")
    browser.put("/api/password/", {"current": PASSWORD, "new": "another password"}, format="json")
    browser.delete("/api/session/")
    sign_in("NEW", PASSWORD)
    sign_in(PASSWORD, "typed in the wrong field")
    sign_in("new", "another password")
    for _ in range(2):
        lab.owner.ok("PUT", f"{lab.url}/members/{user_id}/", {"role": "viewer"})
    lab.owner.ok("DELETE", f"{lab.url}/members/{user_id}/")
    join(browser, admin.ok("POST", f"users/{user_id}/password-link/")["link"])
    admin.ok("PATCH", f"users/{user_id}/", {"is_admin": True, "is_active": False})
    admin.ok("PATCH", f"users/{user_id}/", {"is_active": True})
    assert logged(admin)[before:] == [
        ("invited", "breast owner", "", "A link for the role of reader"),
        ("account-made", "new", "new", ""),
        ("rights-changed", "new", "new", "Joined as reader, invited by breast owner"),
        ("signed-in", "new", "", "With a one-time link"),
        ("token-made", "new", "new", "Script"),
        ("password-changed", "new", "", ""),
        ("signed-out", "new", "", ""),
        ("sign-in-failed", "", "new", "Wrong password"),
        ("sign-in-failed", "", "", "Unknown name"),
        ("signed-in", "new", "", "With a password"),
        ("rights-changed", "breast owner", "new", "From reader to viewer"),
        ("rights-changed", "breast owner", "new", "From viewer to no role"),
        ("password-link-made", "administrator", "new", ""),
        ("password-link-used", "", "new", ""),
        ("signed-in", "new", "", "With a one-time link"),
        ("rights-changed", "administrator", "new", "Now an administrator"),
        ("deactivated", "administrator", "new", ""),
        ("token-revoked", "administrator", "new", "Script"),
        ("reactivated", "administrator", "new", ""),
    ]


def test_what_is_refused_is_not_logged_as_done(lab):
    link = lab.owner.ok("POST", f"{lab.url}/invitations/", {"role": "reader"})["link"]
    before = Event.objects.count()
    assert join(APIClient(HTTP_HOST="localhost"), link, "breast owner").status_code == 409
    lab.owner.refused(409, "DELETE", f"{lab.url}/members/{lab.owner.user.pk}/")
    lab.owner.refused(400, "GET", f"{lab.url}/annotations/export/", {"format": "none"})
    assert Event.objects.count() == before


def test_owners_see_a_studys_readers_unblinding_and_exports(lab, admin):
    run = Run.of(lab, 2)
    run.read(run.readers[0], [A, META])
    admin.ok("POST", f"users/{run.readers[0].user.pk}/password-link/")
    successor = lab.member("reader", "Reader 3")
    lab.owner.ok("POST", f"{run.url}/replace/", {"number": 1, "user": successor.user.pk})
    run.close("On leave")
    run.export("votes.csv")
    owner = "breast owner"
    assert logged(lab.owner, f"{lab.url}/audit/")[1:] == [
        ("readers-changed", owner, "", "Subtypes: started with Reader 1, Reader 2"),
        ("password-link-made", "administrator", "Reader 1", ""),
        ("readers-changed", owner, "", "Subtypes: Reader 3 replaces Reader 2"),
        ("unblinded", owner, "", "Subtypes: closed early, without Reader 3. Reason: On leave"),
        ("exported", owner, "", f"Subtypes votes.csv, from /api/{run.url}/export/votes.csv"),
    ]


def test_owners_see_neither_other_projects_nor_addresses(lab, make_lab, admin):
    other = make_lab("other")
    admin.ok("POST", f"users/{other.owner.user.pk}/password-link/")
    lab.owner.ok("POST", f"{lab.url}/invitations/", {"role": "reader"})
    url = f"{lab.url}/audit/"
    seen = [(e["project"], e["address"]) for e in lab.owner.ok("GET", url)["entries"]]
    assert seen == [("breast", "")] * 2
    assert [len(logged(each, url, search="127.0")) for each in (admin, lab.owner)] == [1, 0]
    lab.member("reviewer").refused(403, "GET", url)
    lab.owner.refused(403, "GET", "audit/export/")


def test_a_new_download_is_logged_by_itself(lab, settings):
    class NewExport(View):
        def get(self, request):
            project_for(self.user, lab.project.pk, Role.VIEWER)
            return download(io.BytesIO(b"rows"), 'µm "2".csv')

    settings.ROOT_URLCONF = ModuleType("planted_urls")
    settings.ROOT_URLCONF.urlpatterns = [path("new/", NewExport.as_view())]
    lab.owner.head("/new/")
    lab.owner.get("/new/").getvalue()
    event = Event.objects.get(action=Action.EXPORTED)
    assert (event.project, event.detail) == (lab.project, 'µm "2".csv, from /new/')


def test_exports_by_command_are_logged(lab):
    slide = lab.slide()
    command("annotations", "export", "--project", "breast", "--slide", slide.name)
    command("counts", "--project", "breast")
    found = json.loads(command("audit", "--project", "breast", "--action", "exported", "--json"))
    assert {each["actor"] for each in found} == {"(command line)"}
    details = ["The audit log", "Mitotic counts", f"Annotations of {slide.name}, as geojson"]
    assert [each["detail"] for each in found] == details
    assert len(command("audit", "--before", "2020-01-01").splitlines()) == 1


def test_a_backup_is_logged(lab, tmp_path, monkeypatch):
    # A snapshot cannot be taken from inside a test's transaction.
    monkeypatch.setattr(archive, "back_up", lambda *_: archive.Manifest(1, "", 0, [], []))
    command("backup", tmp_path / "monday.tar")
    assert Event.objects.get(action=Action.EXPORTED).detail.endswith("monday.tar")


def test_the_log_is_paged_filtered_and_downloaded_as_text(lab, admin):
    for number in range(60):
        record(Action.UNBLINDED, "odd" if number % 2 else "even", f"={number}")
    page = admin.ok("GET", "audit/", {"action": "unblinded", "page": 2})
    assert (page["count"], page["pages"]) == (60, 2)
    assert [each["detail"] for each in page["entries"]] == [f"={n}" for n in range(9, -1, -1)]
    assert (
        logged(admin, since="2999-01-01T00:00Z") == logged(admin, before="2020-01-01T00:00Z") == []
    )
    content = admin.call("GET", "audit/export/", {"search": "ODD =5"}).getvalue()
    rows = csv.DictReader(io.StringIO(content.decode("utf-8-sig")))
    assert [row["detail"] for row in rows] == ["'=59", "'=57", "'=55", "'=53", "'=51", "'=5"]


def test_the_log_cannot_be_changed(lab):
    event, events = Event.objects.first(), Event.objects.all()
    for change in (event.save, event.delete, events.delete, lambda: events.update(actor="")):
        with pytest.raises(TypeError, match="only added to"):
            change()
