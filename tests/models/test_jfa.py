"""Φ, JFA and GMM-UBM scoring."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.archives.header import Header
from svtool.archives.model_kinds import ANY_MODEL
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
        n = stats.counts[:, m]
        f = stats.centred_sums[:, m, d]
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
    v = Subspace(0.5 * rng.normal(size=(components, dimension, 3)).astype("f4"), ubm.variances)
    u = Subspace(0.5 * rng.normal(size=(components, dimension, 2)).astype("f4"), ubm.variances)
    return Jfa(ubm, v, u, Diagonal(rng.uniform(0.15, 0.3, ubm.means.shape), ubm.variances))


def test_jfa_scores_equal_the_loop():
    rng = np.random.default_rng(2)
    jfa = known_jfa(rng, 5, 4)
    v = jfa.voices.loadings
    u = jfa.channels.loadings
    d = jfa.residual.loadings
    sigma = jfa.ubm.variances
    stats = draws.statistics(rng, rng.normal(size=(6, 5, 4)), sigma)
    utterances = list(zip(stats.counts, stats.centred_sums, strict=True))

    def factor(loadings, n, f):
        mean, _ = formulas.factor_posterior(loadings, sigma, n, f)
        return mean

    def speaker_shift(enrolment):
        count = 0
        total = 0
        for n, f in enrolment:
            channel = factor(np.concatenate([v, u], axis=2), n, f)[jfa.voices.rank :]
            count += n
            total += f - n[:, None] * (u @ channel)
        voice = v @ factor(v, count, total)
        left = total - count[:, None] * voice
        residual = d / sigma * left / (1 + count[:, None] * d**2 / sigma)
        return voice + d * residual

    def score(shift, n, f):
        without_channel = f - n[:, None] * (u @ factor(u, n, f))
        return (shift / sigma * without_channel).sum() / n.sum()

    shifts = [speaker_shift(utterances[:1]), speaker_shift(utterances[1:4])]
    expected = [[score(shift, n, f) for n, f in utterances[4:]] for shift in shifts]
    models = jfa.enrol(stats[:4], np.array([1, 3]))
    assert_allclose(jfa.matrix(models, jfa.test(stats[4:])), expected, atol=1e-4)


@pytest.mark.parametrize("memory", ["1G", "3M"])
def test_jfa_is_recovered_from_data_drawn_from_it(tmp_path, memory):
    """Training in turn takes V as if U were zero, so it is exact only with many sessions each."""
    rng = np.random.default_rng(3)
    truth = known_jfa(rng, 12, 5)
    labels = np.repeat(np.arange(600), 40)
    voices = truth.voices.shifts(rng.normal(size=(600, 3)).astype("f4"))
    voices = voices + truth.residual.loadings * rng.normal(size=(600, 12, 5))
    channels = truth.channels.shifts(rng.normal(size=(len(labels), 2)).astype("f4"))
    save_model(tmp_path / "ubm.h5", truth.ubm, Header("ubm"))
    with writing_archive(tmp_path / "stats.h5", Header("stats")) as writer:
        table = Utterances.of_rows([(f"{i:05}", str(k), 1, "", "") for i, k in enumerate(labels)])
        append_statistics(
            writer, table, draws.statistics(rng, voices[labels] + channels, truth.ubm.variances, 10)
        )
    sizes = ["--voices", 3, "--channels", 2, "--memory", memory]
    training = [
        "train-jfa",
        tmp_path / "ubm.h5",
        tmp_path / "stats.h5",
        tmp_path / "jfa.h5",
        *sizes,
    ]
    svtool(*training, "--relevance=4")
    untrained = load_model(tmp_path / "jfa.h5", ANY_MODEL).model.residual
    assert_allclose(untrained.relevance, 4, rtol=1e-5)
    svtool(*training, "--residual-data", tmp_path / "stats.h5")
    fitted = load_model(tmp_path / "jfa.h5", ANY_MODEL).model

    def covariance(subspace):
        loadings = subspace.loadings.reshape(-1, subspace.rank)
        return loadings @ loadings.T

    assert draws.relative_error(covariance(fitted.voices), covariance(truth.voices)) < 0.15
    assert draws.relative_error(covariance(fitted.channels), covariance(truth.channels)) < 0.15
    assert draws.relative_error(fitted.residual.loadings, truth.residual.loadings) < 0.15


def test_gmm_ubm_scores_are_likelihood_ratios_per_frame():
    rng = np.random.default_rng(4)
    ubm = draws.gmm(rng, 7)
    frames = [
        draws.gmm_frames(rng, ubm, n) + rng.normal(0, 0.5, 4).astype("f4")
        for n in (200, 90, 150, 50, 2500)
    ]
    scorer = GmmUbm(ubm, MapSettings(relevance=8.0), prune=0)
    models = scorer.enrol((frames[:3], np.ones(3)), np.array([1, 2]))
    tests = scorer.test((frames[3:], np.ones(2)))
    expected = np.zeros((2, 2))
    for i, enrolment in enumerate((frames[0], np.vstack(frames[1:3]))):
        _, means, _ = formulas.map_adapted(ubm, enrolment.astype(float), 8)
        for j, test in enumerate(frames[3:]):
            _, under_model = formulas.posteriors(ubm.weights, means, ubm.variances, test)
            _, under_ubm = formulas.gmm_posteriors(ubm, test)
            expected[i, j] = (under_model - under_ubm) / len(test)
    assert_allclose(scorer.matrix(models, tests), expected, atol=1e-4)
    scores = scorer.pairs(models, tests, np.array([0, 1, 1]), np.array([1, 0, 1]))
    assert_allclose(scores, expected.ravel()[1:], atol=1e-4)
