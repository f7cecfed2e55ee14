import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from svtool.backend.options import PldaSettings
from svtool.backend.plda_training import Factors, fit_plda, gaussian_scorer, heavy_tailed_scorer
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.backend.transforms import train_chain, train_lda, train_nap, train_wccn
from svtool.errors import SvtoolError
from svtool.evaluation.detection import Roc
from tests import draws, formulas


def world(rng, dimension=6, rank=3):
    root = rng.normal(size=(dimension, dimension)) / np.sqrt(dimension)
    return rng.normal(size=(dimension, rank)), root @ root.T + 0.3 * np.eye(dimension)


def train_plda(data, options):
    return fit_plda(*train_chain(data, options), options)


def eer(model, vectors, labels):
    matrix = model.matrix(model.enrol(vectors, np.ones(len(vectors), int)), model.test(vectors))
    pairs = np.triu_indices(len(vectors), 1)
    assert np.isfinite(matrix).all()
    return Roc.of(matrix[pairs], (labels[:, None] == labels)[pairs]).eer


@pytest.mark.parametrize(("dimension", "shrinkage"), [(6, 0), (6, 0.4), (40, 0), (40, 0.4)])
def test_scores_are_the_ratio_of_gaussian_likelihoods(dimension, shrinkage):
    """With 40 dimensions and 24 vectors the model is kept in their span, and must not show it."""
    rng = np.random.default_rng(0)
    vectors, labels = draws.speaker_vectors(rng, *world(rng, dimension), [3] * 8)
    scatter = Scatter.of(LabelledVectors.of(vectors + 5, labels))
    factors, _ = Factors.start(scatter, 3, 0.3).step(scatter, len(vectors), 0.3)
    model = gaussian_scorer((), scatter, factors, shrinkage)
    basis = scatter.lift(np.eye(len(scatter.total)))
    within = basis @ factors.residual @ basis.T + factors.outer_variance * (
        np.eye(dimension) - basis @ basis.T
    )
    between = basis @ factors.loadings @ factors.loadings.T @ basis.T
    between = (1 - shrinkage) * between + shrinkage * np.trace(between) / dimension * np.eye(
        dimension
    )
    enrol, test = rng.normal(size=(4, dimension)), rng.normal(size=(3, dimension))
    expected = [
        [formulas.plda_ratio(e, t, between, within) for t in test] for e in (enrol[:1], enrol[1:])
    ]
    sides = model.enrol(enrol + scatter.mean, np.array([1, 3])), model.test(test + scatter.mean)
    assert_allclose(model.matrix(*sides), expected, atol=1e-4)


def test_an_iteration_equals_the_loop():
    rng = np.random.default_rng(1)
    vectors, labels = draws.speaker_vectors(rng, *world(rng), [1, 2, 5, 3, 4, 4, 2, 6])
    v, w = world(rng)
    updated, objective = Factors(v, w, 0).step(
        Scatter.of(LabelledVectors.of(vectors, labels)), len(vectors), 0
    )
    x, cross, moments, prior, likelihood = vectors - vectors.mean(0), 0, 0, 0, 0
    for own in (x[labels == speaker] for speaker in range(8)):
        covariance = np.linalg.inv(np.eye(3) + len(own) * v.T @ np.linalg.solve(w, v))
        mean = covariance @ v.T @ np.linalg.solve(w, own.sum(0))
        cross += np.outer(own.sum(0), mean)
        moments += len(own) * (covariance + np.outer(mean, mean))
        prior += (covariance + np.outer(mean, mean)) / 8
        likelihood += formulas.same_speaker_likelihood(own, v @ v.T, w)
    new = cross @ np.linalg.inv(moments)
    assert objective == pytest.approx(likelihood / len(x))
    assert_allclose(updated.loadings @ updated.loadings.T, new @ prior @ new.T, atol=1e-6)
    assert_allclose(updated.residual, (x.T @ x - new @ cross.T) / len(x), atol=1e-6)


def test_em_never_lowers_its_objective_and_recovers_the_model():
    rng = np.random.default_rng(2)
    loadings, residual = world(rng)
    vectors, labels = draws.speaker_vectors(rng, loadings, residual, rng.integers(1, 5, 6000))
    scatter, factors, objectives = (
        Scatter.of(LabelledVectors.of(vectors, labels)),
        Factors(*world(rng), 0),
        [],
    )
    for _ in range(40):
        factors, objective = factors.step(scatter, len(vectors), 0)
        objectives.append(objective)
    assert np.diff(objectives).min() > -1e-9
    assert draws.relative_error(factors.loadings @ factors.loadings.T, loadings @ loadings.T) < 0.05
    assert draws.relative_error(factors.residual, residual) < 0.05


@pytest.mark.parametrize("lda", [0, 4])
@pytest.mark.parametrize(
    ("dimension", "counts"),
    [(10, [5] * 30), (600, [4] * 25), (10, [1] * 100 + [2] * 4)],
    ids=["a constant dimension", "more dimensions than vectors", "most speakers once"],
)
def test_awkward_data_give_a_useful_model(dimension, counts, lda):
    rng = np.random.default_rng(3)
    loadings, residual = world(rng, dimension, 8)
    train, test = (draws.speaker_vectors(rng, loadings, residual, c) for c in (counts, [4] * 30))
    train[0][:, 0] = test[0][:, 0] = 1
    assert eer(train_plda(LabelledVectors.of(*train), PldaSettings(lda_dim=lda)), *test) < 0.16


@pytest.mark.parametrize(
    ("labels", "needed"), [([0, 1, 2, 3], "two or more utterances"), ([0] * 4, "two speakers")]
)
def test_useless_labels_are_refused(labels, needed):
    with pytest.raises(SvtoolError, match=needed):
        train_plda(LabelledVectors.of(np.eye(4), np.array(labels)), PldaSettings())


def test_lda_finds_scikit_learns_directions():
    rng = np.random.default_rng(4)
    vectors, labels = draws.speaker_vectors(rng, *world(rng), rng.integers(200, 900, 12))
    ours = train_lda(LabelledVectors.of(vectors, labels), 3)(vectors)
    theirs = LinearDiscriminantAnalysis(solver="eigen", n_components=3).fit_transform(
        vectors, labels
    )
    assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T)[:3, 3:]), np.eye(3), atol=5e-3)


def test_a_channel_subspace_is_recovered_without_lowering_the_objective():
    rng = np.random.default_rng(5)
    loadings, channels, noise = (
        rng.normal(size=(8, 2)),
        rng.normal(size=(8, 2)),
        rng.uniform(0.3, 1, 8),
    )
    vectors, labels = draws.speaker_vectors(
        rng, loadings, channels @ channels.T + np.diag(noise), [5] * 3000
    )
    scatter, objectives = Scatter.of(LabelledVectors.of(vectors, labels)), []
    factors = Factors(*world(rng, 8, 2), 0).with_channels(2)
    for _ in range(40):
        factors, objective = factors.step(scatter, len(vectors), 0)
        objectives.append(objective)
    assert np.diff(objectives).min() > -1e-9
    shared = factors.channels @ factors.channels.T
    assert draws.relative_error(shared, channels @ channels.T) < 0.05
    assert_allclose(factors.residual - shared, np.diag(noise), rtol=0.1, atol=1e-9)


def test_heavy_tailed_scores_equal_the_loop():
    rng = np.random.default_rng(6)
    v, residual = world(rng)
    w = np.linalg.inv(residual)
    outside = w - w @ v @ np.linalg.inv(v.T @ w @ v) @ v.T @ w

    def evidence(vectors):
        scales = [(4 + 6 - 3) / (4 + x @ outside @ x) for x in vectors]
        a = sum(b * v.T @ w @ x for b, x in zip(scales, vectors, strict=True))
        precision = np.eye(3) + sum(scales) * v.T @ w @ v
        return (a @ np.linalg.solve(precision, a) - np.linalg.slogdet(precision)[1]) / 2

    model = heavy_tailed_scorer((), np.zeros(6), Factors(v, residual, 0), degrees=4)
    enrol, test = rng.normal(size=(4, 6)), rng.normal(size=(3, 6))
    expected = [
        [evidence([*e, t]) - evidence(e) - evidence([t]) for t in test]
        for e in (enrol[:1], enrol[1:])
    ]
    assert_allclose(
        model.matrix(model.enrol(enrol, np.array([1, 3])), model.test(test)), expected, atol=1e-9
    )


def test_heavy_tails_beat_the_gaussian_on_data_that_have_them(caplog):
    rng = np.random.default_rng(7)
    loadings, residual = world(rng, 30, 4)

    def drawn(speakers):
        voices, labels = draws.speaker_vectors(rng, loadings / 3, 0 * residual, [5] * speakers)
        noise = rng.multivariate_normal(np.zeros(30), residual, len(labels))
        return voices + noise / np.sqrt(rng.gamma(1.5, 1 / 1.5, (len(labels), 1))), labels

    data, test = LabelledVectors.of(*drawn(800)), drawn(100)
    plain = {"rank": 4, "length_norm": False, "speaker_shrinkage": 0, "residual_shrinkage": 0}
    with caplog.at_level("INFO", "svtool"):
        heavy = train_plda(data, PldaSettings(degrees=3, **plain))
    bounds = [record.args[2] for record in caplog.records]
    assert bounds[-1] > bounds[0] and np.diff(bounds).min() > -1e-3
    assert eer(heavy, *test) < eer(train_plda(data, PldaSettings(**plain)), *test) - 0.01


@pytest.mark.parametrize("dimension", [6, 50], ids=["whole space", "span"])
def test_nap_and_wccn_equal_their_formulas(dimension):
    rng = np.random.default_rng(8)
    vectors, labels = draws.speaker_vectors(rng, *world(rng, dimension), [4] * 8)
    deviations = [x - vectors[labels == k].mean(0) for x, k in zip(vectors, labels, strict=True)]
    within = sum(np.outer(d, d) for d in deviations) / (32 - 8)
    data, identity = LabelledVectors.of(vectors, labels), np.eye(dimension)
    nuisance = np.linalg.eigh(within)[1][:, -2:]
    assert_allclose(train_nap(data, 2)(identity), identity - nuisance @ nuisance.T, atol=1e-8)
    whitening = train_wccn(data, 0.2)(identity)
    shrunk = 0.8 * within + 0.2 * np.trace(within) / dimension * identity
    assert_allclose(whitening.T @ shrunk @ whitening, identity, atol=1e-6)
