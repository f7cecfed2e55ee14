"""Alignment, statistics and the UBM's EM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.models.alignment import FRAMES_PER_TASK, FrameBlock, collect_statistics
from svtool.models.gmm import Gmm
from tests import draws, formulas


@pytest.mark.parametrize("components", [1, 5, 19])
@pytest.mark.parametrize("frames", [2, 400, FRAMES_PER_TASK + 700])
def test_statistics_equal_the_loop(components, frames):
    rng = np.random.default_rng(components)
    model = draws.gmm(rng, components)
    x = draws.gmm_frames(rng, model, frames)
    stats = collect_statistics(model, [x], np.ones(1), prune=0, second_order=True)
    counts, sums, squares = formulas.baum_welch(model, x)
    tolerances = {"rtol": 1e-4, "atol": 2e-6 * frames + 1e-5}
    assert_allclose(stats.counts[0], counts, **tolerances)
    assert_allclose(stats.centred_sums[0], sums, **tolerances)
    assert_allclose(stats.squares[0], squares, **tolerances)


def test_pruning_drops_small_posteriors_and_renormalises():
    rng = np.random.default_rng(0)
    model = draws.gmm(rng, 12)
    x = draws.gmm_frames(rng, model, 300)
    eta, _ = formulas.gmm_posteriors(model, x)
    eta[eta < 0.05 * eta.max(axis=1, keepdims=True)] = 0
    counts = collect_statistics(model, [x], np.ones(1), prune=0.05).counts[0]
    assert_allclose(counts, (eta / eta.sum(axis=1, keepdims=True)).sum(0), rtol=1e-4)


def test_an_iteration_equals_the_loop():
    rng = np.random.default_rng(1)
    model = draws.gmm(rng)
    x = draws.gmm_frames(rng, draws.gmm(rng), 2000)
    updated, (objective,) = draws.iterate(model, FrameBlock(x, 0), 1)
    eta, likelihood = formulas.gmm_posteriors(model, x)
    assert objective == pytest.approx(likelihood / len(x), abs=1e-4)
    assert_allclose(updated.weights, eta.mean(0), rtol=1e-4)
    for m in range(5):
        mean = np.average(x, axis=0, weights=eta[:, m])
        assert_allclose(updated.means[m], mean, rtol=1e-4)
        assert_allclose(
            updated.variances[m], np.average((x - mean) ** 2, axis=0, weights=eta[:, m]), rtol=1e-3
        )


def test_em_with_splitting_never_lowers_its_objective_and_recovers_the_model():
    rng = np.random.default_rng(2)
    truth = draws.gmm(rng, 4, spread=3)
    block = FrameBlock(draws.gmm_frames(rng, truth, 40_000), 0)
    model = Gmm.of_frames(block.frames)
    for size in (2, 4):
        model, objectives = draws.iterate(model.split(size), block, 80)
        assert np.diff(objectives).min() > -1e-5
    order = [np.linalg.norm(model.means - mean, axis=1).argmin() for mean in truth.means]
    assert_allclose(model.means[order], truth.means, atol=0.1)
    assert_allclose(model.variances[order], truth.variances, rtol=0.1)
    assert_allclose(model.weights[order], truth.weights, atol=0.02)


def test_an_unvisited_component_and_a_constant_dimension_stay_finite():
    rng = np.random.default_rng(3)
    model = draws.gmm(rng)
    x = draws.gmm_frames(rng, model, 500)
    x[:, 0] = 7
    model.means[0] = 1000
    updated, objectives = draws.iterate(model, FrameBlock(x, 1e-4), 3, variance_floor=1e-3)
    assert np.isfinite(objectives).all() and (updated.variances > 0).all()
    assert_allclose(updated.means[0], 1000)
