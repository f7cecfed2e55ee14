"""The Bayesian HMM and the clustering, against their formulas."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from svtool.backend.bayesian_hmm import BayesianHmm
from svtool.backend.clustering import average_linkage, neighbourhoods
from svtool.backend.transforms import unit_length


def test_forward_backward_equals_the_sum_over_every_path():
    rng = np.random.default_rng(0)
    log_likelihoods, priors, stay = 3 * rng.normal(size=(6, 3)), np.array([0.5, 0.3, 0.2]), 0.8
    transitions = stay * np.eye(3) + (1 - stay) * priors
    occupied, entered = np.zeros((6, 3)), np.zeros(3)
    for path in itertools.product(range(3), repeat=6):
        steps = list(itertools.pairwise(path))
        weight = priors[path[0]] * np.prod([transitions[step] for step in steps])
        weight *= np.exp(log_likelihoods[range(6), path].sum())
        occupied[range(6), path] += weight
        entered[path[0]] += weight
        for before, after in steps:
            entered[after] += weight * (1 - stay) * priors[after] / transitions[before, after]

    hmm = BayesianHmm(np.ones(1), 1, 1, stay)
    responsibilities, new_priors, log_evidence = hmm._posteriors(log_likelihoods, priors)
    assert_allclose(responsibilities, occupied / occupied[0].sum())
    assert_allclose(new_priors, entered / entered.sum())
    assert log_evidence == pytest.approx(np.log(occupied[0].sum()))


@pytest.mark.parametrize("speakers", [1, 2, 4])
def test_the_hmm_drops_spare_speakers_and_finds_the_turns(speakers):
    rng = np.random.default_rng(speakers)
    variances = np.linspace(2, 0.2, 20)
    truth = (np.arange(24) % speakers).repeat(15)
    vectors = (rng.normal(size=(speakers, 20)) * variances**0.5)[truth] + rng.normal(size=(360, 20))
    guess = np.where(
        rng.random(360) < 0.5, 2 * truth + (np.arange(360) > 180), rng.integers(8, size=360)
    )
    found = (
        BayesianHmm(variances, 0.5, 3, 0.9).responsibilities(vectors, np.eye(8)[guess]).argmax(1)
    )
    assert len(set(found)) == speakers and adjusted_rand_score(truth, found) > 0.97


@pytest.mark.parametrize("threshold", [-9, -0.1, 0.3, 9])
def test_average_linkage_equals_joining_by_a_loop(threshold):
    scores = np.random.default_rng(0).normal(size=(14, 14))
    scores += scores.T
    clusters = [[item] for item in range(14)]
    while len(clusters) > 1:
        pairs = itertools.combinations(clusters, 2)
        best, first, second = max((scores[np.ix_(a, b)].mean(), a, b) for a, b in pairs)
        if best < threshold:
            break
        clusters.remove(second)
        first += second
    labels = average_linkage(scores, np.full(13, threshold))
    found = {frozenset(np.flatnonzero(labels == label)) for label in labels}
    assert found == set(map(frozenset, clusters))


def test_neighbourhoods_are_light_enough_and_keep_each_speaker_whole():
    rng = np.random.default_rng(0)
    speakers = np.arange(100).repeat(12)
    vectors = rng.normal(size=(100, 40))[speakers] + 0.3 * rng.normal(size=(1200, 40))
    parts = neighbourhoods(unit_length(vectors).astype("f4"), np.ones(1200, int), 100)
    assert sorted(np.concatenate(parts)) == list(range(1200)) and max(map(len, parts)) <= 100
    assert sum(len(set(speakers[part])) for part in parts) == 100
