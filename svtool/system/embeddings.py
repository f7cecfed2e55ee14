"""What a system knows of some recordings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from svtool.arrays import Floats, Ints, offsets_of, run_sums
from svtool.frontend.quality_record import QUALITY, Qualities


@dataclass(frozen=True)
class Embeddings:
    """A row for each recording, or for each speaker's recordings pooled.

    Attributes:
        vectors: The members' vectors, end to end: (rows, dimension). Those of a branch that
            could not use a recording are zeros.
        speech_seconds: Net speech: (rows,).
        quality: (rows,) records of `QUALITY`.
        recordings: How many were pooled: (rows,).
    """

    vectors: Floats
    speech_seconds: Floats
    quality: Qualities
    recordings: Ints

    @classmethod
    def of(cls, vectors: Floats, speech_seconds: Floats, quality: Qualities) -> "Embeddings":
        """Of single recordings."""
        return cls(vectors, speech_seconds, quality, np.ones(len(vectors), int))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: slice | Ints) -> "Embeddings":
        return Embeddings(
            self.vectors[rows], self.speech_seconds[rows], self.quality[rows], self.recordings[rows]
        )

    @classmethod
    def join(cls, parts: Sequence["Embeddings"]) -> "Embeddings":
        """The rows of them all."""
        return cls(
            np.vstack([part.vectors for part in parts]),
            np.concatenate([part.speech_seconds for part in parts]),
            np.concatenate([part.quality for part in parts]),
            np.concatenate([part.recordings for part in parts]),
        )

    def pooled(self, sizes: Ints, least_speech: float = 0) -> "Embeddings":
        """Each run of recordings as one of their total length, mean vector and mean quality.

        PLDA's exact ratio would take them to be independent, which recordings seldom are. A run has
        its narrowest recording's bandwidth. Recordings with under `least_speech` are left out.
        """
        if len(sizes) == len(self):
            return self
        counted = self.speech_seconds >= least_speech
        weights = np.where(counted, self.speech_seconds, 0)
        seconds = run_sums(weights, sizes)

        def mean(rows: Floats) -> Floats:
            return run_sums(rows * weights[:, None], sizes) / np.maximum(seconds, 1e-9)[:, None]

        quality = unstructured_to_structured(
            mean(structured_to_unstructured(self.quality)), QUALITY
        )
        bandwidths = np.where(counted, self.quality["bandwidth_hz"], np.inf)
        quality["bandwidth_hz"] = np.minimum.reduceat(bandwidths, offsets_of(sizes)[:-1])
        recordings = np.maximum(run_sums(self.recordings * counted, sizes), 1)
        return Embeddings(mean(self.vectors), seconds, quality, recordings)
