"""From a recording that a user names, or gives as an array, to a system's embedding of it."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool import limits
from svtool.arrays import Floats, slices
from svtool.compute.threads import thread_map, using_threads
from svtool.corpus import audio
from svtool.corpus.channels import EACH, parse_channel
from svtool.corpus.signal import Signal
from svtool.errors import SvtoolError, UnusableAudio
from svtool.paths import PathLike
from svtool.system.embeddings import Embeddings
from svtool.system.listener import Heard, Listener, lack_of_speech
from svtool.system.model import System

# A path, perhaps as `file:channel@start-end`; or one channel's samples with their rate.
Recording = PathLike | tuple[np.ndarray, int]

SPECIFIER = re.compile(
    r"(?P<file>.+?)(?::(?P<channel>\w+))?(?:@(?P<start>\d+\.?\d*)?-(?P<end>\d+\.?\d*)?)?", re.DOTALL
)
RECORDINGS_PER_BLOCK = 64


@dataclass(frozen=True)
class RecordingFacts:
    """What was used of a recording.

    Attributes:
        path: None for an array.
        sha256: Of the whole file, or of the array's bytes.
        channel: Counted from 1.
        narrow_band: Whether its speech has no more than a telephone's band, whatever its rate.
        snr_db: Its loud frames over its quiet ones.
        decay_seconds: A blind measure of reverberation. Dry speech has about 0.1.
        distance: From the training population, where 1 is usual. None if the system cannot tell.
        outside_calibration: How it compares with every recording that the calibration has seen.
    """

    path: str | None
    sha256: str
    channel: int | str | None
    start: float
    end: float | None
    sample_rate: int
    speech_seconds: float
    narrow_band: bool
    bandwidth_hz: float
    snr_db: float
    decay_seconds: float
    distance: float | None = None
    outside_calibration: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """What a message calls it."""
        return self.path or "an array"


def parse_recording(text: PathLike, channel: str | None = None) -> audio.Audio:
    """The file, channel and span that `file:channel@start-end` names.

    A file's name is taken as it stands if it exists, so a `:` or an `@` in it does no harm.
    `channel` applies if the text names none.
    """
    file, start, end = os.fspath(text), 0.0, None
    parts = SPECIFIER.fullmatch(file)
    if parts and not os.path.exists(file) and os.path.exists(parts["file"]):
        file = parts["file"]
        channel = parts["channel"] or channel
        start = float(parts["start"] or 0)
        end = float(parts["end"]) if parts["end"] else None
    if end is not None and end <= start:
        raise SvtoolError(f"{text}: the time span must end after it starts.")
    side = parse_channel(channel)
    if side == EACH:
        raise SvtoolError(f"{text}: a recording here holds one speaker, so name one channel.")
    return audio.Audio(file, channel=side, start=start, end=end)


def _float_samples(recording: object) -> tuple[Floats, int]:
    if (
        not isinstance(recording, tuple)
        or np.ndim(recording[0]) != 1
        or not 1000 <= recording[1] <= limits.SAMPLE_RATE
    ):
        raise SvtoolError(
            "Give an array as (samples, rate), with the samples of one channel and the rate in Hz."
        )
    samples = np.asarray(recording[0])
    if samples.dtype.kind == "u":
        raise SvtoolError("Samples are floats with a full scale of 1, or signed integers.")
    scale = 2.0 ** (1 - 8 * samples.itemsize) if samples.dtype.kind == "i" else 1
    audio.require_finite(samples)
    return (samples * scale).astype(np.float32), int(recording[1])


def hear_one(
    listener: Listener, recording: Recording, channel: str | None
) -> tuple[Heard, RecordingFacts]:
    """What the listener makes of a recording. One with too little speech is refused."""
    place = audio.Audio("")
    try:
        if isinstance(recording, str | os.PathLike):
            place = parse_recording(recording, channel)
            with audio.open_recording(place) as sound, open(place.location, "rb") as file:
                rate = sound.samplerate
                heard = listener.hear(Signal.of_file(sound, place, listener.rate))
                digest = hashlib.file_digest(file, "sha256")
        else:
            samples, rate = _float_samples(recording)
            heard = listener.hear(Signal.of_array(samples, rate).at(min(rate, listener.rate)))
            digest = hashlib.sha256(recording[0].tobytes())
        if not heard.has_speech:
            raise UnusableAudio(lack_of_speech(heard.speech_seconds, listener.settings))
    except UnusableAudio as reason:
        raise SvtoolError(f"Cannot use {place.location or 'the array'}: {reason}.") from reason
    bandwidth = float(heard.quality["bandwidth_hz"])
    return heard, RecordingFacts(
        path=place.location or None,
        sha256=digest.hexdigest(),
        channel=place.channel + 1 if isinstance(place.channel, int) else place.channel,
        start=place.start,
        end=place.end,
        sample_rate=rate,
        speech_seconds=heard.speech_seconds,
        narrow_band=bandwidth < listener.settings.least_wide_band,
        bandwidth_hz=bandwidth,
        snr_db=round(float(heard.quality["snr_db"]), 1),
        decay_seconds=round(float(heard.quality["decay_seconds"]), 2),
    )


def hear(
    system: System, recordings: Sequence[Recording], channel: str | None = None
) -> tuple[Embeddings, list[RecordingFacts]]:
    """The system's embedding of each recording, and what was used of it.

    Args:
        channel: Of the recordings that name none.

    Raises:
        SvtoolError: A recording has too little speech, or a band that the system has no branch for.
    """
    if not len(recordings):
        raise SvtoolError("No recording was given.")
    listener = system.listener
    embeddings, facts = [], []
    with using_threads(None):
        for block in slices(len(recordings), RECORDINGS_PER_BLOCK):
            heard = list(thread_map(lambda r: hear_one(listener, r, channel), recordings[block]))
            embeddings.append(system.embed([recording for recording, _ in heard]))
            facts += [recording_facts for _, recording_facts in heard]
    system.require_branch_for([recording.name for recording in facts if recording.narrow_band])
    return Embeddings.join(embeddings), facts
