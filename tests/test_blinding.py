"""Blinding, over every route of the URL map and every method, so a new route is covered too."""

import io
import re
import uuid
import zipfile
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import product
from types import ModuleType, SimpleNamespace

import pytest
from django.core.cache import cache
from django.db import connection, transaction
from django.http import HttpResponse
from django.urls import get_resolver, path
from django.utils import timezone
from rest_framework.test import APIClient

from coverslip import content_policy
from coverslip.accounts.operations import create_user, issue_token
from coverslip.jobs.models import Job
from coverslip.slides.models import Slide, Upload
from coverslip_annotations.regions.models import Batch, Shape
from coverslip_annotations.studies.api.reading import VotesView
from coverslip_annotations.studies.models import Vote
from coverslip_inference.review.importing import imported_card
from coverslip_inference.review.items import Item
from coverslip_inference.review.models import Correction, Evaluation, Verdict
from coverslip_inference.runs.models import Layer, Snapshot, TrainedModel
from tests.annotations.study_helpers import META, NOT_ONE, RING, UNSURE, A, Run, ballot
from tests.inference.modelling import detection_layer

METHODS = ("GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE")
PLANTED = {"file", "case", "folder", "label", "model", "comment", "colleague"}
EXPORTS = ["votes.csv", "consensus.csv", "study.xlsx", "report.html", "matrix.svg", "matrix.png"]
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
# Routes given as a regular expression, each with an address that it matches.
ADDRESSES = {"^(?!api/|static/)": "read/"}
FRESH_SECRET = re.compile(rb'"(token|link)":"[^"]+"')


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern)


def readable(body):
    """An archive's names and contents, without its clock; anything else, without new secrets."""
    if not body.startswith(b"PK"):
        return FRESH_SECRET.sub(b"", body)
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        return b" ".join(name.encode() + archive.read(name) for name in archive.namelist())


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def rewind_ids():
    """PostgreSQL does not give out again the ids of rows that were rolled back."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT setval(oid, 1000000) FROM pg_class WHERE relkind = 'S'")


class World:
    """An open study, in a project with one of everything that a route can name."""

    def __init__(self, lab):
        self.lab, owner = lab, lab.owner
        self.slide = slide = lab.slide("planted-file.svs", case="planted-case")
        Slide.objects.update(folder="planted-folder")
        for x in (100, 200, 300):
            feature = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [x, 200]}}
            feature["properties"] = {"classification": {"name": "planted-label"}}
            owner.ok("POST", f"slides/{slide.pk}/annotations/", feature)
        self.reader = lab.member("reader")
        self.colleague = lab.member("reader", "planted-colleague")
        self.administrator = create_user("administrator", is_admin=True)
        design = {"source": "points", "labels": ["planted-label"], "repeat_share": 0.3}
        self.run = run = Run(lab, [self.reader, self.colleague, owner], **design)
        run.read(self.reader, [A, META, RING], submit=False)
        run.read(owner, [A, A, RING])

        ours = {"project": lab.project}
        job = Job.objects.create(**ours, user=owner.user, title="planted-model", state="done")
        snapshot = Snapshot.objects.create(**ours, slides=[])
        card = imported_card(["DCIS", "benign"], {"DCIS": 0.5})
        model = TrainedModel.objects.create(
            **ours,
            name="planted-model",
            recipe="dcis",
            settings={},
            snapshot=snapshot,
            job=job,
            card=card,
        )
        detections = detection_layer(lab, slide, [(100, 200, 0.9)], "planted-model of mitoses")
        verdict = Verdict.objects.create(
            uid=uuid.uuid4(),
            slide=slide,
            user=owner.user,
            item=vars(Item("1", slide.pk, slide.name, *[""] * 5, 1, [])),
        )
        layer = Layer.objects.create(
            model=model, slide=slide, mpp=0.5, status="no_tissue", scores={}, hottest={}
        )
        upload = Upload.objects.create(**ours, user=owner.user, name="planted-file", length=1)
        self.values = {
            "project_id": [lab.project.pk],
            "user_id": [self.colleague.user.pk],
            "job_id": [job.pk],
            "upload_id": [upload.pk],
            "slide_id": [slide.pk],
            "shape_id": [Shape.objects.first().uid],
            "batch_id": [Batch.objects.create(**ours, job=job, file_name="planted-file").pk],
            "study_id": [run.id],
            "reading_id": [run.reading(each).pk for each in run.readers],
            "model_id": [model.pk, detections.model_id],
            "detection_layer_id": [detections.pk],
            "correction_id": [Correction.objects.create(verdict=verdict).pk],
            "key": [slide.pk],
            "layer_id": [layer.pk],
            "evaluation_id": [Evaluation.objects.create(model=model, job=job, labels=[]).pk],
            "file_name": EXPORTS,
            "name": ["label"],
            "depth": [8],
            **{name: [0] for name in ("position", "number", "level", "column", "row")},
        }
        # One query and one body that get past the checks of the routes that touch a study.
        self.query = {"scale": "all", "first_rater": owner.user.name, "first_said": A}
        self.query |= {"second_rater": "planted-colleague", "second_said": A}
        self.body = run.draft | design | {"name": "Another", "role": "viewer", "number": 1}
        self.body |= {"user": self.administrator.pk, "votes": [ballot(0, A, base_version=1)]}

    def colleague_votes(self, answer, *, times=1, **fields):
        """On each showing but the last: progress is the one thing that others may see."""
        showings = product(range(3), range(times))
        votes = (ballot(at, answer, base_version=version, **fields) for at, version in showings)
        self.run.cast(self.colleague, *votes)

    def addresses(self):
        for route in routes():
            names = PARAMETER.findall(route)
            assert set(names) <= set(self.values), f"Give World a value for each part of {route}"
            assert "(" not in ADDRESSES.get(route, route), f"Give ADDRESSES an entry for {route}"
            template = PARAMETER.sub("{}", ADDRESSES.get(route, route))
            for values in product(*(self.values[name] for name in names)):
                yield "/" + template.format(*values)

    def walk(self, user, methods=METHODS):
        """All that each request returns. Whatever it changes is undone before the next."""
        cache.clear()
        client = APIClient(HTTP_HOST="localhost", raise_request_exception=False)
        client.credentials(HTTP_AUTHORIZATION=f"Token {issue_token(user)}")
        seen = {}
        for address, method in product(self.addresses(), methods):
            send = getattr(client, method.lower())
            with undone():
                if method in ("GET", "HEAD"):
                    response = send(address, self.query)
                else:
                    response = send(address, self.body, format="json")
                head = f"{response.status_code} {sorted(response.headers.items())} ".encode()
                seen[method, address] = head + readable(response.getvalue())
        return seen

    def markers_reaching(self, user, methods=METHODS):
        everything = b" ".join(self.walk(user, methods).values())
        return {name.decode() for name in re.findall(rb"planted-([a-z]+)", everything)}

    def changed_by_votes(self, user):
        """The requests whose responses depend on how the colleague voted."""
        with undone():
            rewind_ids()
            self.colleague_votes(A, milliseconds=300)
            before = self.walk(user)
        with undone():
            rewind_ids()
            self.colleague_votes(NOT_ONE, times=3, is_flagged=True, comment="Hm", milliseconds=9000)
            self.run.cast(self.colleague, ballot(0, UNSURE, base_version=3), ballot(3, comment="?"))
            Vote.objects.filter(reading__user=self.colleague.user).update(
                created_at=datetime(2020, 1, 1, tzinfo=UTC)
            )
            after = self.walk(user)
        return {request for request in before if before[request] != after[request]}


@pytest.fixture
def world(lab, monkeypatch):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    monkeypatch.setattr(content_policy, "secrets", SimpleNamespace(token_urlsafe=lambda: "nonce"))
    return World(lab)


@pytest.fixture
def only_route(settings):
    """Swaps the URL map for one with this route and the one that takes votes."""

    def plant(route, view):
        urls = ModuleType("planted_urls")
        voting = path("api/readings/<uuid:reading_id>/votes/", VotesView.as_view())
        urls.urlpatterns = [path(route, view), voting]
        settings.ROOT_URLCONF = urls

    return plant


def test_no_marker_reaches_a_reader(world):
    world.colleague_votes(A, comment="planted-comment")
    assert world.markers_reaching(world.reader.user) == set()

    world.run.close("To see what a reader gets afterwards")
    assert world.markers_reaching(world.reader.user, ["GET"]) == set()
    assert world.markers_reaching(world.lab.owner.user, ["GET"]) == PLANTED


def test_a_pictures_error_names_no_file(world):
    world.slide.file.unlink()
    url = world.run.reading_url(world.reader)
    for picture in ("crop.jpg", "context/11/1_1.jpg"):
        assert "planted" not in world.reader.refused(422, "GET", f"{url}/0/{picture}")


@pytest.mark.parametrize("who", ["reader", "owner", "administrator"])
def test_no_response_depends_on_anothers_votes(world, who):
    users = {"reader": world.reader.user, "owner": world.lab.owner.user}
    assert world.changed_by_votes(users.get(who, world.administrator)) == set()


def test_a_marker_in_a_new_routes_header_is_caught(world, only_route):
    def leak(request, slide_id):
        is_leaky = request.method == "PATCH"
        return HttpResponse(headers={"ETag": Slide.objects.get().case if is_leaky else ""})

    only_route("leak/<int:slide_id>", leak)
    assert world.markers_reaching(world.reader.user) == {"case"}


@pytest.mark.parametrize(
    "field", ["answer", "is_flagged", "comment", "milliseconds", "version", "created_at"]
)
def test_a_new_route_that_depends_on_votes_is_caught(world, only_route, field):
    def leak(request):
        return HttpResponse(str(list(Vote.objects.order_by(field).values_list(field).distinct())))

    only_route("leak", leak)
    assert ("GET", "/leak") in world.changed_by_votes(world.reader.user)


def test_a_route_with_an_unknown_parameter_fails_the_walk(world, only_route):
    only_route("queues/<int:queue_id>", HttpResponse)
    with pytest.raises(AssertionError, match="queue_id"):
        world.walk(world.reader.user)
