"""`--device cuda` gives the processor's results: on a GPU if there is one, else on a stand-in."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

from svtool.archives.model_kinds import ANY_MODEL
from svtool.archives.models import load_model
from svtool.archives.reader import open_archive
from svtool.archives.statistics import read_statistics
from svtool.compute.devices import is_on_gpu, require_device, to_device, to_host
from svtool.errors import SvtoolError
from svtool.models import dense_alignment
from svtool.models.alignment import FrameBlock, collect_statistics
from tests import draws, stand_in_gpu
from tests.draws import relative_error
from tests.support import refusal, svtool

ROUNDING = 1e-4  # of float32 sums, and of posteriors that lie at the threshold of pruning


@pytest.fixture
def gpu(monkeypatch):
    """Makes `--device cuda` work, and gives a list that grows with each array sent there."""
    try:
        require_device("cuda")
    except SvtoolError:
        monkeypatch.setitem(sys.modules, "cupy", stand_in_gpu.CUPY)
    cupy = sys.modules["cupy"]
    asarray = cupy.asarray
    sent = []

    def recording_asarray(array, *arguments, **keywords):
        sent.append(type(array))
        return asarray(array, *arguments, **keywords)

    monkeypatch.setattr(cupy, "asarray", recording_asarray)
    return sent


@pytest.fixture
def on_both(gpu, tmp_path):
    """Runs a command on each device, and gives the processor's output and the GPU's."""

    def run(command, inputs, *options):
        svtool(command, *inputs, tmp_path / "cpu.h5", *options)
        assert not gpu
        svtool(command, *inputs, tmp_path / "cuda.h5", *options, "--device", "cuda")
        assert gpu
        return tmp_path / "cpu.h5", tmp_path / "cuda.h5"

    return run


@pytest.mark.parametrize("prune", [0, 1e-4, 1])
def test_statistics_of_utterances_that_straddle_batches(gpu, monkeypatch, prune):
    monkeypatch.setattr(dense_alignment, "MOST_BATCH_FRAMES", 100)
    rng = np.random.default_rng(0)
    aligner = draws.gmm(rng)
    utterances = [
        draws.gmm_frames(rng, aligner, count) for count in (1, 99, 100, 3, 350, 20_000, 7)
    ]
    seconds = np.ones(len(utterances))

    expected = collect_statistics(aligner, utterances, seconds, prune, second_order=True)
    stats = collect_statistics(to_device(aligner, "cuda"), utterances, seconds, prune, True)
    assert is_on_gpu(stats.counts)
    stats = to_host(stats)
    for row in range(len(utterances)):
        assert relative_error(stats.counts[row], expected.counts[row]) < ROUNDING
        assert relative_error(stats.centred_sums[row], expected.centred_sums[row]) < ROUNDING
        assert relative_error(stats.squares[row], expected.squares[row]) < ROUNDING


def test_a_mixtures_em_has_the_same_objectives(gpu):
    rng = np.random.default_rng(1)
    block = FrameBlock(draws.gmm_frames(rng, draws.gmm(rng), 5000), prune=1e-4)
    start = draws.gmm(rng)
    _, expected = draws.iterate(start, block, 4)
    _, objectives = draws.iterate(to_device(start, "cuda"), block, 4)
    assert objectives == pytest.approx(expected, rel=1e-5)


def test_train_ubm(trained, on_both):
    outputs = on_both("train-ubm", [trained / "train.h5"], "--components", 6)
    expected, ubm = (load_model(path, ANY_MODEL).model for path in outputs)
    for name in ("weights", "means", "variances"):
        assert relative_error(getattr(ubm, name), getattr(expected, name)) < 10 * ROUNDING


def test_extract_stats(trained, on_both):
    outputs = on_both("extract-stats", [trained / "ubm.h5", trained / "eval.h5"])
    expected, stats = (read_statistics(open_archive(path), True) for path in outputs)
    for name in ("counts", "centred_sums", "squares"):
        assert relative_error(getattr(stats, name), getattr(expected, name)) < ROUNDING


def test_an_mfa_is_refused(trained, gpu, tmp_path):
    inputs = trained / "mfa.h5", trained / "eval.h5"
    assert "only on the processor" in refusal(
        "extract-stats", *inputs, tmp_path / "s.h5", "--device=cuda"
    )


def test_without_cupy_the_error_says_what_to_install(trained, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    error = refusal("train-ubm", trained / "train.h5", tmp_path / "ubm.h5", "--device", "cuda")
    assert "pip install '.[cuda]'" in error


def test_without_a_gpu_the_error_gives_the_drivers_reason(trained, tmp_path, monkeypatch):
    def fail(_):
        raise RuntimeError("cudaErrorNoDevice")

    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(zeros=fail))
    error = refusal("train-ubm", trained / "train.h5", tmp_path / "ubm.h5", "--device", "cuda")
    assert "cudaErrorNoDevice" in error


def test_a_gpu_and_a_cluster_exclude_each_other(trained, tmp_path):
    options = ["--device", "cuda", "--cluster", "local"]
    assert "Give one" in refusal("train-ubm", trained / "train.h5", tmp_path / "ubm.h5", *options)
