"""`coverslip serve`, without workers, on a copy of the furnished projects."""

import json
import re
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import schemathesis
from django.conf import settings
from django.core.management import call_command
from django.urls import resolve
from hypothesis import HealthCheck, Phase, given, seed, strategies
from hypothesis import settings as hypothesis_settings
from playwright.sync_api import expect

from devtools.browser import chromium
from devtools.server import Member, Server
from tests.browser.conftest import open_page  # noqa: F401
from tests.routes.furnishing import PLANTED
from tests.routes.table import ANYONE, OWNER, TABLE, VIEWER
from tests.routes.world import LONG_RUN_EXAMPLES, address, filled, is_form

SCREENS = {
    "/": "project",
    "/jobs": "model",
    "/projects/{project}": "specimen",
    "/projects/{project}/work": "slide.svs",
    "/projects/{project}/members/audit": "closed",
    "/projects/{project}/labels": "protocol",
    "/projects/{project}/studies": "closed",
    "/projects/{project}/studies/{draft}": "project",
    "/projects/{project}/studies/{study}": "class",
    "/projects/{project}/models": "detector",
    "/projects/{project}/models/{model}": "model",
    "/projects/{project}/models/evaluations/{evaluation}": "verdict",
    "/slides/{slide}": "label",
    "/review/{evaluation}": "model",
    "/read/{reading}": "open",
}


@pytest.fixture(scope="module")
def server(shared_world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    shutil.copytree(settings.DATA_DIR, folder / "data")
    (folder / "data" / "secret-key").write_text(settings.SECRET_KEY)
    call_command(
        "dumpdata", exclude=["contenttypes", "auth"], output=folder / "rows.json", verbosity=0
    )
    confined = {"COVERSLIP_SLIDE_ROOTS": "", "COVERSLIP_OIDC_ISSUER": "", "HF_HUB_OFFLINE": "1"}
    with Server(folder / "data", ["--no-workers"], **confined) as served:
        loading = served.run("django", "loaddata", folder / "rows.json")
        assert loading.returncode == 0, loading.stderr
        yield served


def session_of(world, caller):
    session, csrf = requests.Session(), "a" * 32
    session.trust_env = False
    cookies = world.cookies(caller) | {settings.CSRF_COOKIE_NAME: csrf}
    session.headers.update(
        {"Cookie": "; ".join(map("=".join, cookies.items())), "X-CSRFToken": csrf}
    )
    return session


@pytest.fixture(scope="module", autouse=True)
def tiles_after_removal(shared_world, server):
    """The seconds from a viewer's removal to each request for a tile, and its status.

    The viewer goes on asking while the other tests run, which saves waiting for it.
    """
    world = shared_world
    viewer, project = (
        session_of(world, VIEWER),
        f"{server.url}/api/projects/{world.ours['project']}",
    )
    tile = f"{server.url}/api/slides/{world.ours['slide']}/tiles/0/0_0.jpg"

    def keep_asking():
        viewer.get(tile).raise_for_status()
        member = f"{project}/members/{world.callers[VIEWER].user.pk}/"
        session_of(world, OWNER).delete(member).raise_for_status()
        removed, answers = time.monotonic(), []
        while not answers or answers[-1][0] < 11:
            answers.append((time.monotonic() - removed, viewer.get(tile).status_code))
            time.sleep(0.2)
        return answers

    with ThreadPoolExecutor() as pool:
        yield pool.submit(keep_asking)


@pytest.fixture
def browser():
    with chromium() as launched:
        yield launched


def test_markup_stays_text_on_every_screen_and_in_reports(world, server, open_page, tmp_path):  # noqa: F811
    ids = world.ids(OWNER)
    page = open_page(server.url, Member(server.url, "", 0, OWNER, world.cookies(OWNER)))

    def stays_text(what):
        expect(page.locator("body")).to_contain_text(f"{PLANTED} {what}")
        assert not page.locator("#planted").count()

    for path, what in SCREENS.items():
        page.goto(filled(path, ids))
        stays_text(what)
    for report, what in (("studies/{study}", "reason"), ("evaluations/{evaluation}", "verdict")):
        saved = tmp_path / "report.html"
        saved.write_bytes(page.request.get(filled(f"/api/{report}/export/report.html", ids)).body())
        page.goto(saved.as_uri())
        stays_text(what)
        expect(page.locator("h2").first).to_have_css("border-bottom-style", "solid")


def test_a_removed_member_gets_no_tile_after_ten_seconds(world, tiles_after_removal):
    answers = tiles_after_removal.result()
    assert {status for seconds, status in answers if seconds > 10} == {404}


def mixed(generated, good, draw):
    """Half of the time, only some generated fields go into the request that is known to be good."""
    if not (isinstance(generated, dict) and isinstance(good, dict)) or draw(strategies.booleans()):
        return generated
    return good | {
        name: mixed(value, good.get(name), draw)
        for name, value in generated.items()
        if draw(strategies.booleans())
    }


def test_schemathesis_finds_no_server_error(world, server):
    """Last in this file, and deleting last, since what it changes stays changed."""
    made = session_of(world, OWNER).post(f"{server.url}/api/tokens/", json={"name": "fuzzing"})
    token = {"Authorization": f"Token {made.json()['token']}"}
    session, ids, statuses, failures = session_of(world, ANYONE), world.ids(OWNER), Counter(), []
    schema = schemathesis.openapi.from_dict(session.get(f"{server.url}/api/schema/").json())
    schema.config.generation.update(with_security_parameters=False)
    operations = {each.ok().label: each.ok() for each in schema.get_all_operations()}

    def fuzz(row, operation, real_path):
        good = json.loads(
            json.dumps(None if is_form(row.data) else filled(row.data, ids), default=str)
        )
        cases = strategies.one_of(
            operation.as_strategy(mode, path_parameters=real_path)
            for mode in schemathesis.GenerationMode
        )

        @seed(0)
        @hypothesis_settings(
            max_examples=LONG_RUN_EXAMPLES or 3,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(cases, strategies.data())
        def send(case, data):
            if row.method == "GET":
                case.query = mixed(case.query, good, data.draw)
            else:
                case.body = mixed(case.body, good, data.draw)
            response = case.call(
                server.url,
                session,
                token | row.headers,
                allow_redirects=False,
                timeout=120,
            )
            statuses[response.status_code] += 1
            if response.status_code >= 500:
                failures.append(f"{row} {case.query} {case.body!r:.500}")

        send()

    untried = set(operations)
    for row in sorted(
        TABLE, key=lambda row: (row.method != "GET", row.method == "DELETE", row.path == "tokens/")
    ):
        match = resolve(address(row, ids))
        label = re.sub(r"<\w+:(\w+)>", r"{\1}", f"{row.method} /{match.route}")
        if label in operations:
            fuzz(row, operations[label], {name: str(value) for name, value in match.kwargs.items()})
            untried.discard(label)
    print(f"{statuses.total()} requests: {dict(sorted(statuses.items()))}")
    assert not failures, "\n".join([*failures, server.log.read_text()])
    assert not untried
    assert not statuses[401]
    assert sum(count for status, count in statuses.items() if status < 300) > statuses.total() / 5
