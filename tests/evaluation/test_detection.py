import numpy as np
import pytest
from llreval.pav_rocch import PAV, ROCCH
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr
from scipy.special import logit

from svtool.errors import SvtoolError
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs

CASES = {
    "many": {"count": 5000, "separation": 2},
    "few": {"count": 30, "separation": 1},
    "tied": {"count": 5000, "separation": 2, "decimals": 0},
    "separable": {"count": 100, "separation": 20},
    "reversed": {"count": 100, "separation": -3},
}


def random_trials(count, separation, decimals=9):
    """Scores and labels, with one target in five. Few decimals give ties."""
    rng = np.random.default_rng(count)
    labels = np.arange(count) % 5 == 0
    return (rng.normal(size=count) + separation * labels).round(decimals), labels


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("point", [(0.01, 1, 1), (0.01, 10, 1), (0.7, 1, 3)])
def test_eer_and_min_dcf_equal_llrevals(case, point):
    scores, labels = random_trials(**CASES[case])
    roc = Roc.of(scores, labels)
    hull = ROCCH(PAV(scores, labels.astype(int)))
    assert roc.eer == pytest.approx(hull.EER(), abs=1e-5)
    prior, miss, alarm = point
    effective = prior * miss / (prior * miss + (1 - prior) * alarm)
    expected = hull.Bayes_error_rate(logit(effective)) / min(effective, 1 - effective)
    assert roc.min_dcf(Costs(p_target=prior, c_miss=miss, c_fa=alarm)) == pytest.approx(expected)


def test_the_thresholds_give_the_rates():
    scores, labels = random_trials(20_000, 2)
    roc = Roc.of(scores, labels)
    costs = Costs(costs="sre08", normalise=False)

    def rates(threshold):
        return np.mean(scores[labels] < threshold), np.mean(scores[~labels] >= threshold)

    assert rates(roc.eer_threshold) == pytest.approx((roc.eer, roc.eer), abs=2e-3)
    misses, alarms = rates(roc.min_dcf_threshold(costs))
    assert roc.min_dcf(costs) == pytest.approx(0.1 * misses + 0.99 * alarms)


def test_equal_scores_give_half():
    assert Roc.of(np.ones(100), np.arange(100) < 7).eer == 0.5


@pytest.mark.parametrize(("label", "lacking"), [(True, "no non-target"), (False, "no target")])
def test_one_class_is_refused(label, lacking):
    with pytest.raises(SvtoolError, match=lacking):
        Roc.of(np.arange(4.0), np.full(4, label))


@pytest.mark.parametrize("case", ["many", "few", "tied", "separable"])
def test_cllr_equals_llrevals(case):
    scores, labels = random_trials(**CASES[case])
    roc = Roc.of(scores, labels)
    _, cllr, min_cllr = scoreslabels_2_eer_cllr_mincllr(scores, labels.astype(int))
    assert (roc.cllr, roc.min_cllr) == pytest.approx((cllr, min_cllr), abs=1e-9)


def test_the_actual_cost_is_that_of_the_bayes_decision():
    scores, labels = random_trials(5000, 3)
    accepted = scores >= np.log(0.99 / 0.1)
    expected = np.mean(~accepted[labels]) + 9.9 * np.mean(accepted[~labels])
    assert Roc.of(scores, labels).actual_dcf(Costs(costs="sre08")) == pytest.approx(expected)
