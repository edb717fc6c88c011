"""Walks the URL map, so that a new route is covered by itself."""

import io
import re
import uuid

import pytest
from django.urls import URLResolver, get_resolver
from rest_framework.test import APIClient

from coverslip.slides import uploads
from coverslip_annotations.regions.importing import ImportOptions, start_import
from coverslip_annotations.regions.models import Shape
from coverslip_annotations.studies.models import Reading
from coverslip_inference.review.models import Correction
from tests.inference.modelling import detection_layer

METHODS = ("get", "head", "post", "put", "patch", "delete")
OPEN_BEFORE_SIGN_IN = {"api/session/", "api/link/", "api/join/", "api/schema/"}


def api_routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from api_routes(pattern.url_patterns, route)
        elif route.startswith("api/"):
            yield route, [name for name in METHODS if hasattr(pattern.callback.cls, name)]


@pytest.fixture
def ids(lab):
    """One of everything that a route can name, all in the lab's project."""
    owner, reader = lab.owner, lab.member("reader")
    slide, *_ = (
        lab.slide(looks=diagnosis, diagnosis=diagnosis, split=split)
        for split in ("test", "train", "validation")
        for diagnosis in ("DCIS", "benign")
    )
    points = io.BytesIO(b"x,y,label\n9,9,mitosis")
    job = start_import(owner.user, lab.project.pk, "p.csv", points, ImportOptions(slide.pk))
    batch = lab.finish({"id": job.pk}).result["batch"]
    design = {"readers": [owner.user.pk, reader.user.pk]}
    study = owner.ok("POST", f"{lab.url}/studies/", {"name": "s", "design": design})["id"]
    owner.ok("POST", f"studies/{study}/start/")
    owner.ok("POST", f"studies/{study}/close/", {"early_reason": "a test"})
    settings = {"encoder": "small", "max_epochs": "1"}
    model = owner.ok(
        "POST", f"{lab.url}/models/", {"name": "m", "recipe": "ws-x10", "settings": settings}
    )
    lab.finish(model["job"])
    evaluation = owner.ok("POST", f"models/{model['id']}/evaluate/", {})
    lab.finish(evaluation["job"])
    verdict = {"id": uuid.uuid4(), "key": slide.pk, "finding": "reference-wrong", "label": "IDC"}
    owner.ok("POST", f"evaluations/{evaluation['id']}/verdicts/", verdict)
    return dict.fromkeys(("level", "column", "row", "depth", "position", "number"), 0) | {
        "project_id": lab.project.pk,
        "user_id": reader.user.pk,
        "slide_id": slide.pk,
        "shape_id": Shape.objects.get().uid,
        "upload_id": uploads.begin(owner.user, lab.project.pk, "a.svs", 1).pk,
        "batch_id": batch,
        "job_id": job.pk,
        "study_id": study,
        "reading_id": Reading.objects.get(user=owner.user).pk,
        "model_id": model["id"],
        "layer_id": slide.layers.get().pk,
        "evaluation_id": evaluation["id"],
        "detection_layer_id": detection_layer(lab, slide).pk,
        "correction_id": Correction.objects.get().pk,
        "key": slide.pk,
        "name": "label",
        "file_name": "votes.csv",
    }


def address(route, ids):
    return "/" + re.sub(r"<\w+:(\w+)>", lambda match: str(ids[match[1]]), route)


def plausible_body(ids):
    """Good enough for most routes to get past validation, to the check of rights."""
    return {
        "name": "n",
        "role": "owner",
        "recipe": "ws-x10",
        "text": "t",
        "path": "/",
        "user": 1,
        "slides": [ids["slide_id"]],
        "uploads": [str(ids["upload_id"])],
        "action": "bin",
        "id": str(uuid.uuid4()),
        "changes": [],
        "votes": [],
        "design": {},
        "number": 0,
        "labels": [],
        "verifiers_needed": 0,
        "seen_sequence": 0,
        "diagnosis": "IDC",
        "key": str(ids["key"]),
        "finding": "model-wrong",
        "is_right": True,
        "names": [],
        "readers": [],
        "layer": ids["detection_layer_id"],
        "score_2_from": 1,
        "score_3_from": 2,
    }


def test_an_outsider_cannot_tell_a_projects_things_from_none(lab, make_lab, ids):
    outsider = make_lab("other").owner
    absent = {
        name: (uuid.uuid4() if isinstance(value, uuid.UUID) else 10**6)
        if name.endswith("_id")
        else value
        for name, value in ids.items()
    }
    seen_by_owner = 0
    for route, methods in api_routes():
        if "_id>" not in route:
            continue
        seen_by_owner += "get" in methods and lab.owner.get(address(route, ids)).status_code == 200
        for method in methods:
            body = None if method in ("get", "head") else plausible_body(ids)
            real, unreal = (
                getattr(outsider, method)(address(route, each), body, format="json")
                for each in (ids, absent)
            )
            assert real.status_code in (400, 404), (method, route)
            assert (real.status_code, real.content) == (unreal.status_code, unreal.content), route
    assert seen_by_owner > 50, "the ids must name real things, or the refusals prove nothing"
    assert [project["name"] for project in outsider.ok("GET", "projects/")] == ["other"]


def test_nothing_but_the_door_is_open_before_sign_in(ids):
    visitor = APIClient(HTTP_HOST="localhost")
    for route, methods in api_routes():
        for method in methods if route not in OPEN_BEFORE_SIGN_IN else ():
            assert getattr(visitor, method)(address(route, ids)).status_code == 401, route


def test_a_viewer_can_change_nothing(lab, ids):
    viewer = lab.member("viewer")
    for route, methods in api_routes():
        for method in set(methods) - {"get", "head"} if "_id>" in route else ():
            step = {"action": "submit"} if route.endswith("/work/") else {}
            body = plausible_body(ids) | step
            if route.endswith("/annotations/"):
                body = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 1]}}
            tus = {"Upload-Length": "1", "Upload-Metadata": "filename YQ=="}
            response = getattr(viewer, method)(address(route, ids), body, "json", headers=tus)
            assert response.status_code in (403, 404), (method, route, response.content)
