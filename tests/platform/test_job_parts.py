import time

import pytest

from coverslip.jobs import operations, recovery, running
from coverslip.jobs.models import Job, Queue, process_name
from coverslip.jobs.parts import Part, spread


class Died(BaseException):
    """Stands for the end of the process."""


@pytest.fixture
def squares(lab, monkeypatch):
    """A job that squares four numbers in parts. `mishaps` happen when a number's turn comes."""

    class Squares:
        mishaps, computed, numbers = {}, [], range(4)

        def whole(self, run):
            run.job.scratch.mkdir(parents=True, exist_ok=True)
            parts = [Part(f"number {number}", {"number": number}) for number in self.numbers]
            ended = spread(run, "part", parts, lambda share: run.report(share, ""))
            return [part.result or part.message for part in ended]

        def part(self, run, *, number):
            self.mishaps.get(number, lambda: None)()
            run.report(0.5, "")
            self.computed.append(number)
            return [number**2]

        def run(self):
            try:
                running.run_job(self.job.pk)
            except Died:
                recovery.worker_died(process_name(), "Its worker crashed")
            self.job.refresh_from_db()
            return self.job.state

    made = Squares()
    monkeypatch.setattr(running, "HANDLERS", {"whole": made.whole, "part": made.part})
    monkeypatch.setattr(running, "import_string", lambda handler: handler)
    made.job = operations.submit(
        lab.owner.user, lab.project.pk, "whole", title="Squares", queue=Queue.BATCH
    )
    return made


def die():
    raise Died


def test_parts_that_are_done_are_not_done_again(squares):
    squares.mishaps[2] = die
    assert squares.run() == "queued"
    squares.mishaps.clear()
    assert squares.run() == "done"
    assert (squares.job.result, squares.computed) == ([[0], [1], [4], [9]], [0, 1, 2, 3])


def test_a_part_that_always_crashes_fails_alone(squares):
    squares.mishaps[1] = die
    assert [squares.run() for _ in range(4)] == ["queued", "queued", "queued", "done"]
    first, crashed, *rest = squares.job.result
    assert (first, rest) == ([0], [[4], [9]])
    assert crashed.startswith("It stopped 3 times without getting further. Its worker crashed.")


def test_results_come_in_order_whoever_computes_them(squares):
    squares.mishaps[0] = lambda: running.run_job(Job.objects.get(title="number 3").pk)
    assert squares.run() == "done"
    assert (squares.job.result, squares.computed) == ([[0], [1], [4], [9]], [3, 0, 1, 2])


def test_cancelling_stops_the_parts_and_leaves_none(lab, squares):
    squares.mishaps[1] = lambda: lab.owner.ok("POST", f"jobs/{squares.job.pk}/cancel/")
    assert squares.run() == "cancelled"
    recovery.sweep()
    assert (squares.computed, Job.objects.count()) == ([0], 1)
    assert not squares.job.scratch.exists()


def test_users_never_see_a_part(lab, squares):
    def look():
        for address in ("jobs/", f"{lab.url}/jobs/"):
            assert [job["id"] for job in lab.owner.ok("GET", address)] == [squares.job.pk]
        lab.owner.refused(404, "POST", f"jobs/{Job.objects.get(title='number 3').pk}/cancel/")

    squares.mishaps[1] = look
    squares.run()
    assert squares.job.result == [[0], [1], [4], [9]]


def test_a_job_that_resumes_with_fewer_parts_does_none_twice(squares):
    squares.mishaps[2] = die
    squares.run()
    squares.numbers = [1, 3]
    assert squares.run() == "done"
    assert (squares.job.result, squares.computed) == ([[1], [9]], [0, 1, 3])


def test_a_job_that_loses_its_claim_in_a_part_stops(squares):
    turns = []

    def lose_claim():
        turns.append(1)
        assert len(turns) < 3
        recovery.interrupt(Job.objects.filter(pk=squares.job.pk), "Its worker went silent")
        time.sleep(running.REPORT_INTERVAL_SECONDS)

    squares.mishaps[1] = lose_claim
    assert (squares.run(), turns) == ("queued", [1])
