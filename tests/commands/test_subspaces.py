"""Training the TVM and the MFA: e-vectors, going on from a model, and what a run records."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.archives.hdf5 import read_header
from svtool.archives.reader import open_archive
from svtool.archives.statistics import read_statistics
from svtool.models.options import TvmSettings
from svtool.pipeline.options import Training
from svtool.pipeline.tvm_training import write_tvm
from svtool.pipeline.workspace import workspace
from tests import draws, formulas
from tests.support import dataset, svtool


def statistics_by_utterance_and_speaker(path):
    """Two lists of (counts, sums, squares): for each utterance, and summed for each speaker."""
    archive = open_archive(path)
    stats = read_statistics(archive, second_order=True)
    by_utterance = list(zip(stats.counts, stats.centred_sums, stats.squares, strict=True))
    by_speaker = []
    for name in np.unique(archive.utterances.speakers):
        speaker = stats[archive.utterances.speakers == name]
        by_speaker.append(
            (speaker.counts.sum(0), speaker.centred_sums.sum(0), speaker.squares.sum(0))
        )
    return by_utterance, by_speaker


@pytest.mark.parametrize("memory", ["1G", "20K"], ids=["one block", "speakers split among blocks"])
def test_evectors_equal_the_loop(trained, tmp_path, memory):
    stats = trained / "train.stats.h5"
    output = tmp_path / "evectors.h5"
    options = ["--rank", 12, "--init", trained / "tvm.h5", "--iters", 2, "--memory", memory]
    svtool(
        "train-tvm", trained / "ubm.h5", stats, output, "--evector", "--update-variances", *options
    )

    by_utterance, by_speaker = statistics_by_utterance_and_speaker(stats)
    loadings = dataset(trained / "tvm.h5", "subspace/loadings")
    variances = dataset(trained / "tvm.h5", "subspace/variances")
    for _ in range(2):
        loadings, variances, prior = formulas.tvm_iteration(loadings, variances, by_speaker)
        loadings = loadings @ np.linalg.cholesky(prior)
    for _ in range(3):  # rescaling alone
        _, _, prior = formulas.tvm_iteration(loadings, variances, by_utterance)
        loadings = loadings @ np.linalg.cholesky(prior)
    assert draws.relative_error(dataset(output, "subspace/loadings"), loadings) < 2e-3


@pytest.mark.parametrize(
    ("command", "result"), [("train-tvm", "subspace/loadings"), ("train-mfa", "loadings")]
)
def test_going_on_from_a_model_equals_training_longer(trained, tmp_path, command, result):
    def train(name, *options):
        output = tmp_path / name
        settings = ["--rank", 4, *options, *(["--exact"] if command == "train-tvm" else [])]
        svtool(command, trained / "ubm.h5", trained / "train.h5", output, *settings)
        return output

    begun = train("begun.h5", "--iters", 1)
    continued = train("continued.h5", "--iters", 2, "--init", begun)
    unbroken = train("unbroken.h5", "--iters", 3)
    assert_allclose(dataset(continued, result), dataset(unbroken, result), atol=1e-5)


def test_approximate_iterations_come_near_exact_em_and_say_that_they_are(trained, tmp_path):
    inputs = trained / "ubm.h5", trained / "train.stats.h5"

    def likelihood(*options):
        log = svtool("train-tvm", *inputs, tmp_path / "tvm.h5", "--rank", 12, *options)
        going_on = ["--rank", 12, "--init", tmp_path / "tvm.h5", "--iters", 1]
        next_log = svtool("train-tvm", *inputs, tmp_path / "next.h5", *going_on)
        return float(re.search(r"objective (\S+)", next_log)[1]), log

    start, _ = likelihood("--iters", 0)
    approximate, approximate_log = likelihood()
    exact, exact_log = likelihood("--exact")
    assert "4 approximate iterations" in approximate_log and "iteration 1/1" in approximate_log
    assert "approximate" not in exact_log and "iteration 5/5" in exact_log
    assert start + 0.8 * (exact - start) < approximate <= exact


def test_settings_apart_from_the_run_give_the_commands_model_and_are_recorded(trained, tmp_path):
    inputs = trained / "ubm.h5", trained / "train.stats.h5"
    svtool("train-tvm", *inputs, tmp_path / "command.h5", "--rank", 4, "--seed", 7)
    write_tvm(*inputs, tmp_path / "function.h5", TvmSettings(rank=4), Training(seed=7))
    header = read_header(tmp_path / "function.h5")
    assert header.fingerprint == read_header(tmp_path / "command.h5").fingerprint
    assert (header.options["rank"], header.options["seed"]) == (4, 7)


def test_checkpoints_serve_only_the_same_settings_seed_and_utterances(trained, tmp_path):
    archive = open_archive(trained / "train.h5")

    def folder(rank=4, seed=0, rows=slice(0, 10), memory="1G"):
        run = Training(seed=seed, memory=memory)
        settings = TvmSettings(rank=rank)
        with workspace(tmp_path / "tvm.h5", run, [archive[rows]], settings=settings) as work:
            return work.folder

    assert folder() == folder(memory="1M")
    assert len({folder(), folder(rank=5), folder(seed=1), folder(rows=slice(1, 11))}) == 4
