"""A recording's speech in short, overlapping windows, and a vector for each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from svtool.arrays import Floats, Ints
from svtool.compute.threads import thread_map
from svtool.corpus.signal import Signal
from svtool.errors import UnusableAudio
from svtool.system.analysis import Analysis
from svtool.system.fusion import Fusion

WINDOW_SECONDS = 1.5
WINDOWS_PER_BATCH = 128


@dataclass(frozen=True)
class Windows:
    """Windows of `WINDOW_SECONDS`, in order.

    Attributes:
        centres: In seconds of the speech, which has no pauses: (windows,).
        vectors: (windows, dimension).
        shift: The seconds from one to the next.
    """

    centres: Floats
    vectors: Floats
    shift: float

    def __len__(self) -> int:
        return len(self.centres)

    @property
    def worth(self) -> float:
        """The seconds of speech that each adds to the others."""
        return min(self.shift, WINDOW_SECONDS)


def _cut(blocks: Iterable[Floats], starts: Ints, length: int) -> Iterator[Floats]:
    """`length` samples from each start, which are in order. The last ones may have fewer."""
    blocks = iter(blocks)
    held, offset = np.empty(0, np.float32), 0  # the samples from `offset` on
    for start in starts.tolist():
        while offset + len(held) < start + length and (block := next(blocks, None)) is not None:
            passed = min(start - offset, len(held))
            held, offset = np.concatenate([held[passed:], block]), offset + passed
        yield held[start - offset : start - offset + length]


def embed_windows(fusion: Fusion, speech: Signal, seconds: float, shift: float) -> Windows:
    """Holds only a batch of windows' samples at a time. One with no voiced frame is left out.

    Args:
        speech: A recording's speech, end to end.
        seconds: Its length.
    """

    def analyse(samples: Floats) -> Analysis | None:
        try:
            return fusion.frontends.analyse(Signal.of_array(samples, speech.rate))
        except UnusableAudio:
            return None

    starts = shift * np.arange(1 + max(seconds - WINDOW_SECONDS, 0) // shift)
    first_samples = np.round(starts * speech.rate).astype(int)
    windows = _cut(speech.blocks(), first_samples, round(WINDOW_SECONDS * speech.rate))
    vectors = np.empty((len(starts), fusion.dimension), np.float32)
    is_usable: list[bool] = []
    filled = 0
    while batch := list(islice(windows, WINDOWS_PER_BATCH)):
        analyses = list(thread_map(analyse, batch))
        is_usable += [analysis is not None for analysis in analyses]
        if usable := [analysis for analysis in analyses if analysis]:
            vectors[filled : filled + len(usable)] = fusion.embed(usable)
            filled += len(usable)
    return Windows(starts[is_usable] + WINDOW_SECONDS / 2, vectors[:filled], shift)
