import io
import zipfile
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest
from django.utils import timezone

from coverslip.jobs import recovery
from coverslip.jobs.models import Job, process_name
from coverslip.slides import ingest, storage
from coverslip.slides.leftovers import discard_leftovers
from coverslip.slides.models import Slide
from coverslip.slides.storage import stored_path
from coverslip.synthetic.svs import write_svs
from tests.conftest import cached_tissue
from tests.inference.modelling import upload


class Died(BaseException):
    """Stands for the end of the process."""


@pytest.fixture
def files(tmp_path):
    tissues = {
        f"{name}.svs": cached_tissue(640, 512, diagnosis="DCIS", seed=seed)
        for seed, name in enumerate("abc", 1)
    }
    return {
        name: write_svs(tmp_path / name, each.pixels, mpp=0.5).read_bytes()
        for name, each in tissues.items()
    }


def start(lab, files):
    body = {"files": [upload(*each) for each in files.items()]}
    return lab.owner.ok("POST", f"{lab.url}/slides/add/", body, format="multipart")


def stored_names(settings):
    return sorted(path.name for path in settings.DATA_DIR.glob("[su]*/**/*") if path.is_file())


def test_a_file_that_crashes_the_worker_fails_alone(lab, files, monkeypatch):
    job, read, digest = start(lab, files), [], ingest.content_digest

    def digest_or_die(paths):
        read.append(paths[0].name)
        if paths[0].name == "b.svs":
            monkeypatch.setattr(Path, "unlink", lambda *_, **__: None)  # The dead clean nothing up.
            raise Died
        return digest(paths)

    monkeypatch.setattr(ingest, "content_digest", digest_or_die)
    for _ in range(recovery.MAX_ATTEMPTS):
        with suppress(Died):
            ended = lab.finish(job)
        recovery.worker_died(process_name(), "Its worker crashed")
    assert read == ["a.svs", "b.svs", "b.svs", "c.svs"]
    assert ended.result["problems"] == ["b.svs: reading it crashes the worker."]
    assert ended.result["added"] == Slide.objects.count() == 2


def test_a_zip_that_found_no_room_is_kept_for_another_try(lab, files, monkeypatch):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("a.svs", files["a.svs"])
    job = start(lab, {"slides.zip": packed.getvalue()})
    with monkeypatch.context() as patch:
        patch.setattr(storage, "spare_bytes", lambda: 0)
        assert lab.finish(job).message == "The server's disk is too full to unpack slides.zip."
    discard_leftovers()
    lab.owner.ok("POST", f"jobs/{job['id']}/retry/")
    assert lab.finish(job).result["added"] == 1
    lab.owner.refused(409, "POST", f"jobs/{job['id']}/retry/")


def test_what_became_no_slide_goes_after_a_week(lab, files, settings, monkeypatch):
    failing, cancelled = start(lab, files), start(lab, files)
    lab.owner.ok("POST", f"jobs/{cancelled['id']}/cancel/")
    monkeypatch.setattr(
        storage, "stored_path", lambda file: {"a.svs": stored_path(file)}[file.name]
    )
    assert lab.finish(failing).state == "failed"
    monkeypatch.undo()
    discard_leftovers()
    assert len(stored_names(settings)) == 6
    Job.objects.update(finished_at=timezone.now() - timedelta(days=8))
    discard_leftovers()
    assert stored_names(settings) == ["a.svs"]
