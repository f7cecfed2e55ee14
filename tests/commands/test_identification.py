import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import dataset, refusal, scores, svtool, write


@pytest.fixture
def split(trained, tmp_path):
    """Vectors of the evaluation voices: four utterances each to enrol, and two to probe."""
    ids = dataset(trained / "eval.h5", "ids")
    for name, takes in (("enrol", "0134"), ("probe", "25")):
        subset = write(tmp_path / name, "".join(f"{i}\n" for i in ids if i[-1] in takes))
        svtool(
            "extract-vectors",
            trained / "tvm.h5",
            trained / "eval.h5",
            tmp_path / f"{name}.h5",
            "--subset",
            subset,
        )
    return tmp_path


@pytest.mark.parametrize("backend", ["svm", "plda", "cosine"])
def test_each_back_end_identifies_the_voices_and_agrees_with_score(split, backend):
    svtool(f"train-{backend}", split / "enrol.h5", split / "model.h5")
    enrolment = [] if backend == "svm" else ["--enrol", split / "enrol.h5"]
    svtool("classify", split / "model.h5", split / "probe.h5", split / "ranking", *enrolment)
    result = svtool("eval-accuracy", split / "ranking", split / "probe.h5", "--json")
    assert 0.4 < result["accuracy"] <= result["top_5_accuracy"] and result["trials"] == 16

    probe, *ranked = (split / "ranking").read_text().splitlines()[0].split()
    if enrolment:
        models = "".join(f"{i[:7]} {i}\n" for i in dataset(split / "enrol.h5", "ids"))
        enrolment += ["--enrol-map", write(split / "map", models)]
    trials = write(split / "trials", "".join(f"{speaker} {probe}\n" for speaker in ranked))
    svtool(
        "score",
        split / "probe.h5",
        trials,
        split / "scores",
        "--model",
        split / "model.h5",
        *enrolment,
    )
    assert (np.diff(scores(split / "scores")) < 0).all()


def test_accuracy_and_confusions_are_counted(tmp_path):
    ranking = write(tmp_path / "ranking", "u4 b a\nu1 a b\nu2 b a\nu3 b c\nextra a b\n")
    labels = write(tmp_path / "utt2spk", "u1 a\nu2 a\nu3 a\nu4 b\n")
    result = svtool("eval-accuracy", ranking, labels, "--json")
    assert (result["accuracy"], result["top_2_accuracy"]) == (0.5, 0.75)
    assert result["confusions"] == [{"speaker": "a", "taken_for": "b", "times": 2}]
    assert "50.00 %" in svtool("eval-accuracy", ranking, labels)
    assert "u5" in refusal("eval-accuracy", ranking, write(labels, "u1 a\nu5 a\n"))


def test_compare_finds_a_real_difference_and_no_other(trained, tmp_path):
    lines = (trained / "scores").read_text().splitlines()
    noise = np.random.default_rng(0).normal(size=len(lines))
    pairs = [line.rsplit(maxsplit=1)[0] for line in lines]
    random_scores = [f"{pair} {score}\n" for pair, score in zip(pairs, noise, strict=True)]
    worse = write(tmp_path / "worse", "".join(random_scores))
    result = svtool("compare", worse, trained / "scores", trained / "eval/trials", "--json")
    assert result["better"] == str(trained / "scores") and result["paper_test"]["significant"]
    assert result["difference"]["eer_interval"][0] > 0
    low, high = result["second"]["eer_interval"]
    assert low < result["second"]["eer"] < high
    same = svtool(
        "compare", trained / "scores", trained / "scores", trained / "eval/trials", "--json"
    )
    assert same["better"] is None and same["paper_test"]["p_value"] == 1


def test_compare_takes_rankings(tmp_path):
    labels = write(tmp_path / "labels", "".join(f"u{i} s{i % 20}\n" for i in range(100)))
    poor = write(tmp_path / "poor", "".join(f"u{i} s{i % 10}\n" for i in range(100)))
    result = svtool("compare", labels, poor, labels, "--identification", "--json")
    assert result["better"] == str(labels) and result["difference"]["accuracy"] == 0.5


def test_vectors_of_two_models_are_joined(trained, tmp_path):
    parts = [trained / "eval.ivector.h5", tmp_path / "mfalv.h5"]
    svtool("extract-vectors", trained / "mfa.h5", trained / "eval.h5", parts[1])
    svtool("join-vectors", *parts, tmp_path / "joined.h5")
    assert_allclose(
        dataset(tmp_path / "joined.h5", "vectors"),
        np.hstack([dataset(p, "vectors") for p in parts]),
    )
    assert "differ in 144" in refusal(
        "join-vectors", parts[0], trained / "train.ivector.h5", tmp_path / "x.h5"
    )
