"""The drill in small, on real workers, PostgreSQL and Redis. `make drill` runs all of it."""

from dataclasses import replace

import pytest

from benchmarks.drill import faults
from benchmarks.drill.crowd import run_crowd
from benchmarks.drill.pipeline import Pipeline, Size, require_same, write_slides
from benchmarks.drill.site import running_site
from coverslip.synthetic.svs import write_svs
from tests.conftest import cached_tissue

pytestmark = pytest.mark.once
SIZE = Size(slides=8, epochs=4, large_side=8)


@pytest.fixture(scope="module")
def drilled(tmp_path_factory, department):
    """A site, its slides, and a run that nothing disturbed."""
    folder = tmp_path_factory.mktemp("drill")
    files = write_slides(folder / "slides", SIZE)
    with running_site("postgresql", folder) as site:
        for queue in ("short", "long", "batch"):
            site.start_worker(queue)
        undisturbed = Pipeline(site, "Undisturbed", files, SIZE)
        yield site, files, undisturbed, undisturbed.run()


def test_a_killed_worker_and_crashed_services_change_no_result(drilled):
    site, files, _, expected = drilled
    work, jobs = Pipeline(site, "Disturbed", files, SIZE), {}

    def harm(stage, job):
        jobs[stage] = job
        if stage == "training":
            faults.worker_past(site, job, 0.3).kill()
        if stage == "large slide":
            faults.crash_services(site, job, seconds=1)

    require_same(work.run(harm), expected)
    log = " ".join(site.log_of(jobs["training"]))
    assert "Its worker was killed" in log
    assert "Resumed after epoch" in log


def test_training_holds_up_nobody_and_a_killed_web_server_loses_nothing(drilled):
    site, files, undisturbed, _ = drilled
    training = Pipeline(site, "Training", files, replace(SIZE, epochs=1000))
    training.finish(training.start_adding())
    job = training.start_training()
    faults.worker_past(site, job, 0)

    field = cached_tissue(640, 512, diagnosis="IDC", seed=1).pixels
    large = write_svs(files[0].with_name("another.svs"), [[field] * 6] * 6, mpp=1)
    slides = site.admin.add_slides(undisturbed.project, large)
    assert undisturbed.finish(undisturbed.start_predicting(slides))["scored"] == 1
    record = run_crowd(site, job, [large], size=8, seconds=8)
    assert record.errors
    assert min(record.strokes, record.votes) > 0
