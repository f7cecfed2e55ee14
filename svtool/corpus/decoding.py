"""The one decoder, FFmpeg's through PyAV, for every recording that is not plain PCM or FLAC."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, groupby
from typing import IO, Any, BinaryIO, NamedTuple

import av
import numpy as np

from svtool import limits
from svtool.arrays import Floats
from svtool.errors import UnrecognisedAudio, UnusableAudio

log = logging.getLogger(__name__)

# Left to itself, FFmpeg would follow a playlist to other files or hosts.
CONTAINERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,eac3,flac,flv,gsm,matroska,mov,mp3,mpeg,mpegts,"
    "nistsphere,ogg,shn,w64,wav,wv"
)
ONLY_THIS_FILE = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
SAMPLES_PER_WRITE = 1 << 16
FULL_SCALES = {"flt": 1, "s16": 2**15, "s32": 2**31}  # of the formats that need no resampler
MOST_DAMAGED_SHARE = 0.01  # of the packets; each becomes silence
TAG_MARKS = (b"ID3", b"TAG")  # between joined MP3s, where they land in a packet


@dataclass(frozen=True)
class Decoded:
    """The form of the samples that `decode` wrote: float32, with the channels interleaved."""

    rate: int
    channels: int


@contextmanager
def _audio_stream(file: BinaryIO, ignore_length: bool = False) -> Iterator[Any]:
    """The file's first audio stream. FFmpeg is given no name, so only content counts."""
    options = ONLY_THIS_FILE | ({"ignore_length": "1"} if ignore_length else {})
    file.seek(0)
    try:
        with av.open(_Nameless(file), "r", container_options=options) as opened:
            if not opened.streams.audio:
                raise UnusableAudio("it has no sound track")
            if opened.streams.audio[0].codec_context is None:
                raise UnusableAudio("unreadable: there is no decoder for its coding")
            yield opened.streams.audio[0]
    except av.FFmpegError as error:
        raise UnrecognisedAudio(f"unreadable: {error.strerror or 'not a known format'}") from error


class _Nameless:
    """A file as PyAV needs it, whose failed seeks are answers and not exceptions."""

    def __init__(self, file: BinaryIO) -> None:
        self.read = file.read
        self.tell = file.tell
        self._file = file

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, OverflowError):  # a damaged header may point anywhere
            return -1


def stated_seconds(file: BinaryIO) -> float:
    """The length that the container states or FFmpeg estimates, or 0."""
    with _audio_stream(file) as stream:
        return (stream.container.duration or 0) / av.time_base


def _frames_and_gaps(stream: Any, name: str) -> Iterator[Any]:
    """The decoded frames. A packet that fails gives its seconds instead, so that times stay right."""
    # PyAV may be built on an FFmpeg that cannot decode the comfort noise in AMR's pauses.
    has_comfort_noise = stream.codec_context.name.startswith("amr")
    packets = damaged = 0
    ends_damaged = False
    for packet in stream.container.demux(stream):
        try:
            frames, is_damaged = packet.decode(), False
        except av.FFmpegError:
            is_tag = any(mark in bytes(packet) for mark in TAG_MARKS)
            frames = [] if is_tag else [float((packet.duration or 0) * stream.time_base)]
            is_damaged = not is_tag and not has_comfort_noise
        if packet.size:  # an empty one flushes the decoder
            packets += 1
            damaged += is_damaged
            ends_damaged = is_damaged
        yield from frames

    if ends_damaged and stream.container.format.name == "wav":  # padding: its length is checked
        damaged -= 1
    elif ends_damaged and damaged == 1:
        raise UnusableAudio("truncated: it ends in the middle of a frame")
    if damaged > MOST_DAMAGED_SHARE * packets:
        raise UnrecognisedAudio(f"unreadable: {damaged:,} of its {packets:,} frames are damaged")
    if damaged:
        log.warning("%s has %d damaged frames, which are read as silence.", name, damaged)


def _without_gaps(frames_and_gaps: Iterator[Any]) -> Iterator[Any]:
    """The frames, with silence for each gap."""
    frame, gap_seconds = None, 0.0
    for item in frames_and_gaps:
        if isinstance(item, float):
            gap_seconds += item
            continue
        frame = item
        if gap_seconds:
            yield _silence(frame, gap_seconds)
            gap_seconds = 0.0
        frame.pts = None
        yield frame
    if frame and gap_seconds:
        yield _silence(frame, gap_seconds)


class _Form(NamedTuple):
    """The names of a frame's sample format and its layout of channels, and its rate."""

    format: str
    layout: str
    rate: int


def _form_of(frame: Any) -> _Form:
    return _Form(frame.format.name, frame.layout.name, frame.sample_rate)


def _joined(frames: Iterator[Any]) -> Iterator[Any]:
    """Frames of one form, as fewer and longer ones."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.time_base = Fraction(1, frame.sample_rate)
        queue.write(frame)
        if queue.samples >= SAMPLES_PER_WRITE:
            yield queue.read()
    if queue.samples:
        yield queue.read()


def _converted(frames: Iterator[Any], layout: Any, rate: int) -> Iterator[Any]:
    resampler = av.AudioResampler("flt", layout, rate, frame_size=SAMPLES_PER_WRITE)
    try:
        for frame in chain(frames, [None]):
            yield from resampler.resample(frame)
    finally:
        # Its filter graph has threads of its own, and only the collector can free it.
        del resampler
        gc.collect()


def _in_one_form(frames: Iterator[Any]) -> Iterator[Any]:
    """Long frames, all at the rate and layout of the first. Those of joined files vary."""
    first = None
    for form, run in groupby(frames, _form_of):
        leader = next(run)
        first = first or leader
        run = chain([leader], run)
        is_like_first = form[1:] == _form_of(first)[1:]
        is_plain = leader.format.packed.name in FULL_SCALES and len(leader.layout.channels) <= 2
        if is_like_first and is_plain:
            yield from _joined(run)
        else:
            yield from _converted(run, first.layout, first.sample_rate)


def _interleaved_floats(frame: Any) -> Floats:
    samples = frame.to_ndarray().T.astype(np.float32, order="C")  # a packed frame is one row
    samples /= FULL_SCALES[frame.format.packed.name]
    return samples


def _silence(like: Any, seconds: float) -> Any:
    samples = max(1, round(min(seconds, limits.RECORDING_SECONDS) * like.sample_rate))
    frame = av.AudioFrame(like.format.name, like.layout.name, samples)
    frame.sample_rate, frame.time_base = like.sample_rate, like.time_base
    for plane in frame.planes:
        plane.update(bytes(plane.buffer_size))
    return frame


def decode(file: BinaryIO, name: str, output: IO[bytes], ignore_length: bool) -> Decoded:
    """Writes all the samples of a file's first audio stream, whatever length it states.

    Args:
        file: Any audio or video file.
        name: What a warning calls it.
        output: Takes the samples.
        ignore_length: For a WAV, take the rest of the file to be samples.
    """
    decoded, seconds = None, 0.0
    with _audio_stream(file, ignore_length) as stream:
        if len(stream.container.streams.audio) > 1:
            log.warning("%s has several sound tracks, and only the first is read.", name)
        for frame in _in_one_form(_without_gaps(_frames_and_gaps(stream, name))):
            decoded = Decoded(frame.sample_rate, len(frame.layout.channels))
            seconds += frame.samples / frame.sample_rate
            if seconds > limits.RECORDING_SECONDS:
                raise UnusableAudio(f"it is over the limit of {limits.RECORDING_HOURS} hours")
            output.write(_interleaved_floats(frame).data)
    if decoded is None:
        raise UnusableAudio("empty: it has no samples")
    return decoded
