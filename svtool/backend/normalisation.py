"""Z-, T-, ZT-, S- and adaptive S-norm, as a scorer wrapped around any other."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svtool.arrays import Flags, Floats, Ints, Strings, slices
from svtool.backend.scorer import PreparedSide, Scorer
from svtool.backend.scoring import CELLS_PER_STRIP, UtteranceLoader
from svtool.compute.threads import thread_map
from svtool.errors import SvtoolError

LEAST_DEVIATION = 1e-12


@dataclass(frozen=True)
class Cohort:
    pool: UtteranceLoader
    speakers: Strings  # or the ids, where there are no labels


@dataclass(frozen=True)
class _Standardised(PreparedSide):
    """A side, with the mean and deviation of each row's scores against a cohort."""

    moments: Floats  # (rows, 2)

    def __getitem__(self, which: slice | Ints) -> "_Standardised":
        return _Standardised(self.rows[which], self.terms[which], self.moments[which])


def _standardise(scores: Floats, moments: Floats) -> Floats:
    return (scores - moments[..., 0]) / moments[..., 1]


def _with_moments(
    side: PreparedSide,
    against: Callable[[PreparedSide], Floats] | None,
    size: int,
    top: int,
    counted: Flags | None = None,
) -> _Standardised:
    """`against` gives (rows, cohort) scores, of which the `top` ones or the `counted` ones are used."""

    def moments(rows: slice) -> Floats:
        assert against is not None
        scores, where = against(side[rows]), True if counted is None else counted[rows]
        if top < size:
            scores = np.partition(scores, size - top, axis=1)[:, size - top :]
        return np.column_stack(
            [scores.mean(axis=1, where=where), scores.std(axis=1, where=where) + LEAST_DEVIATION]
        )

    if against is None:
        return _Standardised(side.rows, side.terms, np.broadcast_to([0.0, 1.0], (len(side), 2)))
    strips = slices(len(side), max(1, min(CELLS_PER_STRIP // size, -(-len(side) // 4))))
    return _Standardised(side.rows, side.terms, np.vstack(list(thread_map(moments, strips))))


class Normalised:
    """Z-norm standardises by a model's scores on cohort tests, T-norm by cohort models' on a test."""

    def __init__(
        self, scorer: Scorer, norm: str, z: Cohort | None, t: Cohort | None, top: int, budget: float
    ) -> None:
        self.scorer, self.symmetric = scorer, norm in ("s", "as")
        self.top = top if norm == "as" else 1 << 62
        self.matrix_advantage = scorer.matrix_advantage
        self.tests: Sequence[PreparedSide] = []
        self.models: list[_Standardised] = []
        if z:
            self.tests = [
                side for _, side in z.pool.tests(scorer, np.arange(len(z.speakers)), budget)
            ]
        if t:
            for rows, side in t.pool.enrolments(
                scorer, list(np.arange(len(t.speakers))[:, None]), budget
            ):
                if norm == "zt" and z:
                    # A cohort model's own speaker is no impostor to it.
                    others = t.speakers[rows, None] != z.speakers
                    if others.sum(axis=1).min() < 2:
                        raise SvtoolError("ZT-norm needs a Z cohort with more speakers.")
                    self.models.append(
                        _with_moments(side, self._on_tests, len(z.speakers), self.top, others)
                    )
                else:
                    self.models.append(_with_moments(side, None, 0, 0))

    def _on_tests(self, enrol: PreparedSide) -> Floats:
        return np.hstack([self.scorer.matrix(enrol, test) for test in self.tests])

    def _of_models(self, test: PreparedSide) -> Floats:
        return np.hstack(
            [_standardise(self.scorer.matrix(m, test).T, m.moments) for m in self.models]
        )

    def enrol(self, items: Any, sizes: Ints) -> PreparedSide:
        against = self._on_tests if self.tests else None
        return _with_moments(
            self.scorer.enrol(items, sizes), against, sum(map(len, self.tests)), self.top
        )

    def test(self, items: Any) -> PreparedSide:
        against = self._of_models if self.models else None
        return _with_moments(self.scorer.test(items), against, sum(map(len, self.models)), self.top)

    def _apply(self, scores: Floats, enrol: Floats, test: Floats) -> Floats:
        if self.symmetric:
            return (_standardise(scores, enrol) + _standardise(scores, test)) / 2
        return _standardise(_standardise(scores, enrol), test)

    def matrix(self, enrol: Any, test: Any) -> Floats:
        return self._apply(self.scorer.matrix(enrol, test), enrol.moments[:, None], test.moments)

    def pairs(self, enrol: Any, test: Any, models: Ints, tests: Ints) -> Floats:
        return self._apply(
            self.scorer.pairs(enrol, test, models, tests),
            enrol.moments[models],
            test.moments[tests],
        )
