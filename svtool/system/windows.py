"""A recording's speech in short, overlapping windows, and a vector for each."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

import numpy as np

from svtool.arrays import Floats, Ints, divide_up, groups_of, slices
from svtool.compute.processes import process_map
from svtool.compute.threads import thread_map
from svtool.corpus.signal import Signal
from svtool.errors import UnusableAudio
from svtool.system.analysis import Analysis
from svtool.system.embeddings import Embeddings
from svtool.system.fusion import Fusion

WINDOW_SECONDS = 1.5
WINDOWS_HELD = 2048  # they overlap, so their samples take a few dozen megabytes
WINDOWS_PER_BATCH = 24
MOST_EXCERPTS = 800
EXCERPTS_PER_GROUP = 16


@dataclass(frozen=True)
class Windows:
    """Windows of `WINDOW_SECONDS`, in order.

    Attributes:
        centres: In seconds of the speech, which has no pauses: (windows,).
        vectors: (windows, dimension).
        shift: The seconds from one to the next.
        excerpts: The samples of some that do not overlap, by their place among the windows.
        rate: Of those samples.
    """

    centres: Floats
    vectors: Floats
    shift: float
    excerpts: dict[int, Floats]
    rate: int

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


def _embedded(fusion: Fusion, rate: int, windows: Sequence[Floats]) -> tuple[list[int], Floats]:
    """The places of the windows that have a voiced frame, and their vectors."""
    usable: dict[int, Analysis] = {}
    for place, samples in enumerate(windows):
        with suppress(UnusableAudio):
            usable[place] = fusion.frontends.analyse(Signal.of_array(samples, rate))
    if not usable:
        return [], np.empty((0, fusion.dimension), np.float32)
    return list(usable), fusion.embed(list(usable.values()))


def embed_windows(fusion: Fusion, speech: Signal, seconds: float, shift: float) -> Windows:
    """Holds few samples at a time. One with no voiced frame is left out.

    Args:
        speech: A recording's speech, end to end.
        seconds: Its length.
    """
    starts = shift * np.arange(1 + max(seconds - WINDOW_SECONDS, 0) // shift)
    first_samples = np.round(starts * speech.rate).astype(int)
    windows = _cut(speech.blocks(), first_samples, round(WINDOW_SECONDS * speech.rate))
    excerpt_step = max(int(np.ceil(WINDOW_SECONDS / shift)), divide_up(len(starts), MOST_EXCERPTS))
    mapping = thread_map if fusion.has_network else process_map
    vectors = np.empty((len(starts), fusion.dimension), np.float32)
    usable: list[int] = []  # places among all the windows
    excerpts = {}
    for held in slices(len(starts), WINDOWS_HELD):
        samples = list(islice(windows, WINDOWS_HELD))
        batches = list(slices(len(samples), WINDOWS_PER_BATCH))
        results = mapping(partial(_embedded, fusion, speech.rate), [samples[b] for b in batches])
        for batch, (places, batch_vectors) in zip(batches, results, strict=True):
            vectors[len(usable) : len(usable) + len(places)] = batch_vectors
            for place in places:
                if len(usable) % excerpt_step == 0:
                    excerpts[len(usable)] = samples[batch.start + place].copy()
                usable.append(held.start + batch.start + place)
    centres = starts[usable] + WINDOW_SECONDS / 2
    return Windows(centres, vectors[: len(usable)], shift, excerpts, speech.rate)


class GroupEmbedder:
    """Embeds each group of windows from its excerpts, end to end.

    The mean of its windows' vectors would not do: those of short speech have much in common whoever
    speaks, and the calibration would take that for one voice.
    """

    def __init__(self, fusion: Fusion, windows: Windows, quality: np.void) -> None:
        self._fusion = fusion
        self._windows = windows
        self._quality = quality
        # With one order for all groups, a group that changes a little keeps its excerpts.
        self._places = np.random.default_rng(0).permutation(list(windows.excerpts))
        self._embed = cache(self._embedded)

    def _embedded(self, places: tuple[int, ...]) -> Embeddings:
        samples = np.concatenate([self._windows.excerpts[place] for place in places])
        analysis = self._fusion.frontends.analyse(Signal.of_array(samples, self._windows.rate))
        seconds = np.array([analysis.speech_seconds])
        return Embeddings.of(self._fusion.embed([analysis]), seconds, np.array([self._quality]))

    def __call__(self, labels: Ints) -> Embeddings:
        """A row for each label. A group with no excerpt of its own takes the nearest in time."""
        chosen = []
        for rows in groups_of(labels):
            own = self._places[np.isin(self._places, rows)][:EXCERPTS_PER_GROUP]
            nearest = self._places[np.abs(self._places - rows[len(rows) // 2]).argmin()]
            chosen.append(tuple(sorted(own)) or (nearest,))
        return Embeddings.join(list(thread_map(self._embed, chosen)))
