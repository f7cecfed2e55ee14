"""The forms in which a caller may give a recording, and opening each of them as a signal."""

import hashlib
import io
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import IO, Any, cast

import numpy as np
import soundfile
from numpy.typing import ArrayLike

from svtool import limits
from svtool.arrays import Floats
from svtool.corpus import audio
from svtool.corpus.channels import EACH, parse_channel
from svtool.corpus.signal import Signal
from svtool.corpus.sources import temporary_file
from svtool.corpus.specifiers import Selection, parse_specifier
from svtool.errors import SvtoolError, UnusableAudio
from svtool.frontend.speech import cut
from svtool.paths import PathLike

# A path, perhaps with a channel and spans; a file's bytes, or an open file; samples with their rate;
# or a voiceprint from `embed`.
Recording = PathLike | bytes | IO[bytes] | tuple[ArrayLike, float] | np.ndarray
Recordings = Recording | Sequence[Recording]

INTEGER_BITS = (16, 24, 32, 64)  # of the samples that a wide integer array may hold


@dataclass(frozen=True)
class Source:
    """An open recording.

    Attributes:
        signal: Of the selected channel and spans, end to end.
        sha256: Of the whole file, or of an array's bytes.
    """

    signal: Signal
    selection: Selection
    sample_rate: int
    sha256: str


def is_path(recording: object) -> bool:
    return isinstance(recording, str | os.PathLike)


def _is_content(recording: object) -> bool:
    return isinstance(recording, bytes | bytearray | memoryview) or hasattr(recording, "read")


def _has_rate(recording: object) -> bool:
    """Whether it is samples and their rate, in soundfile's order or in SciPy's."""
    is_pair = isinstance(recording, tuple | list) and len(recording) == 2
    return is_pair and sum(isinstance(part, Real) for part in cast(tuple, recording)) == 1


def is_voiceprint(recording: Any) -> bool:
    """Whether it is a bare row of numbers, as `embed` gives."""
    if is_path(recording) or _is_content(recording) or _has_rate(recording):
        return False
    return hasattr(recording, "__len__") and isinstance(next(iter(recording), None), Real)


def is_one(recordings: Recordings) -> bool:
    """Whether it is one recording, and not several."""
    is_audio = is_path(recordings) or _is_content(recordings) or _has_rate(recordings)
    return is_audio or not hasattr(recordings, "__iter__") or is_voiceprint(recordings)


def named(recordings: Recordings, name: str) -> dict[str, Recording]:
    """One recording or several, each under what the caller's own code would call it."""
    if is_one(recordings):
        return {name: cast(Recording, recordings)}
    several = cast(Sequence[Recording], recordings)
    return {f"{name}[{index}]": each for index, each in enumerate(several)}


def _at_full_scale(samples: np.ndarray) -> Floats:
    """Floats with a full scale of 1. Integers have that of the narrowest usual type that holds them."""
    if samples.dtype.kind == "f":
        return samples
    if samples.dtype.kind == "u":
        return samples / 2.0 ** (8 * samples.itemsize - 1) - 1
    if samples.dtype.kind != "i":
        raise UnusableAudio("its samples are not numbers")
    peak = max(int(samples.max()) + 1, -int(samples.min()))
    bits = next(bits for bits in INTEGER_BITS if peak <= 2 ** (bits - 1))
    return samples / 2.0 ** (min(bits, 8 * samples.itemsize) - 1)


def _sound_of_array(pair: tuple[Any, Any]) -> tuple[soundfile.SoundFile, str]:
    """Samples as a file in memory, so that their channels are treated as a file's; and their hash."""
    values, rate = reversed(pair) if isinstance(pair[0], Real) else pair
    if not audio.LOWEST_SAMPLE_RATE <= rate <= limits.SAMPLE_RATE:
        raise UnusableAudio(f"{rate} is no sample rate in Hz")
    try:
        given = np.asarray(values)
    except ValueError:
        raise UnusableAudio("its channels differ in length") from None
    if not given.size:
        raise UnusableAudio("empty: it has no samples")
    tracks = np.atleast_2d(given.squeeze())
    if tracks.ndim > 2 or min(tracks.shape) > limits.CHANNELS:
        raise UnusableAudio(f"its shape, {given.shape}, is not that of samples and channels")
    samples = _at_full_scale(tracks if len(tracks) > tracks.shape[1] else tracks.T)
    audio.require_finite(samples)
    content = io.BytesIO(samples.astype(np.float32).tobytes())
    sound = soundfile.SoundFile(content, "r", round(rate), samples.shape[1], "FLOAT", format="RAW")
    return sound, hashlib.sha256(given.tobytes()).hexdigest()


def _copy_content(recording: Any, file: IO[bytes]) -> None:
    """All of an open file, wherever it stands, and it is left standing there."""
    if isinstance(recording, io.TextIOBase):
        raise UnusableAudio("it is open as text. Open it with the mode 'rb'")
    stream = recording if hasattr(recording, "read") else io.BytesIO(recording)
    if not (hasattr(stream, "seekable") and stream.seekable()):
        shutil.copyfileobj(stream, file)
        return
    position = stream.tell()
    stream.seek(0)
    shutil.copyfileobj(stream, file)
    stream.seek(position)


def _sha256(file: Any) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()


def place_of(selection: Selection) -> audio.Audio:
    """From the start of a selection's first span to the end of its last."""
    if selection.spans is None:
        return audio.Audio(selection.file, channel=selection.channel)
    start, end = selection.spans.flat[[0, -1]].tolist()
    return audio.Audio(
        selection.file, False, selection.channel, start, end if end < math.inf else None
    )


def _signal_of(sound: soundfile.SoundFile, selection: Selection, rate: int) -> Signal:
    place = place_of(selection)
    signal = Signal.of_file(sound, place, rate)
    if selection.spans is None or len(selection.spans) == 1:
        return signal
    seconds = sound.frames / sound.samplerate
    if selection.spans[-1, 0] >= seconds:
        raise UnusableAudio(f"its time span lies past the end of the recording, at {seconds:.2f} s")
    spans = selection.spans.clip(max=seconds) - place.start
    return signal.through(partial(cut, spans=spans, rate=signal.rate))


@contextmanager
def opened(recording: Recording, name: str, channel: str | None, rate: int) -> Iterator[Source]:
    """A recording that is audio, at `rate` or at its own if that is lower.

    Args:
        name: What messages call one that has no path.
        channel: Of one that names none.
    """
    selection = Selection(name, parse_channel(channel))
    with ExitStack() as stack:
        if isinstance(recording, str | os.PathLike):
            selection = parse_specifier(recording, channel)
            sound = stack.enter_context(audio.open_recording(place_of(selection)))
            digest = _sha256(stack.enter_context(open(selection.file, "rb")))
        elif _is_content(recording):
            file = stack.enter_context(temporary_file())
            _copy_content(recording, file)
            digest = _sha256(file)
            sound = stack.enter_context(audio.open_file(file, name))
        elif _has_rate(recording):
            sound, digest = _sound_of_array(cast(tuple, recording))
            stack.enter_context(sound)
            selection = selection if sound.channels > 1 else Selection(name)
        else:
            raise UnusableAudio("it is not a path, bytes, an open file or (samples, rate)")
        if selection.channel == EACH:
            raise SvtoolError(
                f"{selection.file}: a recording here is of one speaker, so name one channel."
            )
        yield Source(_signal_of(sound, selection, rate), selection, sound.samplerate, digest)
