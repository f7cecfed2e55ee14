"""Regrouping a stream of samples so that each piece holds whole frames."""

from collections.abc import Iterable, Iterator

import numpy as np

from svtool.arrays import Floats
from svtool.frontend.options import FramingOptions


def frame_count(samples: int, options: FramingOptions) -> int:
    """How many whole frames fit in so many samples."""
    return max(0, (samples - options.frame_samples) // options.shift_samples + 1)


def stretches(blocks: Iterable[Floats], options: FramingOptions) -> Iterator[Floats]:
    """Overlapping stretches of a recording that each start on a frame and hold at least one.

    Args:
        blocks: Consecutive samples, in pieces of any length.
        options: Without `snip_edges`, the recording is first mirrored at both ends.
    """
    if not options.snip_edges:
        blocks = _mirrored(iter(blocks), options.frame_samples, options.shift_samples)
    left_over = np.empty(0, np.float32)
    to_skip = 0  # a shift longer than the frame can jump past the end of a block
    for block in blocks:
        samples = np.concatenate([left_over, block]) if len(left_over) else block[to_skip:]
        to_skip = max(0, to_skip - len(block))
        next_frame = frame_count(len(samples), options) * options.shift_samples
        if next_frame:
            yield samples
        left_over = samples[next_frame:]
        to_skip += max(0, next_frame - len(samples))


def _mirrored(blocks: Iterator[Floats], length: int, shift: int) -> Iterator[Floats]:
    """Mirrors both ends as Kaldi does, so that frame t is centred on (t + 1/2) shifts."""
    opening = np.empty(0, np.float32)
    while len(opening) < length:
        block = next(blocks, None)
        if block is None:
            return
        opening = np.concatenate([opening, block]) if len(opening) else block
    total = len(opening)
    lead = length // 2 - shift // 2  # how far the first frame starts before the recording
    # The ends are joined to the samples in one copy, when a recording is one block.
    pieces = [opening[: max(lead, 0)][::-1], opening[max(-lead, 0) :]]
    for block in blocks:
        joined = np.concatenate(pieces)
        yield joined[:-length]
        pieces = [joined[-length:], block]
        total += len(block)
    frames = (total + shift // 2) // shift
    overhang = (frames - 1) * shift + length - lead - total
    ending = np.concatenate([piece[-length:] for piece in pieces])
    yield np.concatenate([*pieces, ending[::-1][: max(overhang, 0)]])
