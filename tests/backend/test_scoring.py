import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.backend.cosine import Cosine
from svtool.backend.scoring import UtteranceLoader, best_models, score_trials
from tests.support import process


def unit(vector):
    return vector / np.linalg.norm(vector)


@pytest.mark.parametrize("budget", [np.inf, 100])
@pytest.mark.parametrize("trials", [40, 9000], ids=["sparse", "dense"])
def test_any_blocking_gives_the_cosines_of_the_loop(trials, budget):
    rng = np.random.default_rng(0)
    enrol = rng.normal(size=(300, 5))
    test = rng.normal(size=(200, 5))
    models = rng.integers(90, size=trials)
    tests = rng.integers(200, size=trials)
    used, models = np.unique(models, return_inverse=True)
    groups = [rng.choice(300, rng.integers(1, 4), replace=False) for _ in used]
    scores = score_trials(
        Cosine(),
        UtteranceLoader.of(enrol),
        groups,
        UtteranceLoader.of(test),
        models,
        tests,
        budget=budget,
    )
    means = [unit(sum(unit(enrol[row]) for row in group)) for group in groups]
    assert_allclose(
        scores, [means[m] @ unit(test[t]) for m, t in zip(models, tests, strict=True)], atol=1e-12
    )


@pytest.mark.parametrize("budget", [np.inf, 10])
def test_the_best_models_are_those_of_the_whole_matrix(budget):
    rng = np.random.default_rng(1)
    enrol = rng.normal(size=(23, 5))
    test = rng.normal(size=(40, 5))
    matrix = np.array([[unit(e) @ unit(t) for e in enrol] for t in test])
    models, scores = best_models(
        Cosine(),
        UtteranceLoader.of(enrol),
        np.arange(23)[:, None],
        UtteranceLoader.of(test),
        7,
        budget,
    )
    assert (models == np.argsort(-matrix)[:, :7]).all()
    assert_allclose(scores, -np.sort(-matrix)[:, :7])


def test_what_scores_vectors_loads_neither_scipy_nor_scikit_learn():
    code = """
import sys
import svtool.backend.vector_scorers, svtool.pipeline.backend_loading
print(*sys.modules)"""
    modules = process(sys.executable, "-c", code).stdout.split()
    assert "svtool.backend.plda" in modules
    assert not {"scipy", "sklearn"} & set(modules)
