"""A whole front end: samples in, the normalised features of the voiced frames out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pkgutil import resolve_name
from typing import Protocol

import numpy as np

from svtool.arrays import Flags, Floats
from svtool.compute.threads import thread_map
from svtool.errors import UnusableAudio
from svtool.frontend import normalise
from svtool.frontend.energy_detectors import audible_frames
from svtool.frontend.framing import stretches
from svtool.frontend.options import FEATURE_EXTRACTORS, SPEECH_DETECTORS, FrontendOptions

MAPPED_BYTES = 33 << 20  # malloc maps a block this large, and can then grow it without a copy
CHEAPLY_COPIED_BYTES = 1 << 20


class FeatureExtractor(Protocol):
    """What --features chooses: frames, from samples. It is made from the `FrontendOptions`.

    Attributes:
        dimension: The features of a frame, before derivatives are appended.
        gain_columns: Each run of features to which a recording's gain adds one constant.
    """

    dimension: int
    gain_columns: list[slice]

    def __call__(self, samples: Floats) -> tuple[Floats, Floats]:
        """Analyses every whole frame of some float32 samples. Threads call it side by side.

        Returns:
            The features (frames, dimension), and Kaldi's log energy of each frame (frames,).
        """


class SpeechDetector(Protocol):
    """What --vad chooses: which times hold speech.

    One is made from the `FrontendOptions` for each recording.
    """

    def listen(self, samples: Floats) -> None:
        """Hears the recording's next block of samples."""

    def voiced(self, log_energies: Floats) -> Flags:
        """After the last block: which of the frames with these log energies hold speech."""


def _with_room(buffer: Floats, rows: int) -> Floats:
    """The buffer, or a copy of it, with at least so many rows."""
    if rows <= len(buffer):
        return buffer
    if buffer.nbytes >= MAPPED_BYTES:
        buffer.resize((rows, buffer.shape[1]), refcheck=False)
        return buffer
    if buffer.nbytes > CHEAPLY_COPIED_BYTES:
        # It will grow again, so have it mapped. Pages that are never written take no memory.
        rows = max(rows, MAPPED_BYTES // buffer[0].nbytes + 1)
    larger = np.empty((rows, buffer.shape[1]), np.float32)
    larger[: len(buffer)] = buffer
    return larger


def _overheard(blocks: Iterable[Floats], detector: SpeechDetector) -> Iterator[Floats]:
    for block in blocks:
        detector.listen(block)
        yield block


class Frontend:
    """A feature extractor, a speech detector, derivatives and a normalisation.

    Attributes:
        dimension: The features of a frame, derivatives included.
    """

    def __init__(self, options: FrontendOptions) -> None:
        self.options = options
        extractor_class = resolve_name(FEATURE_EXTRACTORS[options.features])
        self._extractor: FeatureExtractor = extractor_class(options)
        self._new_detector: Callable[[FrontendOptions], SpeechDetector] = resolve_name(
            SPEECH_DETECTORS[options.vad]
        )
        self._delta_filters = normalise.delta_filters(options.delta_order, options.delta_window)
        self.dimension = self._extractor.dimension * (options.delta_order + 1)

    def __call__(self, blocks: Iterable[Floats]) -> Floats:
        """The features of a recording: (voiced frames, dimension).

        Args:
            blocks: Consecutive float32 samples at the options' rate, with a full scale of 1.

        Raises:
            UnusableAudio: No frame is voiced.
        """
        features = self.voiced_features(blocks)
        self.normalise(features)
        return features

    def voiced_features(self, blocks: Iterable[Floats]) -> Floats:
        """The features before `normalise`. A sliding mean, which needs every frame, is already gone."""
        options = self.options
        detector = self._new_detector(options)
        # One buffer grows, is worked on in place and shrinks, so a long recording is never held
        # twice. A sliding mean writes a window behind where it reads, and needs those spare rows.
        spare_rows = options.cmn_window if options.cmn == "sliding" else 0
        features, log_energies = self._static_features(_overheard(blocks, detector), spare_rows)
        if not audible_frames(log_energies, options).any():
            raise UnusableAudio("no voiced frame: it is silent")
        voiced = detector.voiced(log_energies)
        if not voiced.any():
            raise UnusableAudio("no voiced frame: it holds no speech")

        frames = slice(spare_rows, spare_rows + len(voiced))
        normalise.fill_deltas(features[frames], self._delta_filters)
        if options.cmn == "sliding":
            normalise.normalise_sliding(
                features[frames], voiced, options.cmn_window, options.norm_vars, out=features
            )
        else:
            normalise.keep_voiced(features, voiced)
        features.resize((np.count_nonzero(voiced), self.dimension), refcheck=False)
        return features

    def normalise(self, features: Floats) -> None:
        """Makes `voiced_features` into the features, in place."""
        options = self.options
        if options.cmn == "utterance":
            normalise.normalise_utterance(features, options.norm_vars)
        elif options.cmn == "gain":
            normalise.remove_gain(features, self._extractor.gain_columns)
        elif options.cmn == "warp":
            normalise.warp(features, options.cmn_window)

    def shares_voiced_features(self, other: "Frontend") -> bool:
        """Whether the two differ only in `normalise`."""
        own, others = self.options, other.options
        if "sliding" in (own.cmn, others.cmn):
            return own == others
        return replace(own, cmn=others.cmn, norm_vars=others.norm_vars) == others

    def _static_features(self, blocks: Iterable[Floats], spare_rows: int) -> tuple[Floats, Floats]:
        """A buffer with every frame's features after the spare rows, and their log energies."""
        buffer = np.empty((0, self.dimension), np.float32)
        filled = spare_rows
        log_energies = []
        for static, energies in thread_map(self._extractor, stretches(blocks, self.options)):
            buffer = _with_room(buffer, filled + len(static))
            buffer[filled : filled + len(static), : self._extractor.dimension] = static
            filled += len(static)
            log_energies.append(energies)
        if not log_energies:
            raise UnusableAudio(f"shorter than one frame of {self.options.frame_length:g} ms")
        return buffer, np.concatenate(log_energies)

    def seconds(self, features: Floats) -> float:
        """The net speech that these features stand for."""
        return len(features) * self.options.shift_samples / self.options.sample_frequency
