"""The one audio reader: any file to blocks of float32 samples, of one channel, at one rate."""

import io
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import soundfile

from svtool import limits
from svtool.arrays import Floats
from svtool.corpus.channels import MIX, mixing_weights
from svtool.corpus.containers import check_length
from svtool.errors import SvtoolError, UnusableAudio

BLOCK_SAMPLES = 1 << 19
KEPT_SECONDS = 360
OVERSHOOT_SECONDS = 0.5  # Kaldi lets a segment end this far past its recording
LOUDEST_SAMPLE = 2.0**31  # float files are sometimes scaled as integers, but never beyond
# What ffmpeg may open. Left to itself, it would follow a playlist to other files.
FFMPEG_FORMATS = "nistsphere,mov,aac,matroska,asf,amr,wav,mp3,ogg,flac,shn,wv,aiff,caf"
FFMPEG_MARKS = (
    b"NIST_1A",
    b"ftyp",
    b"\x1aE\xdf\xa3",
    b"0&\xb2u",
    b"#!AMR",
    b"WAVE",
    b"OggS",
    b"ajkg",
    b"wvpk",
)


@dataclass(frozen=True)
class Audio:
    """Where an utterance's samples are."""

    location: str  # a path or, with `command`, a shell command that writes the audio
    command: bool = False
    channel: int | str | None = None  # from 0; MIX; or None, to mix what is one voice
    start: float = 0.0
    end: float | None = None


class _WithLength(io.FileIO):
    """A streamed WAV as if its length field were all ones, which libsndfile reads to the end."""

    field = 0

    def readinto(self, buffer: Any) -> int:
        position, size = self.tell(), super().readinto(buffer) or 0
        for at in range(max(self.field, position), min(self.field + 4, position + size)):
            memoryview(buffer)[at - position] = 0xFF
        return size


def _run_into(output: IO[bytes], command: list[str], what: str) -> Path:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())[-300:]
        raise UnusableAudio(f"{what} failed with status {done.returncode}: {said}")
    return Path(output.name)


def _decode_with_ffmpeg(path: Path, output: IO[bytes], refusal: str) -> Path:
    with path.open("rb") as file:
        start = file.read(16)
    if not any(mark in start for mark in FFMPEG_MARKS) and path.suffix.lower() != ".aac":
        raise UnusableAudio(f"unreadable: {refusal}")
    if not shutil.which("ffmpeg"):
        raise UnusableAudio(
            "this format needs the ffmpeg program, which is not on PATH. Install it"
        )
    source = [
        "-protocol_whitelist",
        "file",
        "-format_whitelist",
        FFMPEG_FORMATS,
        "-i",
        f"file:{path}",
    ]
    # AU has no limit of 4 GB, and its header may leave the length open.
    target = [
        "-map",
        "0:a:0",
        "-t",
        str(limits.RECORDING_HOURS * 3600 + 1),
        "-c:a",
        "pcm_f32be",
        "-f",
        "au",
        "-",
    ]
    return _run_into(
        output, ["ffmpeg", "-nostdin", "-v", "error", "-xerror", *source, *target], "ffmpeg"
    )


def _scratch(cleanup: ExitStack) -> IO[bytes]:
    return cleanup.enter_context(tempfile.NamedTemporaryFile())


def _open(path: Path, cleanup: ExitStack) -> soundfile.SoundFile:
    if (field := check_length(path)) is not None:
        streamed = cleanup.enter_context(_WithLength(path))
        streamed.field = field
        return soundfile.SoundFile(streamed)
    try:
        return soundfile.SoundFile(path)
    except soundfile.LibsndfileError as refusal:
        scratch = _scratch(cleanup)
        return soundfile.SoundFile(
            _decode_with_ffmpeg(path, scratch, refusal.error_string.rstrip("."))
        )


@contextmanager
def open_recording(audio: Audio) -> Iterator[soundfile.SoundFile]:
    """The recording, ready to seek in. Inside the block, a read that fails makes it unusable."""
    try:
        with ExitStack() as cleanup:
            path = Path(audio.location)
            if audio.command:
                scratch = _scratch(cleanup)
                path = _run_into(
                    scratch, ["bash", "-o", "pipefail", "-c", audio.location], "its command"
                )
            sound = cleanup.enter_context(_open(path, cleanup))
            if (
                not 1000 <= sound.samplerate <= limits.SAMPLE_RATE
                or sound.channels > limits.CHANNELS
            ):
                raise UnusableAudio(
                    f"its header claims {sound.channels} channels at {sound.samplerate} Hz"
                )
            if sound.frames > limits.RECORDING_HOURS * 3600 * sound.samplerate:
                raise UnusableAudio(
                    f"its header claims more than the limit of {limits.RECORDING_HOURS} hours"
                )
            yield sound
    except soundfile.LibsndfileError as error:
        raise UnusableAudio(f"unreadable or truncated: {error.error_string.rstrip('.')}") from error
    except OSError as error:
        raise UnusableAudio(f"unreadable: {error.strerror}") from error


def _span(sound: soundfile.SoundFile, audio: Audio) -> tuple[int, int]:
    rate, seconds = sound.samplerate, sound.frames / sound.samplerate
    if not sound.frames:
        raise UnusableAudio("empty: it has no samples")
    if audio.start >= seconds or (audio.end or 0) > seconds + OVERSHOOT_SECONDS:
        raise UnusableAudio(f"its time span lies past the end of the recording, at {seconds:.2f} s")
    end = sound.frames if audio.end is None else min(round(audio.end * rate), sound.frames)
    return round(audio.start * rate), end


def _blocks(sound: soundfile.SoundFile, first: int, end: int) -> Iterator[Floats]:
    """(samples, channels) at a time."""
    if sound.seekable():
        sound.seek(first)
    elif first:  # GSM and some ADPCM codecs
        sound.read(first, "int16")
    for start in range(first, end, step := BLOCK_SAMPLES // sound.channels):
        wanted = min(step, end - start)
        if sound.subtype == "PCM_16":  # libsndfile's own conversion is several times slower
            block = sound.read(wanted, "int16", always_2d=True) * np.float32(2**-15)
        else:
            block = sound.read(wanted, "float32", always_2d=True)
            require_finite(block)
        yield block
        if len(block) < wanted:
            if sound.format == "MP3":  # its length is an estimate
                return
            raise UnusableAudio("truncated: it ends before the length in its header")


def require_finite(samples: Floats) -> None:
    if samples.size and not -LOUDEST_SAMPLE <= samples.min() <= samples.max() <= LOUDEST_SAMPLE:
        raise UnusableAudio("it has samples that are NaN or infinite")


def resampled(blocks: Iterable[Floats], source_rate: float, rate: float) -> Iterator[Floats]:
    if source_rate == rate:
        yield from blocks
        return
    import soxr

    stream = soxr.ResampleStream(source_rate, rate, 1, dtype="float32")
    yield from map(stream.resample_chunk, blocks)
    yield stream.resample_chunk(np.empty(0, np.float32), last=True)


def read_blocks(sound: soundfile.SoundFile, audio: Audio, rate: int) -> Iterator[Floats]:
    """The utterance's samples, as one channel at `rate`."""
    first, end = _span(sound, audio)
    if isinstance(audio.channel, int) and audio.channel >= sound.channels:
        raise UnusableAudio(f"it has {sound.channels} channels, so no channel {audio.channel + 1}")
    if sound.channels == 1 or isinstance(audio.channel, int):
        index = audio.channel if isinstance(audio.channel, int) else 0
        mono = (np.ascontiguousarray(block[:, index]) for block in _blocks(sound, first, end))
    else:
        weights = mixing_weights(_blocks(sound, first, end), sound.samplerate, audio.channel == MIX)
        if weights is None:
            raise SvtoolError(
                f"{audio.location} has different sound on its {sound.channels} channels, like the "
                "sides of a call.\nChoose with --channel: 1, 2, each (as its own utterance) or mix."
            )
        mono = (block @ weights for block in _blocks(sound, first, end))
    return resampled(mono, sound.samplerate, rate)


def is_short(sound: soundfile.SoundFile, audio: Audio) -> bool:
    """Whether the utterance's samples may be kept in memory."""
    first, end = _span(sound, audio)
    return end - first < KEPT_SECONDS * sound.samplerate


def replayable(
    sound: soundfile.SoundFile, audio: Audio, rate: int
) -> Callable[[], Iterable[Floats]]:
    """`read_blocks` for several passes: a short utterance is decoded once, a long one each time."""
    if is_short(sound, audio):
        blocks = list(read_blocks(sound, audio, rate))
        return lambda: blocks
    return lambda: read_blocks(sound, audio, rate)


def measure(audio: Audio) -> tuple[float, int]:
    """Seconds and sample rate, without decoding. If libsndfile cannot say: a guess, and 0."""
    seconds, rate = 1.0, 0
    if not audio.command and os.path.isfile(audio.location):
        try:
            with soundfile.SoundFile(audio.location) as sound:
                seconds, rate = sound.frames / sound.samplerate, sound.samplerate
        except soundfile.LibsndfileError:
            usual_bytes_per_second = 32_000 if audio.location.lower().endswith(".wav") else 8000
            seconds = os.path.getsize(audio.location) / usual_bytes_per_second
    end = min(seconds, limits.RECORDING_HOURS * 3600) if audio.end is None else audio.end
    return max(end - audio.start, 0.01), rate


def duration(audio: Audio) -> float:
    return measure(audio)[0] if audio.end is None else audio.end - audio.start
