"""The stages together, through the command line."""

import re

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import dataset, refusal, scores, svtool, write


def test_files_have_the_contracted_datasets(trained):
    offsets, ids = dataset(trained / "eval.h5", "offsets"), dataset(trained / "eval.h5", "ids")
    assert ids == sorted(ids) == dataset(trained / "eval.ivector.h5", "ids")
    assert len(offsets) == len(ids) + 1 and dataset(trained / "eval.h5", "frames").shape == (
        offsets[-1],
        10,
    )
    assert dataset(trained / "eval.ivector.h5", "speakers") == [name.split("-")[0] for name in ids]
    assert_allclose(dataset(trained / "eval.ivector.h5", "durations"), np.diff(offsets) / 100)
    with h5py.File(trained / "ubm.h5") as ubm:
        assert (ubm.attrs["kind"], ubm.attrs["format_version"]) == ("ubm", 1)
        assert {name: ubm[name].shape for name in ubm} == {
            "weights": (8,),
            "means": (8, 10),
            "variances": (8, 10),
        }


def test_info_describes_every_file(trained):
    for path in trained.glob("*.h5"):
        facts = svtool("info", path, "--json")
        assert facts["frontend"]["num_ceps"] == 10 and facts["fingerprint"] in svtool("info", path)
    assert svtool("info", trained / "eval.stats.h5", "--json")["utterances"] == 48


def test_statistics_stand_in_for_features(trained, tmp_path):
    svtool(
        "train-tvm",
        trained / "ubm.h5",
        trained / "train.stats.h5",
        tmp_path / "tvm.h5",
        "--rank",
        12,
    )
    svtool("extract-vectors", tmp_path / "tvm.h5", trained / "eval.stats.h5", tmp_path / "v.h5")
    assert_allclose(
        dataset(tmp_path / "v.h5", "vectors"),
        dataset(trained / "eval.ivector.h5", "vectors"),
        atol=2e-3,
    )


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
    found = []
    for resources in (["--jobs", 1], ["--jobs", 3], ["--memory", "100K"]):
        svtool(
            command, *(trained / name for name in inputs), tmp_path / "out.h5", *options, *resources
        )
        found.append(dataset(tmp_path / "out.h5", result))
    assert_array_equal(found[0], found[1])
    assert_allclose(found[0], found[2], atol=2e-3 * np.abs(found[0]).max())
    assert [path.name for path in tmp_path.iterdir()] == ["out.h5"]


@pytest.mark.parametrize("command", ["train-tvm", "train-mfa"])
@pytest.mark.parametrize("start", ["svd", "identity"])
def test_each_iteration_logs_a_rising_objective(trained, tmp_path, command, start):
    inputs = trained / "ubm.h5", trained / "train.h5"
    log = svtool(
        command,
        *inputs,
        tmp_path / "m.h5",
        "--rank",
        4,
        "--iters",
        4,
        "--start",
        start,
        "--prune",
        0,
    )
    objectives = [float(value) for value in re.findall(r"objective (\S+)", log)]
    assert len(objectives) == 4 and np.diff(objectives).min() > 0


def test_a_model_is_enrolled_from_several_utterances(trained, tmp_path):
    ids, vectors = (dataset(trained / "eval.ivector.h5", name) for name in ("ids", "vectors"))
    test = dataset(trained / "train.ivector.h5", "vectors")[0]
    models = write(tmp_path / "map", f"a {ids[0]} {ids[1]}\nb {ids[7]}\na {ids[2]}\n")
    trials = write(tmp_path / "trials", "b voice00-00\na voice00-00\n")
    enrolment = ["--enrol", trained / "eval.ivector.h5", "--enrol-map", models]
    svtool("score", trained / "train.ivector.h5", trials, tmp_path / "scores", *enrolment)
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    expected = [
        mean @ test / np.linalg.norm(mean) / np.linalg.norm(test)
        for mean in (units[7], units[:3].sum(0))
    ]
    assert_allclose(scores(tmp_path / "scores"), expected, atol=1e-6)


def test_text_and_hdf5_scores_agree(trained, tmp_path):
    trials = trained / "eval/trials"
    svtool(
        "score",
        trained / "eval.ivector.h5",
        trials,
        tmp_path / "s.h5",
        "--model",
        trained / "plda.h5",
    )
    assert_allclose(dataset(tmp_path / "s.h5", "scores"), scores(trained / "scores"), rtol=1e-7)
    text, binary = (
        svtool("eval-eer", path, trials, "--json")
        for path in (trained / "scores", tmp_path / "s.h5")
    )
    assert text == pytest.approx(binary) and text["eer"] < 0.35
    assert (text["targets"], text["nontargets"]) == (96, 1008)


def test_a_subset_narrows_an_archive(trained, tmp_path):
    ids = dataset(trained / "eval.h5", "ids")
    subset = write(tmp_path / "list", f"{ids[9]}\n{ids[2]}\n{ids[3]}\n")
    svtool(
        "extract-vectors",
        trained / "tvm.h5",
        trained / "eval.h5",
        tmp_path / "v.h5",
        "--subset",
        subset,
    )
    whole = dataset(trained / "eval.ivector.h5", "vectors")
    assert_allclose(dataset(tmp_path / "v.h5", "vectors"), whole[[2, 3, 9]], atol=1e-4)


def test_mismatched_files_are_refused_even_when_sizes_agree(trained, tmp_path):
    other, out = tmp_path / "other.h5", tmp_path / "out.h5"
    svtool(
        "extract-mfcc",
        trained / "eval",
        other,
        "--num-ceps",
        10,
        "--delta-order",
        0,
        "--low-freq",
        90,
    )
    assert "different front ends (low-freq)" in refusal(
        "extract-vectors", trained / "tvm.h5", other, out
    )
    svtool("train-ubm", trained / "eval.h5", other, "--components", 8)
    assert "different aligning models" in refusal(
        "extract-vectors", other, trained / "eval.stats.h5", out
    )
    svtool("train-tvm", trained / "ubm.h5", trained / "eval.h5", tmp_path / "tvm.h5", "--rank", 12)
    svtool("extract-vectors", tmp_path / "tvm.h5", trained / "eval.h5", other)
    assert "different extractors" in refusal(
        "score", other, trained / "eval/trials", out, "--model", trained / "plda.h5"
    )
    assert "kind 'features'" in refusal("train-tvm", trained / "eval.h5", trained / "ubm.h5", out)
    assert "kind 'stats'" in refusal(
        "train-mfa", trained / "ubm.h5", trained / "eval.stats.h5", out
    )
    assert not out.exists()


def test_impossible_sizes_are_refused(trained, tmp_path):
    ubm, feats, out = trained / "ubm.h5", trained / "eval.h5", tmp_path / "out.h5"
    one = write(tmp_path / "one", "voice02-00\n")
    assert "too few for 5000 components" in refusal(
        "train-ubm", feats, out, "--components", 5000, "--subset", one
    )
    assert "--rank can be at most 80" in refusal("train-tvm", ubm, feats, out, "--rank", 81)
    assert "10 dimensions" in refusal("train-mfa", ubm, feats, out, "--rank", 11)
    assert "--lda-dim can be at most 12" in refusal(
        "train-plda", trained / "train.ivector.h5", out, "--lda-dim", 13
    )
    assert list(tmp_path.iterdir()) == [one]
