"""What every back end offers: prepare each side once, then score pairs or a block of the matrix."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from svtool.arrays import Floats, Ints, slices


@dataclass(frozen=True)
class PreparedSide:
    """Prepared enrolments or tests: a row and a number for each."""

    rows: np.ndarray
    terms: Floats

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, which: slice | Ints) -> "PreparedSide":
        return PreparedSide(self.rows[which], self.terms[which])


class Scorer(Protocol):
    @property
    def matrix_advantage(self) -> float:
        """How many cells of the matrix can be had for the price of one separate pair."""

    def enrol(self, items: Any, sizes: Ints) -> PreparedSide:
        """One model from each run of items; `sizes` are the lengths of the runs."""

    def test(self, items: Any) -> PreparedSide: ...

    def matrix(self, enrol: PreparedSide, test: PreparedSide) -> Floats: ...

    def pairs(
        self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints
    ) -> Floats: ...


class DotScorer:
    """For back ends whose score is one dot product plus a term for each side."""

    matrix_advantage: ClassVar[float] = 32

    def matrix(self, enrol: PreparedSide, test: PreparedSide) -> Floats:
        scores = (enrol.rows @ test.rows.T).astype(np.float64, copy=False)
        scores += enrol.terms[:, None]
        scores += test.terms
        return scores

    def pairs(self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
        scores = enrol.terms[models] + test.terms[tests]
        for part in slices(len(scores), max(1, 2**15 // enrol.rows.shape[1])):
            scores[part] += np.vecdot(enrol.rows[models[part]], test.rows[tests[part]])
        return scores


class PairScorer(ABC):
    """For back ends that have no faster way to a matrix than each of its pairs."""

    matrix_advantage: ClassVar[float] = 1

    @abstractmethod
    def pairs(
        self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints
    ) -> Floats: ...

    def matrix(self, enrol: PreparedSide, test: PreparedSide) -> Floats:
        models, tests = np.indices((len(enrol), len(test))).reshape(2, -1)
        return self.pairs(enrol, test, models, tests).reshape(len(enrol), len(test))
