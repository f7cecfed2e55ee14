"""Z-, T-, ZT-, S- and adaptive S-norm, as a scorer that wraps any other.

Each standardises a score by the mean and deviation of scores against a cohort of impostors:

    Z    those of the trial's model, against the cohort's tests
    T    those of the cohort's models, against the trial's test
    ZT   Z, and then T by cohort models whose own scores are Z-normed
    S    the mean of Z and T
    AS   S, from only the highest cohort scores of each side

Z and T: Auckenthaler, Carey and Lloyd-Thomas, "Score normalization for text-independent speaker
verification systems", 2000. S: Kenny, "Bayesian speaker verification with heavy-tailed priors",
2010. AS: Matějka et al., "Analysis of score normalization in multilingual speaker recognition",
2017.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np

from svtool.arrays import Flags, Floats, Ints, Strings, slices
from svtool.backend.scorer import Items, Scorer, Side
from svtool.backend.scoring import CELLS_PER_STRIP, LoadedItems, UtteranceLoader
from svtool.compute.threads import thread_map
from svtool.errors import SvtoolError

LEAST_DEVIATION = 1e-12
LEAST_STRIPS = 4  # so that a small side is still shared among threads


@dataclass(frozen=True)
class Cohort(Generic[LoadedItems]):
    """Impostors, each of whose utterances is one model or one test.

    Attributes:
        loader: Their utterances.
        speakers: Each utterance's speaker, or its id where it has no label: (utterances,).
    """

    loader: UtteranceLoader[LoadedItems]
    speakers: Strings


@dataclass(frozen=True)
class Moments:
    """The mean and deviation of each model's, or each test's, scores against a cohort.

    Attributes:
        means: (models or tests,).
        deviations: (models or tests,).
    """

    means: Floats
    deviations: Floats

    @classmethod
    def neutral(cls, count: int) -> "Moments":
        """Moments that leave scores as they are, for a side that is not normalised."""
        return cls(np.zeros(count), np.ones(count))

    @classmethod
    def join(cls, parts: Sequence["Moments"]) -> "Moments":
        """The parts, end to end."""
        means = np.concatenate([part.means for part in parts])
        deviations = np.concatenate([part.deviations for part in parts])
        return cls(means, deviations)

    def __getitem__(self, which: slice | Ints) -> "Moments":
        return Moments(self.means[which], self.deviations[which])

    def as_column(self) -> "Moments":
        """The same moments, shaped to standardise each row of a matrix."""
        return Moments(self.means[:, None], self.deviations[:, None])

    def standardise(self, scores: Floats) -> Floats:
        """(score - mean) / deviation, with one mean and deviation for each place on the last axis."""
        return (scores - self.means) / self.deviations


@dataclass(frozen=True)
class NormalisedSide(Generic[Side]):
    """A side of the wrapped scorer, with the moments of its scores against the cohort."""

    inner: Side
    moments: Moments

    def __len__(self) -> int:
        return len(self.inner)

    def __getitem__(self, which: slice | Ints) -> "NormalisedSide[Side]":
        return NormalisedSide(self.inner[which], self.moments[which])


class Normalised(Generic[Items, Side]):
    """A scorer whose scores are another's, standardised by cohorts.

    Args:
        scorer: The back end that gives the raw scores.
        norm: One of z, t, zt, s and as.
        z_cohort: The tests that each model is scored against; None for T-norm.
        t_cohort: The models that each test is scored against; None for Z-norm.
        top: How many of the highest cohort scores adaptive S-norm uses.
        budget: Bytes for a block of a cohort, while it is prepared.
    """

    def __init__(
        self,
        scorer: Scorer[Items, Side],
        norm: str,
        z_cohort: Cohort[Items] | None,
        t_cohort: Cohort[Items] | None,
        top: int,
        budget: float,
    ) -> None:
        self.scorer = scorer
        self.matrix_advantage = scorer.matrix_advantage
        self._is_symmetric = norm in ("s", "as")
        self._top = top if norm == "as" else None
        # The cohorts are kept in the blocks in which they were prepared.
        self._cohort_tests: list[Side] = []
        self._cohort_models: list[NormalisedSide[Side]] = []

        if z_cohort:
            rows = np.arange(len(z_cohort.speakers))
            self._cohort_tests = [tests for _, tests in z_cohort.loader.tests(scorer, rows, budget)]
        if t_cohort:
            groups = list(np.arange(len(t_cohort.speakers))[:, None])
            for block, models in t_cohort.loader.enrolments(scorer, groups, budget):
                if norm == "zt" and z_cohort:
                    is_impostor = _impostors(t_cohort.speakers[block], z_cohort.speakers)
                    moments = self._z_moments(models, is_impostor)
                else:
                    moments = Moments.neutral(len(models))
                self._cohort_models.append(NormalisedSide(models, moments))

    def enrol(self, items: Items, sizes: Ints) -> NormalisedSide[Side]:
        """Prepares one model from each run of items, and scores it against the Z cohort."""
        models = self.scorer.enrol(items, sizes)
        return NormalisedSide(models, self._z_moments(models))

    def test(self, items: Items) -> NormalisedSide[Side]:
        """Prepares each item as a test, and scores the T cohort against it."""
        tests = self.scorer.test(items)
        return NormalisedSide(tests, self._t_moments(tests))

    def matrix(self, enrol: NormalisedSide[Side], test: NormalisedSide[Side]) -> Floats:
        """The normalised score of every model against every test: (models, tests)."""
        scores = self.scorer.matrix(enrol.inner, test.inner)
        return self._normalise(scores, enrol.moments.as_column(), test.moments)

    def pairs(
        self, enrol: NormalisedSide[Side], test: NormalisedSide[Side], models: Ints, tests: Ints
    ) -> Floats:
        """The normalised score of `enrol[models[i]]` against `test[tests[i]]`, for each i."""
        scores = self.scorer.pairs(enrol.inner, test.inner, models, tests)
        return self._normalise(scores, enrol.moments[models], test.moments[tests])

    def _normalise(self, scores: Floats, z_moments: Moments, t_moments: Moments) -> Floats:
        if self._is_symmetric:
            return (z_moments.standardise(scores) + t_moments.standardise(scores)) / 2
        return t_moments.standardise(z_moments.standardise(scores))

    def _z_moments(self, models: Side, is_counted: Flags | None = None) -> Moments:
        """The moments of each model's scores against the cohort's tests."""

        def cohort_scores(strip: Side) -> Floats:
            return np.hstack([self.scorer.matrix(strip, tests) for tests in self._cohort_tests])

        cohort_size = sum(len(tests) for tests in self._cohort_tests)
        return self._moments(models, cohort_scores, cohort_size, is_counted)

    def _t_moments(self, tests: Side) -> Moments:
        """The moments of the cohort's models' scores against each test."""

        def cohort_scores(strip: Side) -> Floats:
            blocks = [
                models.moments.standardise(self.scorer.matrix(models.inner, strip).T)
                for models in self._cohort_models
            ]
            return np.hstack(blocks)

        cohort_size = sum(len(models) for models in self._cohort_models)
        return self._moments(tests, cohort_scores, cohort_size)

    def _moments(
        self,
        side: Side,
        cohort_scores: Callable[[Side], Floats],
        cohort_size: int,
        is_counted: Flags | None = None,
    ) -> Moments:
        """The moments of a side's scores against a cohort, a strip of the side at a time.

        Args:
            side: Models or tests.
            cohort_scores: Scores a strip of the side: (its length, cohort_size).
            cohort_size: 0 if this side has no cohort.
            is_counted: The scores to use, if not all: (len(side), cohort_size).
        """
        if cohort_size == 0:
            return Moments.neutral(len(side))

        def strip_moments(strip: slice) -> Moments:
            scores = cohort_scores(side[strip])
            if self._top is not None and self._top < cohort_size:
                dropped = cohort_size - self._top
                scores = np.partition(scores, dropped, axis=1)[:, dropped:]
            where = True if is_counted is None else is_counted[strip]
            means = scores.mean(axis=1, where=where)
            return Moments(means, scores.std(axis=1, where=where) + LEAST_DEVIATION)

        strip_length = min(CELLS_PER_STRIP // cohort_size, math.ceil(len(side) / LEAST_STRIPS))
        strips = slices(len(side), max(1, strip_length))
        return Moments.join(list(thread_map(strip_moments, strips)))


def _impostors(model_speakers: Strings, test_speakers: Strings) -> Flags:
    """Which cohort tests are of another speaker than each cohort model: (models, tests)."""
    is_impostor = model_speakers[:, None] != test_speakers
    if is_impostor.sum(axis=1).min() < 2:
        raise SvtoolError("ZT-norm needs a Z cohort with more speakers.")
    return is_impostor
