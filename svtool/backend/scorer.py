"""The interface of every back end: prepare each side once, then score pairs or a whole matrix.

A side is the enrolled models, or the tests, in the form that makes scoring cheap.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Protocol, Self, TypeVar

import numpy as np

from svtool.arrays import Floats, Ints, slices

GATHERED_NUMBERS = 1 << 15  # of each side at a time, so that the copies stay in the cache


class Prepared(Protocol):
    """A side: some models or some tests, which can be counted and selected from."""

    def __len__(self) -> int: ...

    def __getitem__(self, which: slice | Ints, /) -> Self: ...


Items = TypeVar("Items", contravariant=True)
Side = TypeVar("Side", bound=Prepared)


class Scorer(Protocol[Items, Side]):
    """A back end that prepares a `Side` from `Items`, and scores one side against another.

    `Items` are several utterances, in whatever form the back end takes: an array of vectors,
    their statistics, or a dataclass. Only the scorer looks inside its items and its sides.
    """

    @property
    def matrix_advantage(self) -> float:
        """How many cells of `matrix` cost as much as one score from `pairs`."""

    def enrol(self, items: Items, sizes: Ints) -> Side:
        """Prepares one model from each run of consecutive items.

        Args:
            items: The utterances of the first model, then those of the second, and so on.
            sizes: How many utterances each model has: (models,).
        """

    def test(self, items: Items) -> Side:
        """Prepares each item as a test."""

    def matrix(self, enrol: Side, test: Side) -> Floats:
        """The score of every model against every test: (models, tests)."""

    def pairs(self, enrol: Side, test: Side, models: Ints, tests: Ints) -> Floats:
        """The score of `enrol[models[i]]` against `test[tests[i]]`, for each i: (pairs,)."""


@dataclass(frozen=True)
class PreparedSide:
    """The side of most back ends: an array and a number for each model or test.

    Attributes:
        rows: What is combined with a row of the other side: (models or tests, ...).
        terms: What depends on this side alone: (models or tests,).
    """

    rows: np.ndarray
    terms: Floats

    def __len__(self) -> int:
        return len(self.terms)

    def __getitem__(self, which: slice | Ints) -> "PreparedSide":
        return PreparedSide(self.rows[which], self.terms[which])


def cache_sized_slices(pairs: int, side: PreparedSide) -> Iterator[slice]:
    """Slices of a list of pairs, each so short that its rows of `side` fit in the cache."""
    width = side.rows.shape[1]
    return slices(pairs, max(1, GATHERED_NUMBERS // width))


class DotScorer:
    """Base of back ends whose score is the dot product of two rows, plus each side's term."""

    matrix_advantage: ClassVar[float] = 32

    def matrix(self, enrol: PreparedSide, test: PreparedSide) -> Floats:
        """The score of every model against every test, by one matrix product."""
        scores = (enrol.rows @ test.rows.T).astype(np.float64, copy=False)
        scores += enrol.terms[:, None]
        scores += test.terms
        return scores

    def pairs(self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
        """The score of `enrol[models[i]]` against `test[tests[i]]`, for each i."""
        scores = enrol.terms[models] + test.terms[tests]
        for part in cache_sized_slices(len(scores), enrol):
            scores[part] += np.vecdot(enrol.rows[models[part]], test.rows[tests[part]])
        return scores


class PairScorer(ABC):
    """Base of back ends that have no faster way to a matrix than to score each of its pairs."""

    matrix_advantage: ClassVar[float] = 1

    @abstractmethod
    def pairs(self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
        """The score of `enrol[models[i]]` against `test[tests[i]]`, for each i."""

    def matrix(self, enrol: PreparedSide, test: PreparedSide) -> Floats:
        """The score of every model against every test, pair by pair."""
        shape = (len(enrol), len(test))
        models, tests = np.indices(shape).reshape(2, -1)
        return self.pairs(enrol, test, models, tests).reshape(shape)
