"""Naming channels, and telling two microphones on one voice from the two sides of a call."""

from collections.abc import Iterable

import numpy as np

from svtool.arrays import Floats
from svtool.errors import SvtoolError

MIX = "mix"
EACH = "each"
ENVELOPE_SECONDS = 0.1  # longer than the delay between microphones in one room
SAME_VOICE_CORRELATION = 0.6
DEAD_CHANNEL_POWER = 1e-4  # 40 dB below the loudest channel


def parse_channel(name: str | None) -> int | str | None:
    """An index from 0 for 1, 2, ... or A, B, ...; or MIX, EACH or None as given."""
    if name is None or (plain := name.strip().lower()) in (MIX, EACH):
        return name and plain
    plain = {"left": "1", "right": "2"}.get(plain, plain)
    if len(plain) == 1 and "a" <= plain <= "h":
        return ord(plain) - ord("a")
    if plain.isdecimal() and len(plain) < 4 and int(plain):
        return int(plain) - 1
    raise SvtoolError(f"--channel counts from 1 or A, or is 'mix' or 'each'; not {name}.")


def mixing_weights(blocks: Iterable[Floats], rate: int, regardless: bool) -> Floats | None:
    """Weights that mix (samples, channels) down, or None if the channels are not one voice.

    One voice is loud on every channel at the same moments; the sides of a call take turns.
    """
    envelopes, products, step = [], np.zeros((1, 1)), int(rate * ENVELOPE_SECONDS)
    for block in blocks:
        tracks = np.ascontiguousarray(block.T)
        tracks -= tracks.mean(axis=1, keepdims=True)
        products = products + tracks @ tracks.T
        whole = tracks[:, : len(block) // step * step].reshape(len(tracks), -1, step)
        envelopes.append(np.sqrt(np.einsum("cts,cts->ct", whole, whole)))
    power, envelope = products.diagonal(), np.concatenate(envelopes, axis=1)
    loudest, live = power.argmax(), power > DEAD_CHANNEL_POWER * power.max()
    if regardless or not live.any():
        live = np.ones_like(live)
    similarity = products[loudest] / (np.sqrt(power * power[loudest]) + 1e-30)
    if not regardless and envelope.shape[1] > 2:
        envelope -= envelope.mean(axis=1, keepdims=True)
        lengths = np.linalg.norm(envelope, axis=1) + 1e-15
        together = envelope @ envelope[loudest] / (lengths * lengths[loudest])
        apart = (together < SAME_VOICE_CORRELATION) & (np.abs(similarity) < 0.9)
        if (apart & live & (power > 0)).any():
            return None
    # A channel wired in opposite phase would cancel the voice.
    return (np.where(similarity < -0.5, -1, 1) * live / live.sum()).astype(np.float32)
