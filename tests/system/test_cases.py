"""Calibrating on a case's two conditions, and the page for its file."""

import hashlib
import shutil

import numpy as np
import pytest
import soundfile

from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance
from svtool.corpus.sessions import with_sessions_across
from tests.archives.test_released_files import RELEASED
from tests.sounds import by_telephone, in_a_hall, with_hiss
from tests.support import editing, refusal, save, scores, svtool, write

VOICES = range(2, 24, 3)


@pytest.fixture(scope="module")
def case(trained, system, tmp_path_factory):
    """Studio recordings and calls of eight speakers, and a miscalibrated system adapted to them."""
    folder = tmp_path_factory.mktemp("case")
    for voice in VOICES:
        for take in range(6):
            samples = soundfile.read(trained / f"wav/voice{voice:02}-{take:02}.wav")[0]
            if take < 3:
                save(folder / f"studio/{voice}/day{take}/a.wav", samples)
            else:
                save(folder / f"calls/{voice}/day{take}/a.wav", by_telephone(samples), 8000)
    with editing(shutil.copy(system, folder / "broken.h5")) as file:
        file["telephone/calibration/weights"][0, 0] += 8
    arguments = folder / "broken.h5", folder / "studio", folder / "adapted.h5"
    return folder, svtool("adapt", *arguments, "--questioned", folder / "calls", "--json")


def studio(folder, voice=2):
    return folder / f"studio/{voice}/day0/a.wav"


def call(folder, voice=2):
    return folder / f"calls/{voice}/day3/a.wav"


def test_pairs_across_the_conditions_mend_the_calibration(case):
    folder, printed = case
    assert (printed["speakers"], printed["targets"], printed["nontargets"]) == (8, 72, 504)
    low, high = printed["cllr_interval"]
    assert low < printed["cllr_validated"] < high < printed["cllr_before"]
    assert not printed["single_sessions"]

    for pair in ((studio(folder), call(folder, 5)), (call(folder, 5), studio(folder))):
        before, after = (
            svtool("verify", folder / name, *pair, "--json") for name in ("broken.h5", "adapted.h5")
        )
        assert after["adapted_to"] == "wide-band against narrow-band" and not after["warnings"]
        assert after["llr"] < 0 and after["llr"] != before["llr"]
        assert np.exp(np.abs(after["calibration_range"])).max() <= 28.001  # the pairs of 8 speakers


def test_other_conditions_get_the_general_calibration_and_a_warning(case, tmp_path):
    folder, _ = case
    hall = save(tmp_path / "hall.wav", with_hiss(in_a_hall(soundfile.read(studio(folder))[0]), 12))
    for pair, reason in (
        ((call(folder), call(folder, 5)), "of another band"),
        ((studio(folder), studio(folder, 5)), "of another band"),
        ((hall, call(folder)), "the known recording is noisier"),
    ):
        before, after = (
            svtool("verify", folder / name, *pair, "--json") for name in ("broken.h5", "adapted.h5")
        )
        assert after["llr"] == before["llr"] and after["adapted_to"] is None
        assert reason in after["warnings"][0] and "general calibration" in after["warnings"][0]


def test_score_and_identify_follow_verify_and_say_what_was_not_adapted(case, tmp_path):
    folder, _ = case
    system, files = folder / "adapted.h5", [studio(folder), call(folder), call(folder, 5)]
    write(tmp_path / "data/wav.scp", "".join(f"u{n} {file}\n" for n, file in enumerate(files)))
    trials = write(tmp_path / "trials", "u0 u1\nu2 u0\nu1 u2\n")
    log = svtool("score", tmp_path / "data", trials, tmp_path / "scores", "--model", system)
    pairs = (0, 1), (2, 0), (1, 2)
    expected = [svtool("verify", system, files[a], files[b], "--json")["llr"] for a, b in pairs]
    assert scores(tmp_path / "scores") == pytest.approx(expected, abs=1e-3)
    assert "1 of 3 trials are not in the conditions" in log

    svtool("enrol", system, files[0], tmp_path / "gallery.h5", "--speaker=two")
    found = svtool("identify", system, tmp_path / "gallery.h5", files[1], files[0], "--json")
    adapted, other = found["recordings"]
    assert adapted["matches"][0]["llr"] == pytest.approx(expected[0], abs=1e-3)
    assert not adapted["warnings"] and "general calibration" in other["warnings"][0]


def test_a_system_adapted_on_calls_alone_does_not_claim_a_studio_recording(case, tmp_path):
    folder, _ = case
    assert svtool("adapt", folder / "broken.h5", folder / "calls", tmp_path / "new.h5", "--json")[
        "recalibrated"
    ]
    mixed = svtool("verify", tmp_path / "new.h5", studio(folder), call(folder), "--json")
    assert mixed["adapted_to"] is None and "narrow-band against narrow-band" in mixed["warnings"][0]
    assert svtool("verify", tmp_path / "new.h5", call(folder, 5), call(folder), "--json")[
        "adapted_to"
    ]


def test_sets_that_cannot_calibrate_are_refused(case, system, trained, tmp_path):
    folder, _ = case
    arguments = "adapt", system, folder / "studio", tmp_path / "new.h5", "--questioned"
    assert "under one name" in refusal(*arguments, trained / "eval")
    assert "need their speakers" in refusal(*arguments, folder / "calls", "--no-labels")
    assert "trained or calibrated" in refusal(
        "adapt", folder / "adapted.h5", *arguments[2:], folder / "calls"
    )
    assert not list(tmp_path.iterdir())


def test_a_call_made_from_a_studio_recording_is_of_its_session():
    known, calls = (
        [Utterance(name + ending, "a", Audio(name)) for name in ("a-7-01", "a-8-01")]
        for ending in ("", "-phone")
    )
    *sides, are_assumed = with_sessions_across(known, calls, 1)
    assert [[each.session for each in side] for side in sides] == [["a-7-", "a-8-"]] * 2
    assert not are_assumed and with_sessions_across(known[:1], calls[:1], 1)[-1]


def test_the_page_has_the_case_and_its_validation_and_only_text_from_the_user(case, tmp_path):
    folder, printed = case
    questioned = shutil.copy(call(folder), tmp_path / "<img src=x>.wav")
    arguments = "verify", folder / "adapted.h5", studio(folder), f"{questioned}@0-1,1.5-"
    options = "--report", tmp_path / "case.html", "--population", "<b>men</b>", "--json"
    result = svtool(*arguments, *options)
    page = (tmp_path / "case.html").read_text()
    for text in (
        hashlib.sha256(questioned.read_bytes()).hexdigest(),
        "&lt;img src=x&gt;.wav",
        "relevant population: &lt;b&gt;men",
        "0 s to 1 s, 1.5 s to the end",
        f"ratio is {result['log10_lr']:.2f}",
        f"<td>{printed['cllr_validated']:.2f} (",
        "<td>speakers</td><td>8</td>",
        "<td>504</td>",
    ):
        assert text in page
    assert page.count("<img") == 1 and str(tmp_path) not in page and "not in this case" not in page

    svtool(*arguments, *options)
    write(tmp_path / "case.html", page + "Signed.")
    assert "--force" in refusal(*arguments, *options)
    assert "also an input" in refusal(*arguments, "--report", questioned, "--force")


def test_the_page_says_when_the_validation_is_general_or_missing(case, system, tmp_path):
    folder, _ = case
    for model, words in (
        (system, "not in this case"),
        (RELEASED / "1/system.h5", "holds no validation"),
    ):
        svtool(
            "verify", model, studio(folder), studio(folder, 5), "--report", tmp_path / "case.html"
        )
        assert words in (tmp_path / "case.html").read_text()
