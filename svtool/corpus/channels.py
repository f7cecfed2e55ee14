"""Naming channels, and telling two microphones on one voice from the two sides of a call."""

from collections.abc import Iterable

import numpy as np

from svtool.arrays import Floats
from svtool.errors import SvtoolError

MIX = "mix"  # mix the channels, whatever they hold
EACH = "each"  # make an utterance of each channel
Channel = int | str | None  # an index from 0, MIX, EACH, or None if no choice was made

NAMED_CHANNELS = {"left": 0, "right": 1} | {name: index for index, name in enumerate("abcdefgh")}
MOST_CHANNEL_DIGITS = 3

ENVELOPE_SECONDS = 0.1  # longer than the delay between microphones in one room
FEWEST_ENVELOPE_STEPS = 3  # fewer always correlate perfectly
SAME_VOICE_CORRELATION = 0.6  # of two channels' envelopes
SAME_SIGNAL_CORRELATION = 0.9  # of their samples, in either phase
OPPOSITE_PHASE_CORRELATION = -0.5
DEAD_CHANNEL_POWER = 1e-4  # 40 dB below the loudest channel
POWER_FLOOR = 1e-30  # these two keep a silent channel from dividing by zero
AMPLITUDE_FLOOR = 1e-15


def parse_channel(name: str | None) -> Channel:
    """The value of --channel: 1, 2, ..., A, B, ..., left and right become an index from 0."""
    if name is None:
        return None
    word = name.strip().lower()
    if word in (MIX, EACH):
        return word
    if word in NAMED_CHANNELS:
        return NAMED_CHANNELS[word]
    if word.isdecimal() and len(word) <= MOST_CHANNEL_DIGITS and int(word) > 0:
        return int(word) - 1
    raise SvtoolError(f"--channel counts from 1 or A, or is 'mix' or 'each'; not {name}.")


def _products_and_envelopes(blocks: Iterable[Floats], rate: int) -> tuple[Floats, Floats]:
    """The channels' inner products (channels, channels), and their loudness (channels, steps)."""
    step = int(rate * ENVELOPE_SECONDS)
    products = np.zeros((1, 1))  # the first block broadcasts it to its full shape
    envelopes = []
    for block in blocks:
        tracks = np.ascontiguousarray(block.T)  # (channels, samples)
        tracks -= tracks.mean(axis=1, keepdims=True)
        products = products + tracks @ tracks.T
        whole_steps = tracks[:, : len(block) // step * step].reshape(len(tracks), -1, step)
        envelopes.append(np.sqrt(np.einsum("cts,cts->ct", whole_steps, whole_steps)))
    return products, np.concatenate(envelopes, axis=1)


def _envelope_correlations(envelopes: Floats, reference: np.integer) -> Floats:
    """Each channel's correlation with the reference channel. Centres `envelopes` in place."""
    envelopes -= envelopes.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(envelopes, axis=1) + AMPLITUDE_FLOOR
    return envelopes @ envelopes[reference] / (norms * norms[reference])


def mixing_weights(blocks: Iterable[Floats], rate: int, force: bool) -> Floats | None:
    """The weights that mix a recording down to one channel, leaving out dead channels.

    One voice is loud on every channel at the same moments; the sides of a call take turns.

    Args:
        blocks: The recording, in blocks of shape (samples, channels).
        rate: Its sample rate, in Hz.
        force: Whether to mix all the channels, whatever they hold.

    Returns:
        Float32 weights of shape (channels,), or None if the channels are not one voice.
    """
    products, envelopes = _products_and_envelopes(blocks, rate)
    power = products.diagonal()
    loudest = power.argmax()
    live = power > DEAD_CHANNEL_POWER * power.max()
    if force or not live.any():
        live = np.ones_like(live)
    correlations = products[loudest] / (np.sqrt(power * power[loudest]) + POWER_FLOOR)

    if not force and envelopes.shape[1] >= FEWEST_ENVELOPE_STEPS:
        takes_turns = _envelope_correlations(envelopes, loudest) < SAME_VOICE_CORRELATION
        other_signal = np.abs(correlations) < SAME_SIGNAL_CORRELATION
        if (takes_turns & other_signal & live & (power > 0)).any():
            return None

    # A channel wired in opposite phase would cancel the voice.
    signs = np.where(correlations < OPPOSITE_PHASE_CORRELATION, -1, 1)
    return (signs * live / live.sum()).astype(np.float32)
