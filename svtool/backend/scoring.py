"""The one scoring routine: any scorer, any trial list, in blocks that fit a budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from svtool.arrays import Floats, Ints, slices, weighted_slices
from svtool.backend.scorer import PreparedSide, Scorer
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map

PAIRS_PER_TASK = 1 << 16
CELLS_PER_STRIP = 1 << 20


@dataclass(frozen=True)
class UtteranceLoader:
    """Utterances that can be read when they are needed."""

    read: Callable[[Ints], Any]
    costs: Floats  # bytes that each takes while it is prepared and scored

    @classmethod
    def of(cls, items: Any) -> "UtteranceLoader":
        """Of items that are in memory already."""
        return cls(items.__getitem__, np.ones(len(items)))

    def enrolments(
        self, scorer: Scorer, groups: Sequence[Ints], budget: float
    ) -> Iterator[tuple[slice, PreparedSide]]:
        """Blocks of models, each enrolled from one group of utterances."""
        costs = np.array([self.costs[group].sum() for group in groups])
        for block in progress(weighted_slices(costs, budget), "enrolments"):
            sizes = np.array([len(group) for group in groups[block]])
            yield block, scorer.enrol(self.read(np.concatenate(groups[block])), sizes)

    def tests(
        self, scorer: Scorer, rows: Ints, budget: float
    ) -> Iterator[tuple[slice, PreparedSide]]:
        for block in progress(weighted_slices(self.costs[rows], budget), "tests"):
            yield block, scorer.test(self.read(rows[block]))


def score_pairs(
    scorer: Scorer, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints
) -> Floats:
    """Takes a strip of the matrix where the pairs fill enough of it. `models` are sorted."""

    def task(part: slice) -> Floats:
        first, end = models[part.start], models[part.stop - 1] + 1
        if (end - first) * len(test) <= scorer.matrix_advantage * (part.stop - part.start):
            return scorer.matrix(enrol[first:end], test)[models[part] - first, tests[part]]
        return scorer.pairs(enrol, test, models[part], tests[part])

    step = min(PAIRS_PER_TASK, max(1024, -(-len(models) // 8)))
    parts = list(slices(len(models), step))
    return np.concatenate(list(progress(thread_map(task, parts), "scoring", len(parts))))


def score_trials(
    scorer: Scorer,
    enrol_pool: UtteranceLoader,
    groups: Sequence[Ints],
    test_pool: UtteranceLoader,
    models: Ints,
    tests: Ints,
    budget: float = np.inf,
) -> Floats:
    """Scores model `groups[models[i]]` against utterance `tests[i]` of the test pool, for each i."""
    scores, order = np.empty(len(models)), np.argsort(models, kind="stable")
    ends = np.concatenate([[0], np.cumsum(np.bincount(models, minlength=len(groups)))])
    for block, enrol in enrol_pool.enrolments(scorer, groups, budget / 2):
        trials = order[ends[block.start] : ends[block.stop]]
        wanted = np.bincount(tests[trials], minlength=len(test_pool.costs)) > 0
        place = (np.cumsum(wanted) - 1)[tests[trials]]
        for part, test in test_pool.tests(scorer, np.flatnonzero(wanted), budget / 2):
            inside = (place >= part.start) & (place < part.stop)
            own, columns = trials[inside], place[inside] - part.start
            scores[own] = score_pairs(scorer, enrol, test, models[own] - block.start, columns)
    return scores


def best_models(
    scorer: Scorer,
    enrol_pool: UtteranceLoader,
    groups: Sequence[Ints],
    test_pool: UtteranceLoader,
    top: int,
    budget: float = np.inf,
) -> tuple[Ints, Floats]:
    """For each test, the `top` models with the highest scores, best first, and those scores."""
    rows, top = np.arange(len(test_pool.costs)), min(top, len(groups))
    models, scores = np.zeros((len(rows), top), int), np.full((len(rows), top), -np.inf)
    for block, enrol in enrol_pool.enrolments(scorer, groups, budget / 2):
        for part, test in test_pool.tests(scorer, rows, budget / 2):
            for strip in slices(len(test), max(1, CELLS_PER_STRIP // len(enrol))):
                own = rows[part][strip]
                pooled = np.hstack([scores[own], scorer.matrix(enrol, test[strip]).T])
                order = np.argsort(-pooled, axis=1, kind="stable")[:, :top]
                earlier = np.take_along_axis(models[own], order.clip(max=top - 1), axis=1)
                models[own] = np.where(order < top, earlier, block.start + order - top)
                scores[own] = np.take_along_axis(pooled, order, axis=1)
    return models, scores
