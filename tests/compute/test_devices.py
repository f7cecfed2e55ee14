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
from svtool.models import dense_alignment, packed, subspace
from svtool.models.alignment import FrameBlock, collect_statistics
from svtool.models.kinds import KINDS
from svtool.models.mfa import Mfa
from svtool.models.tvm import Tvm
from tests import draws, stand_in_gpu
from tests.draws import relative_error
from tests.support import dataset, refusal, svtool

ROUNDING = 1e-4  # of float32 sums, and of posteriors that lie at the threshold of pruning


@pytest.fixture
def gpu(monkeypatch):
    """Makes `--device cuda` work, and gives a list that grows with each array sent there."""
    try:
        require_device("cuda")
    except SvtoolError:
        for name, module in stand_in_gpu.MODULES.items():
            monkeypatch.setitem(sys.modules, name, module)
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
@pytest.mark.parametrize(
    ("model", "frames"), [(draws.gmm, draws.gmm_frames), (draws.mfa, draws.mfa_frames)]
)
def test_statistics_of_utterances_that_straddle_batches(gpu, monkeypatch, model, frames, prune):
    monkeypatch.setattr(dense_alignment, "MOST_BATCH_FRAMES", 100)
    rng = np.random.default_rng(0)
    aligner = model(rng)
    utterances = [frames(rng, aligner, count) for count in (1, 99, 100, 3, 350, 20_000, 7)]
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


def test_a_subspaces_em_in_several_batches_and_with_unvisited_components(gpu, monkeypatch):
    monkeypatch.setattr(subspace, "ELEMENTS_PER_GPU_BATCH", 2 * 3**2)
    rng = np.random.default_rng(2)
    variances = rng.uniform(0.5, 2, (7, 4))
    stats = draws.statistics(rng, rng.normal(size=(21, 7, 4)), variances)
    stats.counts[:, 1:4] = stats.centred_sums[:, 1:4] = 0
    start = subspace.Subspace(rng.normal(size=(7, 4, 3)).astype(np.float32), variances)

    expected, expected_objectives = draws.iterate(start, stats, 3)
    model, objectives = draws.iterate(to_device(start, "cuda"), to_device(stats, "cuda"), 3)
    assert objectives == pytest.approx(expected_objectives, rel=ROUNDING)
    assert relative_error(to_host(model.loadings), expected.loadings) < ROUNDING


@pytest.mark.parametrize("batch", [1, 3])
def test_a_singular_matrix_is_an_error(gpu, batch):
    matrices = to_device(np.ones((batch, 6), np.float32), "cuda")
    with pytest.raises(SvtoolError, match="rank 3 is numerically singular"):
        packed.solve(matrices, to_device(np.ones((batch, 1, 3), np.float32), "cuda"), ridge=0)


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


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ("train.h5", []),
        ("train.stats.h5", []),
        ("train.h5", ["--evector"]),
        ("train.stats.h5", ["--start", "identity", "--no-update-variances"]),
    ],
)
def test_train_tvm(trained, on_both, source, options):
    outputs = on_both("train-tvm", [trained / "ubm.h5", trained / source], "--rank", 6, *options)
    expected, model = (load_model(path, ANY_MODEL).model.subspace for path in outputs)
    assert relative_error(model.loadings, expected.loadings) < 10 * ROUNDING
    assert relative_error(model.variances, expected.variances) < 10 * ROUNDING


def vector_error(outputs):
    expected, vectors = (dataset(path, "vectors") for path in outputs)
    return relative_error(vectors, expected)


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_vector(trained, on_both, kind):
    model = {(Tvm,): "tvm.h5", (Mfa,): "mfa.h5"}.get(KINDS[kind].models, "ubm.h5")
    inputs = [trained / model, trained / "eval.h5"]
    assert vector_error(on_both("extract-vectors", inputs, "--kind", kind)) < 10 * ROUNDING


@pytest.mark.parametrize(
    ("source", "options"),
    [("eval.stats.h5", []), ("eval.h5", ["--by-speaker", "--memory", "100K"]), ("eval", [])],
)
def test_ivectors_of_statistics_speakers_and_audio(trained, on_both, source, options):
    inputs = [trained / "tvm.h5", trained / source]
    assert vector_error(on_both("extract-vectors", inputs, *options)) < ROUNDING


def test_an_adaptive_relevance_factor(trained, on_both, tmp_path):
    svtool("train-relevance", trained / "ubm.h5", trained / "train.stats.h5", tmp_path / "map.h5")
    inputs = [tmp_path / "map.h5", trained / "eval.h5"]
    assert vector_error(on_both("extract-vectors", inputs, "--adaptive")) < ROUNDING


def test_a_systems_vectors(trained, system, on_both):
    assert vector_error(on_both("extract-vectors", [system, trained / "eval"])) < 10 * ROUNDING


def test_a_system_trained_on_the_gpu_expects_the_same_errors(trained, system, gpu, tmp_path):
    options = ["--augment", 3, "--device", "cuda", "--json"]
    result = svtool("train", trained / "train", tmp_path / "system.h5", *options)
    expected = load_model(system, ANY_MODEL).header.details
    assert gpu
    assert result["expected_cllr"] == pytest.approx(expected["expected_cllr"], abs=0.03)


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
