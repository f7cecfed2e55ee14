"""A loaded system: the forms of a recording, voiceprints, and galleries in memory."""

import io
import json
import shutil

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

import svtool as package
from svtool import SvtoolError, api
from tests.archives.test_released_files import RELEASED
from tests.sounds import RATE, by_telephone
from tests.support import editing, svtool


@pytest.fixture
def wav(trained):
    return lambda voice, take: trained / f"wav/voice{voice:02}-{take:02}.wav"


@pytest.fixture
def loaded(system):
    return package.load(system)


def test_every_form_of_a_recording_gives_one_voiceprint(loaded, wav):
    path = wav(2, 0)
    samples, rate = soundfile.read(path, dtype="int16")
    just_written = io.BytesIO()
    soundfile.write(just_written, samples, rate, format="FLAC")
    just_written.seek(100)
    with path.open("rb") as file:
        forms = [
            path.read_bytes(),
            file,
            just_written,
            (samples, rate),
            (rate, samples),
            [(samples / 32768).tolist(), float(rate)],
            (samples.astype(np.int64), rate),
            (samples.astype(np.int32) << 16, rate),
            ((samples.astype(int) + 32768).astype(np.uint16), rate),
            (samples[None], rate),
            (samples[None, None], rate),
            (samples[:, None], rate),
            (np.stack([samples, samples]), rate),
            (np.column_stack([samples, 0 * samples]), rate),
        ]
        expected = loaded.embed(path)
        assert_allclose(loaded.embed(forms), [expected] * len(forms), atol=1e-3)
        assert all(loaded.embed(form).shape == expected.shape for form in forms)
    assert just_written.tell() == 100


def test_the_sides_of_a_call_in_an_array_are_not_mixed(loaded, wav):
    two, five = (soundfile.read(wav(voice, 0))[0] for voice in (2, 5))
    call = np.stack([np.r_[two, 0 * five], np.r_[0 * two, five]]), RATE
    with pytest.raises(SvtoolError, match="questioned has different sound on its 2 channels"):
        loaded.verify(wav(5, 1), call)
    mono = soundfile.read(wav(5, 1))
    assert loaded.verify(mono, call, api.Decision(channel="2")).same_speaker


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ((np.zeros(RATE), RATE), "no speech"),
        ((np.full(RATE, np.nan), RATE), "NaN"),
        ((np.zeros(RATE), 16), "no sample rate"),
        (([], RATE), "empty"),
        ((np.zeros((99, 99)), RATE), "shape"),
        ((["a", "b", "c"], RATE), "not numbers"),
        (np.zeros(RATE), r"\(samples, rate\)"),
        (b"no audio", "unreadable"),
        (io.StringIO("text"), "'rb'"),
        (None, "not a path"),
    ],
)
def test_an_error_in_a_batch_names_its_item(loaded, wav, bad, cause):
    with pytest.raises(SvtoolError, match=rf"recordings\[1\]: .*{cause}"):
        loaded.embed([wav(2, 0), bad])
    with pytest.raises(SvtoolError, match=r"gallery\['ann'\]\[1\]"):
        loaded.identify({"ann": [wav(2, 0), bad]}, wav(2, 1))


@pytest.mark.parametrize("is_call", [False, True])
def test_stored_voiceprints_give_the_ratios_of_the_audio(loaded, wav, tmp_path, is_call):
    known, samples = [wav(2, 0), wav(5, 1)], soundfile.read(wav(8, 0))[0]
    questioned = (by_telephone(samples), 8000) if is_call else (samples, RATE)
    np.save(tmp_path / "known.npy", loaded.embed(known))
    rows, row = (
        np.load(tmp_path / "known.npy"),
        json.loads(json.dumps(loaded.embed(questioned).tolist())),
    )
    expected = loaded.verify(known, questioned)
    for result in (loaded.verify(rows, row), loaded.verify([known[0], rows[1]], questioned)):
        assert (
            result.llr == pytest.approx(expected.llr, abs=1e-3) and result.branch == expected.branch
        )
    assert row[-1] == pytest.approx(expected.questioned.speech_seconds)
    found = loaded.identify({"mixed": rows}, row)
    assert found.matches[0].llr == pytest.approx(expected.llr, abs=1e-3)


def test_another_systems_voiceprint_or_a_rounded_one_is_refused(system, loaded, wav, tmp_path):
    row = loaded.embed(wav(2, 0))
    with editing(shutil.copy(system, tmp_path / "other.h5")) as file:
        file.attrs["extractor_fingerprint"] = "another"
    other = package.load(tmp_path / "other.h5")
    for user, voiceprint in ((other, row), (loaded, row.round(3))):
        with pytest.raises(SvtoolError, match="another system's voiceprint"):
            user.verify(wav(2, 1), voiceprint)
    with pytest.raises(SvtoolError, match="different extractors"):
        other.identify(loaded.gallery({"two": row}), wav(2, 1))


def test_a_system_of_format_1_keeps_its_rows(wav):
    old = package.load(RELEASED / "1/system.h5")
    row = old.embed(wav(2, 0))
    assert len(row) == old.system.dimension + 1
    assert old.verify(row, wav(5, 0)).llr == pytest.approx(
        old.verify(wav(2, 0), wav(5, 0)).llr, abs=1e-4
    )


def test_a_gallery_in_memory_changes_and_is_saved_and_loaded(system, loaded, wav, tmp_path):
    gallery = loaded.gallery()
    with pytest.raises(SvtoolError, match="no utterances"):
        loaded.identify(gallery, wav(2, 3))
    gallery.enrol("five", [wav(5, 0), wav(5, 1)])
    assert loaded.identify(gallery, wav(2, 3)).speaker is None
    gallery.enrol("two", wav(2, 0))
    gallery.enrol("two", [loaded.embed(wav(2, 1)), wav(2, 0)])
    found = loaded.identify(gallery, wav(2, 3))
    assert found.speaker == "two" and gallery.speakers == ["five", "two"]

    gallery.save(tmp_path / "gallery.h5")
    listed = svtool("enrol", system, tmp_path / "gallery.h5", "--json")["speakers"]
    assert [row["recordings"] for row in listed] == [2, 2]
    again = loaded.gallery(tmp_path / "gallery.h5")
    assert loaded.identify(again, wav(2, 3)).matches[0].llr == pytest.approx(found.matches[0].llr)
    again.remove("two")
    assert [match.speaker for match in loaded.identify(again, wav(2, 3)).matches] == ["five"]
    with pytest.raises(SvtoolError, match="no speaker two"):
        again.remove("two")
