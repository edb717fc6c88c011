"""10,000 slides with intervals, beside a loop over scikit-learn; and matching detections"""

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks import data
from benchmarks.bench import Bench, judge, say, seconds
from coverslip.accounts.operations import shell_user
from coverslip.jobs.running import run_job
from coverslip.slides.models import Slide
from coverslip_inference.metrics.detection import match_boxes, match_centres
from coverslip_inference.metrics.intervals import BOOTSTRAP_DRAWS

SLIDES, SLIDES_A_CASE = 10_000, 2
MICRONS_A_FIGURE = 100


def _evaluating(bench: Bench) -> None:
    project, rng = bench.project(), np.random.default_rng(0)
    first = Slide.objects.get(pk=bench.add(project, bench.slide_file(8)))
    truth = rng.integers(3, size=SLIDES)
    scores = rng.dirichlet(np.ones(3), SLIDES) * 0.7 + 0.3 * np.eye(3)[truth]
    same = {
        name: getattr(first, name)
        for name in ("path", "width", "height", "bounds", "mpp", "levels")
    }
    Slide.objects.bulk_create(
        Slide(
            **same,
            project_id=project,
            added_by=shell_user(),
            name=f"{number}.svs",
            digest=str(number),
            case=str(number // SLIDES_A_CASE),
            diagnosis=data.DIAGNOSES[truth[number]],
            split="test",
        )
        for number in range(SLIDES)
    )
    rows = [
        {"file": f"{n}.svs"} | dict(zip(data.DIAGNOSES, map(str, own), strict=True))
        for n, own in enumerate(scores)
    ]
    table = data.write_rows(bench.folder / "scores.csv", rows)
    model = bench.server.json(
        "predictions", "import", table, "--name", "M", "--project", f"#{project}"
    )["model"]

    def whole_evaluation() -> None:
        evaluation = bench.admin.post(f"models/{model}/evaluate/", {})
        run_job(evaluation["job"]["id"])
        assert bench.admin.get(f"evaluations/{evaluation['id']}/")["result"]["n"] == SLIDES

    def loop() -> None:
        for _ in range(BOOTSTRAP_DRAWS):
            cases = rng.integers(SLIDES // SLIDES_A_CASE, size=SLIDES // SLIDES_A_CASE)
            drawn = (cases[:, None] * SLIDES_A_CASE + np.arange(SLIDES_A_CASE)).ravel()
            for index, among in ((0, drawn), (1, drawn), (2, drawn), (1, drawn[truth[drawn] < 2])):
                for measure in (roc_auc_score, log_loss):
                    measure(truth[among] == index, scores[among, index])

    first_time, ours, peer = seconds(whole_evaluation), seconds(whole_evaluation), seconds(loop)
    say("scikit-learn: four AUCs and log losses, 1,000 draws", peer, "s")
    say("Coverslip, a worker's first job, which imports PyTorch", first_time, "s")
    say("Coverslip, from the request to the stored and fetched result", ours, "s")
    judge("  against scikit-learn", peer / ours, "×", least=10)


def _matching(count: int) -> float:
    rng = np.random.default_rng(0)
    marks = rng.random((count, 2)) * MICRONS_A_FIGURE * count**0.5
    found, scores = marks + rng.normal(0, 4, marks.shape), rng.random(count)
    elapsed = seconds(
        lambda: [match(found, scores, marks) for match in (match_centres, match_boxes)]
    )
    say(f"matching {count:,} detections to as many marks, both ways", elapsed, "s")
    return elapsed


def run(bench: Bench) -> None:
    _evaluating(bench)
    few, many = _matching(100_000), _matching(1_000_000)
    judge("  time for each of a million, against each of 100,000", many / few / 10, "×", most=1.5)
