from pathlib import Path

from playwright.sync_api import expect

from devtools.server import PASSWORD


def choose(page, button, item):
    page.get_by_role("button", name=button).click()
    page.get_by_role("menuitem", name=item).click()


def confirm(page, button):
    page.get_by_role("dialog").get_by_role("button", name=button, exact=True).click()


def test_a_forgotten_password_is_reset_changed_and_found_in_the_log(team):
    reader = team.member("reader")
    team.server.root.call("PATCH", f"users/{team.owner.id}/", {"is_admin": True})
    page = team.page(team.owner, "/")
    choose(page, "Account of", "Administration")
    choose(page, f"Manage {reader.name}", "Make a password link")
    confirm(page, "Make a password link")

    own = team.page(None, page.get_by_role("textbox", name="Password link").input_value())
    own.get_by_label("Password", exact=True).fill("a password for now")
    own.get_by_role("button", name="Set password").click()
    choose(own, "Account of", "Your account")
    own.get_by_role("button", name="Change password").click()
    own.get_by_label("Current password").fill("a password for now")
    own.get_by_label("New password").fill(PASSWORD)
    confirm(own, "Change")
    own.get_by_role("button", name="Revoke Token").click()
    confirm(own, "Revoke")
    expect(own.get_by_text("You have none.")).to_be_visible()
    assert reader.http.get("/api/projects/").status_code == 401

    page.keyboard.press("Escape")
    choose(page, f"Manage {reader.name}", "Find in the audit log")
    page.get_by_label("What").select_option("Password link made")
    expect(page.get_by_text("1 entry", exact=True)).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as CSV").click()
    _, row = Path(download.value.path()).read_text().splitlines()
    assert f"password-link-made,{team.owner.name},{reader.name}" in row
