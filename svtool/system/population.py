"""Where a recording stands among those that a branch was trained on."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, slices
from svtool.system.embeddings import Embeddings
from svtool.system.fusion import Fusion, FusionSide

ROWS_PER_BLOCK = 2048  # scored against a cohort at a time


def _length_terms(seconds: Floats) -> Floats:
    """Of which a vector's log length is a linear function: it grows with the speech, then levels off."""
    return np.column_stack([np.ones(len(seconds)), 1 / (1 + seconds), 1 / (8 + seconds)])


def _log_lengths(vectors: Floats, centre: Floats) -> Floats:
    return np.log(np.linalg.norm(vectors - centre, axis=1) + 1e-12)


@dataclass(frozen=True)
class UsualLength:
    """How far from their centre the training vectors lie, for each amount of speech.

    Attributes:
        centre: (dimension,).
        weights: Of `_length_terms`.
    """

    centre: Floats
    weights: Floats

    @classmethod
    def train(cls, embeddings: Embeddings) -> "UsualLength":
        """By least squares."""
        centre = embeddings.vectors.mean(axis=0)
        terms = _length_terms(embeddings.speech_seconds)
        # Recordings of one length say nothing of the others, and must not be made to.
        weights, *_ = np.linalg.lstsq(terms, _log_lengths(embeddings.vectors, centre), rcond=1e-3)
        return cls(centre, weights)

    def log_ratio(self, embeddings: Embeddings) -> Floats:
        """The log of each vector's distance over the usual one: (rows,)."""
        usual = _length_terms(embeddings.speech_seconds) @ self.weights
        return _log_lengths(embeddings.vectors, self.centre) - usual


@dataclass(frozen=True)
class Cohort:
    """Some training examples. A recording that scores high against many of them scores high easily.

    Attributes:
        vectors: (examples, dimension).
        top: How many of a recording's best scores count.
    """

    vectors: Floats
    top: int

    def mean_of_best(self, fusion: Fusion, tests: FusionSide) -> Floats:
        """The mean of each test's best scores against the cohort, by the fusion's last scorer."""
        cohort = fusion.prepared_cohort(self.vectors)
        means = np.empty(len(tests))
        for rows in slices(len(tests), ROWS_PER_BLOCK):
            scores = fusion.matrix(cohort, tests[rows])[..., -1]
            means[rows] = np.partition(scores, -self.top, axis=0)[-self.top :].mean(axis=0)
        return means
