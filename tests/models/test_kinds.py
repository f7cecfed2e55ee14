"""Every kind of vector against its formula, on four seconds and with an unvisited component."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.models.alignment import collect_statistics
from svtool.models.kinds import KINDS, vectors_of
from svtool.models.subspace import Subspace
from svtool.models.tvm import Tvm
from svtool.options.models import KindOptions
from tests import draws, formulas

RNG = np.random.default_rng(0)
UBM, MFA = draws.gmm(RNG, 6), draws.mfa(RNG, 4, 4)
FRAMES = draws.gmm_frames(RNG, UBM, 400)
UBM.means[2] += 300
MFA.means[1] += 300
TVM = Tvm(UBM, Subspace(0.3 * RNG.normal(size=(6, 4, 5)).astype("f4"), RNG.uniform(0.5, 2, (6, 4))))
X = FRAMES.astype(float)
N, F, S = formulas.baum_welch(UBM, X)
WEIGHTS, MEANS, DEVIATIONS = formulas.map_adapted(UBM, X, 16)
IVECTOR, _ = formulas.factor_posterior(TVM.subspace.loadings, TVM.subspace.variances, N, F)
MFALV = formulas.mfalv(MFA, X)

EXPECTED = {
    "gsv": (UBM, MEANS),
    "ivector": (TVM, IVECTOR),
    "mfalv": (MFA, MFALV),
}


def vector(model, frames=FRAMES, **options):
    stats = collect_statistics(
        model.aligner, [frames], np.array([len(frames) / 100]), 0, second_order=True
    )
    assert stats.counts.min() == 0
    return vectors_of(model, stats, KindOptions(**options))[0]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_equals_its_formula(kind):
    model, expected = EXPECTED[kind]
    assert_allclose(vector(model, kind=kind), np.ravel(expected), rtol=2e-4, atol=2e-4)
