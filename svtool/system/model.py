"""A system's model: embedders, their scorers, and one calibration over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from svtool.archives.model_kinds import Accepted
from svtool.arrays import Floats, Ints, offsets_of
from svtool.backend.calibration import Calibration, shortness
from svtool.backend.scorer import PreparedSide
from svtool.backend.transforms import Chain, apply_chain
from svtool.backend.vector_scorers import VectorScorer
from svtool.embedders.embedder import Embedder
from svtool.system.analysis import Analysis, Frontends
from svtool.system.embeddings import Embeddings


@dataclass(frozen=True)
class Member:
    """One embedder of a system, with its scorers.

    Attributes:
        transforms: Shorten a long vector. Most members have none.
        dimension: Of the vector after them.
        scorers: Every member of a system has equally many.
    """

    embedder: Embedder
    transforms: Chain
    dimension: int
    scorers: tuple[VectorScorer, ...]

    def embed(self, features: Sequence[Floats], speech_seconds: Floats) -> Floats:
        """A float32 vector for each recording's features: (recordings, dimension)."""
        vectors = self.embedder.embed(features, speech_seconds)
        return apply_chain(self.transforms, vectors).astype(np.float32)


@dataclass(frozen=True)
class SystemSide:
    """Enrolments or tests, prepared for each of a system's scorers.

    Attributes:
        prepared: In the order of `System.scorers`.
        speech_seconds: (rows,).
        degradation: The probability that a row has been through a poor channel: (rows,).
    """

    prepared: Sequence[PreparedSide]
    speech_seconds: Floats
    degradation: Floats

    def __len__(self) -> int:
        return len(self.speech_seconds)

    def __getitem__(self, rows: slice | Ints) -> "SystemSide":
        prepared = [side[rows] for side in self.prepared]
        return SystemSide(prepared, self.speech_seconds[rows], self.degradation[rows])


@dataclass(frozen=True)
class System:
    """A `Scorer` of `Embeddings`, whose scores are natural-log likelihood ratios.

    Attributes:
        degradation: The log-odds that a recording has been through a poor channel, as weights of
            [vector, 1]: (dimension + 1,).
        scales: Give the scores one spread before the members' are added: (members, scorers).
        calibration: Of each scorer's sum over the members, with `side_information`.
        plan: The text of the plan that trained it.
    """

    members: tuple[Member, ...]
    degradation: Floats
    scales: Floats
    calibration: Calibration
    plan: str = ""
    matrix_advantage: ClassVar[float] = 8

    @cached_property
    def frontends(self) -> Frontends:
        return Frontends(member.embedder.frontend for member in self.members)

    @property
    def scorers(self) -> list[VectorScorer]:
        """By member, then by scorer."""
        return [scorer for member in self.members for scorer in member.scorers]

    @property
    def dimension(self) -> int:
        return sum(member.dimension for member in self.members)

    def embed(self, recordings: Sequence[Analysis]) -> Embeddings:
        """Embeds what `frontends` made of some recordings."""
        seconds = np.array([recording.speech_seconds for recording in recordings])
        vectors = [
            member.embed([recording.features[index] for recording in recordings], seconds)
            for index, member in enumerate(self.members)
        ]
        return Embeddings(np.hstack(vectors), seconds)

    def member_vectors(self, embeddings: Embeddings) -> list[Floats]:
        """Each member's part of the vectors."""
        starts = offsets_of([member.dimension for member in self.members])[1:-1]
        return np.split(embeddings.vectors, starts, axis=1)

    def _side(self, embeddings: Embeddings, enrolling: bool) -> SystemSide:
        singles = np.ones(len(embeddings), int)
        prepared = [
            scorer.enrol(vectors, singles) if enrolling else scorer.test(vectors)
            for member, vectors in zip(self.members, self.member_vectors(embeddings), strict=True)
            for scorer in member.scorers
        ]
        log_odds = embeddings.vectors @ self.degradation[:-1] + self.degradation[-1]
        return SystemSide(prepared, embeddings.speech_seconds, (1 + np.tanh(log_odds / 2)) / 2)

    def enrol(self, items: Embeddings, sizes: Ints) -> SystemSide:
        """A model from each run of recordings."""
        return self._side(items.pooled(sizes), enrolling=True)

    def test(self, items: Embeddings) -> SystemSide:
        return self._side(items, enrolling=False)

    def raw_scores(self, enrol: SystemSide, test: SystemSide, models: Ints, tests: Ints) -> Floats:
        """Every scorer's score of these pairs: (pairs, members, scorers)."""
        scores = [
            scorer.pairs(enrolled, tested, models, tests)
            for scorer, enrolled, tested in zip(
                self.scorers, enrol.prepared, test.prepared, strict=True
            )
        ]
        return np.stack(scores, axis=-1).reshape(len(models), *self.scales.shape)

    def fuse(self, raw_scores: Floats, side: Floats) -> Floats:
        """Log-likelihood ratios from (..., members, scorers) scores and their side information."""
        return self.calibration(np.einsum("...ms,ms->...s", raw_scores, self.scales), side)

    def pairs(self, enrol: SystemSide, test: SystemSide, models: Ints, tests: Ints) -> Floats:
        side = side_information(enrol, test, models, tests)
        return self.fuse(self.raw_scores(enrol, test, models, tests), side)

    def matrix(self, enrol: SystemSide, test: SystemSide) -> Floats:
        scores = [
            scorer.matrix(enrolled, tested)
            for scorer, enrolled, tested in zip(
                self.scorers, enrol.prepared, test.prepared, strict=True
            )
        ]
        raw_scores = np.stack(scores, axis=-1).reshape(len(enrol), len(test), *self.scales.shape)
        models, tests = np.indices((len(enrol), len(test)), sparse=True)
        return self.fuse(raw_scores, side_information(enrol, test, models, tests))


SYSTEM: Accepted[System] = Accepted(("system",))


def side_information(enrol: SystemSide, test: SystemSide, models: Ints, tests: Ints) -> Floats:
    """How short a pair is, and whether either side or both are degraded: (..., 3)."""
    first, second = enrol.degradation[models], test.degradation[tests]
    short = shortness(enrol.speech_seconds[models], test.speech_seconds[tests])
    return np.stack([short, np.maximum(first, second), first * second], axis=-1)
