import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.archives.reader import open_archive
from svtool.archives.statistics import read_statistics
from tests import draws, formulas
from tests.support import dataset, svtool


def each_utterance(path):
    stats = read_statistics(open_archive(path), second_order=True)
    return np.array(dataset(path, "speakers")), stats.counts, stats.centred_sums, stats.squares


@pytest.mark.parametrize("memory", ["1G", "20K"], ids=["one block", "speakers split among blocks"])
def test_evectors_equal_the_loop(trained, tmp_path, memory):
    inputs = trained / "ubm.h5", trained / "train.stats.h5"
    options = ["--rank", 12, "--init", trained / "tvm.h5", "--iters", 2, "--memory", memory]
    svtool("train-tvm", *inputs, tmp_path / "e.h5", "--evector", "--update-variances", *options)
    speakers, *moments = each_utterance(inputs[1])
    pooled = [[m[speakers == name].sum(0) for m in moments] for name in np.unique(speakers)]
    loadings, variances = (
        dataset(trained / "tvm.h5", f"subspace/{n}") for n in ("loadings", "variances")
    )
    for _ in range(2):
        loadings, variances, prior = formulas.tvm_iteration(loadings, variances, pooled)
        loadings = loadings @ np.linalg.cholesky(prior)
    for _ in range(3):
        prior = formulas.tvm_iteration(loadings, variances, list(zip(*moments, strict=True)))[2]
        loadings = loadings @ np.linalg.cholesky(prior)
    assert draws.relative_error(dataset(tmp_path / "e.h5", "subspace/loadings"), loadings) < 2e-3


@pytest.mark.parametrize(
    ("command", "result"), [("train-tvm", "subspace/loadings"), ("train-mfa", "loadings")]
)
def test_going_on_from_a_model_equals_training_longer(trained, tmp_path, command, result):
    given = [command, "--rank", 4, trained / "ubm.h5", trained / "train.h5"]
    svtool(*given, tmp_path / "one.h5", "--iters", 1)
    svtool(*given, tmp_path / "more.h5", "--iters", 2, "--init", tmp_path / "one.h5")
    svtool(*given, tmp_path / "three.h5", "--iters", 3)
    assert_allclose(
        dataset(tmp_path / "more.h5", result), dataset(tmp_path / "three.h5", result), atol=1e-5
    )
