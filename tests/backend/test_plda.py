import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from svtool.backend.plda_training import Factors, fit_plda, gaussian_scorer
from svtool.backend.scatter import Labelled, Scatter
from svtool.backend.transforms import train_chain, train_lda
from svtool.errors import SvtoolError
from svtool.evaluation.detection import Roc
from svtool.options.backend import PldaOptions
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
    scatter = Scatter.of(Labelled.of(vectors + 5, labels))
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
        Scatter.of(Labelled.of(vectors, labels)), len(vectors), 0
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
        Scatter.of(Labelled.of(vectors, labels)),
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
    assert eer(train_plda(Labelled.of(*train), PldaOptions(lda_dim=lda)), *test) < 0.16


@pytest.mark.parametrize(
    ("labels", "needed"), [([0, 1, 2, 3], "two or more utterances"), ([0] * 4, "two speakers")]
)
def test_useless_labels_are_refused(labels, needed):
    with pytest.raises(SvtoolError, match=needed):
        train_plda(Labelled.of(np.eye(4), np.array(labels)), PldaOptions())


def test_lda_finds_scikit_learns_directions():
    rng = np.random.default_rng(4)
    vectors, labels = draws.speaker_vectors(rng, *world(rng), rng.integers(200, 900, 12))
    ours = train_lda(Labelled.of(vectors, labels), 3)(vectors)
    theirs = LinearDiscriminantAnalysis(solver="eigen", n_components=3).fit_transform(
        vectors, labels
    )
    assert_allclose(np.abs(np.corrcoef(ours.T, theirs.T)[:3, 3:]), np.eye(3), atol=5e-3)
