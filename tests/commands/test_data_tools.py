"""subset-data, combine-data, make-trials and make-voices."""

import numpy as np
from numpy.testing import assert_array_equal

from svtool.corpus.data import read_data
from tests.support import dataset, features, refusal, svtool, write


def lines(path):
    return [line.split() for line in path.read_text().splitlines()]


def test_a_subset_and_its_inverse_combine_to_the_whole(trained, tmp_path):
    choice = ["--speakers", 5, "--per-speaker", 2]
    svtool("subset-data", trained / "train", tmp_path / "some", *choice)
    svtool("subset-data", trained / "train", tmp_path / "rest", *choice, "--invert")
    assert [len(row) for row in lines(tmp_path / "some/spk2utt")] == [3] * 5
    svtool(
        "combine-data", tmp_path / "some", tmp_path / "rest", tmp_path / "some", tmp_path / "all"
    )
    assert read_data(tmp_path / "all") == read_data(trained / "train")


def test_one_id_with_two_meanings_is_not_combined(trained, tmp_path):
    write(tmp_path / "other/wav.scp", "voice00-00 elsewhere.wav\n")
    assert "voice00-00" in refusal(
        "combine-data", trained / "train", tmp_path / "other", tmp_path / "all"
    )


def test_utterances_can_be_cut_short(trained, tmp_path):
    speakers = write(tmp_path / "speakers", "voice02\n")
    svtool(
        "subset-data",
        trained / "eval",
        tmp_path / "short",
        "--first-seconds",
        1.5,
        "--speaker-list",
        speakers,
    )
    for name, data in (("short", tmp_path / "short"), ("whole", trained / "eval")):
        svtool(
            "extract-mfcc",
            data,
            tmp_path / f"{name}.h5",
            "--vad=none",
            "--cmn=none",
            "--delta-order=0",
        )
    short, whole = features(tmp_path / "short.h5"), features(tmp_path / "whole.h5")
    assert len(short) == 6
    assert_array_equal(short["voice02-03"].round(2), whole["voice02-03"][:148].round(2))


def test_trials_keep_to_other_sessions_and_one_gender(tmp_path):
    write(tmp_path / "wav.scp", "".join(f"{u} {u}.wav\n" for u in ("a1", "a2", "a3", "b1", "c1")))
    write(tmp_path / "utt2spk", "a1 a\na2 a\na3 a\nb1 b\nc1 c\n")
    write(tmp_path / "utt2session", "a1 x\na2 x\na3 y\n")
    write(tmp_path / "spk2gender", "a m\nb m\nc f\n")
    svtool("make-trials", tmp_path, tmp_path / "trials")
    targets = [["a1", "a3", "target"], ["a2", "a3", "target"]]
    assert sorted(lines(tmp_path / "trials")) == sorted(
        targets + [[f"a{i}", "b1", "nontarget"] for i in "123"]
    )
    svtool("make-trials", tmp_path, tmp_path / "trials", "--same-session", "--cross-gender")
    assert len(lines(tmp_path / "trials")) == 10


def test_no_test_is_from_a_session_that_its_model_has_heard(trained, tmp_path):
    first = write(
        tmp_path / "first", "".join(f"{i}\n" for i in dataset(trained / "eval.h5", "ids")[::6])
    )
    svtool("subset-data", trained / "eval", tmp_path / "enrol", "--subset", first)
    svtool(
        "make-trials",
        trained / "eval",
        tmp_path / "trials",
        "--enrol",
        tmp_path / "enrol",
        "--by-speaker",
    )
    trials = np.array(lines(tmp_path / "trials"))
    assert len(trials) == 8 * 32 and {name[-1] for name in trials[:, 1]} == set("1245")
    assert all((test[:7] == model) == (label == "target") for model, test, label in trials)


def test_a_voice_depends_on_the_seed_and_not_on_the_size_of_the_corpus(trained, tmp_path):
    small = ["--speakers", 6, "--utterances", 3, "--seconds", 4]
    svtool("make-voices", tmp_path / "same", *small)
    svtool("make-voices", tmp_path / "reseeded", *small, "--seed", 1)
    recording = "wav/voice05-02.wav"
    expected = (trained / recording).read_bytes()
    assert (tmp_path / "same" / recording).read_bytes() == expected
    assert (tmp_path / "reseeded" / recording).read_bytes() != expected
