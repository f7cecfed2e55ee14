"""The stages together, through the command line."""

import re

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from svtool.archives.header import FORMAT_VERSION
from tests.support import dataset, refusal, scores, svtool, write

TRAINED_FRONT_END = ("--num-ceps", 10, "--delta-order", 0)


def test_files_have_the_contracted_datasets(trained):
    feats = trained / "eval.h5"
    vectors = trained / "eval.ivector.h5"
    offsets = dataset(feats, "offsets")
    ids = dataset(feats, "ids")
    assert ids == sorted(ids) == dataset(vectors, "ids")
    assert len(offsets) == len(ids) + 1
    assert dataset(feats, "frames").shape == (offsets[-1], 10)
    assert dataset(vectors, "speakers") == [name.split("-")[0] for name in ids]
    assert_allclose(dataset(vectors, "durations"), np.diff(offsets) / 100)
    with h5py.File(trained / "ubm.h5") as ubm:
        assert ubm.attrs["kind"] == "ubm"
        assert ubm.attrs["format_version"] == FORMAT_VERSION
        shapes = {name: ubm[name].shape for name in ubm}
    assert shapes == {"weights": (8,), "means": (8, 10), "variances": (8, 10)}


def test_info_describes_every_file(trained):
    for path in trained.glob("*.h5"):
        facts = svtool("info", path, "--json")
        assert facts["frontend"]["num_ceps"] == 10
        assert facts["fingerprint"] in svtool("info", path)
    assert svtool("info", trained / "eval.stats.h5", "--json")["utterances"] == 48


def test_statistics_stand_in_for_features(trained, tmp_path):
    tvm = tmp_path / "tvm.h5"
    svtool("train-tvm", trained / "ubm.h5", trained / "train.stats.h5", tvm, "--rank", 12)
    svtool("extract-vectors", tvm, trained / "eval.stats.h5", tmp_path / "v.h5")
    from_features = dataset(trained / "eval.ivector.h5", "vectors")
    assert_allclose(dataset(tmp_path / "v.h5", "vectors"), from_features, atol=2e-3)


@pytest.mark.parametrize(
    ("command", "inputs", "options", "result"),
    [
        ("extract-mfcc", ["eval"], [], "frames"),
        ("train-ubm", ["train.h5"], ["--components", 11], "means"),
        ("train-tvm", ["ubm.h5", "train.h5"], ["--rank", 12], "subspace/loadings"),
        ("train-mfa", ["ubm.h5", "train.h5"], ["--rank", 3], "loadings"),
    ],
)
def test_jobs_and_memory_do_not_change_the_result(
    trained, tmp_path, command, inputs, options, result
):
    input_paths = [trained / name for name in inputs]

    def result_with(*resources):
        svtool(command, *input_paths, tmp_path / "out.h5", *options, *resources)
        return dataset(tmp_path / "out.h5", result)

    expected = result_with("--jobs", 1)
    assert_array_equal(result_with("--jobs", 3), expected)
    assert_allclose(result_with("--memory", "100K"), expected, atol=2e-3 * np.abs(expected).max())
    assert [path.name for path in tmp_path.iterdir()] == ["out.h5"]


@pytest.mark.parametrize("command", ["train-tvm", "train-mfa"])
@pytest.mark.parametrize("start", ["svd", "identity"])
def test_each_iteration_logs_a_rising_objective(trained, tmp_path, command, start):
    options = ["--rank", 4, "--iters", 4, "--start", start, "--prune", 0]
    options += ["--exact"] if command == "train-tvm" else []
    log = svtool(command, trained / "ubm.h5", trained / "train.h5", tmp_path / "m.h5", *options)
    objectives = [float(value) for value in re.findall(r"objective (\S+)", log)]
    assert len(objectives) == 4
    assert np.diff(objectives).min() > 0


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_a_model_is_enrolled_from_several_utterances(trained, tmp_path):
    ids = dataset(trained / "eval.ivector.h5", "ids")
    vectors = dataset(trained / "eval.ivector.h5", "vectors")
    test = dataset(trained / "train.ivector.h5", "vectors")[0]
    models = write(tmp_path / "map", f"a {ids[0]} {ids[1]}\nb {ids[7]}\na {ids[2]}\n")
    trials = write(tmp_path / "trials", "b voice00-00\na voice00-00\n")
    enrolment = ["--enrol", trained / "eval.ivector.h5", "--enrol-map", models]
    svtool("score", trained / "train.ivector.h5", trials, tmp_path / "scores", *enrolment)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    model_a = units[:3].sum(axis=0)
    model_b = units[7]
    expected = [cosine(model_b, test), cosine(model_a, test)]
    assert_allclose(scores(tmp_path / "scores"), expected, atol=1e-6)


def test_text_and_hdf5_scores_agree(trained, tmp_path):
    trials = trained / "eval/trials"
    hdf5_scores = tmp_path / "s.h5"
    model = ["--model", trained / "plda.h5"]
    svtool("score", trained / "eval.ivector.h5", trials, hdf5_scores, *model)
    assert_allclose(dataset(hdf5_scores, "scores"), scores(trained / "scores"), rtol=1e-7)
    from_text = svtool("eval-eer", trained / "scores", trials, "--json")
    from_hdf5 = svtool("eval-eer", hdf5_scores, trials, "--json")
    assert from_text == pytest.approx(from_hdf5)
    assert from_text["eer"] < 0.35
    assert (from_text["targets"], from_text["nontargets"]) == (96, 1008)


def test_a_subset_narrows_an_archive(trained, tmp_path):
    ids = dataset(trained / "eval.h5", "ids")
    subset = write(tmp_path / "list", f"{ids[9]}\n{ids[2]}\n{ids[3]}\n")
    inputs = trained / "tvm.h5", trained / "eval.h5"
    svtool("extract-vectors", *inputs, tmp_path / "v.h5", "--subset", subset)
    whole = dataset(trained / "eval.ivector.h5", "vectors")
    assert_allclose(dataset(tmp_path / "v.h5", "vectors"), whole[[2, 3, 9]], atol=1e-4)


def test_features_of_another_front_end_are_refused_even_when_sizes_agree(trained, tmp_path):
    feats = tmp_path / "feats.h5"
    svtool("extract-mfcc", trained / "eval", feats, *TRAINED_FRONT_END, "--low-freq", 90)
    message = refusal("extract-vectors", trained / "tvm.h5", feats, tmp_path / "out.h5")
    assert "different front ends (low-freq)" in message
    assert not (tmp_path / "out.h5").exists()


def test_statistics_of_another_ubm_are_refused_even_when_sizes_agree(trained, tmp_path):
    ubm = tmp_path / "ubm.h5"
    svtool("train-ubm", trained / "eval.h5", ubm, "--components", 8)
    message = refusal("extract-vectors", ubm, trained / "eval.stats.h5", tmp_path / "out.h5")
    assert "different aligning models" in message
    assert not (tmp_path / "out.h5").exists()


def test_vectors_of_another_extractor_are_refused_even_when_sizes_agree(trained, tmp_path):
    vectors = tmp_path / "vectors.h5"
    output = tmp_path / "out.h5"
    svtool("train-tvm", trained / "ubm.h5", trained / "eval.h5", tmp_path / "tvm.h5", "--rank", 12)
    svtool("extract-vectors", tmp_path / "tvm.h5", trained / "eval.h5", vectors)
    model = ["--model", trained / "plda.h5"]
    message = refusal("score", vectors, trained / "eval/trials", output, *model)
    assert "different extractors" in message
    assert not output.exists()


def test_a_file_of_the_wrong_kind_is_refused(trained, tmp_path):
    ubm = trained / "ubm.h5"
    output = tmp_path / "out.h5"
    assert "kind 'features'" in refusal("train-tvm", trained / "eval.h5", ubm, output)
    assert "kind 'stats'" in refusal("train-mfa", ubm, trained / "eval.stats.h5", output)
    assert not output.exists()


def test_impossible_sizes_are_refused(trained, tmp_path):
    ubm = trained / "ubm.h5"
    feats = trained / "eval.h5"
    output = tmp_path / "out.h5"
    one_utterance = write(tmp_path / "list", "voice02-00\n")
    message = refusal("train-ubm", feats, output, "--components", 5000, "--subset", one_utterance)
    assert "too few for 5000 components" in message
    assert "--rank can be at most 80" in refusal("train-tvm", ubm, feats, output, "--rank", 81)
    assert "10 dimensions" in refusal("train-mfa", ubm, feats, output, "--rank", 11)
    message = refusal("train-plda", trained / "train.ivector.h5", output, "--lda-dim", 13)
    assert "--lda-dim can be at most 12" in message
    assert list(tmp_path.iterdir()) == [one_utterance]
