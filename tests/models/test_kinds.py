"""Every kind of vector against its formula, on four seconds and with an unvisited component."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.errors import SvtoolError
from svtool.models.alignment import collect_statistics
from svtool.models.diagonal import Diagonal, Relevance
from svtool.models.gmm import Gmm
from svtool.models.kinds import KINDS, vectors_of
from svtool.models.options import KindSettings
from svtool.models.subspace import Subspace
from svtool.models.tvm import Tvm
from tests import draws, formulas
from tests.support import svtool

RNG = np.random.default_rng(0)
UBM = draws.gmm(RNG, 6)
MFA = draws.mfa(RNG, 4, 4)
FRAMES = draws.gmm_frames(RNG, UBM, 400)
# No frame visits these two components.
UBM.means[2] += 30
MFA.means[1] += 30
TVM = Tvm(UBM, Subspace(0.3 * RNG.normal(size=(6, 4, 5)).astype("f4"), RNG.uniform(0.5, 2, (6, 4))))
X = FRAMES.astype(float)
N, F, S = formulas.baum_welch(UBM, X)
WEIGHTS, MEANS, DEVIATIONS = formulas.map_adapted(UBM, X, 16)
IVECTOR, _ = formulas.factor_posterior(TVM.subspace.loadings, TVM.subspace.variances, N, F)
MFALV = formulas.mfalv(MFA, X)


def fisher():
    """Differentiates the mean log-likelihood numerically, in each mean and deviation."""

    def log_likelihood(step):
        mean_step, deviation_step = step
        variances = (np.sqrt(UBM.variances) + deviation_step) ** 2
        return formulas.posteriors(UBM.weights, UBM.means + mean_step, variances, X)[1]

    gradient = np.zeros((2, 6, 4))
    for index in np.ndindex(gradient.shape):
        step = np.zeros(gradient.shape)
        step[index] = 1e-5
        gradient[index] = (log_likelihood(step) - log_likelihood(-step)) / 2e-5 / len(X)
    information = np.array([1, 2])[:, None, None] * UBM.weights[:, None] / UBM.variances
    return gradient / np.sqrt(information)


EXPECTED = {
    "wsv": (UBM, WEIGHTS),
    "gsv": (UBM, MEANS),
    "vsv": (UBM, DEVIATIONS),
    "mapsv": (UBM, [*WEIGHTS, *MEANS.ravel(), *DEVIATIONS.ravel()]),
    "ngsv": (
        UBM,
        [np.sqrt(UBM.weights[m] / 2) * MEANS[m] / np.sqrt(UBM.variances[m]) for m in range(6)],
    ),
    "nmsv": (UBM, [np.sqrt(WEIGHTS[m] / 2) * MEANS[m] / DEVIATIONS[m] for m in range(6)]),
    "gumi": (UBM, (MEANS - UBM.means) / np.sqrt((DEVIATIONS**2 + UBM.variances) / 2)),
    "fisher": (UBM, fisher()),
    "bwsv": (UBM, F),
    "nbwsv": (UBM, [F[m] / (N[m] + 0.01) for m in range(6)]),
    "ivector": (TVM, IVECTOR),
    "fasv": (TVM, [UBM.means[m] + TVM.subspace.loadings[m] @ IVECTOR for m in range(6)]),
    "mfalv": (MFA, MFALV),
    "mfasv": (MFA, [MFA.means[m] + MFA.loadings[m] @ MFALV[m] for m in range(4)]),
}


def vector(model, frames=FRAMES, **options):
    stats = collect_statistics(
        model.aligner, [frames], np.array([len(frames) / 100]), 0, second_order=True
    )
    assert stats.counts.min() == 0
    return vectors_of(model, stats, KindSettings(**options))[0]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_equals_its_formula(kind):
    model, expected = EXPECTED[kind]
    assert_allclose(vector(model, kind=kind), np.ravel(expected), rtol=2e-4, atol=2e-4)


def test_an_mfa_is_adapted_under_its_own_alignment():
    variances = [np.diag(w @ w.T) + MFA.noise for w in MFA.loadings]
    prior = Gmm(MFA.weights, MFA.means, np.array(variances))
    adapted = formulas.map_adapted(prior, X, 16, eta=formulas.mfa_posteriors(MFA, X)[0])
    expected = np.concatenate([part.ravel() for part in adapted])
    assert_allclose(vector(MFA, kind="mapsv"), expected, rtol=2e-4, atol=2e-4)


@pytest.mark.parametrize("kind", ["bwsv", "nbwsv"])
def test_the_mean_can_be_added_back(kind):
    _, centred = EXPECTED[kind]
    assert_allclose(vector(UBM, kind=kind, add_mean=True), (centred + UBM.means).ravel(), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "relevance"), [({"relevance": 3.0}, 3), ({"beta": 0.3}, 0.3 * 400 / 6)]
)
def test_the_relevance_factor_is_fixed_or_follows_beta(options, relevance):
    expected = np.concatenate([part.ravel() for part in formulas.map_adapted(UBM, X, relevance)])
    assert_allclose(vector(UBM, kind="mapsv", **options), expected, rtol=2e-4)


@pytest.mark.parametrize(
    ("model", "options", "named"),
    [
        (UBM, {"kind": "ivector"}, "not one that this model gives"),
        (UBM, {"adaptive": True}, "train-relevance"),
        (TVM, {"beta": 1.0}, "--beta has no meaning"),
        (UBM, {"beta": 1.0, "relevance": 2.0}, "Give one"),
    ],
)
def test_options_that_do_not_apply_are_refused(model, options, named):
    with pytest.raises(SvtoolError, match=named):
        vector(model, **options)


def test_help_names_every_kind():
    assert set(KINDS) <= set(re.findall(r"\w+", svtool("extract-vectors", "--help")))


PHI = RNG.uniform(0.1, 1, (6, 4))
TRAINED = Relevance(UBM, Diagonal(PHI, UBM.variances), theta=0.7)


@pytest.mark.parametrize(("adaptive", "scale"), [(False, 1), (True, 0.7 * 4)])
def test_trained_relevance_factors_equal_their_formulas(adaptive, scale):
    expected = formulas.map_adapted(UBM, X, scale * UBM.variances / PHI**2)
    assert_allclose(
        vector(TRAINED, kind="mapsv", adaptive=adaptive),
        np.concatenate([e.ravel() for e in expected]),
        rtol=2e-4,
    )


@pytest.mark.parametrize(
    "kind", [name for name, kind in KINDS.items() if "adaptive" in kind.options]
)
def test_only_the_adaptive_factor_ignores_a_repetition(kind):
    def change(**rule):
        once = vector(TRAINED, FRAMES, kind=kind, **rule)
        twice = vector(TRAINED, np.vstack([FRAMES, FRAMES]), kind=kind, **rule)
        return np.abs(twice - once).max() / np.abs(once).max()

    assert change(adaptive=True) < 1e-5 < 1e-4 < change(relevance=16.0)
