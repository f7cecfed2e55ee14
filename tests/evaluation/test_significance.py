import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.evaluation import significance
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs


def test_the_papers_difference_is_significant_only_on_the_test_trials():
    assert significance.proportions_test(0.0951, 0.0883, 37_720)["significant"]
    assert not significance.proportions_test(0.0951, 0.0883, 5_730)["significant"]


@pytest.mark.parametrize("baseline", [0.01, 0.21, 0.45])
def test_the_least_significant_difference_has_a_p_of_five_percent(baseline):
    worse = baseline + significance.least_significant_difference(baseline, 1200)
    assert significance.proportions_test(baseline, worse, 1200)["p_value"] == pytest.approx(0.05)


def test_a_replicate_is_the_eer_of_the_drawn_speakers_trials():
    rng = np.random.default_rng(0)
    enrol, test = np.triu_indices(60, 1)
    targets = enrol // 5 == test // 5
    scores = (rng.normal(size=len(enrol)) + 2 * targets).round(1)
    speakers = significance.linked_speakers(enrol, test, targets)
    assert (speakers[0] == enrol // 5).all() and (speakers[1] == test // 5).all()
    found = significance.detection_replicates(
        scores, targets, speakers, costs := Costs(costs="sre08"), 5, seed=1
    )
    for row, draws in enumerate(significance.speaker_draws(12, 5, seed=1)):
        times = (draws[speakers[0]] * np.where(targets, 1, draws[speakers[1]])).astype(int)
        roc = Roc.of(scores.repeat(times), targets.repeat(times))
        expected = [roc.eer, roc.min_dcf(costs), roc.actual_dcf(costs), roc.cllr, roc.min_cllr]
        assert [values[row] for values in found.values()] == pytest.approx(expected)


def test_the_interval_of_accuracy_reflects_speakers_not_utterances():
    speakers = np.repeat(np.arange(100), 50)
    found = significance.interval(
        significance.accuracy_replicates(speakers < 50, speakers, 4000, seed=0)
    )
    assert_allclose(found, [0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05], atol=0.012)
