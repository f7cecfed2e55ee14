"""Finding the spans of a recording that hold speech, with a trained detector, and cutting them out."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr

from svtool.arrays import Flags, Floats, runs_of
from svtool.frontend import silero
from svtool.frontend.energy_detectors import audible_frames
from svtool.frontend.options import FrontendOptions, SpeechSettings

FADE_SECONDS = 0.01  # at each cut, whose click would otherwise fill the whole band


def _bridged(spans: Floats, gap: float) -> Floats:
    """The spans, with those joined that are no further apart than `gap`."""
    starts, stops = spans.T
    apart = starts[1:] - stops[:-1] > gap
    return np.column_stack([starts[np.append(True, apart)], stops[np.append(apart, True)]])


def speech_spans(probabilities: Floats, settings: SpeechSettings) -> Floats:
    """The start and end of each span of speech, in seconds and in order: (spans, 2).

    Args:
        probabilities: Of speech in each of Silero's chunks. The last span may end after them.
    """
    chunks = []
    for start, stop in runs_of(probabilities >= settings.speech_release):
        sure = np.flatnonzero(probabilities[start:stop] >= settings.speech_threshold)
        if len(sure):
            chunks.append((start + sure[0], stop))
    if not chunks:
        return np.empty((0, 2))
    spans = _bridged(np.array(chunks) * silero.CHUNK / silero.RATE, settings.speech_least_pause)
    spans = spans[spans[:, 1] - spans[:, 0] >= settings.speech_least_span]
    if not len(spans):
        return spans
    widened = spans + np.array([-settings.speech_margin, settings.speech_margin])
    return _bridged(widened.clip(min=0), 0)


def find_speech(blocks: Iterable[Floats], settings: SpeechSettings) -> Floats:
    """`speech_spans` of a recording's consecutive samples, at Silero's rate."""
    network = silero.Silero()
    samples = 0
    for block in blocks:
        network.listen(block)
        samples += len(block)
    return speech_spans(network.probabilities(), settings).clip(max=samples / silero.RATE)


def cut(blocks: Iterable[Floats], spans: Floats, rate: int) -> Iterator[Floats]:
    """The samples inside some spans, end to end. Each span fades in and out.

    Args:
        blocks: A recording's consecutive samples, at `rate`.
        spans: Starts and ends in seconds, in order and apart: (spans, 2).
    """
    edges = np.round(spans * rate).astype(int)
    fade = int(FADE_SECONDS * rate)
    offset = 0  # of the block in the recording
    for block in blocks:
        pieces = []
        for start, stop in edges[(edges[:, 1] > offset) & (edges[:, 0] < offset + len(block))]:
            first, last = max(start, offset), min(stop, offset + len(block))
            piece = block[first - offset : last - offset].copy()
            for faded in (
                np.arange(first, min(last, start + fade)),
                np.arange(max(first, stop - fade), last),
            ):
                from_edge = np.minimum(faded - start, stop - 1 - faded)
                piece[faded - first] *= np.sin(np.pi / 2 * from_edge / fade) ** 2
            pieces.append(piece)
        if pieces:
            yield np.concatenate(pieces)
        offset += len(block)
        if not len(edges) or offset >= edges[-1, 1]:
            return


class TrainedDetector:
    """A `SpeechDetector` that keeps the frames whose centres lie in Silero's spans of speech."""

    def __init__(self, options: FrontendOptions) -> None:
        self._options = options
        self._network = silero.Silero()
        self._resampler = soxr.ResampleStream(options.sample_frequency, silero.RATE, 1)

    def listen(self, samples: Floats) -> None:
        self._network.listen(self._resampler.resample_chunk(samples))

    def voiced(self, log_energies: Floats) -> Flags:
        options = self._options
        self._network.listen(self._resampler.resample_chunk(np.empty(0, np.float32), last=True))
        spans = speech_spans(self._network.probabilities(), options)
        first_centre = (options.frame_samples if options.snip_edges else options.shift_samples) / 2
        centres = first_centre + options.shift_samples * np.arange(len(log_energies))
        edges_passed = np.searchsorted(spans.ravel(), centres / options.sample_frequency)
        return (edges_passed % 2 == 1) & audible_frames(log_energies, options)
