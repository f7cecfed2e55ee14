"""Synthetic voices: a buzzing source through a vocal tract of each speaker's own shape."""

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
        pulses = np.diff(np.floor(np.cumsum(pitch) / RATE), prepend=0)
        sound = lfilter([1], [1, -0.9], pulses + self.breath * rng.standard_normal(length))
        formants = self.formants[rng.integers(len(VOWELS))] * rng.normal(1, 0.04, 4)
        for formant, radius in zip(formants, np.exp(-np.pi * self.bandwidths / RATE), strict=True):
            sound = lfilter(
                [1], [1, -2 * radius * np.cos(2 * np.pi * formant / RATE), radius**2], sound
            )
        sound = np.diff(sound, prepend=0) * np.hanning(length) ** 0.5
        return np.pad(
            sound / sound.std() * rng.uniform(0.5, 1), (0, int(RATE * rng.uniform(0, 0.06)))
        )

    def speak(
        self, seconds: float, microphone: Floats, rng: np.random.Generator
    ) -> tuple[Floats, int]:
        """Samples and their rate. `microphone` is the impulse response of the session."""
        syllables = [self._syllable(rng) for _ in range(int(seconds / 0.12) + 1)]
        sound = lfilter(microphone, [1], np.concatenate(syllables)[: int(seconds * RATE)])
        sound += 0.01 * sound.std() * rng.standard_normal(len(sound))
        return 0.5 * sound / np.abs(sound).max(), RATE


def draw_microphone(rng: np.random.Generator) -> Floats:
    return np.concatenate([[1], rng.normal(0, 0.15, 6)])
