import hashlib
import shutil
import subprocess

import numpy as np
import pytest
import soundfile
import soxr

from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance
from svtool.corpus.sessions import with_sessions
from svtool.pipeline import members
from svtool.system.gallery import locked
from tests.support import SVTOOL, dataset, editing, refusal, save, scores, svtool, write


@pytest.fixture
def wav(trained):
    return lambda voice, take: trained / "wav" / f"voice{voice:02}-{take:02}.wav"


def test_scores_from_audio_are_good_and_calibrated_and_equal_verifys(
    trained, system, tmp_path, wav
):
    trials = trained / "eval/trials"
    svtool("score", trained / "eval", trials, tmp_path / "scores", "--model", system)
    found = svtool("eval-eer", tmp_path / "scores", trials, "--json")
    assert found["eer"] < 0.2 and found["cllr"] < found["min_cllr"] + 0.2
    assert trials.read_text().startswith("voice02-00 voice02-01")
    verified = svtool("verify", system, wav(2, 0), wav(2, 1), "--json")
    assert verified["llr"] == pytest.approx(scores(tmp_path / "scores")[0], abs=1e-3)
    assert 0 < svtool("info", system, "--json")["expected_eer"] < 0.3


def test_verify_reports_what_a_lab_needs(system, wav):
    found = svtool("verify", system, wav(2, 0), wav(2, 1), wav(2, 3), "--json")
    assert found["same_speaker"] and (found["llr_base"], found["p_target"], found["threshold"]) == (
        "e",
        0.5,
        0,
    )
    assert found["log10_lr"] == pytest.approx(np.log10(np.exp(found["llr"])))
    assert found["questioned"]["sha256"] == hashlib.sha256(wav(2, 3).read_bytes()).hexdigest()
    assert len(found["known"]) == 2 and 2 < found["questioned"]["speech_seconds"] < 4
    assert found["model_fingerprint"] == svtool("info", system, "--json")["fingerprint"]
    assert not svtool("verify", system, wav(2, 0), wav(2, 1), "--p-target", 1e-12, "--json")[
        "same_speaker"
    ]
    assert svtool("verify", system, wav(2, 0), wav(2, 0), "--json")["beyond_calibration"]
    assert "sha256" in svtool("verify", system, wav(2, 0), wav(5, 1))


def test_a_channel_and_a_time_span_select_the_speech(system, wav, tmp_path):
    first, second = (soundfile.read(wav(voice, 1), dtype="int16")[0] for voice in (2, 5))
    call = save(
        tmp_path / "a:call@1.wav",
        np.column_stack([np.r_[first, 0 * first], np.r_[0 * first, second]]),
    )
    expected = svtool("verify", system, wav(5, 0), wav(5, 1), "--json")["llr"]
    assert svtool("verify", system, wav(5, 0), f"{call}:B@4-8", "--json")["llr"] == pytest.approx(
        expected, abs=1e-4
    )
    assert "--channel" in refusal("verify", system, wav(5, 0), call)
    assert "past the end" in refusal("verify", system, wav(5, 0), f"{call}:2@9-")
    assert "no speech" in refusal("verify", system, wav(5, 0), f"{call}:2@-3")


def test_a_gallery_is_added_to_replaced_in_and_removed_from(system, wav, tmp_path):
    gallery = tmp_path / "gallery.h5"

    def enrol(*arguments):
        return {
            row["speaker"]: row["recordings"]
            for row in svtool("enrol", system, *arguments, gallery, "--json")["speakers"]
        }

    enrol(wav(2, 0), wav(2, 1), "--speaker", "é/2")
    assert enrol(wav(2, 1), wav(2, 2), "--speaker", "é/2") == {"é/2": 3}
    assert enrol(wav(5, 0), wav(5, 1), "--speaker", "five") == {"é/2": 3, "five": 2}
    found = svtool("identify", system, gallery, wav(2, 3), "--json")
    assert found["speaker"] == "é/2" and [match["speaker"] for match in found["matches"]] == [
        "é/2",
        "five",
    ]
    assert found["probability_of_nobody"] + sum(
        m["probability"] for m in found["matches"]
    ) == pytest.approx(1)
    strangers = [
        svtool("identify", system, gallery, wav(v, 0), "--json") for v in (8, 11, 14, 17, 20)
    ]
    nobody = [
        np.mean([np.exp(match["llr"]) for match in found["matches"]]) < 1 for found in strangers
    ]
    assert any(nobody) and all(
        found["speaker"] is None for found, no in zip(strangers, nobody, strict=True) if no
    )
    assert enrol(wav(5, 2), "--speaker", "five", "--replace", "--remove", "é/2") == {"five": 1}
    assert "no speaker six" in refusal("enrol", system, gallery, "--remove", "six")
    assert enrol("--remove", "five") == {} and enrol(wav(2, 0), "--speaker", "again") == {
        "again": 1
    }
    assert "--force" in refusal(
        "enrol", system, wav(2, 0), shutil.copy(wav(2, 1), tmp_path), "--speaker", "x"
    )


def test_enrolments_at_the_same_moment_lose_nobody(system, wav, tmp_path):
    """The test holds the lock until both are waiting for it, so they do meet."""
    gallery = tmp_path / "gallery.h5"
    with locked(gallery):
        runs = [
            subprocess.Popen([*SVTOOL, "enrol", system, wav(v, 0), gallery, f"--speaker={v}"])
            for v in (2, 5)
        ]
        with pytest.raises(subprocess.TimeoutExpired):
            runs[0].wait(timeout=5)
    assert [run.wait() for run in runs] == [0, 0]
    assert sorted(dataset(gallery, "speakers")) == ["2", "5"]


def test_adapting_with_labels_mends_the_calibration(trained, system, tmp_path):
    broken = shutil.copy(system, tmp_path / "broken.h5")
    with editing(broken) as file:
        file["wide/calibration/weights"][0, 0] += 8
    found = svtool("adapt", broken, trained / "eval", tmp_path / "new.h5", "--json")
    assert found["recalibrated"] and found["cllr_validated"] < found["cllr_before"] / 2
    svtool(
        "score",
        trained / "eval",
        trained / "eval/trials",
        tmp_path / "scores",
        "--model",
        tmp_path / "new.h5",
    )
    after = svtool("eval-eer", tmp_path / "scores", trained / "eval/trials", "--json")
    assert after["cllr"] < found["cllr_validated"] and after["eer"] == pytest.approx(
        found["eer"], abs=1e-3
    )


def test_adapting_without_labels_changes_the_back_end_and_keeps_galleries(
    trained, system, wav, tmp_path
):
    svtool("enrol", system, trained / "eval", tmp_path / "gallery.h5")
    assert svtool("adapt", system, trained / "wav", tmp_path / "new.h5", "--json")[
        "back_end_adapted"
    ]
    old, new = (
        svtool("identify", s, tmp_path / "gallery.h5", wav(2, 0), "--json")
        for s in (system, tmp_path / "new.h5")
    )
    assert (
        old["speaker"] == new["speaker"] == "voice02"
        and old["matches"][0]["llr"] != new["matches"][0]["llr"]
    )


def test_too_little_data_is_refused_with_what_is_needed(trained, tmp_path):
    assert "at least 12 speakers" in refusal("train", trained / "eval", tmp_path / "system.h5")
    assert "no speaker" in refusal("train", trained / "wav", tmp_path / "system.h5")
    assert not list(tmp_path.iterdir())


def test_long_telephone_recordings_are_cut_and_no_held_out_speaker_is_trained_on(
    trained, wav, tmp_path, monkeypatch
):
    for voice in range(12):
        for session in range(2):
            samples = np.concatenate(
                [soundfile.read(wav(voice, take))[0] for take in (session, session + 3)]
            )
            save(
                tmp_path / f"data/{voice}/{session}/call.wav",
                soxr.resample(np.tile(samples, 1 + 7 * session), 2, 1),
                8000,
            )
    subsets, write_tvm = [], members.write_tvm

    def watched(*arguments):
        subsets.append(arguments[1].utterances.ids.tolist())
        write_tvm(*arguments)

    monkeypatch.setattr(members, "write_tvm", watched)
    found = svtool(
        "train", tmp_path / "data", tmp_path / "system.h5", "--augment", 2, "--rank", 10, "--json"
    )
    heard = [{name.split("/")[0] for name in subset} for subset in subsets[::5]]
    assert [len(speakers) for speakers in heard] == [8, 8, 8, 12] and not heard[0] & heard[
        1
    ] & heard[2]
    assert found["held_out_speakers"] == 12 and "0/1/call@0003" in subsets[-1]
    assert found["branches"] == ["telephone"]


def test_sessions_are_guessed_from_names_if_enough_speakers_have_two():
    utterances = [Utterance(name, "a", Audio(name)) for name in ("a-7-001", "a-7-002", "a-8-001")]
    assert [u.session for u in with_sessions(utterances, 1)] == ["a-7-", "a-7-", "a-8-"]
    assert len({u.session for u in with_sessions(utterances, 2)}) == 3


def test_another_systems_gallery_is_refused(trained, system, wav, tmp_path):
    assert "different extractors" in refusal(
        "identify", system, trained / "eval.ivector.h5", wav(2, 0)
    )
    assert "kind 'ubm'" in refusal("verify", trained / "ubm.h5", wav(2, 0), wav(2, 1))
    assert "not an HDF5" in refusal("verify", write(tmp_path / "text", "x"), wav(2, 0), wav(2, 1))
