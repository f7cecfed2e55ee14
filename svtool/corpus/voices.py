"""Synthetic voices: a buzzing source through a vocal tract of each speaker's own shape.

A seed's audio depends on the order of the random draws, so moving one changes every recording.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from svtool.arrays import Floats

RATE = 16000
# The first four formants, in Hz, of a few vowel-like sounds.
VOWELS = np.array(
    [
        [300, 2250, 2950, 3700],
        [450, 1950, 2600, 3650],
        [680, 1650, 2450, 3500],
        [720, 1100, 2500, 3450],
        [500, 880, 2450, 3400],
        [320, 850, 2300, 3350],
    ]
)
FORMANTS = 4
BREATH_GAIN = 3.5  # uniform noise of this range has a deviation of about 1
FRICATIVE_CHANCE = 0.8
FRICATIVE_BANDWIDTH = 1500  # Hz
SOURCE_POLES = (0.95, 0.9)  # make the source's spectrum fall with frequency
LIP_FILTER = [1, -1]  # the lips differentiate
RAMP_SAMPLES = 400  # in which a syllable swells or fades
NOISE_RANGE = 0.025  # of the background, beside syllables whose RMS is 0.5 to 1
PEAK = 0.5  # of full scale
MICROPHONE_ECHOES = 6


@dataclass(frozen=True)
class Voice:
    """One synthetic speaker.

    Attributes:
        pitch: The mean pitch, in Hz.
        formants: Of each vowel, in Hz, of shape (vowels, formants).
        bandwidths: In Hz, of shape (formants,).
        breath: The deviation of the noise in the source, beside pulses of height 1.
    """

    pitch: float
    formants: Floats
    bandwidths: Floats
    breath: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Voice":
        """A random voice."""
        tract_scale = rng.uniform(0.9, 1.2)
        accent = rng.normal(1, 0.035, VOWELS.shape)
        return cls(
            pitch=rng.uniform(90, 240),
            formants=VOWELS * (tract_scale * accent),
            bandwidths=rng.uniform(60, 160, FORMANTS),
            breath=rng.uniform(0.006, 0.045),
        )

    def _source(self, length: int, rng: np.random.Generator) -> Floats:
        """Breath noise, and a pulse for each period of a gliding pitch."""
        first_pitch = rng.normal(1, 0.1)
        last_pitch = rng.normal(1, 0.1)
        pitch = self.pitch * np.linspace(first_pitch, last_pitch, length)
        source = rng.random(length, np.float32) * np.float32(BREATH_GAIN * self.breath)
        # A period has passed each time that the running sum of the pitch gains RATE.
        period_starts = np.arange(0, pitch.sum() - pitch[-1], RATE)
        source[np.searchsorted(np.cumsum(pitch), period_starts)] += 1
        return source - source.mean()

    def _vowel_filter(self, rng: np.random.Generator) -> Floats:
        """The denominator of an all-pole filter that resonates at a random vowel's formants."""
        vowel = rng.integers(len(VOWELS))
        formants = self.formants[vowel] * rng.normal(1, 0.04, FORMANTS)
        poles = np.exp((2j * formants - self.bandwidths) * np.pi / RATE)
        return np.poly([*SOURCE_POLES, *poles, *poles.conj()]).real

    def _syllable(self, rng: np.random.Generator) -> Floats:
        """Perhaps a fricative, then a vowel and a short gap."""
        seconds = rng.uniform(0.08, 0.21)
        length = int(RATE * seconds)
        source = self._source(length, rng)
        sound = lfilter(LIP_FILTER, self._vowel_filter(rng), source)
        ramp = np.linspace(0, 1, RAMP_SAMPLES)
        sound[:RAMP_SAMPLES] *= ramp
        sound[-RAMP_SAMPLES:] *= ramp[::-1]
        loudness = rng.uniform(0.5, 1)
        sound *= loudness / np.sqrt(sound @ sound / length)
        gap_seconds = rng.uniform(0, 0.06)
        onset = _fricative(rng) if rng.random() < FRICATIVE_CHANCE else np.empty(0)
        return np.concatenate([onset, sound, np.zeros(int(RATE * gap_seconds))])

    def speak(
        self, seconds: float, microphone: Floats, rng: np.random.Generator
    ) -> tuple[Floats, int]:
        """An utterance of random syllables, over a little noise.

        Args:
            seconds: Its length.
            microphone: The impulse response of the session, from `draw_microphone`.
            rng: Draws the syllables and the noise.

        Returns:
            Samples of shape (samples,), in which full scale is 1, and their rate in Hz.
        """
        length = int(seconds * RATE)
        syllables = [self._syllable(rng)]
        while sum(map(len, syllables)) < length:
            syllables.append(self._syllable(rng))
        sound = np.convolve(np.concatenate(syllables)[:length], microphone)[:length]
        sound += NOISE_RANGE * (rng.random(length, np.float32) - np.float32(0.5))
        return PEAK * sound / np.abs(sound).max(), RATE


def _fricative(rng: np.random.Generator) -> Floats:
    """A short hiss. Without consonants, a trained detector takes the vowels for an instrument."""
    length = int(RATE * rng.uniform(0.03, 0.12))
    pole = np.exp((2j * rng.uniform(2500, 6500) - FRICATIVE_BANDWIDTH) * np.pi / RATE)
    hiss = lfilter(LIP_FILTER, np.poly([pole, pole.conjugate()]).real, rng.normal(size=length))
    return hiss * np.hanning(length) * (rng.uniform(0.05, 0.3) / hiss.std())


def draw_microphone(rng: np.random.Generator) -> Floats:
    """A short random impulse response, which colours one session's recordings."""
    return np.concatenate([[1], rng.normal(0, 0.15, MICROPHONE_ECHOES)])
