"""What a system knows of some recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, run_sums


@dataclass(frozen=True)
class Embeddings:
    """A row for each recording.

    Attributes:
        vectors: The members' vectors, end to end: (recordings, dimension).
        speech_seconds: Net speech: (recordings,).
    """

    vectors: Floats
    speech_seconds: Floats

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | Ints) -> "Embeddings":
        return Embeddings(self.vectors[rows], self.speech_seconds[rows])

    @classmethod
    def join(cls, parts: Sequence["Embeddings"]) -> "Embeddings":
        """The rows of them all."""
        return cls(
            np.vstack([part.vectors for part in parts]),
            np.concatenate([part.speech_seconds for part in parts]),
        )

    def pooled(self, sizes: Ints) -> "Embeddings":
        """Each run of recordings as one of their total length, with their mean vector.

        PLDA's exact ratio would take them to be independent, which recordings seldom are.
        """
        seconds = run_sums(self.speech_seconds, sizes)
        weighted = run_sums(self.vectors * self.speech_seconds[:, None], sizes)
        return Embeddings(weighted / seconds[:, None], seconds)
