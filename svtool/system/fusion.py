"""Several embedders with their scorers, whose scores are added."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, Ints, offsets_of
from svtool.backend.scorer import PreparedSide
from svtool.backend.transforms import Chain, apply_chain
from svtool.backend.vector_scorers import VectorScorer
from svtool.embedders.embedder import Embedder
from svtool.embedders.network import NetworkEmbedder
from svtool.system.analysis import Analysis, Frontends


@dataclass(frozen=True)
class Member:
    """One embedder of a system, with its scorers.

    Attributes:
        transforms: Shorten a long vector. Most members have none.
        dimension: Of the vector after them.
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
class FusionSide:
    """Vectors prepared for each of a fusion's scorers, in the order of `Fusion.scorers`."""

    prepared: Sequence[PreparedSide]

    def __len__(self) -> int:
        return len(self.prepared[0])

    def __getitem__(self, rows: slice | Ints) -> "FusionSide":
        return FusionSide([side[rows] for side in self.prepared])


@dataclass(frozen=True)
class Fusion:
    """The members of one branch of a system. Each scorer's scores are added over them.

    Attributes:
        scales: Give the scores one spread before they are added, in the order of `scorers`.
        columns: The sum that each scorer's scores go to. By default, every member's first scorer goes
            to the first, and so on. Members of unlike strength have sums of their own, for the
            calibration to weigh.
    """

    members: tuple[Member, ...]
    scales: Floats
    columns: Ints | None = None

    @cached_property
    def _columns(self) -> Ints:
        if self.columns is not None:
            return self.columns
        return np.concatenate([np.arange(len(member.scorers)) for member in self.members])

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

    @property
    def has_network(self) -> bool:
        return any(isinstance(member.embedder, NetworkEmbedder) for member in self.members)

    def embed(self, recordings: Sequence[Analysis]) -> Floats:
        """The members' vectors end to end, from what `frontends` made of some recordings."""
        seconds = np.array([recording.speech_seconds for recording in recordings])
        vectors = [
            member.embed([recording.features[index] for recording in recordings], seconds)
            for index, member in enumerate(self.members)
        ]
        return np.hstack(vectors)

    def member_vectors(self, vectors: Floats) -> list[Floats]:
        """Each member's part of the vectors."""
        starts = offsets_of([member.dimension for member in self.members])[1:-1]
        return np.split(vectors, starts, axis=1)

    def prepare(self, vectors: Floats, enrolling: bool) -> FusionSide:
        """Each vector as an enrolment of its own, or as a test."""
        singles = np.ones(len(vectors), int)
        prepared = [
            scorer.enrol(part, singles) if enrolling else scorer.test(part)
            for member, part in zip(self.members, self.member_vectors(vectors), strict=True)
            for scorer in member.scorers
        ]
        return FusionSide(prepared)

    @cached_property
    def _cohorts(self) -> dict[int, tuple[Floats, FusionSide]]:
        return {}  # by the id of the vectors, which are held so that no other array gets it

    def prepared_cohort(self, vectors: Floats) -> FusionSide:
        """`prepare` of some enrolments that every recording is scored against. It is done once."""
        if id(vectors) not in self._cohorts:
            self._cohorts[id(vectors)] = vectors, self.prepare(vectors, enrolling=True)
        return self._cohorts[id(vectors)][1]

    def member_scores(
        self, enrol: FusionSide, test: FusionSide, models: Ints, tests: Ints
    ) -> Floats:
        """Every scorer's own score of these pairs: (pairs, scorers)."""
        sides = zip(self.scorers, enrol.prepared, test.prepared, strict=True)
        scores = [
            scorer.pairs(enrolled, tested, models, tests) for scorer, enrolled, tested in sides
        ]
        return np.stack(scores, axis=-1)

    def pairs(self, enrol: FusionSide, test: FusionSide, models: Ints, tests: Ints) -> Floats:
        """The added scores of these pairs: (pairs, sums)."""
        weights = self.scales.reshape(-1, 1) * np.eye(self._columns.max() + 1)[self._columns]
        return self.member_scores(enrol, test, models, tests) @ weights

    def matrix(self, enrol: FusionSide, test: FusionSide) -> Floats:
        """The added scores of all pairs: (enrolments, tests, sums)."""
        total = np.zeros((self._columns.max() + 1, len(enrol), len(test)))
        sides = zip(self.scorers, self.scales.flat, enrol.prepared, test.prepared, strict=True)
        for column, (scorer, scale, enrolled, tested) in zip(self._columns, sides, strict=True):
            total[column] += scale * scorer.matrix(enrolled, tested)
        return np.moveaxis(total, 0, -1)
