"""What an operation has checked stays true until it commits, on either database."""

import io
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.db import connection
from django.db.models import QuerySet

from coverslip.accounts.operations import create_user
from coverslip.errors import Conflict
from coverslip.projects import operations
from coverslip.projects.models import Project
from coverslip_annotations.regions.batches import undo_import
from coverslip_annotations.regions.editing import ShapeChange, ShapeWrite, apply_write
from coverslip_annotations.regions.importing import ImportOptions, start_import
from coverslip_annotations.regions.models import Shape


@pytest.mark.django_db(transaction=True)
def test_two_at_once_cannot_both_pass_a_check(monkeypatch):
    user, both_checked, create = create_user("owner"), threading.Barrier(2), Project.objects.create

    def create_once_both_have_checked(**fields):
        with suppress(threading.BrokenBarrierError):
            both_checked.wait(0.5)
        return create(**fields)

    def attempt(_):
        with suppress(Conflict):
            operations.create_project(user, "Breast")
        connection.close()

    monkeypatch.setattr(Project.objects, "create", create_once_both_have_checked)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(attempt, range(2)))
    assert Project.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_an_edit_that_meets_the_undoing_of_its_import_is_kept_or_refused(lab, monkeypatch):
    slide, answers, delete = lab.slide(), [], QuerySet.delete
    points = io.BytesIO(b"x,y,label\n9,9,mitosis")
    job = start_import(lab.owner.user, lab.project.pk, "p.csv", points, ImportOptions(slide.pk))
    batch, shape = lab.finish({"id": job.pk}).result["batch"], Shape.objects.get()
    point = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [5, 5]}}
    write = ShapeWrite(uuid.uuid4(), [ShapeChange(shape.uid, shape.version, point)])

    def edit():
        with suppress(Conflict):
            apply_write(lab.owner.user, slide.pk, write)
            answers.append("saved")
        connection.close()

    editing = threading.Thread(target=edit)

    def delete_once_edited(rows):
        editing.start()
        editing.join(0.5)
        return delete(rows)

    monkeypatch.setattr(QuerySet, "delete", delete_once_edited)
    undo_import(lab.owner.user, batch)
    editing.join()
    assert Shape.objects.count() == len(answers)
