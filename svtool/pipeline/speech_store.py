"""The speech of `train`'s recordings in a scratch file, so that each is decoded only once."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svtool.arrays import Ints
from svtool.corpus.signal import Signal
from svtool.output import cannot_write

LOUDEST = 2**15 - 1


@dataclass(frozen=True)
class StoredSpeech:
    """Where some 16-bit samples lie.

    Attributes:
        offset: In bytes.
        step: What one unit of a sample is worth, at a full scale of 1.
    """

    path: Path
    offset: int
    length: int
    rate: int
    step: float

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    def signal(self) -> Signal:
        """Reads them."""
        samples = np.fromfile(self.path, np.int16, self.length, offset=self.offset)
        return Signal.of_array(samples * np.float32(self.step), self.rate)


@dataclass(frozen=True)
class PackedSpeech:
    """Samples in 16 bits, which their own peak fills."""

    samples: Ints
    rate: int
    step: float

    @classmethod
    def of(cls, speech: Signal) -> "PackedSpeech":
        """Of a signal that is not silent."""
        blocks = [block for block in speech.blocks() if len(block)]
        step = max(float(np.abs(block).max()) for block in blocks) / LOUDEST
        packed = [np.rint(block / np.float32(step)).astype(np.int16) for block in blocks]
        return cls(np.concatenate(packed), speech.rate, step)

    def append_to(self, path: Path) -> StoredSpeech:
        """Adds the samples to the end of a file."""
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                offset = file.tell()
                file.write(self.samples.data)
        except OSError as error:
            raise cannot_write(path, error) from error
        return StoredSpeech(path, offset, len(self.samples), self.rate, self.step)
