"""The EM of the mixture of factor analysers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.compute.sums import Sums
from svtool.models.alignment import FrameBlock
from svtool.models.gmm import Gmm
from svtool.models.mfa import FullMoments, Mfa
from tests import draws, formulas


def test_an_iteration_equals_the_loop():
    rng = np.random.default_rng(0)
    model = draws.mfa(rng, spread=1)
    x = draws.mfa_frames(rng, draws.mfa(rng, spread=1), 600)
    updated, (objective,) = draws.iterate(model, FrameBlock(x, 0), 1)
    assert objective == pytest.approx(formulas.mfa_posteriors(model, x)[1] / len(x), abs=1e-4)
    weights, means, loadings, noise = formulas.mfa_iteration(model, x.astype(float))
    assert_allclose(updated.weights, weights, rtol=1e-3, atol=1e-4)
    assert_allclose(updated.means, means, rtol=1e-3, atol=1e-4)
    assert_allclose(updated.loadings, loadings, rtol=1e-3, atol=1e-4)
    assert_allclose(updated.noise, noise, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("start", ["svd", "identity"])
def test_em_never_lowers_its_objective_and_recovers_the_model(start):
    rng = np.random.default_rng(1)
    truth = draws.mfa(rng, spread=4)
    block = FrameBlock(draws.mfa_frames(rng, truth, 30_000), 0)
    ubm, _ = draws.iterate(Gmm(truth.weights, truth.means + 0.5, np.ones((3, 5))), block, 5)
    sums = Sums()
    FullMoments(ubm).accumulate(block, sums)
    first = Mfa.svd_start(ubm, 2, sums) if start == "svd" else Mfa.identity_start(ubm, 2)
    model, objectives = draws.iterate(first, block, 150)
    assert np.diff(objectives).min() > -1e-5
    assert_allclose(model.means, truth.means, atol=0.1)
    assert_allclose(model.noise, truth.noise, rtol=0.1)
    assert (
        draws.relative_error(model.loadings @ model.loadings.mT, truth.loadings @ truth.loadings.mT)
        < 0.05
    )


def test_the_standardised_start_is_the_papers_on_features_of_unit_variance():
    rng = np.random.default_rng(0)
    ubm = draws.gmm(rng, 5)
    frames = draws.gmm_frames(rng, ubm, 200_000)
    deviations = frames.std(axis=0, dtype=float)
    scaled = Gmm(ubm.weights, ubm.means / deviations, ubm.variances / deviations**2)
    papers, ours = Mfa.identity_start(scaled, 3), Mfa.identity_start(ubm, 3, standardised=True)
    assert_allclose(ours.loadings, deviations[:, None] * papers.loadings, rtol=0.02)
    assert_allclose(ours.noise, deviations**2 * papers.noise, rtol=0.03)
