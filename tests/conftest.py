import json
import os
from functools import cache
from itertools import count
from pathlib import Path

import pytest
from django.core.cache import cache as django_cache
from hypothesis import settings as hypothesis_settings
from hypothesis.internal.conjecture import providers
from rest_framework.test import APIClient

from coverslip.accounts.operations import create_user
from coverslip.jobs.models import Job
from coverslip.jobs.running import run_job
from coverslip.projects.models import Membership
from coverslip.projects.operations import create_project
from coverslip.slides import storage
from coverslip.slides.ingest import Ingest
from coverslip.slides.reading.discovery import SlideFiles
from coverslip.synthetic.svs import write_svs
from coverslip.synthetic.tissue import draw_tissue
from devtools import services

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")
# It would also draw on the constants of whichever modules are loaded, which differs between runs.
providers._get_local_constants = providers.Constants

cached_tissue = cache(draw_tissue)


def pytest_collection_modifyitems(config, items):
    """The run on PostgreSQL leaves out what uses no database, and what is marked `once`."""

    def depends_on_stack(item):
        has_database = item.get_closest_marker("django_db") or {"db", "server"} & {
            *item.fixturenames
        }
        return not item.get_closest_marker("once") and (
            has_database or "Server" in vars(item.module)
        )

    # Slow files first, so that no core is left alone with one at the end.
    items.sort(key=lambda item: {"browser": 0, "tests": 1}.get(item.path.parent.name, 2))
    if os.environ["DATABASE_URL"]:
        config.hook.pytest_deselected(items=[each for each in items if not depends_on_stack(each)])
        items[:] = filter(depends_on_stack, items)


class Client(APIClient):
    """A signed-in user. `ok` calls a route under /api/ and returns its JSON, or fails the test."""

    def __init__(self, user):
        super().__init__(HTTP_HOST="localhost")
        self.user = user
        self.force_login(user)

    def call(self, method, path, body=None, format="json", **extra):
        if method == "GET":
            return self.get(f"/api/{path}", body, **extra)
        return getattr(self, method.lower())(f"/api/{path}", body, format=format, **extra)

    def ok(self, method, path, body=None, **extra):
        response = self.call(method, path, body, **extra)
        assert response.status_code < 300, response.content
        return json.loads(response.content) if response.content else None

    def refused(self, status, method, path, body=None, **extra):
        """The refusal's message."""
        response = self.call(method, path, body, **extra)
        assert response.status_code == status, response.content
        return json.loads(response.content)["detail"]


class Lab:
    """A project with its owner."""

    def __init__(self, name, folder):
        self.name, self.folder, self._seeds = name, folder, count(1)
        self.owner = Client(create_user(f"{name} owner"))
        self.project = create_project(self.owner.user, name)
        self.url = f"projects/{self.project.pk}"

    def member(self, role, name=None):
        """A client for a new user; a role of None gives an outsider."""
        user = create_user(name or f"{self.name} {role} {next(self._seeds)}")
        if role:
            Membership.objects.create(project=self.project, user=user, role=role)
        return Client(user)

    def add_file(self, path, *, mpp=None, folder=""):
        ingest = Ingest(self.owner.user, self.project.pk, storage.copy_in, mpp)
        return ingest.add(SlideFiles(Path(path)), folder)

    def slide(self, name=None, *, size=(640, 512), looks="DCIS", mpp=0.5, **labels):
        """A new synthetic slide."""
        seed = next(self._seeds)
        path = self.folder / (name or f"{self.name}-{seed}.svs")
        pixels = cached_tissue(*size, diagnosis=looks, seed=seed).pixels
        slide = self.add_file(write_svs(path, pixels, mpp=mpp, downsamples=(1, 4)))
        if labels:
            self.owner.ok("POST", f"{self.url}/slides/edit/", {"slides": [slide.pk], **labels})
            slide.refresh_from_db()
        return slide

    @staticmethod
    def finish(job):
        """Run a queued job here, and return its row."""
        run_job(job["id"])
        return Job.objects.get(pk=job["id"])


@pytest.fixture
def make_lab(db, tmp_path, settings):
    settings.DATA_DIR = tmp_path / "data"
    settings.DATA_DIR.mkdir()
    django_cache.clear()
    return lambda name: Lab(name, tmp_path)


@pytest.fixture
def lab(make_lab):
    return make_lab("breast")


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("COVERSLIP_REAL_DATA", ""))
    if not (folder / "expected.json").is_file():
        pytest.skip("COVERSLIP_REAL_DATA does not name the folder of public data")
    return folder


@pytest.fixture(scope="session")
def department():
    if not services.are_installed():
        pytest.skip("PostgreSQL and Redis are not installed")
    return services.shared_department()
