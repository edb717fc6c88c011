from itertools import count

import pytest
from playwright.sync_api import expect

from coverslip.synthetic.svs import write_svs
from coverslip.synthetic.tissue import draw_tissue
from devtools.browser import chromium, context_of
from devtools.server import Server

PATIENCE_MS = 30_000
expect.set_options(timeout=PATIENCE_MS)
numbers = count(1)


# Playwright keeps an event loop running, under which Django refuses the other tests' queries.
@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server") / "data") as running:
        running.root = running.admin()
        yield running


@pytest.fixture
def open_page(browser):
    """Opens a page in a browser profile of its own.

    A script error, or a breach of the content security policy, on any page fails the test.
    """
    contexts, errors = [], []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            errors.append(f"{message.text} {message.location}")

    def open_one(url, member=None, **options):
        contexts.append(context_of(browser, url, member, **options))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        contexts[-1].on("weberror", lambda event: errors.append(event.error))
        contexts[-1].on("console", note_breach)
        return contexts[-1].new_page()

    yield open_one
    for context in contexts:
        context.close()
    assert not errors


class Team:
    """A project on the running server, with its owner."""

    def __init__(self, server, open_page, folder):
        self.server, self._open_page, self.folder = server, open_page, folder
        self.project = server.root.post("projects/", {"name": f"Project {next(numbers)}"})["id"]
        self.owner = self.member("owner")
        (administrator,) = (m for m in self.members() if m["id"] != self.owner.id)
        self.owner.call("DELETE", f"projects/{self.project}/members/{administrator['id']}/")

    def members(self):
        return self.owner.get(f"projects/{self.project}/members/")

    def member(self, role):
        return self.server.member(self.server.root, self.project, f"{role} {next(numbers)}", role)

    def page(self, member, path, **options):
        page = self._open_page(self.server.url, member, **options)
        page.goto(path)
        return page

    def slide(self, size=(2048, 1536), **options):
        """The id of a new synthetic DCIS slide, and the truth about it."""
        seed = next(numbers)
        tissue = draw_tissue(*size, diagnosis="DCIS", seed=options.pop("seed", seed))
        path = write_svs(self.folder / f"slide-{seed}.svs", tissue.pixels, **{"mpp": 0.5} | options)
        return self.owner.add_slides(self.project, path)[0], tissue


@pytest.fixture
def team(server, open_page, tmp_path):
    return Team(server, open_page, tmp_path)
