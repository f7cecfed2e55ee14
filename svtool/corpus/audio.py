"""The one audio reader: any file to blocks of float32 samples, of one channel, at one rate."""

import hashlib
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO, cast

import numpy as np
import soundfile
import xxhash

from svtool import limits
from svtool.arrays import Floats
from svtool.corpus.channels import MIX, Channel, mixing_weights
from svtool.corpus.opening import open_plain, open_sound
from svtool.corpus.options import RawFormat
from svtool.corpus.sources import open_bytes
from svtool.errors import SvtoolError, UnusableAudio

BLOCK_SAMPLES = 1 << 19  # of all channels together
KEPT_SECONDS = 360  # a shorter utterance may be held in memory
OVERSHOOT_SECONDS = 0.5  # Kaldi lets a segment end this far past its recording
LOWEST_SAMPLE_RATE = 1000
LOUDEST_SAMPLE = 2.0**31  # float files are sometimes scaled as integers, but never beyond
INT16_TO_FLOAT = np.float32(2**-15)

GUESSED_SECONDS = 1.0  # of a recording whose header gives no length
SHORTEST_SECONDS = 0.01


@dataclass(frozen=True)
class Audio:
    """Where an utterance's samples are.

    Attributes:
        location: A path, perhaps with the offset of a WAV in it (`a.ark:12`); or, with `command`,
            a shell command that writes the audio.
        command: Whether `location` is a command.
        channel: An index from 0; MIX; or None, to mix the channels only if they are one voice.
        start: Seconds from the start of the recording.
        end: Seconds from the start of the recording, or None for its end.
        raw: The form of its samples, should it have no header.
    """

    location: str
    command: bool = False
    channel: Channel = None
    start: float = 0.0
    end: float | None = None
    raw: RawFormat | None = None


def _check_header(sound: soundfile.SoundFile) -> None:
    plausible_rate = LOWEST_SAMPLE_RATE <= sound.samplerate <= limits.SAMPLE_RATE
    if not plausible_rate or sound.channels > limits.CHANNELS:
        raise UnusableAudio(f"its header claims {sound.channels} channels at {sound.samplerate} Hz")
    if sound.frames > limits.RECORDING_SECONDS * sound.samplerate:
        raise UnusableAudio(
            f"its header claims more than the limit of {limits.RECORDING_HOURS} hours"
        )


@contextmanager
def _as_unusable() -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise UnusableAudio(f"unreadable or truncated: {error.error_string.rstrip('.')}") from error
    except OSError as error:
        raise UnusableAudio(f"unreadable: {error.strerror}") from error


@contextmanager
def open_file(
    file: BinaryIO, name: str, raw: RawFormat | None = None
) -> Iterator[soundfile.SoundFile]:
    """Opens the recording that an unbuffered file holds.

    Raises:
        UnusableAudio: If it cannot be opened, or if a read inside the `with` block fails.
    """
    with _as_unusable(), ExitStack() as cleanup:
        sound = cleanup.enter_context(open_sound(file, name, raw, cleanup))
        _check_header(sound)
        yield sound


@contextmanager
def open_recording(audio: Audio) -> Iterator[soundfile.SoundFile]:
    """`open_file` of the whole recording that holds this audio, running its command if it has one."""
    with (
        _as_unusable(),
        open_bytes(audio.location, audio.command) as file,
        open_file(file, audio.location, audio.raw) as sound,
    ):
        yield sound


def _sample_span(sound: soundfile.SoundFile, audio: Audio) -> tuple[int, int]:
    """The utterance's first sample, and the one after its last."""
    if not sound.frames:
        raise UnusableAudio("empty: it has no samples")
    seconds = sound.frames / sound.samplerate
    ends_too_late = audio.end is not None and audio.end > seconds + OVERSHOOT_SECONDS
    if round(audio.start * sound.samplerate) >= sound.frames or ends_too_late:
        raise UnusableAudio(f"its time span lies past the end of the recording, at {seconds:.2f} s")
    first = round(audio.start * sound.samplerate)
    if audio.end is None:
        return first, sound.frames
    end = min(round(audio.end * sound.samplerate), sound.frames)
    if end <= first:
        raise UnusableAudio("empty: its time span is shorter than one sample")
    return first, end


def _multichannel_blocks(sound: soundfile.SoundFile, first: int, end: int) -> Iterator[Floats]:
    """The samples from `first` up to `end`, in blocks of shape (samples, channels)."""
    sound.seek(first)
    block_length = BLOCK_SAMPLES // sound.channels
    for start in range(first, end, block_length):
        wanted = min(block_length, end - start)
        if sound.subtype == "PCM_16":  # libsndfile's own conversion is several times slower
            block = sound.read(wanted, "int16", always_2d=True) * INT16_TO_FLOAT
        else:
            block = sound.read(wanted, "float32", always_2d=True)
            require_finite(block)
        yield block
        if len(block) < wanted:
            raise UnusableAudio("truncated: it ends before the length in its header")


def _one_channel(sound: soundfile.SoundFile, first: int, end: int, index: int) -> Iterator[Floats]:
    if index >= sound.channels:
        raise UnusableAudio(f"it has {sound.channels} channels, so no channel {index + 1}")
    blocks = _multichannel_blocks(sound, first, end)
    return (np.ascontiguousarray(block[:, index]) for block in blocks)


def _mixed_channels(
    sound: soundfile.SoundFile, first: int, end: int, audio: Audio
) -> Iterator[Floats]:
    """Reads the span twice: once to weigh the channels, and once to mix them."""
    weights = mixing_weights(
        _multichannel_blocks(sound, first, end), sound.samplerate, force=audio.channel == MIX
    )
    if weights is None:
        raise SvtoolError(
            f"{audio.location} has different sound on its {sound.channels} channels, like the "
            "sides of a call.\nChoose with --channel: 1, 2, each (as its own utterance) or mix."
        )
    return (block @ weights for block in _multichannel_blocks(sound, first, end))


def require_finite(samples: Floats) -> None:
    """Refuses samples that are NaN, infinite or too large to be sound."""
    # Every comparison with NaN is false.
    if samples.size and not -LOUDEST_SAMPLE <= samples.min() <= samples.max() <= LOUDEST_SAMPLE:
        raise UnusableAudio("it has samples that are NaN or infinite")


def resampled(blocks: Iterable[Floats], source_rate: float, rate: float) -> Iterator[Floats]:
    """Consecutive float32 blocks of one channel, converted from `source_rate` to `rate`."""
    if source_rate == rate:
        yield from blocks
        return
    import soxr

    stream = soxr.ResampleStream(source_rate, rate, 1, dtype="float32")
    # The filter's tail joins the last block: every later step would pay for a tiny one of its own.
    nothing = latest = np.empty(0, np.float32)
    for block in blocks:
        if len(latest):
            yield latest
        latest = stream.resample_chunk(block)
    yield np.concatenate([latest, stream.resample_chunk(nothing, last=True)])


def read_blocks(sound: soundfile.SoundFile, audio: Audio, rate: int) -> Iterator[Floats]:
    """An utterance's samples, as one channel.

    Args:
        sound: The recording, from `open_recording`.
        audio: The channel and time span to read.
        rate: The sample rate to convert to, in Hz.

    Returns:
        Consecutive float32 blocks of shape (samples,), in which full scale is 1.
    """
    first, end = _sample_span(sound, audio)
    if isinstance(audio.channel, int):
        mono = _one_channel(sound, first, end, audio.channel)
    elif sound.channels == 1:
        mono = _one_channel(sound, first, end, index=0)
    else:
        mono = _mixed_channels(sound, first, end, audio)
    return resampled(mono, sound.samplerate, rate)


def is_short(sound: soundfile.SoundFile, audio: Audio) -> bool:
    """Whether the utterance's samples may be kept in memory."""
    first, end = _sample_span(sound, audio)
    return end - first < KEPT_SECONDS * sound.samplerate


def _stated_seconds(audio: Audio) -> float:
    """Of the whole recording, from its header alone; or 0. No command is run."""
    if audio.command:
        return 0
    with suppress(UnusableAudio, OSError), open_bytes(audio.location, is_command=False) as file:
        if (plain := open_plain(file)) is not None:
            with plain:
                return plain.frames / plain.samplerate

        from svtool.corpus.decoding import stated_seconds

        return stated_seconds(file)
    return 0


def exact_end(audio: Audio) -> float | None:
    """The end of the utterance in seconds, to the next millisecond. None for a command or a bad file."""
    if audio.end is not None or audio.command:
        return audio.end
    with suppress(UnusableAudio), open_recording(audio) as sound:
        return math.ceil(1000 * sound.frames / sound.samplerate) / 1000
    return None


def recording_hash(audio: Audio) -> int:
    """A hash of the file that holds the utterance, whatever its name; or of the command's text."""
    if audio.command:
        return xxhash.xxh3_64_intdigest(os.fsencode(audio.location))
    with open_bytes(audio.location, is_command=False) as file:
        file.seek(0)
        return int(hashlib.file_digest(cast(Any, file), cast(Any, xxhash.xxh3_64)).hexdigest(), 16)


def duration(audio: Audio) -> float:
    """About how many seconds an utterance lasts: from its time span, its header or a guess."""
    if audio.end is not None:
        return audio.end - audio.start
    end = min(_stated_seconds(audio) or GUESSED_SECONDS, limits.RECORDING_SECONDS)
    return max(end - audio.start, SHORTEST_SECONDS)
