"""Synthetic voices: a buzzing source through a vocal tract of each speaker's own shape."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from svtool.arrays import Floats

RATE = 16000
RAMP = 400  # samples in which a syllable swells or fades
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


@dataclass(frozen=True)
class Voice:
    pitch: float
    formants: Floats  # like VOWELS
    bandwidths: Floats
    breath: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Voice":
        tract = rng.uniform(0.9, 1.2) * rng.normal(1, 0.035, VOWELS.shape)
        return cls(
            rng.uniform(90, 240), VOWELS * tract, rng.uniform(60, 160, 4), rng.uniform(0.02, 0.15)
        )

    def _syllable(self, rng: np.random.Generator) -> Floats:
        length = int(RATE * rng.uniform(0.12, 0.3))
        pitch = self.pitch * np.linspace(rng.normal(1, 0.1), rng.normal(1, 0.1), length)
        source = rng.random(length, np.float32) * np.float32(3.5 * self.breath)
        source[np.searchsorted(np.cumsum(pitch), np.arange(0, pitch.sum() - pitch[-1], RATE))] += 1
        formants = self.formants[rng.integers(len(VOWELS))] * rng.normal(1, 0.04, 4)
        poles = np.exp((2j * formants - self.bandwidths) * np.pi / RATE)
        # The source falls with frequency, the tract resonates, and the lips differentiate.
        tract = np.poly([0.9, *poles, *poles.conj()]).real
        sound = lfilter([1, -1], tract, source - source.mean())
        ramp = np.linspace(0, 1, RAMP)
        sound[:RAMP] *= ramp
        sound[-RAMP:] *= ramp[::-1]
        sound *= rng.uniform(0.5, 1) / np.sqrt(sound @ sound / length)
        return np.concatenate([sound, np.zeros(int(RATE * rng.uniform(0, 0.06)))])

    def speak(
        self, seconds: float, microphone: Floats, rng: np.random.Generator
    ) -> tuple[Floats, int]:
        """Samples and their rate. `microphone` is the impulse response of the session."""
        syllables = [self._syllable(rng)]
        while sum(map(len, syllables)) < (length := int(seconds * RATE)):
            syllables.append(self._syllable(rng))
        sound = np.convolve(np.concatenate(syllables)[:length], microphone)[:length]
        sound += 0.025 * (rng.random(length, np.float32) - np.float32(0.5))
        return 0.5 * sound / np.abs(sound).max(), RATE


def draw_microphone(rng: np.random.Generator) -> Floats:
    return np.concatenate([[1], rng.normal(0, 0.15, 6)])
