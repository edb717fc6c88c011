import subprocess

import pytest
from playwright.sync_api import expect

from devtools.server import COMMAND, Server

pytestmark = pytest.mark.once


def test_it_says_when_no_worker_is_alive_and_then_why_a_job_failed(open_page, tmp_path):
    with Server(tmp_path / "data", ["--no-workers"]) as server:
        admin = server.admin()
        admin.post("projects/", {"name": "Breast"})
        owner = server.member(admin, 1, "owner", "owner")
        page = open_page(server.url, owner)
        page.goto("/jobs")
        expect(page.get_by_role("heading", name="No job yet")).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("No worker is alive")

        for name in ("cut.geojson", "unwanted.geojson"):
            owner.post("projects/1/imports/", files={"file": (name, b'{"type": "Feat')})
        cut, unwanted = (page.get_by_role("row", name=name) for name in ("cut.geo", "unwanted"))
        expect(cut).to_contain_text("no worker is running")
        unwanted.get_by_role("button", name="Cancel").click()
        expect(unwanted).to_contain_text("Cancelled")

        assert server.run("worker", "short", "--check").returncode == 1
        with subprocess.Popen([*COMMAND, "worker", "short"], env=server.environment) as worker:
            try:
                expect(page.get_by_text("1 worker, idle")).to_be_visible()
                assert server.run("worker", "short", "--check").returncode == 0
                page.get_by_text("Failed", exact=True).first.click()
                expect(unwanted).to_be_hidden()
                cut.get_by_role("button", name="Log").click()
                expect(page.get_by_role("dialog")).to_contain_text("Failed: cut.geojson")
            finally:
                worker.terminate()
        expect(page.get_by_text("No worker is alive")).to_be_visible()
