"""Sounds that are not speech, and things that happen to speech, for tests. All are at 16 kHz."""

from functools import cache

import numpy as np
import soxr
from scipy import signal

from svtool.arrays import keyed_random
from svtool.corpus.voices import Voice, draw_microphone

RATE = 16000


def without_speech(name, seed=0, seconds=5):
    time = np.arange(seconds * RATE) / RATE
    white = np.random.default_rng(seed).normal(size=len(time))
    if name == "silence":
        return np.zeros(len(time))
    if name == "hiss":
        return 0.05 * white
    if name == "quiet-room":
        return 2e-5 * signal.lfilter([1], [1, -0.995], white)
    if name == "hum":
        return 0.02 * signal.sawtooth(2 * np.pi * 60 * time + seed, 0.9) + 3e-4 * white
    cadence = (time + seed) % 2 < 1.2
    hertz = {"ringing": (440, 480), "keypad": (770, 1336)}[name]
    return 0.1 * cadence * sum(np.sin(2 * np.pi * each * time) for each in hertz) + 3e-4 * white


NOT_SPEECH = ("silence", "hiss", "quiet-room", "hum", "ringing", "keypad")


def loudest(samples, seconds):
    length = int(seconds * RATE)
    energy = np.cumsum(samples**2)
    start = np.argmax(energy[length:] - energy[:-length])
    return samples[start : start + length]


def by_telephone(samples, rate=8000):
    """Through a telephone's band, and then stored at this rate."""
    band = signal.butter(3, (300, 3400), "bandpass", fs=8000, output="sos")
    narrow = signal.sosfilt(band, soxr.resample(samples, RATE, 8000))
    return soxr.resample(narrow * 0.5 / np.abs(narrow).max(), 8000, rate)


def in_a_hall(samples, decay_seconds=0.8):
    """Always the same hall."""
    response = np.random.default_rng(7).normal(size=RATE) * 1000 ** (
        -np.arange(RATE) / RATE / decay_seconds
    )
    response[0] = 1.5 * np.linalg.norm(response)
    heard = signal.fftconvolve(samples, response)[: len(samples)]
    return heard * 0.5 / np.abs(heard).max()


def with_hiss(samples, snr_db, seed=0):
    hiss = np.random.default_rng(seed).normal(size=len(samples))
    return samples + hiss * samples.std() * 10 ** (-snr_db / 20)


@cache
def one_sitting(number, seconds=16):
    """A voice of `make-voices` through its first microphone. Its takes change microphones."""
    rng = keyed_random(0, number)
    voice = Voice.draw(rng)
    samples, _ = voice.speak(seconds, draw_microphone(rng), np.random.default_rng(number))
    return samples
