"""What a system does with what users bring: no speech, little speech, tones, calls and rooms."""

import shutil

import numpy as np
import pytest
import soundfile

import svtool as package
from tests.archives.test_released_files import RELEASED
from tests.sounds import (
    NOT_SPEECH,
    by_telephone,
    in_a_hall,
    loudest,
    with_hiss,
    without_speech,
)
from tests.support import refusal, save, scores, svtool, write

STORED = RELEASED / "1/system.h5"


@pytest.fixture(params=["new", "format 1"])
def any_system(request):
    return request.getfixturevalue("system") if request.param == "new" else STORED


@pytest.fixture
def voice(trained):
    return lambda number, take: soundfile.read(trained / f"wav/voice{number:02}-{take:02}.wav")[0]


@pytest.fixture
def known(trained):
    return trained / "wav/voice02-00.wav"


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_a_recording_without_speech_is_refused(any_system, tmp_path, name):
    first, second = (save(tmp_path / f"{take}.wav", without_speech(name, take)) for take in (1, 2))
    assert "1.wav: it holds no speech" in refusal("verify", any_system, first, second)


def test_too_little_speech_is_refused_by_every_command(any_system, known, speech, tmp_path):
    gallery = tmp_path / "gallery.h5"
    svtool("enrol", any_system, known, gallery, "--speaker", "two")
    before = gallery.read_bytes()
    for seconds in (0.1, 0.45):
        clip = save(tmp_path / "clips/anyone/clip.wav", loudest(speech / 32768, seconds))
        for message in (
            refusal("verify", any_system, known, clip),
            refusal("identify", any_system, gallery, clip),
            refusal("enrol", any_system, clip, gallery, "--speaker", "clip"),
            refusal("enrol", any_system, tmp_path / "clips", gallery),
        ):
            assert "clip.wav: it holds" in message and "speech" in message
    assert gallery.read_bytes() == before


def test_a_trial_without_speech_scores_zero_and_is_counted(any_system, voice, tmp_path):
    recordings = {"a": voice(2, 0), "b": voice(2, 1), "clip": loudest(voice(2, 2), 0.1)}
    recordings |= {name: without_speech(name) for name in ("silence", "ringing")}
    for name, samples in recordings.items():
        save(tmp_path / f"data/{name}.wav", samples)
    trials = write(tmp_path / "trials", "a b\na clip\nsilence b\nringing ringing\n")
    svtool("extract-vectors", any_system, tmp_path / "data", tmp_path / "vectors.h5")
    for source in ("data", "vectors.h5"):
        log = svtool("score", tmp_path / source, trials, tmp_path / "scores", "--model", any_system)
        with_speech, *without = scores(tmp_path / "scores")
        assert with_speech != 0 and without == [0, 0, 0]
        assert "3 trials have a side with too little speech" in log

    models = write(tmp_path / "models", "both a silence\n")
    trial = write(tmp_path / "trial", "both b\n")
    svtool(
        "score",
        tmp_path / "data",
        trial,
        tmp_path / "pooled",
        "--model",
        any_system,
        "--enrol-map",
        models,
    )
    assert scores(tmp_path / "pooled") == pytest.approx([with_speech], abs=1e-3)


def test_a_ring_tone_is_not_evidence(any_system, voice):
    loaded, ringing = package.load(any_system), without_speech("ringing", seconds=4)
    pair = voice(2, 0), voice(5, 0)
    plain = loaded.verify(*((samples, 16000) for samples in pair))
    rung = loaded.verify(*((np.concatenate([ringing, samples]), 16000) for samples in pair))
    if any_system != STORED:  # that one is so tiny that rounding errors move its ratios by 0.9
        assert rung.llr == pytest.approx(plain.llr, abs=0.5)
    assert rung.questioned.speech_seconds == pytest.approx(plain.questioned.speech_seconds, abs=0.3)


def test_a_call_goes_to_the_telephone_branch_at_whatever_rate_it_is_stored(
    system, known, voice, tmp_path
):
    assert (
        svtool("verify", system, known, save(tmp_path / "wide.wav", voice(2, 1)), "--json")[
            "branch"
        ]
        == "wide"
    )
    llrs = []
    for rate in (8000, 16000, 44100):
        call = save(tmp_path / "call.wav", by_telephone(voice(2, 1), rate), rate)
        for pair in ((call, known), (known, call)):
            result = svtool("verify", system, *pair, "--json")
            assert result["branch"] == "telephone"
            llrs.append(result["llr"])
        assert result["questioned"]["narrow_band"] and not result["known"][0]["narrow_band"]
    assert np.ptp(llrs) < 0.5


def test_a_system_without_a_telephone_branch_refuses_a_call(known, speech, tmp_path):
    call = save(tmp_path / "data/call.wav", by_telephone(speech / 32768, 16000))
    shutil.copy(known, tmp_path / "data/known.wav")
    trials = write(tmp_path / "trials", "known call\n")
    svtool("extract-vectors", STORED, tmp_path / "data", tmp_path / "vectors.h5")
    for message in (
        refusal("verify", STORED, known, call),
        refusal("enrol", STORED, call, tmp_path / "gallery.h5", "--speaker", "a"),
        refusal("score", tmp_path / "data", trials, tmp_path / "scores", "--model", STORED),
        refusal("score", tmp_path / "vectors.h5", trials, tmp_path / "scores", "--model", STORED),
    ):
        assert "narrow-band" in message and "svtool train" in message


def test_a_gallery_serves_both_branches(system, voice, tmp_path):
    gallery = tmp_path / "gallery.h5"
    for take in range(3):
        save(tmp_path / f"data/studio/{take}.wav", voice(2, take))
        save(tmp_path / f"data/caller/{take}.wav", by_telephone(voice(5, take)), 8000)
    svtool("enrol", system, tmp_path / "data", gallery)
    loaded = package.load(system)
    for number, name in ((2, "studio"), (5, "caller")):
        for questioned in ((voice(number, 4), 16000), (by_telephone(voice(number, 4)), 8000)):
            best = loaded.identify(gallery, questioned).matches[0]
            enrolled = sorted((tmp_path / "data" / name).iterdir())
            assert best.speaker == name
            assert best.llr == pytest.approx(loaded.verify(enrolled, questioned).llr, abs=1e-3)


@pytest.mark.parametrize(
    "change",
    [
        lambda samples, _: by_telephone(samples, 16000),
        lambda samples, _: loudest(samples, 1.2),
        lambda samples, seed: with_hiss(in_a_hall(samples, 0.4), 20, seed),
    ],
    ids=["calls", "short", "one room"],
)
def test_ratios_hold_when_both_sides_are(trained, system, tmp_path, change):
    for seed, name in enumerate((trained / "eval/utt2spk").read_text().split()[::2]):
        save(
            tmp_path / f"data/{name}.wav",
            change(soundfile.read(trained / f"wav/{name}.wav")[0], seed),
        )
    trials = trained / "eval/trials"
    svtool("score", tmp_path / "data", trials, tmp_path / "scores", "--model", system)
    errors = svtool("eval-eer", tmp_path / "scores", trials, "--json")
    # On eight speakers minCllr is far too good; scripts/benchmark has the close limit.
    assert errors["cllr"] < min(errors["min_cllr"] + 0.3, 0.9)
    different = [line.endswith("nontarget") for line in trials.read_text().splitlines()]
    assert np.mean(scores(tmp_path / "scores")[different] > np.log(100)) < 0.02


def test_the_ratio_stays_within_its_range_in_both_bases(system, known):
    result = svtool("verify", system, known, known, "--json")
    assert result["beyond_calibration"]
    assert result["llr"] == result["calibration_range"][1]
    assert result["log10_lr"] == result["log10_calibration_range"][1]


def test_what_lies_outside_the_calibration_is_named(system, known, voice, tmp_path):
    usual = svtool("verify", system, known, save(tmp_path / "usual.wav", voice(2, 1)), "--json")
    assert usual["warnings"] == [] and 0.5 < usual["questioned"]["distance"] < 1.5
    noisy = save(tmp_path / "noisy.wav", with_hiss(voice(2, 1), -5) / 4)
    result = svtool("verify", system, known, noisy, "--json")
    assert "noisier" in result["questioned"]["outside_calibration"]
    assert result["questioned"]["snr_db"] < usual["questioned"]["snr_db"] - 20
    assert "noisy.wav is noisier" in svtool("verify", system, known, noisy)


def test_known_recordings_that_disagree_are_pointed_out(system, trained, tmp_path):
    *agreeing, questioned = (trained / f"wav/voice02-0{take}.wav" for take in range(4))
    loaded = package.load(system)
    assert loaded.verify(agreeing, questioned).warnings == []
    strangers = [trained / f"wav/voice{number:02}-00.wav" for number in range(5, 24, 3)]
    stranger = min(strangers, key=lambda path: loaded.verify(agreeing, path).llr)
    (warning,) = loaded.verify([*agreeing, stranger], questioned).warnings
    assert f"{stranger.name} disagrees" in warning
    enrolment = svtool(
        "enrol", system, *agreeing, stranger, tmp_path / "g.h5", "--speaker", "a", "--json"
    )
    assert enrolment["warnings"] == [warning]


def assert_says_everywhere(system, words, trained, folder):
    wavs = (trained / f"wav/voice02-0{take}.wav" for take in (0, 1))
    assert words in svtool("verify", system, *wavs)
    assert words in svtool("info", system)
    scored = shutil.copy(trained / "scores", folder), trained / "eval/trials"  # of no known model
    svtool("report", *scored, folder / "page.html", "--model", system, "--bootstrap", 0)
    assert words in (folder / "page.html").read_text()


def test_a_system_remembers_adaptation_without_labels_through_later_ones(trained, system, tmp_path):
    assert "warnings" not in svtool("info", system)
    svtool("adapt", system, trained / "eval", tmp_path / "first.h5", "--no-labels")
    svtool("adapt", tmp_path / "first.h5", trained / "eval", tmp_path / "second.h5")
    assert_says_everywhere(tmp_path / "second.h5", "adapted without labels", trained, tmp_path)


def test_a_system_remembers_that_its_sessions_were_unknown(trained, tmp_path):
    data = shutil.copytree(trained / "train", tmp_path / "data")
    (data / "utt2session").unlink()
    system = tmp_path / "system.h5"
    svtool("train", data, system, "--augment", 1, "--extractor", trained / "mfa.h5")
    assert_says_everywhere(system, "not known to be from different sessions", trained, tmp_path)


def test_a_system_of_format_1_says_what_its_calibration_lacks_even_when_adapted(trained, tmp_path):
    assert_says_everywhere(STORED, "Train it again", trained, tmp_path)
    svtool("adapt", STORED, trained / "eval", tmp_path / "adapted.h5")
    assert_says_everywhere(tmp_path / "adapted.h5", "Train it again", trained, tmp_path)
