"""Φ, JFA and GMM-UBM scoring."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.archives.hdf5 import Header
from svtool.archives.model_kinds import (
    ANY_MODEL,
)
from svtool.archives.models import load_model, save_model
from svtool.archives.statistics import append_statistics
from svtool.archives.utterances import Utterances
from svtool.archives.writer import writing_archive
from svtool.models.diagonal import Diagonal
from svtool.models.gmm_ubm import GmmUbm
from svtool.models.jfa import Jfa
from svtool.models.options import MapSettings
from svtool.models.subspace import Subspace
from tests import draws, formulas
from tests.support import svtool


def test_an_iteration_of_phi_equals_the_loop():
    rng = np.random.default_rng(0)
    phi, variances = rng.uniform(0.2, 1, (2, 3, 2))
    stats = draws.statistics(rng, rng.normal(size=(20, 3, 2)), variances)
    updated, _ = draws.iterate(Diagonal(phi, variances), stats, 1)
    for m, d in np.ndindex(3, 2):
        n, f = stats.counts[:, m], stats.centred_sums[:, m, d]
        precision = 1 + n * phi[m, d] ** 2 / variances[m, d]
        mean = phi[m, d] / variances[m, d] * f / precision
        moment = 1 / precision + mean**2
        assert updated.loadings[m, d] == pytest.approx(
            f @ mean / (n @ moment) * np.sqrt(moment.mean()), rel=1e-5
        )


@pytest.mark.parametrize("power", [0.5, -0.5])
def test_phi_is_recovered_from_either_start(power):
    rng = np.random.default_rng(1)
    variances = 10 ** rng.uniform(-1, 2, (4, 3))
    phi = np.sqrt(variances) * rng.uniform(0.2, 0.8, (4, 3))
    stats = draws.statistics(rng, phi * rng.normal(size=(8000, 4, 3)), variances)
    model, objectives = draws.iterate(Diagonal(variances**power, variances), stats, 30)
    assert np.diff(objectives).min() > -1e-7
    assert_allclose(model.loadings, phi, rtol=0.05)


def known_jfa(rng, components, dimension):
    ubm = draws.gmm(rng, components, dimension)
    v, u = (
        Subspace(0.5 * rng.normal(size=(components, dimension, r)).astype("f4"), ubm.variances)
        for r in (3, 2)
    )
    return Jfa(ubm, v, u, Diagonal(rng.uniform(0.15, 0.3, ubm.means.shape), ubm.variances))


def test_jfa_scores_equal_the_loop():
    rng = np.random.default_rng(2)
    jfa = known_jfa(rng, 5, 4)
    v, u, d, sigma = (
        jfa.voices.loadings,
        jfa.channels.loadings,
        jfa.residual.loadings,
        jfa.ubm.variances,
    )
    stats = draws.statistics(rng, rng.normal(size=(6, 5, 4)), sigma)
    each = list(zip(stats.counts, stats.centred_sums, strict=True))

    def enrolled(utterances):
        count, total = 0, 0
        for n, f in utterances:
            channel = formulas.factor_posterior(np.concatenate([v, u], axis=2), sigma, n, f)[0][3:]
            count, total = count + n, total + f - n[:, None] * (u @ channel)
        voice = v @ formulas.factor_posterior(v, sigma, count, total)[0]
        factor = d / sigma * (total - count[:, None] * voice) / (1 + count[:, None] * d**2 / sigma)
        return voice + d * factor

    def score(shift, n, f):
        return (
            shift / sigma * (f - n[:, None] * (u @ formulas.factor_posterior(u, sigma, n, f)[0]))
        ).sum() / n.sum()

    expected = [[score(enrolled(own), *test) for test in each[4:]] for own in (each[:1], each[1:4])]
    assert_allclose(
        jfa.matrix(jfa.enrol(stats[:4], np.array([1, 3])), jfa.test(stats[4:])), expected, atol=1e-4
    )


@pytest.mark.parametrize("memory", ["1G", "3M"])
def test_jfa_is_recovered_from_data_drawn_from_it(tmp_path, memory):
    """Training in turn takes V as if U were zero, so it is exact only with many sessions each."""
    rng = np.random.default_rng(3)
    truth, labels = known_jfa(rng, 12, 5), np.repeat(np.arange(600), 40)
    voices = truth.voices.shifts(
        rng.normal(size=(600, 3)).astype("f4")
    ) + truth.residual.loadings * rng.normal(size=(600, 12, 5))
    channels = truth.channels.shifts(rng.normal(size=(len(labels), 2)).astype("f4"))
    save_model(tmp_path / "ubm.h5", truth.ubm, Header("ubm"))
    with writing_archive(tmp_path / "stats.h5", Header("stats")) as writer:
        table = Utterances.of_rows([(f"{i:05}", str(k), 1, "", "") for i, k in enumerate(labels)])
        append_statistics(
            writer, table, draws.statistics(rng, voices[labels] + channels, truth.ubm.variances, 10)
        )
    sizes = ["--voices", 3, "--channels", 2, "--memory", memory]
    svtool("train-jfa", tmp_path / "ubm.h5", tmp_path / "stats.h5", tmp_path / "jfa.h5", *sizes)
    found = load_model(tmp_path / "jfa.h5", ANY_MODEL).model
    for name in ("voices", "channels"):
        ours, true = (getattr(model, name).loadings.reshape(60, -1) for model in (found, truth))
        assert draws.relative_error(ours @ ours.T, true @ true.T) < 0.15
    assert draws.relative_error(found.residual.loadings, truth.residual.loadings) < 0.15


def test_gmm_ubm_scores_are_likelihood_ratios_per_frame():
    rng = np.random.default_rng(4)
    ubm = draws.gmm(rng, 7)
    frames = [
        draws.gmm_frames(rng, ubm, n) + rng.normal(0, 0.5, 4).astype("f4")
        for n in (200, 90, 150, 50, 2500)
    ]
    scorer = GmmUbm(ubm, MapSettings(relevance=8.0), prune=0)
    sides = (
        scorer.enrol((frames[:3], np.ones(3)), np.array([1, 2])),
        scorer.test((frames[3:], np.ones(2))),
    )
    expected = np.zeros((2, 2))
    for i, own in enumerate((frames[0], np.vstack(frames[1:3]))):
        means = formulas.map_adapted(ubm, own.astype(float), 8)[1]
        for j, test in enumerate(frames[3:]):
            ratio = (
                formulas.posteriors(ubm.weights, means, ubm.variances, test)[1]
                - formulas.gmm_posteriors(ubm, test)[1]
            )
            expected[i, j] = ratio / len(test)
    assert_allclose(scorer.matrix(*sides), expected, atol=1e-4)
    assert_allclose(
        scorer.pairs(*sides, np.array([0, 1, 1]), np.array([1, 0, 1])),
        expected.ravel()[1:],
        atol=1e-4,
    )
