"""A system's model: several i-vector extractors, their back ends, and one calibration over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from svtool.arrays import Floats, Ints, offsets_of, run_sums
from svtool.backend.calibration import Calibration, shortness
from svtool.backend.plda import Plda
from svtool.backend.scorer import PreparedSide
from svtool.frontend.features import Frontend
from svtool.frontend.options import FrontendOptions
from svtool.models.alignment import collect_statistics
from svtool.models.tvm import Tvm

PRUNE = 1e-3


@dataclass(frozen=True)
class Member:
    frontend: FrontendOptions
    extractor: Tvm
    backends: tuple[Plda, ...]  # one for each of the calibration's scores


@dataclass(frozen=True)
class _Sides(PreparedSide):
    """`rows` and `terms` are each item's speech in seconds and its degradation."""

    parts: Sequence[Sequence[PreparedSide]]  # by member, then by back end

    def __getitem__(self, which: slice | Ints) -> "_Sides":
        return _Sides(
            self.rows[which],
            self.terms[which],
            [[side[which] for side in own] for own in self.parts],
        )


@dataclass(frozen=True)
class System:
    """A scorer of embeddings. An embedding is each member's i-vector, then the seconds of speech."""

    members: tuple[Member, ...]
    # Log-odds, linear in [i-vectors, 1], that a recording has been through a poor channel.
    degradation: Floats
    scales: (
        Floats  # give the back ends' scores one spread before they are added: (members, back ends)
    )
    calibration: Calibration
    matrix_advantage: ClassVar[float] = 8

    @cached_property
    def frontends(self) -> list[Frontend]:
        return [Frontend(member.frontend) for member in self.members]

    def embed(self, features: Sequence[Sequence[Floats]]) -> Floats:
        """`features` are by member, then by utterance."""
        seconds = np.array([self.frontends[0].seconds(frames) for frames in features[0]])
        vectors = [
            member.extractor.subspace.factors(
                collect_statistics(member.extractor.ubm, own, seconds, PRUNE)
            )
            for member, own in zip(self.members, features, strict=True)
        ]
        return np.column_stack([*vectors, seconds]).astype(np.float32)

    def split(self, embeddings: Floats) -> list[Floats]:
        """Each member's i-vectors."""
        ends = offsets_of([member.extractor.subspace.rank for member in self.members])[1:]
        return np.split(embeddings, ends, axis=1)[:-1]

    def _sides(self, embeddings: Floats, enrolling: bool) -> _Sides:
        ones = np.ones(len(embeddings), int)
        parts = [
            [
                plda.enrol(vectors, ones) if enrolling else plda.test(vectors)
                for plda in member.backends
            ]
            for member, vectors in zip(self.members, self.split(embeddings), strict=True)
        ]
        odds = embeddings[:, :-1] @ self.degradation[:-1] + self.degradation[-1]
        return _Sides(embeddings[:, -1].astype(float), (1 + np.tanh(odds / 2)) / 2, parts)

    def enrol(self, items: Floats, sizes: Ints) -> PreparedSide:
        """Several recordings count as one of their total length, with their mean i-vector.

        PLDA's exact ratio would take them to be independent, which recordings seldom are.
        """
        seconds = run_sums(items[:, -1:], sizes)
        return self._sides(
            np.hstack([run_sums(items[:, :-1] * items[:, -1:], sizes) / seconds, seconds]), True
        )

    def test(self, items: Floats) -> PreparedSide:
        return self._sides(items, False)

    def _raw(self, enrol: _Sides, test: _Sides, method: str, *indices: Ints) -> Floats:
        """(..., members, back ends)."""
        scores = [
            [getattr(b, method)(e, t, *indices) for b, e, t in zip(m.backends, es, ts, strict=True)]
            for m, es, ts in zip(self.members, enrol.parts, test.parts, strict=True)
        ]
        return np.moveaxis(np.array(scores), (0, 1), (-2, -1))

    def fuse(self, scores: Floats, side: Floats) -> Floats:
        return self.calibration(np.einsum("...mb,mb->...b", scores, self.scales), side)

    def evidence(self, enrol: Any, test: Any, models: Ints, tests: Ints) -> tuple[Floats, Floats]:
        """What `fuse` takes for these pairs: scores and side information."""
        return self._raw(enrol, test, "pairs", models, tests), _side_information(
            enrol, test, models, tests
        )

    def pairs(self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
        return self.fuse(*self.evidence(enrol, test, models, tests))

    def matrix(self, enrol: Any, test: Any) -> Floats:
        side = _side_information(enrol, test, *np.indices((len(enrol), len(test)), sparse=True))
        return self.fuse(self._raw(enrol, test, "matrix"), side)


def _side_information(enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
    first, second = enrol.terms[models], test.terms[tests]
    return np.stack(
        [
            shortness(enrol.rows[models], test.rows[tests]),
            np.maximum(first, second),
            first * second,
        ],
        -1,
    )
