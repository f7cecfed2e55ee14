"""Validation is honest by default: sessions, speakers heard in training, and provenance."""

import shutil
from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from svtool.corpus import pairing
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance
from tests.support import editing, refusal, svtool, write


def listed(folder, speakers):
    """A data directory whose audio is never opened."""
    write(folder / "wav.scp", "".join(f"{name} {name}.wav\n" for name in speakers))
    write(folder / "utt2spk", "".join(f"{name} {speaker}\n" for name, speaker in speakers.items()))
    return folder


def made_trials(data, *options, label):
    log = svtool("make-trials", data, data.parent / "trials", *options)
    rows = map(str.split, (data.parent / "trials").read_text().splitlines())
    return log, [(enrol, test) for enrol, test, word in rows if word == label]


def test_targets_are_across_the_sessions_that_train_would_infer(tmp_path):
    for name in ("ann/mon-1", "ann/mon-2", "ann/fri-1", "bob/mon-1", "bob/mon-2"):
        write(tmp_path / f"data/{name}.wav", "RIFF")
    _, targets = made_trials(tmp_path / "data", label="target")
    assert targets == [("ann/fri-1", "ann/mon-1"), ("ann/fri-1", "ann/mon-2")]


def test_two_segments_of_one_recording_are_no_target(tmp_path):
    write(tmp_path / "data/wav.scp", "r1 r1.wav\nr2 r2.wav\n")
    write(tmp_path / "data/segments", "x r1 0 1\ny r1 1 2\nz r2 0 1\n")
    write(tmp_path / "data/utt2spk", "x ann\ny ann\nz ann\n")
    assert made_trials(tmp_path / "data", label="target")[1] == [("x", "z"), ("y", "z")]
    write(tmp_path / "data/utt2spk", "x ann\ny ann\nz bob\n")
    assert "--same-session" in refusal("make-trials", tmp_path / "data", tmp_path / "trials")


def test_with_no_sign_of_sessions_each_file_is_one_and_the_log_says_so(tmp_path):
    log, targets = made_trials(
        listed(tmp_path / "data", {"a1": "a", "a2": "a", "b1": "b"}), label="target"
    )
    assert targets == [("a1", "a2")] and "optimistic" in log


def test_a_session_that_is_named_after_its_speaker_is_still_a_target(tmp_path):
    enrolments = listed(tmp_path / "enrol", {"first": "ann"})
    tests = listed(tmp_path / "test", {"second": "ann"})
    write(tests / "utt2session", "second ann\n")
    assert made_trials(tests, "--enrol", enrolments, "--by-speaker", label="target")[1] == [
        ("ann", "second")
    ]


def test_thinning_falls_evenly_on_the_tests_and_the_enrolments(tmp_path):
    enrolments = listed(tmp_path / "enrol", {f"e{n}x": f"s{n}" for n in range(960)})
    tests = listed(tmp_path / "test", {f"t{n}x": f"s{n}" for n in range(192)})
    _, nontargets = made_trials(tests, "--enrol", enrolments, "--thin=48", label="nontarget")
    assert len(nontargets) == pytest.approx(960 * 192 / 48, rel=0.02)
    by_test = Counter(test for _, test in nontargets)
    assert len(by_test) == 192 and max(by_test.values()) < 40
    assert set(Counter(enrol for enrol, _ in nontargets).values()) <= {3, 4}


@pytest.mark.parametrize("thin", [1, 5])
def test_blocks_of_pairs_equal_the_loop_over_all_pairs(monkeypatch, thin):
    rng = np.random.default_rng(0)
    utterances = [
        Utterance(
            f"u{n}", f"s{speaker}", Audio(""), ["m", "f", ""][speaker % 3], str(rng.integers(3))
        )
        for n, speaker in enumerate(rng.integers(7, size=60))
    ]

    def pairs():
        trials = pairing.pair_up(utterances, thin=thin)
        return list(
            zip(trials.enrol.tolist(), trials.test.tolist(), trials.targets.tolist(), strict=True)
        )

    expected = []
    for (i, a), (j, b) in combinations(enumerate(utterances), 2):
        if a.session != b.session if a.speaker == b.speaker else {a.gender, b.gender} != {"m", "f"}:
            expected.append((i, j, a.speaker == b.speaker))
    in_one_block = pairs()
    monkeypatch.setattr(pairing, "PAIRS_PER_BLOCK", 40)
    assert pairs() == in_one_block == [pair for pair in expected if pair in in_one_block]
    assert {pair for pair in expected if pair[2] or thin == 1} <= set(in_one_block)


@pytest.fixture
def renamed_training_data(trained, tmp_path):
    """Recordings that trained `system`, under names that it has never seen."""
    for number, voice in enumerate((0, 1, 3, 4, 6, 7)):
        for take in range(3):
            recording = (trained / f"wav/voice{voice:02}-{take:02}.wav").read_bytes()
            write(tmp_path / f"data/person{number}/day{take}/a.wav", recording)
    svtool("make-trials", tmp_path / "data", tmp_path / "trials")
    return tmp_path / "data"


@pytest.mark.parametrize("name", ["scores", "scores.h5"])
@pytest.mark.parametrize("stored", [False, True], ids=["audio", "vectors"])
def test_scores_of_training_recordings_are_marked_to_the_end(
    system, renamed_training_data, tmp_path, name, stored
):
    data, trials, scores = renamed_training_data, tmp_path / "trials", tmp_path / name
    if stored:
        svtool("extract-vectors", system, data, data := tmp_path / "vectors.h5")
    mark = "recordings that trained or calibrated"
    assert mark in svtool("score", data, trials, scores, "--model", system)
    assert mark in svtool("eval-eer", scores, trials, "--json")["warnings"][0]
    svtool("report", scores, trials, tmp_path / "report.html", "--bootstrap=0")
    assert mark in (tmp_path / "report.html").read_text()


def test_adapting_on_them_is_refused(system, renamed_training_data, tmp_path):
    assert "trained or calibrated" in refusal(
        "adapt", system, renamed_training_data, tmp_path / "new.h5"
    )


def test_new_speakers_are_not_marked_until_they_have_calibrated_the_system(
    trained, system, tmp_path
):
    trials, scores = trained / "eval/trials", tmp_path / "scores"
    svtool("score", trained / "eval", trials, scores, "--model", system)
    assert "warnings" not in svtool("eval-eer", scores, trials, "--json")
    with editing(off := shutil.copy(system, tmp_path / "off.h5")) as file:
        file["wide/calibration/weights"][0, 0] += 8
    svtool("adapt", off, trained / "eval", tmp_path / "adapted.h5")
    assert "too good" in svtool(
        "score", trained / "eval", trials, scores, "--model", tmp_path / "adapted.h5"
    )


def test_a_back_end_marks_the_speakers_that_it_was_trained_on(trained, tmp_path):
    svtool("make-trials", trained / "train", tmp_path / "trials")
    scoring = ["score", trained / "train.ivector.h5", tmp_path / "trials", tmp_path / "scores"]
    assert "same names" in svtool(*scoring, "--model", trained / "plda.h5")
    assert "same names" not in svtool(*scoring)
    assert "warnings" not in svtool(
        "eval-eer", trained / "scores", trained / "eval/trials", "--json"
    )


@pytest.mark.parametrize("from_a_copy", [False, True])
def test_a_test_that_is_part_of_its_own_model_is_refused(trained, tmp_path, from_a_copy):
    vectors = trained / "eval.ivector.h5"
    options = ["--enrol-map", write(tmp_path / "models", "m voice02-00 voice02-01\nn voice05-00\n")]
    if from_a_copy:
        options += ["--enrol", shutil.copy(vectors, tmp_path)]
    trials = write(tmp_path / "trials", "m voice02-02\nn voice02-01\n")
    svtool("score", vectors, trials, tmp_path / "scores", *options)
    write(trials, "m voice02-02\nm voice02-01\n")
    assert "m voice02-01" in refusal("score", vectors, trials, tmp_path / "scores", *options)


def test_a_report_refuses_a_model_that_had_no_part_in_the_scores(trained, tmp_path):
    svtool("train-plda", trained / "train.ivector.h5", tmp_path / "other.h5", "--iters=1")
    svtool(
        "train-tvm",
        trained / "ubm.h5",
        trained / "train.h5",
        tmp_path / "tvm.h5",
        "--rank=12",
        "--iters=1",
    )
    page = tmp_path / "report.html"

    def reporting(scores, *models):
        options = [f"--model={model}" for model in models]
        return ["report", scores, trained / "eval/trials", page, "--bootstrap=0", *options]

    for other in ("other.h5", "tvm.h5"):
        assert "was not scored with" in refusal(*reporting(trained / "scores", tmp_path / other))
    svtool(
        *reporting(
            trained / "scores", *(trained / name for name in ("ubm.h5", "tvm.h5", "plda.h5"))
        )
    )
    assert "unconfirmed" not in page.read_text()
    svtool(*reporting(shutil.copy(trained / "scores", tmp_path), tmp_path / "other.h5"))
    assert "unconfirmed" in page.read_text()
