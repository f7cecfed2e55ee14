"""An utterance's samples, for code that goes through them several times or at several rates."""

from collections.abc import Callable, Iterable

import soundfile

from svtool.arrays import Floats, slices
from svtool.corpus import audio

BlockReader = Callable[[], Iterable[Floats]]


class Signal:
    """One channel of float32 samples, in blocks.

    A short signal is computed once and kept. A long one is computed again for each pass, so that
    hours of audio take no more memory than minutes.

    Args:
        read: Gives the blocks from the start.
        rate: Of those blocks, in Hz.
        is_short: Whether the samples may be kept in memory.
    """

    def __init__(self, read: BlockReader, rate: int, is_short: bool) -> None:
        self.rate = rate
        self._read = read
        self._is_short = is_short
        self._kept: dict[int, list[Floats]] = {}  # by rate

    @classmethod
    def of_file(cls, sound: soundfile.SoundFile, place: audio.Audio, rate: int) -> "Signal":
        """The span and channel that `place` names, of a recording that stays open meanwhile.

        The signal has the recording's own rate if that is below `rate`.
        """
        rate = min(rate, sound.samplerate)
        return cls(
            lambda: audio.read_blocks(sound, place, rate), rate, audio.is_short(sound, place)
        )

    @classmethod
    def of_array(cls, samples: Floats, rate: int) -> "Signal":
        """Samples that are in memory already."""
        blocks = [samples[part] for part in slices(len(samples), audio.BLOCK_SAMPLES)]
        return cls(lambda: blocks, rate, is_short=True)

    def blocks(self, rate: int | None = None) -> Iterable[Floats]:
        """The samples from the start, at the signal's own rate or at another."""
        rate = rate or self.rate
        if rate in self._kept:
            return self._kept[rate]
        blocks = (
            self._read() if rate == self.rate else audio.resampled(self.blocks(), self.rate, rate)
        )
        if self._is_short:
            blocks = self._kept[rate] = list(blocks)
        return blocks

    def at(self, rate: int) -> "Signal":
        """This signal, with another rate as its own."""
        return (
            self if rate == self.rate else Signal(lambda: self.blocks(rate), rate, self._is_short)
        )

    def through(
        self, change: Callable[[Iterable[Floats]], Iterable[Floats]], keep: bool = False
    ) -> "Signal":
        """Another signal at the same rate, whose blocks are `change` of these.

        With `keep` it stays in memory however long it is.
        """
        return Signal(lambda: change(self.blocks()), self.rate, keep or self._is_short)
