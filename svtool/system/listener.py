"""What stands in front of every system: the speech detector, and the measures of quality."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from svtool.arrays import Floats
from svtool.corpus.signal import Signal
from svtool.errors import UnusableAudio
from svtool.frontend import silero
from svtool.frontend.quality import measure_quality
from svtool.frontend.quality_record import QUALITY_RATE
from svtool.frontend.speech import cut, find_speech
from svtool.system.analysis import Analysis, Frontends
from svtool.system.options import TELEPHONE, TELEPHONE_RATE, WIDE, ListeningSettings


def speech_of(signal: Signal, spans: Floats, keep: bool = True) -> Signal:
    """The spans end to end. By default they are kept in memory, being smaller than a system's features."""
    return signal.through(partial(cut, spans=spans, rate=signal.rate), keep)


def in_band(speech: Signal, band: str) -> Signal:
    """The speech as a band's branch hears it. A member must hear no more than it was trained on."""
    return speech if band == WIDE else speech.at(min(speech.rate, TELEPHONE_RATE))


def spans_of(signal: Signal, settings: ListeningSettings) -> Floats:
    """Where the signal holds speech: (spans, 2), in seconds."""
    return find_speech(signal.blocks(silero.RATE), settings)


def quality_of(speech: Signal) -> np.void:
    """The record of `QUALITY` of a signal that holds only speech."""
    rate = min(speech.rate, QUALITY_RATE)
    return measure_quality(speech.blocks(rate), rate)


def lack_of_speech(seconds: float, settings: ListeningSettings) -> str:
    """Why a recording with so much speech, which is too little, cannot be used."""
    if not seconds:
        return "it holds no speech"
    return f"it holds too little speech to be evidence: {seconds:.2f} s, of {settings.least_speech:g} s needed"


@dataclass(frozen=True)
class Heard:
    """What a system made of one recording.

    Attributes:
        speech_seconds: Its net speech.
        quality: A record of `QUALITY`.
        wide: The wide-band branch's analysis; None if there is no such branch, band or speech.
        telephone: The telephone branch's.
    """

    speech_seconds: float
    quality: np.void
    wide: Analysis | None = None
    telephone: Analysis | None = None

    @property
    def has_speech(self) -> bool:
        """Whether it has enough to be evidence."""
        return bool(self.wide or self.telephone)


@dataclass(frozen=True)
class Listener:
    """Cuts a recording to its speech, measures that, and runs each branch's front ends on it."""

    settings: ListeningSettings
    wide: Frontends | None
    telephone: Frontends | None

    @property
    def rate(self) -> int:
        """The highest sample rate that it has a use for."""
        rates = [frontends.rate for frontends in (self.wide, self.telephone) if frontends]
        return max(silero.RATE, *rates)

    def speech_of(self, signal: Signal) -> Signal:
        """A recording's speech, end to end."""
        return speech_of(signal, spans_of(signal, self.settings))

    def hear_speech(self, speech: Signal) -> Heard:
        """Too little speech gets no analysis."""
        quality = quality_of(speech)
        is_wide = quality["bandwidth_hz"] >= self.settings.least_wide_band
        try:
            # With no telephone branch, a narrow recording is analysed only to be measured.
            uses_wide = is_wide or not self.telephone
            wide = self.wide.analyse(speech) if self.wide and uses_wide else None
            narrowed = in_band(speech, TELEPHONE)
            telephone = self.telephone.analyse(narrowed) if self.telephone else None
        except UnusableAudio:  # no front end has a frame of it
            return Heard(0.0, quality)
        first = wide or telephone
        assert first is not None
        if first.speech_seconds < self.settings.least_speech:
            return Heard(first.speech_seconds, quality)
        return Heard(first.speech_seconds, quality, wide, telephone)
