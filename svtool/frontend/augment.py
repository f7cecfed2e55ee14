"""Perturbed copies of a recording, made in memory a block at a time."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import soundfile
import soxr
from scipy import fft, signal

from svtool.arrays import Floats, keyed_random

# Copies take these speeds in turn. Another speed is another vocal tract, so another speaker.
SPEEDS = (1.0, 0.9, 1.1)
ROOM_CHANCE = 0.6
NOISE_CHANCE = 0.8
TELEPHONE_CHANCE = 0.05
TELEPHONE_RATE = 8000
CODECS = ("ULAW", "ALAW", "GSM610", "IMA_ADPCM")
NOISES = 48
NOISE_SECONDS = 6


def _equaliser(rng: np.random.Generator, rate: int) -> Floats:
    """A microphone: a bass roll-off and a few resonances or dips, as second-order sections."""
    sections = [signal.butter(1, rng.uniform(20, 160), "highpass", fs=rate, output="sos")[0]]
    for _ in range(4):
        angle = np.pi * 0.9 * 2 ** rng.uniform(-5.5, 0)
        width = np.sin(angle) / (2 * rng.uniform(0.35, 1.5))
        gain = 10 ** (rng.normal(0, 4) / 40)
        zeros = [1 + width * gain, -2 * np.cos(angle), 1 - width * gain]
        poles = [1 + width / gain, -2 * np.cos(angle), 1 - width / gain]
        sections.append(np.array(zeros + poles) / poles[0])
    return np.array(sections)


def _room(rng: np.random.Generator, rate: int) -> Floats:
    """The direct sound, then reflections that come ever closer together as they die away."""
    decay_seconds = rng.uniform(0.15, 0.6)
    times = 0.002 + 0.7 * decay_seconds * np.sqrt(rng.random(600))
    strengths = rng.choice([-1, 1], len(times)) * 1000 ** (-times / decay_seconds) / np.sqrt(times)
    strengths *= 10 ** (-rng.uniform(3, 20) / 20) / np.linalg.norm(strengths)
    response = np.bincount((times * rate).astype(int), strengths)
    response[0] = 1
    return response


def _noise(rng: np.random.Generator, rate: int) -> Floats:
    """Hiss and rumble through a microphone of their own; sometimes swelling, sometimes with hum."""
    hiss = rng.laplace(size=NOISE_SECONDS * rate)
    rumble = signal.lfilter([1], [1, -1 + 10 ** rng.uniform(-2, -0.3)], hiss[::-1])
    sound = signal.sosfilt(
        _equaliser(rng, rate), rumble / rumble.std() + hiss * 10 ** rng.uniform(-2.2, 0)
    )
    seconds = np.arange(len(sound)) / rate
    if rng.random() < 0.3:
        sound *= 1 + 0.7 * np.sin(2 * np.pi * seconds * rng.integers(2, 25) / NOISE_SECONDS)
    if rng.random() < 0.15:
        sound += sound.std() * np.tanh(3 * np.sin(2 * np.pi * seconds * rng.choice([50, 60])))
    return sound.astype(np.float32)


def _filtered(blocks: Iterable[Floats], response: Floats) -> Iterator[Floats]:
    """Convolves by overlap-add, in transforms short enough to stay in the cache."""
    size = 1 << (4 * len(response)).bit_length()
    reach = len(response) - 1  # how far a piece rings on into the next
    step = size - reach
    spectrum = fft.rfft(response.astype(np.float32), size)
    tail = np.zeros(reach, np.float32)
    for block in blocks:
        if not len(block):
            continue
        rows = np.pad(block, (0, -len(block) % step)).reshape(-1, step)
        pieces = fft.irfft(fft.rfft(rows, size) * spectrum, size)
        pieces[1:, :reach] += pieces[:-1, step:]
        pieces[0, :reach] += tail
        whole = np.concatenate([pieces[:, :step].ravel(), pieces[-1, step:]])
        tail = whole[len(block) : len(block) + reach]
        yield whole[: len(block)]


def _noisy(blocks: Iterable[Floats], noise: Floats, rng: np.random.Generator) -> Iterator[Floats]:
    """Adds a loop of the noise, at a random level below that of each block."""
    level = 10 ** (-rng.uniform(10, 36) / 20) / (noise.std() + 1e-12)
    start = rng.integers(len(noise))
    for block in blocks:
        looped = np.resize(np.roll(noise, -start), len(block))
        start += len(block)
        yield block + looped * np.float32(level * np.sqrt(block @ block / max(len(block), 1)))


def _telephoned(block: Floats, rate: int, codec: str) -> Floats:
    """The samples through a telephone's band and one of libsndfile's codecs, at their own rate."""
    if len(block) < rate // 10:
        return block
    band = signal.butter(4, (300, 3400), "bandpass", fs=TELEPHONE_RATE, output="sos")
    narrow = signal.sosfilt(band, soxr.resample(block, rate, TELEPHONE_RATE))
    gain = 0.5 / (np.abs(narrow).max() + 1e-9)
    coded = io.BytesIO()
    soundfile.write(coded, narrow * gain, TELEPHONE_RATE, codec, format="WAV")
    coded.seek(0)
    decoded = soundfile.read(coded, len(narrow), dtype="float32")[0] / np.float32(gain)
    return soxr.resample(decoded, TELEPHONE_RATE, rate)


@dataclass(frozen=True)
class Copy:
    """A perturbed copy of an utterance."""

    id: str
    speaker: str
    speed: float

    @classmethod
    def of(cls, utterance: str, speaker: str, number: int) -> "Copy":
        """The utterance's copy with this number. Numbers count from 1."""
        speed = SPEEDS[(number - 1) % len(SPEEDS)]
        if speaker and speed != 1:
            speaker = f"{speaker}#speed{speed}"
        return cls(f"{utterance}#{number:02}", speaker, speed)


@dataclass(frozen=True)
class Augmenter:
    """Draws a microphone, a room, a noise and perhaps a telephone for each copy.

    Attributes:
        rate: Of the samples that it takes and gives.
        own_noises: The user's, which replace the synthetic ones.
        own_rooms: The user's impulse responses, which replace the synthetic ones.
    """

    rate: int
    seed: int
    own_noises: Sequence[Floats] = ()
    own_rooms: Sequence[Floats] = ()

    @cached_property
    def _noises(self) -> Sequence[Floats]:
        return self.own_noises or [
            _noise(keyed_random(self.seed, "noise", i), self.rate) for i in range(NOISES)
        ]

    def __call__(self, blocks: Iterable[Floats], name: str) -> Iterator[Floats]:
        """The blocks through a channel that depends only on the seed and the copy's name."""
        rng = keyed_random(self.seed, name)
        response = np.ones(1)
        if rng.random() < ROOM_CHANCE:
            if self.own_rooms:
                response = self.own_rooms[int(rng.integers(len(self.own_rooms)))]
            else:
                response = _room(rng, self.rate)
        response = signal.sosfilt(
            _equaliser(rng, self.rate), np.pad(response, (0, self.rate // 16))
        )
        perturbed = _filtered(blocks, response / np.linalg.norm(response))
        if rng.random() < NOISE_CHANCE:
            perturbed = _noisy(perturbed, self._noises[int(rng.integers(len(self._noises)))], rng)
        if rng.random() < TELEPHONE_CHANCE:
            codec = CODECS[rng.integers(len(CODECS))]
            perturbed = (_telephoned(block, self.rate, codec) for block in perturbed)
        return perturbed
