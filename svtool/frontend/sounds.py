"""Random microphones, rooms, noises and music, of which synthetic channels are made."""

import numpy as np
from scipy import signal

from svtool.arrays import Floats
from svtool.frontend.options import ChannelSettings

LOOP_SECONDS = 6  # of a noise or a tune
REFLECTIONS_PER_SECOND = 3000  # of a room's reverberation time


def draw_equaliser(rng: np.random.Generator, rate: int, deviation_db: float) -> Floats:
    """A microphone: a bass roll-off and a few resonances or dips, as second-order sections."""
    corner = np.tan(np.pi * rng.uniform(20, 160) / rate)  # of a first-order high-pass
    sections = [np.array([1, -1, 0, 1 + corner, corner - 1, 0]) / (1 + corner)]
    for _ in range(4):
        angle = np.pi * 0.9 * 2 ** rng.uniform(-5.5, 0)
        width = np.sin(angle) / (2 * rng.uniform(0.35, 1.5))
        gain = 10 ** (rng.normal(0, deviation_db) / 40)
        zeros = [1 + width * gain, -2 * np.cos(angle), 1 - width * gain]
        poles = [1 + width / gain, -2 * np.cos(angle), 1 - width / gain]
        sections.append(np.array(zeros + poles) / poles[0])
    return np.array(sections)


def draw_low_pass(rng: np.random.Generator) -> Floats:
    """What a lossy codec or a lower sample rate leaves of the band, as second-order sections."""
    return signal.cheby1(10, 0.5, rng.uniform(0.6, 0.95), output="sos")


def draw_room(rng: np.random.Generator, rate: int, settings: ChannelSettings) -> Floats:
    """An impulse response: the direct sound, then reflections that crowd together as they die away."""
    decay_seconds = rng.uniform(0.15, settings.longest_decay)
    count = int(REFLECTIONS_PER_SECOND * decay_seconds)
    times = 0.002 + 0.7 * decay_seconds * np.sqrt(rng.random(count))
    strengths = rng.choice([-1, 1], count) * 1000 ** (-times / decay_seconds) / np.sqrt(times)
    direct_db = rng.uniform(settings.least_direct_db, 20)
    strengths *= 10 ** (-direct_db / 20) / np.linalg.norm(strengths)
    response = np.bincount((times * rate).astype(int), strengths)
    response[0] = 1
    return response


def draw_noise(rng: np.random.Generator, rate: int) -> Floats:
    """Hiss and rumble through a microphone of their own; sometimes swelling, sometimes with hum."""
    hiss = rng.laplace(size=LOOP_SECONDS * rate)
    rumble = signal.lfilter([1], [1, -1 + 10 ** rng.uniform(-2, -0.3)], hiss[::-1])
    mixture = rumble / rumble.std() + hiss * 10 ** rng.uniform(-2.2, 0)
    sound = signal.sosfilt(draw_equaliser(rng, rate, deviation_db=4), mixture)
    seconds = np.arange(len(sound)) / rate
    if rng.random() < 0.3:
        sound *= 1 + 0.7 * np.sin(2 * np.pi * seconds * rng.integers(2, 25) / LOOP_SECONDS)
    if rng.random() < 0.15:
        sound += sound.std() * np.tanh(3 * np.sin(2 * np.pi * seconds * rng.choice([50, 60])))
    return sound.astype(np.float32)


def draw_music(rng: np.random.Generator, rate: int) -> Floats:
    """Three parts of plucked or held notes on one pentatonic scale, an octave apart."""
    sound = np.zeros(LOOP_SECONDS * rate, np.float32)
    key_hertz = 2 ** rng.uniform(6.3, 7.5)
    for octave in range(3):
        notes = np.array_split(sound, rng.choice([6, 12, 24]))  # views, which fill the sound
        fading, brightness = rng.uniform(0, 8), rng.uniform(0.7, 2)
        for note in notes:
            pitch = key_hertz * 2 ** (octave + rng.choice([0, 2, 4, 7, 9]) / 12)
            seconds = np.arange(len(note), dtype=np.float32) / rate
            harmonics = np.arange(1, min(12, rate / 2 / pitch), dtype=np.float32)
            tone = np.sin(np.float32(2 * np.pi * pitch) * np.outer(seconds, harmonics))
            envelope = np.exp(-fading * seconds) * signal.windows.tukey(len(note), 0.05)
            note += tone @ harmonics**-brightness * envelope
    return sound
