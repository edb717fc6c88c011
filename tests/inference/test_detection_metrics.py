import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from coverslip_inference.metrics import detection
from coverslip_inference.metrics.intervals import Cases
from coverslip_inference.metrics.mitoses import MitosisArrays, MitosisSample

SIDE = detection.BOX_MICRONS
seeds = st.integers(0, 10**6)


def crowded(rng):
    marks = rng.random((rng.integers(1, 15), 2)) * 80
    near = marks[rng.integers(len(marks), size=20)] + rng.normal(0, 2.5, (20, 2))
    found = np.vstack([near, rng.random((8, 2)) * 80])
    return found, rng.random(len(found)), marks


def arrays_of(images):
    parts = []
    for slide, (found, scores, marks) in enumerate(images):
        hits = [
            match(found, scores, marks) >= 0
            for match in (detection.match_centres, detection.match_boxes)
        ]
        no_subtypes = np.empty(0, int), np.empty((0, 5)), np.empty((0, 5))
        parts.append(
            MitosisArrays(
                np.full(len(marks), slide), np.full(len(found), slide), scores, *hits, *no_subtypes
            )
        )
    return MitosisArrays.joined(parts)


def by_pycocotools(images):
    def boxes(image, points, scores):
        return [
            {"image_id": image, "category_id": 1, "bbox": [x, y, SIDE, SIDE], "score": score}
            for (x, y), score in zip(points, scores, strict=True)
        ]

    truth = COCO()
    marks = [box for n, (*_, own) in enumerate(images) for box in boxes(n, own, own[:, 0])]
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(images))],
        "categories": [{"id": 1}],
        "annotations": [
            box | {"id": n, "area": SIDE**2, "iscrowd": 0} for n, box in enumerate(marks, 1)
        ],
    }
    truth.createIndex()
    found = truth.loadRes([box for n, own in enumerate(images) for box in boxes(n, *own[:2])])
    judge = COCOeval(truth, found, "bbox")
    judge.evaluate()
    judge.accumulate()
    return judge.eval["precision"][0, :, 0, 0, -1].mean(), judge.eval["recall"][0, 0, 0, -1]


@settings(max_examples=15)
@given(seeds)
def test_ap_and_ar_match_pycocotools_for_the_data_and_for_a_draw(seed):
    rng = np.random.default_rng(seed)
    images, cases = [crowded(rng) for _ in range(4)], Cases(list("abcd"))
    sample = MitosisSample(arrays_of(images), dict(enumerate("abcd")), {"mitosis": 0.5}, False)
    drawn = sample.drawn(cases)
    for draw in (0, 1):
        repeated = [
            image
            for image, times in zip(images, cases.weights[draw], strict=True)
            for _ in range(int(times))
        ]
        ours = drawn["AP"].values[draw], drawn["AR"].values[draw]
        assert ours == pytest.approx(by_pycocotools(repeated))


@given(seeds)
def test_centres_match_one_to_one_with_the_surest_first(seed):
    found, scores, marks = crowded(np.random.default_rng(seed))
    expected, free = {}, set(range(len(marks)))
    for one in np.argsort(-scores):
        away = {other: np.hypot(*(found[one] - marks[other])) for other in free}
        nearest = min(away, key=away.get, default=None)
        expected[one] = nearest if nearest is not None and away[nearest] <= 7.5 else -1
        free.discard(expected[one])
    assert dict(enumerate(detection.match_centres(found, scores, marks))) == expected


@given(seeds)
def test_merging_keeps_the_surest_of_close_detections(seed):
    found, scores, _ = crowded(np.random.default_rng(seed))
    expected = []
    for one in np.argsort(-scores):
        if all(np.hypot(*(found[one] - found[other])) > 7.5 for other in expected):
            expected.append(one)
    assert detection.merge_close(found, scores).tolist() == expected


@given(seeds)
def test_equal_scores_give_the_same_figures_in_any_order_of_rows(seed):
    rng = np.random.default_rng(seed)
    found, scores, marks = crowded(rng)
    found, scores, marks = (found / 3).round() * 3, scores.round(), (marks / 3).round() * 3

    def figures():
        order = rng.permutation(len(found))
        arrays = arrays_of([(found[order], scores[order], rng.permutation(marks))])
        drawn = MitosisSample(arrays, {0: "a"}, {"mitosis": 0.5}, False).drawn(Cases(["a"]))
        return {name: each.values[:2].tolist() for name, each in drawn.items() if each.figure()}

    assert figures() == figures()


@pytest.mark.parametrize("places", [(0, 100), (100, 0)])
def test_the_ap_of_detections_without_scores_is_their_precision_at_full_recall(places):
    found = np.array([[x, 0] for x in places], float)
    arrays = arrays_of([(found, np.ones(2), np.zeros((1, 2)))])
    drawn = MitosisSample(arrays, {0: "a"}, {"mitosis": 0.5}, False).drawn(Cases(["a"]))
    assert set(drawn["AP"].values) == {0.5}


def test_precision_recall_and_f1_count_from_the_threshold_on():
    marks = np.array([[0, 0], [100, 0], [200, 0], [300, 0]], float)
    found = np.array([[7, 0], [0, 1], [108, 0], [200, 0], [300, 0]], float)
    arrays = arrays_of([(found, np.array([0.9, 0.8, 0.7, 0.5, 0.4]), marks)])
    drawn = MitosisSample(arrays, {0: "a"}, {"mitosis": 0.5}, False).drawn(Cases(["a"]))
    assert [drawn[name].figure().value for name in ("Precision", "Recall", "F1")] == [0.5] * 3
    assert drawn["F1"].figure().low is None
    strict = MitosisSample(arrays, {0: "a"}, {"mitosis": 0.95}, False).drawn(Cases(["a"]))
    assert (
        strict["Precision"].measure("").undefined_because == "No detection reaches the threshold."
    )


def test_subtype_figures_match_scikit_learn_and_say_what_is_undefined():
    rng = np.random.default_rng(0)
    kinds, scores = rng.choice([0, 1, 2, 4], 80), rng.random((80, 5))
    truth = np.eye(5)[kinds]
    truth[kinds == 0, 1:] = np.nan
    none = np.empty(0, int)
    arrays = MitosisArrays(none, none, none, none, none, np.arange(80) % 8, truth, scores)
    cases = {number: str(number) for number in range(8)}
    drawn = MitosisSample(arrays, cases, {"atypical": 0.4}, True).drawn(Cases(list(cases.values())))
    normal = kinds > 0
    phases = [roc_auc_score(kinds[normal] == n, scores[normal, n]) for n in (1, 2, 4)]
    expected = {
        "Atypical: AUC": roc_auc_score(~normal, scores[:, 0]),
        "Atypical: balanced accuracy": balanced_accuracy_score(~normal, scores[:, 0] >= 0.4),
        "Metaphase: AUC": phases[1],
        "Phases: mean AUC": np.mean(phases),
    }
    assert {name: drawn[name].figure().value for name in expected} == pytest.approx(expected)
    assert drawn["Ring: AUC"].undefined_because == "There is no ring figure."
    assert drawn["Phases: mean AUC"].of == "3 phases"
