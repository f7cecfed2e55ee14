import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from svtool.backend.options import PldaAdaptationSettings, PldaSettings
from svtool.backend.plda_adaptation import adapted_plda
from svtool.backend.plda_factors import Factors
from svtool.backend.plda_training import fit_plda, gaussian_scorer, heavy_tailed_scorer
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.backend.transforms import train_chain, train_lda, train_nap, train_wccn
from svtool.errors import SvtoolError
from svtool.evaluation.detection import Roc
from tests import draws, formulas


def random_model(rng, dimension=6, rank=3):
    """Speakers' loadings, and a residual covariance."""
    root = rng.normal(size=(dimension, dimension)) / np.sqrt(dimension)
    return rng.normal(size=(dimension, rank)), root @ root.T + 0.3 * np.eye(dimension)


def train_plda(data, options):
    chain, transformed = train_chain(data, options)
    return fit_plda(chain, transformed, options)


def eer(model, vectors, labels):
    """Over every pair of the vectors."""
    matrix = model.matrix(model.enrol(vectors, np.ones(len(vectors), int)), model.test(vectors))
    pairs = np.triu_indices(len(vectors), 1)
    assert np.isfinite(matrix).all()
    return Roc.of(matrix[pairs], (labels[:, None] == labels)[pairs]).eer


@pytest.mark.parametrize(("dimension", "shrinkage"), [(6, 0), (6, 0.4), (40, 0), (40, 0.4)])
def test_scores_are_the_ratio_of_gaussian_likelihoods(dimension, shrinkage):
    """With 40 dimensions and 24 vectors the model is kept in their span, and must not show it."""
    rng = np.random.default_rng(0)
    vectors, labels = draws.speaker_vectors(rng, *random_model(rng, dimension), [3] * 8)
    scatter = Scatter.of(LabelledVectors.of(vectors + 5, labels))
    factors, _ = Factors.start(scatter, 3, 0.3).step(scatter, len(vectors), 0.3)
    model = gaussian_scorer((), scatter, factors, shrinkage)
    basis = scatter.lift(np.eye(len(scatter.total)))
    identity = np.eye(dimension)
    outside = identity - basis @ basis.T
    within = basis @ factors.residual @ basis.T + factors.outer_variance * outside
    between = basis @ factors.loadings @ factors.loadings.T @ basis.T
    between = (1 - shrinkage) * between + shrinkage * np.trace(between) / dimension * identity
    enrol = rng.normal(size=(4, dimension))
    test = rng.normal(size=(3, dimension))
    expected = [
        [formulas.plda_ratio(e, t, between, within) for t in test] for e in (enrol[:1], enrol[1:])
    ]
    models = model.enrol(enrol + scatter.mean, np.array([1, 3]))
    tests = model.test(test + scatter.mean)
    assert_allclose(model.matrix(models, tests), expected, atol=1e-4)


def test_a_shared_residual_is_common_to_both_sides_under_either_hypothesis():
    rng = np.random.default_rng(0)
    vectors, labels = draws.speaker_vectors(rng, *random_model(rng), [3] * 20)
    options = PldaSettings(length_norm=False, shared_residual=0.4)
    model = train_plda(LabelledVectors.of(vectors, labels), options)
    within = np.linalg.inv(model.axes @ model.axes.T)
    between = within @ model.axes * model.speaker_variances @ model.axes.T @ within
    enrol, test = vectors[:3], vectors[-1:]
    centred = np.vstack([enrol, test]) - vectors.mean(axis=0) - model.mean

    def likelihood(speakers):
        covariance = (
            np.kron(np.equal.outer(speakers, speakers), between)
            + np.kron(np.ones((4, 4)), 0.4 * within)
            + np.kron(np.eye(4), 0.6 * within)
        )
        return multivariate_normal(cov=covariance).logpdf(centred.ravel())

    score = model.matrix(model.enrol(enrol, np.array([3])), model.test(test)).item()
    assert score == pytest.approx(likelihood([0, 0, 0, 0]) - likelihood([0, 0, 0, 1]), abs=1e-4)


def test_an_iteration_equals_the_loop():
    rng = np.random.default_rng(1)
    vectors, labels = draws.speaker_vectors(rng, *random_model(rng), [1, 2, 5, 3, 4, 4, 2, 6])
    v, w = random_model(rng)
    updated, objective = Factors(v, w, 0).step(
        Scatter.of(LabelledVectors.of(vectors, labels)), len(vectors), 0
    )
    x = vectors - vectors.mean(0)
    cross = moments = prior = likelihood = 0
    for speaker in range(8):
        speaker_x = x[labels == speaker]
        covariance = np.linalg.inv(np.eye(3) + len(speaker_x) * v.T @ np.linalg.solve(w, v))
        mean = covariance @ v.T @ np.linalg.solve(w, speaker_x.sum(0))
        cross += np.outer(speaker_x.sum(0), mean)
        moments += len(speaker_x) * (covariance + np.outer(mean, mean))
        prior += (covariance + np.outer(mean, mean)) / 8
        likelihood += formulas.same_speaker_likelihood(speaker_x, v @ v.T, w)
    new_v = cross @ np.linalg.inv(moments)
    assert objective == pytest.approx(likelihood / len(x))
    assert_allclose(updated.loadings @ updated.loadings.T, new_v @ prior @ new_v.T, atol=1e-6)
    assert_allclose(updated.residual, (x.T @ x - new_v @ cross.T) / len(x), atol=1e-6)


def test_em_never_lowers_its_objective_and_recovers_the_model():
    rng = np.random.default_rng(2)
    loadings, residual = random_model(rng)
    vectors, labels = draws.speaker_vectors(rng, loadings, residual, rng.integers(1, 5, 6000))
    scatter = Scatter.of(LabelledVectors.of(vectors, labels))
    factors = Factors(*random_model(rng), 0)
    objectives = []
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
    loadings, residual = random_model(rng, dimension, 8)
    vectors, labels = draws.speaker_vectors(rng, loadings, residual, counts)
    test_vectors, test_labels = draws.speaker_vectors(rng, loadings, residual, [4] * 30)
    vectors[:, 0] = test_vectors[:, 0] = 1
    model = train_plda(LabelledVectors.of(vectors, labels), PldaSettings(lda_dim=lda))
    assert eer(model, test_vectors, test_labels) < 0.16


@pytest.mark.parametrize(
    ("labels", "needed"), [([0, 1, 2, 3], "two or more utterances"), ([0] * 4, "two speakers")]
)
def test_useless_labels_are_refused(labels, needed):
    with pytest.raises(SvtoolError, match=needed):
        train_plda(LabelledVectors.of(np.eye(4), np.array(labels)), PldaSettings())


def test_lda_finds_scikit_learns_directions():
    rng = np.random.default_rng(4)
    vectors, labels = draws.speaker_vectors(rng, *random_model(rng), rng.integers(200, 900, 12))
    ours = train_lda(LabelledVectors.of(vectors, labels), 3)(vectors)
    theirs = LinearDiscriminantAnalysis(solver="eigen", n_components=3).fit_transform(
        vectors, labels
    )
    assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T)[:3, 3:]), np.eye(3), atol=5e-3)


def test_a_channel_subspace_is_recovered_without_lowering_the_objective():
    rng = np.random.default_rng(5)
    loadings = rng.normal(size=(8, 2))
    channels = rng.normal(size=(8, 2))
    noise = rng.uniform(0.3, 1, 8)
    vectors, labels = draws.speaker_vectors(
        rng, loadings, channels @ channels.T + np.diag(noise), [5] * 3000
    )
    scatter = Scatter.of(LabelledVectors.of(vectors, labels))
    objectives = []
    factors = Factors(*random_model(rng, 8, 2), 0).with_channels(2)
    for _ in range(40):
        factors, objective = factors.step(scatter, len(vectors), 0)
        objectives.append(objective)
    assert np.diff(objectives).min() > -1e-9
    shared = factors.channels @ factors.channels.T
    assert draws.relative_error(shared, channels @ channels.T) < 0.05
    assert_allclose(factors.residual - shared, np.diag(noise), rtol=0.1, atol=1e-9)


def test_heavy_tailed_scores_equal_the_loop():
    rng = np.random.default_rng(6)
    v, residual = random_model(rng)
    w = np.linalg.inv(residual)
    outside = w - w @ v @ np.linalg.inv(v.T @ w @ v) @ v.T @ w

    def evidence(vectors):
        scales = [(4 + 6 - 3) / (4 + x @ outside @ x) for x in vectors]
        a = sum(b * v.T @ w @ x for b, x in zip(scales, vectors, strict=True))
        precision = np.eye(3) + sum(scales) * v.T @ w @ v
        return (a @ np.linalg.solve(precision, a) - np.linalg.slogdet(precision)[1]) / 2

    scatter = Scatter(np.zeros(6), None, np.ones(1), np.zeros((1, 6)), np.eye(6))
    model = heavy_tailed_scorer((), scatter, Factors(v, residual, 0), degrees=4, shrinkage=0)
    enrol = rng.normal(size=(4, 6))
    test = rng.normal(size=(3, 6))
    expected = [
        [evidence([*e, t]) - evidence(e) - evidence([t]) for t in test]
        for e in (enrol[:1], enrol[1:])
    ]
    assert_allclose(
        model.matrix(model.enrol(enrol, np.array([1, 3])), model.test(test)), expected, atol=1e-9
    )


def test_with_light_tails_a_shrunk_model_is_the_shrunk_gaussian_one():
    rng = np.random.default_rng(3)
    vectors, labels = draws.speaker_vectors(rng, *random_model(rng, 8, 3), [4] * 30)
    data = LabelledVectors.of(vectors, labels)
    scores = []
    for degrees in (None, 1e9):
        model = fit_plda((), data, PldaSettings(rank=3, speaker_shrinkage=0.4, degrees=degrees))
        scores.append(model.matrix(model.enrol(vectors[:5], np.array([2, 3])), model.test(vectors)))
    assert_allclose(*scores, atol=1e-5)


def test_heavy_tails_beat_the_gaussian_on_data_that_have_them(caplog):
    rng = np.random.default_rng(7)
    loadings, residual = random_model(rng, 30, 4)

    def drawn(speakers):
        voices, labels = draws.speaker_vectors(rng, loadings / 3, 0 * residual, [5] * speakers)
        noise = rng.multivariate_normal(np.zeros(30), residual, len(labels))
        return voices + noise / np.sqrt(rng.gamma(1.5, 1 / 1.5, (len(labels), 1))), labels

    data = LabelledVectors.of(*drawn(800))
    test = drawn(100)
    plain = {"rank": 4, "length_norm": False, "speaker_shrinkage": 0, "residual_shrinkage": 0}
    with caplog.at_level("INFO", "svtool"):
        heavy = train_plda(data, PldaSettings(degrees=3, **plain))
    bounds = [record.args[2] for record in caplog.records]
    assert bounds[-1] > bounds[0] and np.diff(bounds).min() > -1e-3
    assert eer(heavy, *test) < eer(train_plda(data, PldaSettings(**plain)), *test) - 0.01


@pytest.mark.parametrize("dimension", [6, 50], ids=["whole space", "span"])
def test_nap_and_wccn_equal_their_formulas(dimension):
    rng = np.random.default_rng(8)
    vectors, labels = draws.speaker_vectors(rng, *random_model(rng, dimension), [4] * 8)
    deviations = [x - vectors[labels == k].mean(0) for x, k in zip(vectors, labels, strict=True)]
    within = sum(np.outer(d, d) for d in deviations) / (32 - 8)
    data = LabelledVectors.of(vectors, labels)
    identity = np.eye(dimension)
    nuisance = np.linalg.eigh(within)[1][:, -2:]
    assert_allclose(train_nap(data, 2)(identity), identity - nuisance @ nuisance.T, atol=1e-8)
    whitening = train_wccn(data, 0.2)(identity)
    shrunk = 0.8 * within + 0.2 * np.trace(within) / dimension * identity
    assert_allclose(whitening.T @ shrunk @ whitening, identity, atol=1e-6)


def test_adapting_plda_to_a_shifted_domain_lowers_its_errors():
    rng = np.random.default_rng(1)
    loadings, residual = random_model(rng, 20, 10)
    nuisance = 3 * rng.normal(size=(20, 2))
    vectors, labels = draws.speaker_vectors(rng, loadings / 2, residual, [5] * 300)
    plda = train_plda(LabelledVectors.of(vectors, labels), PldaSettings())

    def from_new_domain():
        new_residual = residual + nuisance @ nuisance.T
        vectors, labels = draws.speaker_vectors(rng, loadings / 2, new_residual, [4] * 100)
        return vectors + 2, labels

    unlabelled, _ = from_new_domain()
    data = LabelledVectors.of(unlabelled, np.zeros(len(unlabelled)))
    adapted = adapted_plda(plda, data, PldaAdaptationSettings())
    test_vectors, test_labels = from_new_domain()
    assert eer(adapted, test_vectors, test_labels) < 0.7 * eer(plda, test_vectors, test_labels)
