"""Phone, messenger and video files: read whole by their content, or named as truncated."""

import gc
import http.server
import os
import struct
import threading

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from svtool.corpus import audio
from svtool.errors import UnusableAudio
from tests.support import features, process, refusal, require_program, save, svtool, write

RATE = 16000
VIDEO = "-f lavfi -i color=s=64x48:r=5 -shortest"
# By extension, ffmpeg's options for a container that states its length.
CONTAINERS = {
    "mp3": "",
    "m4a": "",
    "faststart.m4a": "-movflags +faststart",
    "fragmented.m4a": "-movflags frag_keyframe+empty_moov",
    "3gp": "-c:a aac",
    "mov": VIDEO,
    "mkv": VIDEO,
    "avi": VIDEO,
    "webm": "",
    "opus": "",
    "ogg": "",
    "wma": "",
    "au": "",
    "w64": "",
    "aac": "",
    "pcm.caf": "",
    "ima.caf": "-ar 48000 -c:a adpcm_ima_qt",
    "alac.caf": "-ar 48000 -c:a alac",
    "opus.caf": "-ar 48000 -c:a libopus",
    "g726.wav": "-ar 8000 -c:a g726",
    "adpcm.wav": "-c:a adpcm_ms",
}


def samples_of(path, rate=RATE, **place):
    location = audio.Audio(str(path), **place)
    with audio.open_recording(location) as sound:
        return np.concatenate(list(audio.read_blocks(sound, location, rate)))


@pytest.fixture
def wav(tmp_path, synthetic_speech):
    return save(tmp_path / "speech.wav", synthetic_speech)


def encoded(wav, name, options=""):
    require_program("ffmpeg")
    path = wav.with_name(name)
    process("ffmpeg", "-v", "error", "-i", wav, *options.split(), path)
    return path


def piped(wav, name, options):
    require_program("ffmpeg")
    process(
        "bash", "-c", f"ffmpeg -v error -i {wav.name} {options} - | cat > {name}", cwd=wav.parent
    )
    return wav.with_name(name)


def assert_is_all_of(samples, original, copies=1):
    assert len(samples) == pytest.approx(copies * len(original), abs=0.15 * RATE * copies)
    assert samples.std() == pytest.approx(original.std(), rel=0.2)


@pytest.mark.parametrize("ending", CONTAINERS)
def test_a_container_is_read_whole_by_its_content_or_named_as_cut(wav, monkeypatch, ending):
    content = encoded(wav, f"coded.{ending}", CONTAINERS[ending]).read_bytes()
    monkeypatch.setenv("PATH", "")  # no program is needed
    assert_is_all_of(samples_of(write(wav.with_name("misnamed.flac"), content)), samples_of(wav))
    with pytest.raises(UnusableAudio, match="truncated"):
        samples_of(write(wav.with_name("cut.wav"), content[: len(content) * 2 // 3 + 1]))


def test_mp3s_whose_first_frame_gives_no_length_or_too_short_a_one(wav):
    original = samples_of(wav)
    assert_is_all_of(samples_of(piped(wav, "piped.mp3", "-q:a 4 -f mp3")), original)
    part = encoded(wav, "part.mp3").read_bytes()
    assert_is_all_of(samples_of(write(wav.with_name("joined.mp3"), 4 * part)), original, copies=4)
    other_form = encoded(wav, "other.mp3", "-ar 44100 -ac 2").read_bytes()
    assert_is_all_of(
        samples_of(write(wav.with_name("mixed.mp3"), part + other_form)), original, copies=2
    )


@pytest.mark.parametrize("ending", ["mp3", "m4a", "avi"])
def test_a_tag_that_is_not_utf_8_does_no_harm(wav, ending):
    content = encoded(wav, f"tagged.{ending}", "-metadata title=Cafe-Paris").read_bytes()
    latin = write(wav.with_name(f"latin.{ending}"), content.replace(b"Cafe-", b"Caf\xe9-"))
    assert_is_all_of(samples_of(latin), samples_of(wav))


def test_chained_ogg_streams_are_all_read(wav):
    stream = encoded(wav, "one.opus").read_bytes()
    assert_is_all_of(
        samples_of(write(wav.with_name("two.opus"), 2 * stream)), samples_of(wav), copies=2
    )
    with pytest.raises(UnusableAudio, match="truncated"):
        samples_of(write(wav.with_name("cut.opus"), stream + stream[:5001]))


def test_a_flac_from_a_pipe_gives_the_same_samples(wav):
    flac = piped(wav, "piped.flac", "-f flac")
    assert_array_equal(samples_of(flac), samples_of(wav))
    assert_array_equal(samples_of(flac, start=1, end=2), samples_of(wav)[RATE : 2 * RATE])


def test_a_wav_whose_recorder_stopped_before_it_wrote_the_length(wav):
    content = wav.read_bytes()
    stale = (
        content[:4]
        + struct.pack("<I", 8036)
        + content[8:40]
        + struct.pack("<I", 8000)
        + content[44:]
    )
    assert_array_equal(samples_of(write(wav.with_name("stale.wav"), stale)), samples_of(wav))
    tagged = content + b"ID3" + bytes(9000)
    assert_array_equal(samples_of(write(wav.with_name("tagged.wav"), tagged)), samples_of(wav))


def test_amr_with_comfort_noise_keeps_its_times(tmp_path):
    rng = np.random.default_rng(0)

    def frames(kind, size, count):
        return b"".join(bytes([kind << 3 | 4]) + rng.bytes(size) for _ in range(count))

    speech, pause = frames(7, 31, count=50), frames(8, 5, count=1) + frames(15, 0, count=24)
    call = write(tmp_path / "call.amr", b"#!AMR\n" + pause + speech + pause + speech + pause)
    assert len(samples_of(call, 8000)) == 3.5 * 8000


def test_damage_in_the_middle_is_named(wav, caplog):
    content = bytearray(encoded(wav, "whole.m4a").read_bytes())
    content[5000:25000] = np.random.default_rng(0).bytes(20000)
    with pytest.raises(UnusableAudio, match="frames are damaged"):
        samples_of(write(wav.with_name("damaged.m4a"), bytes(content)))


def shortened_sphere(values, file_type, coding, sample_bytes):
    """A SPHERE file in shorten's format 2, with no prediction: each value in a Rice code."""

    def rice(value, width):
        return (
            "0" * (value >> width) + "1" + (format(value % 2**width, f"0{width}b") if width else "")
        )

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    # One channel, blocks of 256, no LPC, no running mean, nothing skipped.
    bits = "".join(map(number, (file_type, 1, 256, 0, 0, 0)))
    for block in values.reshape(-1, 256).tolist():
        coded = (rice(2 * x if x >= 0 else -2 * x - 1, 11) for x in block)
        bits += rice(0, 2) + rice(10, 3) + "".join(coded)
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    coding += ",embedded-shorten-v2.00"
    header = (
        f"NIST_1A\n   1024\nsample_count -i {len(values)}\nsample_n_bytes -i {sample_bytes}\n"
        f"channel_count -i 1\nsample_rate -i {RATE}\nsample_byte_format -s2 01\n"
        f"sample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    return header.encode().ljust(1024) + b"ajkg\x02" + int(bits, 2).to_bytes(len(bits) // 8)


def test_shortened_sphere_in_pcm_and_in_mu_law(tmp_path, synthetic_speech):
    pcm = shortened_sphere(synthetic_speech[:25600], 5, "pcm", sample_bytes=2)
    assert_array_equal(
        samples_of(write(tmp_path / "pcm.sph", pcm)) * 32768, synthetic_speech[:25600]
    )

    levels = np.tile(np.arange(128), 2)  # shorten numbers the µ-law codes in order of their values
    mu_law = shortened_sphere(levels, 8, "ulaw", sample_bytes=1)
    segments, steps = np.divmod(levels, 16)
    expected = ((2 * steps + 33) * 2**segments - 33) * 4  # G.711
    assert_array_equal(samples_of(write(tmp_path / "ulaw.sph", mu_law)) * 32768, expected)
    with pytest.raises(UnusableAudio, match="truncated"):
        samples_of(write(tmp_path / "cut.sph", pcm[:-5000]))


def test_a_folder_takes_phone_and_video_files_and_names_what_it_passes_over(wav, tmp_path):
    (tmp_path / "data/s1").mkdir(parents=True)
    for name in ("b.3gp", "c.mov", "d.mkv", "e.avi"):
        encoded(wav, name, CONTAINERS[name[2:]]).rename(tmp_path / "data/s1" / name)
    save(tmp_path / "data/s1/f.gsm", samples_of(wav, 8000), 8000, format="RAW", subtype="GSM610")
    write(tmp_path / "data/s1/notes.txt", "Monday")
    write(tmp_path / "data/spk2gender", "s1 f\n")
    log = svtool("extract-mfcc", tmp_path / "data", tmp_path / "feats.h5")
    assert list(features(tmp_path / "feats.h5")) == [f"s1/{name}" for name in "bcdef"]
    assert "Passed over 1 files" in log and "s1/notes.txt" in log


@pytest.mark.parametrize("name", ["speech.raw", "speech.WAV"])
def test_bare_samples_are_skipped_by_name_or_read_as_the_options_say(
    wav, tmp_path, synthetic_speech, name
):
    write(tmp_path / name, synthetic_speech.astype(">i2").tobytes())
    write(tmp_path / "wav.scp", f"good {wav}\nbare {tmp_path / name}\n")
    extracting = ["extract-mfcc", tmp_path, tmp_path / "feats.h5"]
    log = svtool(*extracting, "--max-skipped=0.5")
    assert "Skipped bare" in log and "--raw-rate" in log
    svtool(*extracting, "--raw-rate", RATE, "--raw-coding=s16be")
    assert_array_equal(*features(tmp_path / "feats.h5").values())


def test_kaldis_archived_wavs_and_a_pipe_that_its_last_program_cuts_short(wav, tmp_path):
    long = save(tmp_path / "long.wav", np.tile(soundfile.read(wav)[0], 10))
    content = wav.read_bytes()
    write(tmp_path / "wavs.ark", b"a " + content + b"b " + content)
    header = content[:4] + bytes(4) + content[8:40] + bytes(4)
    write(tmp_path / "header", header)
    cutting = f"cat {long} | {{ cat {tmp_path}/header; head -c {len(content)} | tail -c +45; }}"
    lines = [
        f"whole {wav}",
        "a wavs.ark:2",
        f"b {tmp_path}/wavs.ark:{len(content) + 4}",
        f"cut {cutting} |",
    ]
    write(tmp_path / "wav.scp", "\n".join(lines))
    svtool("extract-mfcc", tmp_path, tmp_path / "feats.h5", "--allow-commands")
    extracted = features(tmp_path / "feats.h5")
    assert len(extracted) == 4
    for frames in extracted.values():
        assert_allclose(frames, extracted["whole"], atol=0.05)


def test_a_span_shorter_than_a_sample_is_skipped(tmp_path, synthetic_speech):
    save(tmp_path / "stereo.wav", np.column_stack([synthetic_speech] * 2))
    write(tmp_path / "wav.scp", "r stereo.wav\n")
    write(tmp_path / "segments", "a r 1 1.00001\n")
    assert "shorter than one sample" in refusal("extract-mfcc", tmp_path, tmp_path / "feats.h5")


def test_a_playlist_opens_no_other_file_and_no_address(wav, monkeypatch):
    requests = []

    class Recorder(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    monkeypatch.chdir(wav.parent)
    segment = encoded(wav, "segment.ts")
    with http.server.HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        hls = "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:7,\n{}\n#EXT-X-ENDLIST\n"
        address = f"http://127.0.0.1:{server.server_port}/segment.ts"
        for text in (
            f"ffconcat version 1.0\nfile {wav.name}\n",
            hls.format(segment),
            hls.format(address),
        ):
            for name in ("list.m3u8", "list.aac"):
                with pytest.raises(UnusableAudio, match="unreadable"):
                    samples_of(write(wav.with_name(name), text))
        server.shutdown()
    assert not requests


@pytest.mark.parametrize("channels", [1, 6])
def test_decoding_leaves_no_threads_for_the_collector(tmp_path, channels):
    soundfile.write(tmp_path / "a.ogg", np.zeros((RATE, channels)), RATE)
    samples_of(tmp_path / "a.ogg", channel=0)
    gc.disable()  # the command line makes it rare
    try:
        before = len(os.listdir("/proc/self/task"))
        for _ in range(5):
            samples_of(tmp_path / "a.ogg", channel=0)
        assert len(os.listdir("/proc/self/task")) <= before
    finally:
        gc.enable()
