import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.once


def test_the_docs_come_from_this_server_and_try_a_write_with_the_session(team, open_page):
    page, fetched = open_page(team.server.url, team.owner), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto("/api/docs/")
    page.get_by_role("link", name="Projects and members").click()
    operation = page.locator(".opblock-post", has=page.locator("[data-path='/api/projects/']"))
    operation.locator(".opblock-summary-method").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.locator("textarea").fill('{"name": "From the docs"}')
    operation.get_by_role("button", name="Execute").click()
    expect(operation.locator(".live-responses-table")).to_contain_text("From the docs")
    assert "From the docs" in [project["name"] for project in team.owner.get("projects/")]
    assert all(url.startswith(team.server.url) for url in fetched)


def test_the_policy_stops_markup_that_got_into_a_page(team, browser):
    """With a page of its own, since a breach fails every other test."""
    page = browser.new_page()
    page.goto(team.server.url)
    with page.expect_console_message(lambda message: "Content Security Policy" in message.text):
        page.evaluate("""() => new Promise((resolve) => {
            document.body.innerHTML = `<style>body { display: none }</style>
                <p style="display: none">text</p>
                <img src="data:," onerror="document.title = 'ran'">`;
            document.querySelector("img").addEventListener("error", resolve);
        })""")
    expect(page.get_by_text("text")).to_be_visible()
    assert page.title() != "ran"
    page.close()
