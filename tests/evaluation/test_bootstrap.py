import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from svtool.evaluation import bootstrap
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import Costs
from svtool.evaluation.significance import interval


def test_a_replicate_has_the_metrics_of_the_drawn_speakers_trials():
    rng = np.random.default_rng(0)
    enrol, test = np.triu_indices(60, 1)  # 12 speakers with 5 utterances each
    targets = enrol // 5 == test // 5
    scores = (rng.normal(size=len(enrol)) + 2 * targets).round(1)
    speakers = bootstrap.linked_speakers(enrol, test, targets)
    assert_array_equal(speakers.enrol, enrol // 5)
    assert_array_equal(speakers.test, test // 5)

    costs = Costs(costs="sre08")
    replicates = bootstrap.detection_replicates(scores, targets, speakers, costs, 5, seed=1)
    for replicate, draws in enumerate(bootstrap.speaker_draws(12, 5, seed=1)):
        times = (draws[speakers.enrol] * np.where(targets, 1, draws[speakers.test])).astype(int)
        roc = Roc.of(scores.repeat(times), targets.repeat(times))
        expected = {
            "eer": roc.eer,
            "min_dcf": roc.min_dcf(costs),
            "act_dcf": roc.actual_dcf(costs),
            "cllr": roc.cllr,
            "min_cllr": roc.min_cllr,
        }
        metrics = {name: values[replicate] for name, values in replicates.items()}
        assert metrics == pytest.approx(expected)


def test_the_interval_of_accuracy_reflects_speakers_not_utterances():
    speakers = np.repeat(np.arange(100), 50)
    replicates = bootstrap.accuracy_replicates(speakers < 50, speakers, 4000, seed=0)
    assert_allclose(interval(replicates), [0.5 - 1.96 * 0.05, 0.5 + 1.96 * 0.05], atol=0.012)
