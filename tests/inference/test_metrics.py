import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from coverslip_inference.dcis.calls import Classes, gravest
from coverslip_inference.metrics.classification import auc, best_threshold, log_loss
from coverslip_inference.metrics.intervals import Cases
from coverslip_inference.metrics.slides import Scored, SlideSample


def contrasts(slides):
    return SlideSample(slides, Classes()).contrasts()


def scored_sample(seed):
    rng = np.random.default_rng(seed)
    truth = np.append(rng.random(rng.integers(1, 40)) < 0.4, [True, False])
    # Rounding makes ties.
    return truth, (0.05 + 0.6 * rng.random(len(truth)) + 0.3 * truth).round(1).clip(0.1, 0.9), rng


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_auc_and_log_loss_match_scikit_learn(seed):
    truth, scores, rng = scored_sample(seed)
    case_of = rng.integers(5, size=len(truth))
    weights = np.vstack([np.ones(5), rng.integers(1, 4, (2, 5))]).astype(np.float32)
    for ours, theirs in ((auc, metrics.roc_auc_score), (log_loss, metrics.log_loss)):
        expected = [theirs(truth, scores, sample_weight=row[case_of]) for row in weights]
        assert ours(truth, scores, weights, case_of) == pytest.approx(expected)


@settings(max_examples=40)
@given(st.integers(0, 10**6))
def test_the_threshold_is_the_best_point_of_the_roc_curve(seed):
    truth, scores, _ = scored_sample(seed)
    false, true, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    called = scores >= best_threshold(truth, scores)
    if len(true) > 2:
        assert called[truth].mean() - called[~truth].mean() == pytest.approx(
            max((true - false)[1:-1])
        )


def test_the_bootstrap_draws_whole_cases():
    cases = Cases(["a", "b", "a", "c"])
    assert cases.numbers(["c", "a", "a"]).tolist() == [2, 0, 0]
    assert cases.weights.shape == (1001, 3)
    assert cases.weights[0].tolist() == [1, 1, 1]
    assert (cases.weights.sum(1) == 3).all()
    assert cases.weights[1:].var(0) == pytest.approx([2 / 3] * 3, abs=0.1)


def slide(case, diagnosis, dcis):
    return Scored(case, diagnosis, {"DCIS": dcis, "IDC": 0.1, "benign": 1 - dcis})


def test_a_class_without_slides_is_undefined_and_says_why():
    dcis, idc, *_ = contrasts([slide("a", "DCIS", 0.9), slide("b", "benign", 0.2)])
    assert (dcis.auc.value, dcis.auc.low) == (1, None)
    assert (idc.auc, idc.undefined_because) == (None, "There is no IDC slide.")
    assert all(each.auc is None for each in contrasts([]))


def test_more_slides_of_the_same_cases_do_not_narrow_the_interval():
    rng = np.random.default_rng(0)
    slides = [slide(str(n), ("DCIS", "benign")[n % 2], rng.random()) for n in range(20)]
    once, fivefold = contrasts(slides)[0].auc, contrasts(slides * 5)[0].auc
    assert once.low < once.value < once.high
    assert (fivefold.low, fivefold.high) == pytest.approx((once.low, once.high))


@pytest.mark.parametrize(
    ("dcis", "idc", "expected"), [(0.9, 0.6, "IDC"), (0.4, 0.59, "DCIS"), (0.39, 0.59, "benign")]
)
def test_idc_is_called_before_dcis(dcis, idc, expected):
    assert Classes().call({"DCIS": dcis, "IDC": idc}, {"DCIS": 0.4, "IDC": 0.6}) == expected


@given(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=5))
def test_the_gravest_lesion_and_none_share_all_probability(presence):
    shares = gravest(np.array(presence, np.float32))
    assert shares.sum() == pytest.approx(1, abs=1e-5)
    assert shares[-2] == presence[-1]
    assert shares[-1] == pytest.approx(np.prod(1 - np.array(presence)), abs=1e-6)


def test_a_paired_difference_is_narrower_than_either_interval():
    rng = np.random.default_rng(0)
    scores = rng.random(200) * 0.6 + 0.3 * (np.arange(200) % 2)
    cases = Cases([str(n) for n in range(200)])

    def area(noise):
        own = scores + rng.random(200) * noise
        slides = [slide(str(n), ("benign", "DCIS")[n % 2], each) for n, each in enumerate(own)]
        return SlideSample(slides, Classes()).drawn(cases)["DCIS: AUC"]

    first, second = area(0), area(0.05)
    one, difference = first.figure(), second.minus(first).figure()
    assert difference.value == pytest.approx(second.figure().value - one.value)
    assert difference.high - difference.low < (one.high - one.low) / 4
