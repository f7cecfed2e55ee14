"""The posterior, EM and starts of a subspace."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from svtool.compute.sums import Sums
from svtool.errors import SvtoolError
from svtool.models import packed
from svtool.models.statistics import Statistics
from svtool.models.subspace import Subspace
from svtool.models.subspace_start import even_out_noise, identity_start, svd_start
from tests import draws, formulas


def drawn(utterances, rank=3, shape=(6, 4), seed=0):
    """A random subspace, statistics drawn from it, and the total of their second order."""
    rng = np.random.default_rng(seed)
    truth = Subspace(0.5 * rng.normal(size=(*shape, rank)).astype("f4"), rng.uniform(0.5, 2, shape))
    shifts = truth.shifts(rng.normal(size=(utterances, rank)).astype("f4"))
    stats = draws.statistics(rng, shifts, truth.variances)
    return truth, stats, Sums(squares=stats.squares.sum(0, dtype=float))


def by_svd(stats, variances, rank):
    stats = stats[np.arange(len(stats))]
    even_out_noise(stats)

    def reduce(step):
        sums = Sums()
        step.accumulate(stats, sums)
        return sums

    return svd_start(variances, rank, np.random.default_rng(0), reduce)


@pytest.mark.parametrize("size", [1, 7, 29, 100, 203])
def test_packed_solving_equals_the_inverse(size):
    rng = np.random.default_rng(size)
    root = rng.normal(size=(size, size))
    side = rng.normal(size=size)
    matrices = (root @ root.T).take(packed.triangle(size))[None].astype("f4")
    sides = side[None, None].astype("f4")
    full = root @ root.T + np.eye(size)
    assert packed.solve(matrices, sides, 1, moments=True) == pytest.approx(
        np.linalg.slogdet(full)[1], rel=1e-4
    )
    mean = np.linalg.solve(full, side)
    assert_allclose(sides[0, 0], mean, atol=1e-4)
    assert_allclose(
        packed.unpack(matrices[0], size), np.linalg.inv(full) + np.outer(mean, mean), atol=2e-4
    )


def test_a_singular_matrix_is_an_error_that_names_the_rank():
    with pytest.raises(SvtoolError, match="rank 3 is numerically singular"):
        packed.solve(np.ones((1, 6), np.float32), np.ones((1, 1, 3), np.float32), ridge=0)


@pytest.mark.parametrize("min_divergence", [False, True])
def test_an_iteration_equals_the_loop(min_divergence):
    _, stats, squares = drawn(40)
    model, _, _ = drawn(1, seed=1)
    updated, _ = draws.iterate(model, stats, 1, squares, min_divergence=min_divergence)
    utterances = list(zip(stats.counts, stats.centred_sums, stats.squares, strict=True))
    loadings, variances, prior = formulas.tvm_iteration(model.loadings, model.variances, utterances)
    assert_allclose(
        updated.loadings,
        loadings @ np.linalg.cholesky(prior) if min_divergence else loadings,
        atol=2e-4,
    )
    assert_allclose(updated.variances, variances, rtol=1e-4)


def test_the_objective_is_the_likelihood_with_the_factor_integrated_out():
    model, _, _ = drawn(1, shape=(2, 3))
    components = np.array([0, 1, 1, 0, 1])
    frames = np.random.default_rng(0).normal(size=(5, 3))
    stacked = model.loadings[components].reshape(15, -1)
    covariance = stacked @ stacked.T + np.diag(model.variances[components].ravel())
    eta = np.eye(2)[components].T
    stats = Statistics(
        eta.sum(1)[None].astype("f4"), (eta @ frames)[None].astype("f4"), None, np.ones(1)
    )
    sums = Sums(squares=eta @ frames**2)
    model.accumulate(stats, sums)
    assert model.objective(sums) == pytest.approx(
        multivariate_normal(cov=covariance).logpdf(frames.ravel()) / 5, abs=1e-5
    )


@pytest.mark.parametrize("min_divergence", [False, True])
def test_em_never_lowers_its_objective(min_divergence):
    _, stats, squares = drawn(200)
    _, objectives = draws.iterate(
        identity_start((6, 4), 3), stats, 15, squares, min_divergence=min_divergence
    )
    assert np.diff(objectives).min() > -1e-6
    assert objectives[-1] > objectives[0] + 0.1


@pytest.mark.parametrize(("start", "iterations"), [("svd", 3), ("identity", 15)])
def test_em_recovers_the_model(start, iterations):
    truth, stats, squares = drawn(5000)
    first = by_svd(stats, np.ones((6, 4)), 3) if start == "svd" else identity_start((6, 4), 3)
    model, _ = draws.iterate(first, stats, iterations, squares)
    fitted = model.loadings.reshape(24, 3)
    true = truth.loadings.reshape(24, 3)
    assert draws.relative_error(fitted @ fitted.T, true @ true.T) < 0.06
    assert_allclose(model.variances, truth.variances, rtol=0.03)


def test_a_rank_above_the_number_of_utterances_stays_finite():
    truth, stats, squares = drawn(4)
    model, objectives = draws.iterate(by_svd(stats, truth.variances, 20), stats, 5, squares)
    assert np.diff(objectives).min() > -1e-5 and np.isfinite(model.factors(stats)).all()
