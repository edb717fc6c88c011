"""OpenID Connect against a real provider, which is on another site as far as cookies go."""

from pathlib import Path
from subprocess import PIPE, Popen
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from playwright.sync_api import expect

from devtools.server import Server
from devtools.waiting import free_port

PROVIDER = Path(__file__).with_name("oidc_provider.mjs")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    issuer = f"http://localhost:{free_port()}"
    server = Server(
        tmp_path_factory.mktemp("oidc") / "data",
        ["--no-workers"],
        COVERSLIP_OIDC_ISSUER=issuer,
        COVERSLIP_OIDC_CLIENT_ID="coverslip",
        COVERSLIP_OIDC_CLIENT_SECRET="a test secret",
        COVERSLIP_OIDC_NAME="Hospital ID",
    )
    callback = f"{server.url}/api/oidc/callback/"
    command = ["node", PROVIDER, issuer, "coverslip", "a test secret", callback]
    with Popen(command, stdin=PIPE, stdout=PIPE) as server.provider:
        server.root = server.admin("Chief")
        assert b"listening\n" in server.provider.stdout
        with server:
            yield server


def at_provider(page, button, login):
    page.get_by_role("button", name=button, exact=True).click()
    page.get_by_placeholder("Enter any login").fill(login)
    page.get_by_placeholder("and password").fill("any")
    page.get_by_role("button", name="Sign-in").click()
    page.get_by_role("button", name="Continue").click()


def user_of(page):
    return page.request.get("/api/session/").json()["user"]


def test_an_identity_needs_an_invitation_and_never_takes_over_a_name(team):
    root, login = team.server.root, "u1:Chief"
    page = team.page(None, "/")
    at_provider(page, "Sign in with Hospital ID", login)
    expect(page.get_by_text("You have no account here yet")).to_be_visible()
    assert user_of(page) is None

    link = team.owner.post(f"projects/{team.project}/invitations/", {"role": "viewer"})["link"]
    page.goto(link)
    page.get_by_role("button", name="Join with Hospital ID").click()
    expect(page.get_by_role("button", name="Account of Chief 2")).to_be_visible()
    user = user_of(page)
    assert (user["is_admin"], user["has_password"]) == (False, False)
    projects = page.request.get("/api/projects/").json()
    assert [(each["id"], each["role"]) for each in projects] == [(team.project, "viewer")]
    again = httpx.post(
        f"{team.server.url}/api/link/", json={"secret": link.partition("#")[2]}, trust_env=False
    )
    assert again.status_code == 404

    root.call("PATCH", f"users/{user['id']}/", {"is_active": False})
    page.reload()
    page.get_by_role("button", name="Sign in with Hospital ID").click()
    expect(page.get_by_text("Your account is deactivated")).to_be_visible()
    logged = [each["action"] for each in root.get("audit/", search="Chief 2")["entries"]]
    assert logged[:3] == ["sign-in-failed", "deactivated", "signed-in"]


def test_a_user_links_an_identity_which_is_then_theirs_alone(team):
    page = team.page(team.owner, "/account")
    at_provider(page, "Link", "u2:Any Name")
    expect(page.get_by_text("Linked: you can sign in with it")).to_be_visible()

    page.context.clear_cookies(domain="127.0.0.1")
    page.goto(wanted := f"/projects/{team.project}/members?from=mail")
    page.get_by_role("button", name="Sign in with Hospital ID").click()
    expect(page.get_by_role("button", name=f"Account of {team.owner.name}")).to_be_visible()
    assert page.url == team.server.url + wanted

    colleague = team.member("viewer")
    page.goto(colleague.post("oidc/identity/")["url"])  # Begun elsewhere, so it must not count.
    expect(page.get_by_text("begun in another browser")).to_be_visible()
    page.context.add_cookies(
        [{"name": k, "value": v, "url": colleague.url} for k, v in colleague.cookies.items()]
    )
    page.goto("/account")
    page.get_by_role("button", name="Link", exact=True).click()
    expect(page.get_by_text("already belongs to another account")).to_be_visible()

    team.owner.call("DELETE", "oidc/identity/")
    assert team.owner.get("oidc/identity/") == {"is_linked": False}


def test_failures_are_told_in_our_own_words(server):
    def problem_after(**answer):
        url = visitor.post("/api/oidc/", json={}).json()["url"]
        state = parse_qs(urlsplit(url).query)["state"][0]
        back = visitor.get("/api/oidc/callback/", params={"state": state, **answer})
        assert back.headers["Location"] == "/sign-in-problem"
        return visitor.get("/api/oidc/").json()["problem"]

    with httpx.Client(base_url=server.url, trust_env=False) as visitor:
        assert "You cancelled" in problem_after(error="access_denied")
        assert "Call us" not in problem_after(error="server_error", error_description="Call us")
        assert "did not answer as it should" in problem_after(code="not from the provider")
        assert "invalid_grant" in server.log.read_text()
        for elsewhere in ("https://elsewhere.example", "//elsewhere.example", "javascript:1"):
            assert visitor.post("/api/oidc/", json={"next": elsewhere}).status_code == 400

        server.provider.stdin.close()  # It stops, so this test stays the last.
        server.provider.wait()
        assert "Hospital ID did not answer" in visitor.post("/api/oidc/", json={}).json()["detail"]
        assert visitor.get("/api/session/").json()["user"] is None
