"""Audio as users have it, through extract-mfcc."""

import re
import struct
import sys

import numpy as np
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import dataset, features, process, refusal, require_program, save, svtool, write

PLAIN = ["--vad", "none", "--cmn", "none", "--delta-order", 0]


def extracted(folder, *options):
    """The features of each utterance in the folder, and the log of their extraction."""
    log = svtool("extract-mfcc", folder, folder.parent / "feats.h5", *options)
    return features(folder.parent / "feats.h5"), log


@pytest.fixture
def data(tmp_path, speech):
    """A folder with the speech as clean.wav."""
    save(tmp_path / "data/clean.wav", speech)
    return tmp_path / "data"


def test_lossless_formats_give_the_same_features(data, speech):
    forms = [("WAV", s) for s in ("PCM_24", "PCM_32", "FLOAT", "DOUBLE")]
    forms += [("WAVEX", "PCM_16"), ("RF64", "PCM_16"), ("FLAC", "PCM_16"), ("NIST", "PCM_16")]
    for container, subtype in forms:
        ending = {"FLAC": "FLAC", "NIST": "SPH"}.get(container, "WAV")
        save(
            data / f"{container}-{subtype}.{ending}",
            speech / 32768,
            subtype=subtype,
            format=container,
        )
    feats, _ = extracted(data)
    assert len(feats) == 9
    for frames in feats.values():
        assert_array_equal(frames, feats["clean"])


def test_lossy_formats_are_read(data, speech):
    require_program("ffmpeg")
    for subtype in ("PCM_U8", "ULAW", "ALAW", "GSM610"):
        save(data / f"{subtype}.wav", speech, subtype=subtype)
    for ending in ("MP3", "opus", "M4A", "ogg", "aac", "webm"):
        process("ffmpeg", "-v", "error", "-i", data / "clean.wav", data / f"{ending}.{ending}")
    feats, _ = extracted(data, *PLAIN)
    assert len(feats) == 11
    for frames in feats.values():
        assert len(frames) == pytest.approx(len(feats["clean"]), abs=16)
        assert frames[:, 0].max() == pytest.approx(feats["clean"][:, 0].max(), abs=0.5)


@pytest.mark.parametrize("length", [0, 0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_from_a_pipe_gives_all_its_samples(data, length):
    whole = (data / "clean.wav").read_bytes()
    field = struct.pack("<I", length)  # for both the file's length and that of its samples
    write(data / "piped.wav", whole[:4] + field + whole[8:40] + field + whole[44:])
    feats, _ = extracted(data)
    assert_array_equal(feats["piped"], feats["clean"])


def test_unusable_recordings_are_skipped_with_their_reasons(data, speech):
    save(data / "tiny.wav", speech[:171])
    save(data / "none.wav", speech[:0])
    save(data / "zeros.wav", 0 * speech)
    save(data / "offset.wav", 0 * speech + 500)
    save(data / "nan.wav", np.r_[speech / 32768, np.nan], subtype="FLOAT")
    write(data / "junk.wav", b"not audio at all")
    write(data / "nothing.wav", b"")
    (data / "gone.wav").symlink_to("nowhere")
    reasons = {
        "tiny": "shorter than one frame",
        "none": "no samples",
        "zeros": "silent",
        "offset": "silent",
        "nan": "NaN",
        "junk": "unreadable",
        "nothing": "empty",
        "gone": "No such file",
    }
    containers = {
        "wav": "WAV",
        "flac": "FLAC",
        "sph": "NIST",
        "aiff": "AIFF",
        "ogg": "OGG",
        "rf64": "RF64",
    }
    for ending, container in containers.items():
        path = save(data / f"cut-{ending}.{ending}", speech, format=container)
        write(path, path.read_bytes()[: path.stat().st_size * 2 // 3])
        reasons[f"cut-{ending}"] = "truncated"
    feats, log = extracted(data, "--max-skipped", 1)
    skipped = svtool("info", data.parent / "feats.h5", "--json")["skipped"]
    assert list(feats) == ["clean"] and skipped.keys() == reasons.keys()
    for name, reason in reasons.items():
        assert reason in skipped[name] and f"Skipped {name}: {skipped[name]}" in log


def test_over_five_percent_skipped_fails_the_stage(data, speech):
    for n in range(18):
        save(data / f"{n}.wav", speech[:8000])
    write(data / "bad.wav", b"")
    assert len(extracted(data)[0]) == 19
    (data / "0.wav").unlink()
    assert "1 of the 19" in refusal("extract-mfcc", data, data.parent / "feats.h5")
    assert len(dataset(data.parent / "feats.h5", "ids")) == 19


def test_mixed_rates_are_resampled_and_counted(data, speech):
    for rate in (8000, 44100, 48000):
        save(
            data / f"{rate}.wav", soxr.resample(speech / 32768, 16000, rate), rate, subtype="FLOAT"
        )
    feats, log = extracted(data, *PLAIN, "--high-freq", 7000)
    assert "1 from 8000 Hz, 1 from 44100 Hz, 1 from 48000 Hz" in log
    assert "1 recordings are narrow-band" in log
    assert feats["8000"].shape == feats["clean"].shape
    for name in ("44100", "48000"):
        assert np.abs(feats[name] - feats["clean"]).mean() < 0.02


def test_two_microphones_on_one_voice_are_mixed_down(data, speech):
    voice = speech / 32768
    far = (
        0.3 * np.roll(voice, 50)
        + 0.1 * np.roll(voice, 700)
        + 1e-3 * np.random.default_rng(0).normal(size=len(voice))
    )
    for name, other in {"same": voice, "inverted": -voice, "dead": 0 * voice, "far": far}.items():
        save(data / f"{name}.wav", np.column_stack([voice, other]), subtype="FLOAT")
    feats, _ = extracted(data, *PLAIN)
    for name in ("same", "inverted", "dead"):
        assert_allclose(feats[name], feats["clean"], atol=1e-3)
    assert np.corrcoef(feats["far"][:, 0], feats["clean"][:, 0])[0, 1] > 0.9


def test_the_sides_of_a_call_must_be_named(tmp_path, speech):
    data = tmp_path / "data"
    silence = np.zeros_like(speech)
    sides = np.column_stack([np.r_[speech, silence], np.r_[silence, speech[::-1]]])
    save(data / "s/call.wav", sides)
    assert "--channel" in refusal("extract-mfcc", data, tmp_path / "feats.h5")
    each, _ = extracted(data, "--channel", "each")
    assert dataset(tmp_path / "feats.h5", "speakers") == ["s-A", "s-B"]
    assert_array_equal(extracted(data, "--channel", 2)[0]["s/call"], each["s/call-B"])
    write(data / "wav.scp", f"call {data}/s/call.wav\n")
    write(data / "segments", f"a call 0 -1 0\nb call 0 {len(sides) / 16000 + 0.4} B\n")
    listed, _ = extracted(data, "--channel", 1)
    assert_array_equal(listed["a"], each["s/call-A"])
    assert_array_equal(listed["b"], each["s/call-B"])
    write(data / "segments", f"b call 0 {len(sides) / 16000 + 0.6} B\n")
    assert "past the end" in refusal("extract-mfcc", data, tmp_path / "feats.h5")


def test_a_command_runs_only_when_allowed(data, tmp_path):
    write(
        data / "wav.scp",
        f"clean {data}/clean.wav\npiped touch {tmp_path}/ran; cat {data}/clean.wav |\n",
    )
    assert "--allow-commands" in refusal("extract-mfcc", data, tmp_path / "feats.h5")
    svtool("subset-data", data, tmp_path / "copy", "--per-speaker", 5)
    assert not (tmp_path / "ran").exists()
    feats, _ = extracted(tmp_path / "copy", "--allow-commands")
    assert_array_equal(feats["piped"], feats["clean"])
    write(data / "wav.scp", "piped ls /no/such/thing | cat |\n")
    assert "No such file" in refusal(
        "extract-mfcc", data, tmp_path / "feats.h5", "--allow-commands"
    )


def test_a_header_that_claims_a_huge_length_is_refused(data):
    flac = bytearray(save(data / "huge.flac", np.zeros(100)).read_bytes())
    flac[21] |= 0x0F  # the top bits of the number of samples
    write(data / "huge.flac", bytes(flac))
    assert "limit of 24 hours" in refusal("extract-mfcc", data, data.parent / "feats.h5")


def test_hidden_files_are_not_audio_and_odd_names_are_kept(data, speech):
    for name in (".DS_Store", "._clean.wav", "__MACOSX/a/._x.wav", ".git/x.wav", "notes.txt"):
        write(data / name, b"junk")
    save(data / "José 声/007 <a>.b.Wav", speech, format="WAV")
    assert list(extracted(data)[0]) == ["José 声/007 <a>.b", "clean"]
    save(data / "clean.flac", speech)
    assert "would both be clean" in refusal("extract-mfcc", data, data.parent / "feats.h5")
    assert "also an input" in refusal("extract-mfcc", data, data / "clean.wav")


def peak_memory(*arguments):
    """The most bytes that a command holds at once, in a process of its own."""
    code = "import sys, svtool.cli.main as m; m.run(sys.argv[1:]); print(open('/proc/self/status').read())"
    status = process(sys.executable, "-c", code, *arguments).stdout
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("cmn", ["utterance", "sliding"])
def test_a_long_recording_takes_the_memory_of_a_short_one_plus_its_features(
    tmp_path, synthetic_speech, cmn
):
    recording = save(tmp_path / "data/speech.wav", synthetic_speech)
    archive = tmp_path / "feats.h5"
    command = ["extract-mfcc", recording.parent, archive, "--vad", "none", "--cmn", cmn]
    # The first run may have to compile the kernels.
    short_peak = min(peak_memory(*command), peak_memory(*command))
    with soundfile.SoundFile(recording, "w", 16000, 1) as file:
        for _ in range(3 * 3600 * 16000 // len(synthetic_speech)):
            file.write(synthetic_speech)
    assert peak_memory(*command) < short_peak + 1.25 * archive.stat().st_size
    recording.unlink()
    archive.unlink()
