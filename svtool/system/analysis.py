"""Running several front ends on one recording."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats
from svtool.corpus.signal import Signal
from svtool.frontend.features import Frontend
from svtool.frontend.options import FrontendOptions


@dataclass(frozen=True)
class Analysis:
    """What the front ends made of one recording.

    Attributes:
        features: Each front end's: (voiced frames, its dimension).
        speech_seconds: The net speech, as the first front end found it.
        quality: A record of `QUALITY`, where it was measured.
    """

    features: Sequence[Floats]
    speech_seconds: float
    quality: np.void | None = None

    @property
    def nbytes(self) -> int:
        return sum(frames.nbytes for frames in self.features)


class Frontends:
    """The front ends of a system's members, or the one of a single stage.

    Attributes:
        rate: The highest sample rate among them, at which audio is read.
        top_frequency: The highest frequency that any of them uses, in Hz.
    """

    def __init__(self, options: Iterable[FrontendOptions]) -> None:
        self._frontends = [Frontend(each) for each in options]
        self._first_alike = [
            [frontend.shares_voiced_features(other) for other in self._frontends].index(True)
            for frontend in self._frontends
        ]
        self.rate = max(frontend.options.sample_frequency for frontend in self._frontends)
        self.top_frequency = max(frontend.options.top_frequency for frontend in self._frontends)

    def analyse(self, signal: Signal) -> Analysis:
        """Raises `UnusableAudio` if any front end finds no voiced frame."""
        features: list[Floats] = []
        for frontend, alike in zip(self._frontends, self._first_alike, strict=True):
            if alike < len(features):
                features.append(features[alike].copy())
            else:
                blocks = signal.blocks(frontend.options.sample_frequency)
                features.append(frontend.voiced_features(blocks))
        for frontend, frames in zip(self._frontends, features, strict=True):
            frontend.normalise(frames)
        return Analysis(features, self._frontends[0].seconds(features[0]))
