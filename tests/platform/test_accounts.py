from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from rest_framework.test import APIClient

from coverslip.accounts import operations
from coverslip.accounts.models import ApiToken, Link, User
from coverslip.errors import BadInput, Conflict
from tests.conftest import Client
from tests.platform.signing_in import PASSWORD, command, join, sign_in, with_password


@pytest.fixture
def visitor(lab):
    return APIClient(HTTP_HOST="localhost", enforce_csrf_checks=True)


@pytest.fixture
def admin(lab):
    return Client(operations.create_user("administrator", is_admin=True))


def script(token):
    return APIClient(HTTP_HOST="localhost", HTTP_AUTHORIZATION=f"Token {token}")


def password_link(admin, user):
    return admin.ok("POST", f"users/{user.pk}/password-link/")["link"]


def invitation(lab, role="annotator", by=None):
    return (by or lab.owner).ok("POST", f"{lab.url}/invitations/", {"role": role})["link"]


def test_the_first_account_is_an_administrator_and_ends_such_links(visitor):
    earlier, link = operations.issue_first_account_link(), operations.issue_first_account_link()
    assert join(visitor, earlier).status_code == 404
    assert join(visitor, link).json()["user"]["is_admin"]
    assert join(APIClient(HTTP_HOST="localhost"), link, "second").status_code == 404
    assert operations.issue_first_account_link() is None


def test_an_administrator_without_a_password_does_not_lock_everyone_out(lab):
    operations.create_user("script", is_admin=True)
    operations.shell_user()
    assert operations.issue_first_account_link()


def test_an_invitation_gives_its_role_once(lab, visitor):
    link = invitation(lab, "reviewer")
    assert not join(visitor, link).json()["user"]["is_admin"]
    assert visitor.get(f"/api/{lab.url}/").json()["role"] == "reviewer"
    assert join(APIClient(HTTP_HOST="localhost"), link, "another").status_code == 404


@pytest.mark.parametrize(
    ("name", "password", "cause"),
    [
        ("newcomer", "short", "too short"),
        ("newcomer", "password", "too common"),
        ("BREAST OWNER", PASSWORD, "is taken"),
        ("<b>", PASSWORD, "A name has"),
    ],
)
def test_a_refused_sign_up_leaves_the_link_usable(lab, visitor, name, password, cause):
    link = invitation(lab)
    assert cause in join(visitor, link, name, password).json()["detail"]
    assert join(visitor, link).status_code == 200


def test_a_link_expires(lab, visitor):
    link = invitation(lab)
    Link.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert "expired" in join(visitor, link).json()["detail"]


def test_an_invitation_never_changes_the_role_of_a_member(lab):
    lab.owner.ok("POST", "join/", {"secret": invitation(lab, "reader").partition("#")[2]})
    assert lab.owner.ok("GET", f"{lab.url}/")["role"] == "owner"


def test_a_removed_owner_cannot_return_through_a_link_that_they_kept(lab):
    former = lab.member("owner")
    link = invitation(lab, "owner", by=former)
    lab.owner.ok("DELETE", f"{lab.url}/members/{former.user.pk}/")
    former.refused(404, "POST", "join/", {"secret": link.partition("#")[2]})
    former.refused(404, "GET", f"{lab.url}/")


def test_a_project_keeps_an_owner(lab):
    own = f"{lab.url}/members/{lab.owner.user.pk}/"
    assert "needs an owner" in lab.owner.refused(409, "PUT", own, {"role": "viewer"})
    lab.member("owner")
    lab.owner.ok("PUT", own, {"role": "viewer"})


def test_an_owner_cannot_add_someone_who_has_not_accepted(lab):
    stranger = lab.member(None)
    lab.owner.refused(404, "PUT", f"{lab.url}/members/{stranger.user.pk}/", {"role": "viewer"})


def test_a_password_link_ends_sessions_when_made_and_when_used(lab, admin, visitor):
    user = with_password(lab.owner.user)
    first_browser = Client(user)
    earlier, link = password_link(admin, user), password_link(admin, user)
    first_browser.refused(401, "GET", "projects/")
    second_browser = Client(User.objects.get(pk=user.pk))
    second_browser.ok("GET", "projects/")

    assert join(visitor, earlier).status_code == 404
    assert join(visitor, link, "", "another password").json()["user"]["name"] == "breast owner"
    second_browser.refused(401, "GET", "projects/")
    assert sign_in(user.name, PASSWORD).status_code == 400
    assert sign_in(user.name, "another password").status_code == 200


def test_changing_a_password_ends_other_sessions_and_links(lab, visitor):
    user = with_password(lab.owner.user)
    here, elsewhere = Client(user), Client(user)
    _, link = operations.issue_link(Link.Purpose.PASSWORD, user=user)
    assert "current" in here.refused(400, "PUT", "password/", {"current": "x", "new": "x" * 9})
    assert "too short" in here.refused(400, "PUT", "password/", {"current": PASSWORD, "new": "x"})
    elsewhere.ok("GET", "projects/")

    here.ok("PUT", "password/", {"current": PASSWORD, "new": " with spaces "})
    here.ok("GET", "projects/")
    elsewhere.refused(401, "GET", "projects/")
    assert join(visitor, link).status_code == 404
    assert sign_in(user.name, " with spaces ").status_code == 200


def test_whoever_has_no_password_cannot_give_themselves_one(lab):
    lab.owner.refused(409, "PUT", "password/", {"current": "x", "new": PASSWORD})


def test_deactivating_ends_sessions_tokens_and_links_for_good(lab, admin, visitor):
    user = with_password(lab.owner.user)
    browser, idle_browser = Client(user), Client(user)
    token = operations.issue_token(user)
    links = [invitation(lab, by=browser), operations.issue_link("password", user=user)[1]]

    admin.ok("PATCH", f"users/{user.pk}/", {"is_active": False})
    browser.refused(401, "GET", "projects/")
    assert sign_in(user.name, PASSWORD).status_code == 400
    assert "Reactivate" in admin.refused(409, "POST", f"users/{user.pk}/password-link/")
    assert admin.ok("GET", f"{lab.url}/members/")[0]["is_deactivated"]

    admin.ok("PATCH", f"users/{user.pk}/", {"is_active": True})
    idle_browser.refused(401, "GET", "projects/")
    assert script(token).get("/api/projects/").status_code == 401
    assert [join(visitor, link).status_code for link in links] == [404, 404]
    assert sign_in(user.name, PASSWORD).status_code == 200


def test_a_former_administrator_cannot_return_through_a_link_that_they_kept(lab, admin, visitor):
    former = lab.member(None)
    admin.ok("PATCH", f"users/{former.user.pk}/", {"is_admin": True})
    links = [password_link(former, lab.owner.user), invitation(lab, by=former)]
    admin.ok("PATCH", f"users/{former.user.pk}/", {"is_admin": False})
    assert [join(visitor, link).status_code for link in links] == [404, 404]
    former.refused(403, "GET", "users/")


def test_administrators_can_neither_lock_themselves_out_nor_enter_as_the_shell(admin):
    for loss in ("is_admin", "is_active"):
        admin.refused(409, "PATCH", f"users/{admin.user.pk}/", {loss: False})
    shell = operations.shell_user()
    admin.refused(404, "PATCH", f"users/{shell.pk}/", {"is_active": True})
    admin.refused(404, "POST", f"users/{shell.pk}/password-link/")


def test_the_command_line_administers_people(lab, visitor):
    name = lab.owner.user.name
    command("users", "admin", name)
    command("users", "deactivate", name.upper())
    assert command("users", "list") == f"{name}\tadministrator\tdeactivated\n"
    with pytest.raises(Conflict, match="deactivated"):
        command("members", "add", name, "--project", "other", "--role", "viewer")
    command("users", "reactivate", name)
    command("users", "admin", name, "--revoke")
    user = join(visitor, command("users", "link", name).strip()).json()["user"]
    assert (user["name"], user["is_admin"]) == (name, False)


def test_names_sign_in_whatever_their_letter_case(lab, visitor):
    operations.create_user("Émile", password_hash=operations.hash_password(PASSWORD))
    body = {"name": " éMILE", "password": PASSWORD}
    assert visitor.post("/api/session/", body, format="json").json()["user"]["name"] == "Émile"
    with pytest.raises(Conflict):
        operations.create_user("ÉMILE")
    with pytest.raises(BadInput):
        operations.create_user(operations.SHELL_USER_NAME)


def test_another_sites_page_can_neither_sign_in_nor_write(lab, visitor):
    foreign = {"format": "json", "HTTP_ORIGIN": "https://elsewhere.example"}
    body = {"name": "x", "password": "y"}
    assert visitor.post("/api/session/", body, **foreign).status_code == 403
    visitor.force_login(lab.owner.user)
    assert visitor.post("/api/projects/", {"name": "p"}, **foreign).status_code == 403


def test_tokens_are_stored_hashed_and_can_be_revoked(lab, visitor):
    token = lab.owner.ok("POST", "tokens/")["token"]
    assert token not in ApiToken.objects.get().digest
    visitor.credentials(HTTP_AUTHORIZATION=f"Token {token}")
    assert [each["name"] for each in visitor.get("/api/projects/").json()] == ["breast"]
    lab.owner.ok("DELETE", "tokens/")
    assert visitor.get("/api/projects/").status_code == 401


def test_tokens_have_names_and_are_revoked_one_by_one(lab):
    names = ["", "", "Émile's laptop"]
    tokens = [lab.owner.ok("POST", "tokens/", {"name": name})["token"] for name in names]
    listed = [each["name"] for each in lab.owner.ok("GET", "tokens/")]
    assert listed == ["Token", "Token 2", "Émile's laptop"]
    lab.owner.refused(409, "POST", "tokens/", {"name": "Token"})
    lab.owner.refused(400, "POST", "tokens/", {"name": "a/b"})
    lab.member("owner").refused(404, "DELETE", "tokens/Token/")
    lab.owner.ok("DELETE", "tokens/Émile's laptop/")
    assert [script(each).get("/api/projects/").status_code for each in tokens] == [200, 200, 401]


def test_a_tokens_use_is_noted_without_a_write_for_each_request(lab):
    client = script(operations.issue_token(lab.owner.user))

    def writes():
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/api/tokens/").json()[0]["last_used_at"]
        return sum(not each["sql"].startswith("SELECT") for each in queries)

    assert [writes(), writes()] == [1, 0]
    ApiToken.objects.update(last_used_at=timezone.now() - timedelta(minutes=11))
    assert writes() == 1


def test_there_is_no_provider_by_default(visitor):
    assert visitor.get("/api/session/").json()["provider"] is None
    assert visitor.post("/api/oidc/", {}, format="json").status_code == 404
    assert visitor.get("/api/oidc/callback/?code=1&state=2").status_code == 404


def test_a_tab_of_one_user_cannot_act_as_the_next(lab):
    other = User.objects.get(pk=lab.member("viewer").user.pk)
    lab.owner.refused(401, "POST", "projects/", {"name": "p"}, HTTP_X_COVERSLIP_USER=str(other.pk))


def test_errors_are_one_line_of_json(lab):
    assert lab.owner.refused(400, "POST", "projects/", {}) == "name: This field is required."
    assert lab.owner.refused(404, "GET", "nothing/") == "There is no such address."
    lab.owner.refused(404, "GET", f"projects/{10**30}/")
    for body in ("[" * 100_000, "{", "[1]", '{"name": "a\\u0000"}'):
        response = lab.owner.post("/api/projects/", body, content_type="application/json")
        assert response.status_code == 400
