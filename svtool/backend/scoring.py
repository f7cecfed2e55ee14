"""Scoring a trial list, or ranking models, with any scorer and in blocks that fit a budget."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from svtool.arrays import Floats, Ints, offsets_of, slices, weighted_slices
from svtool.backend.scorer import Items, Scorer, Side
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map

CELLS_PER_STRIP = 1 << 20  # of a score matrix, computed at a time

# Pairs are shared among threads in this many tasks, if the bounds on a task's size allow.
WANTED_TASKS = 8
LEAST_PAIRS_PER_TASK = 1 << 10
MOST_PAIRS_PER_TASK = 1 << 16

# A scorer's `Items`, where they are given out rather than taken in.
LoadedItems = TypeVar("LoadedItems", covariant=True)


class Indexable(Protocol[LoadedItems]):
    """Utterances in memory, from which an array of rows selects some."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Ints, /) -> LoadedItems: ...


@dataclass(frozen=True)
class UtteranceLoader(Generic[LoadedItems]):
    """Utterances that are read only when they are needed.

    Attributes:
        read: Gives the utterances of these rows, in the form that a scorer takes.
        costs: The bytes that each takes while it is prepared and scored: (utterances,).
    """

    read: Callable[[Ints], LoadedItems]
    costs: Floats

    @staticmethod
    def of(items: Indexable[Items]) -> "UtteranceLoader[Items]":
        """A loader of items that are in memory already. Each costs 1."""
        return UtteranceLoader(items.__getitem__, np.ones(len(items)))

    def __len__(self) -> int:
        return len(self.costs)

    def enrolments(
        self, scorer: Scorer[LoadedItems, Side], groups: Sequence[Ints], budget: float
    ) -> Iterator[tuple[slice, Side]]:
        """Enrols a model from each group of rows, in blocks of about `budget` bytes.

        Yields:
            A slice of `groups`, and its models.
        """
        group_costs = np.array([self.costs[group].sum() for group in groups])
        for block in progress(weighted_slices(group_costs, budget), "enrolments"):
            sizes = np.array([len(group) for group in groups[block]])
            rows = np.concatenate(groups[block])
            yield block, scorer.enrol(self.read(rows), sizes)

    def tests(
        self, scorer: Scorer[LoadedItems, Side], rows: Ints, budget: float
    ) -> Iterator[tuple[slice, Side]]:
        """Prepares each of these rows as a test, in blocks of about `budget` bytes.

        Yields:
            A slice of `rows`, and its tests.
        """
        for block in progress(weighted_slices(self.costs[rows], budget), "tests"):
            yield block, scorer.test(self.read(rows[block]))


def score_pairs(
    scorer: Scorer[Items, Side], enrol: Side, test: Side, models: Ints, tests: Ints
) -> Floats:
    """`scorer.pairs` on threads, from a strip of the matrix wherever that is cheaper.

    `models` must be sorted, so that consecutive pairs lie in a narrow strip.
    """

    def score_part(part: slice) -> Floats:
        part_models = models[part]
        first = part_models[0]
        end = part_models[-1] + 1
        strip_cells = (end - first) * len(test)
        if strip_cells <= scorer.matrix_advantage * len(part_models):
            strip = scorer.matrix(enrol[first:end], test)
            return strip[part_models - first, tests[part]]
        return scorer.pairs(enrol, test, part_models, tests[part])

    even_share = math.ceil(len(models) / WANTED_TASKS)
    pairs_per_task = min(MOST_PAIRS_PER_TASK, max(LEAST_PAIRS_PER_TASK, even_share))
    parts = list(slices(len(models), pairs_per_task))
    return np.concatenate(list(progress(thread_map(score_part, parts), "scoring", len(parts))))


def score_trials(
    scorer: Scorer[Items, Side],
    enrol_pool: UtteranceLoader[Items],
    groups: Sequence[Ints],
    test_pool: UtteranceLoader[Items],
    models: Ints,
    tests: Ints,
    budget: float = np.inf,
) -> Floats:
    """Scores a list of trials. Each model is enrolled once.

    Args:
        scorer: The back end.
        enrol_pool: The utterances that models are enrolled from.
        groups: Each model's rows of `enrol_pool`.
        test_pool: The utterances that are tested.
        models: Each trial's index into `groups`: (trials,).
        tests: Each trial's row of `test_pool`: (trials,).
        budget: Bytes for a block of models and a block of tests together.

    Returns:
        The scores, in the trials' order: (trials,).
    """
    scores = np.empty(len(models))
    trials_by_model = np.argsort(models, kind="stable")
    model_starts = offsets_of(np.bincount(models, minlength=len(groups)))
    for model_block, enrol in enrol_pool.enrolments(scorer, groups, budget / 2):
        trials = trials_by_model[model_starts[model_block.start] : model_starts[model_block.stop]]
        # Only the tests that these models meet are read.
        is_needed = np.bincount(tests[trials], minlength=len(test_pool)) > 0
        needed_rows = np.flatnonzero(is_needed)
        positions = (np.cumsum(is_needed) - 1)[tests[trials]]  # of each trial's test, among them
        for test_block, test in test_pool.tests(scorer, needed_rows, budget / 2):
            in_block = (positions >= test_block.start) & (positions < test_block.stop)
            block_trials = trials[in_block]
            block_models = models[block_trials] - model_block.start
            block_tests = positions[in_block] - test_block.start
            scores[block_trials] = score_pairs(scorer, enrol, test, block_models, block_tests)
    return scores


def _merge_best(
    best: Ints, best_scores: Floats, new_scores: Floats, first_new_model: int
) -> tuple[Ints, Floats]:
    """Each test's best models and their scores, once some more models have been scored.

    Args:
        best: The best models so far: (tests, top).
        best_scores: Their scores: (tests, top).
        new_scores: The scores of some consecutive models: (tests, new models).
        first_new_model: The index of the first of those.
    """
    top = best.shape[1]
    candidates = np.hstack([best_scores, new_scores])
    columns = np.argsort(-candidates, axis=1, kind="stable")[:, :top]
    old_models = np.take_along_axis(best, columns.clip(max=top - 1), axis=1)
    new_models = first_new_model + columns - top
    models = np.where(columns < top, old_models, new_models)
    return models, np.take_along_axis(candidates, columns, axis=1)


def best_models(
    scorer: Scorer[Items, Side],
    enrol_pool: UtteranceLoader[Items],
    groups: Sequence[Ints],
    test_pool: UtteranceLoader[Items],
    top: int,
    budget: float = np.inf,
) -> tuple[Ints, Floats]:
    """Finds the models with the highest scores for each test, without holding the whole matrix.

    Args:
        scorer: The back end.
        enrol_pool: The utterances that models are enrolled from.
        groups: Each model's rows of `enrol_pool`.
        test_pool: The utterances that are tested, all of them.
        top: How many models to keep for each test, if there are so many.
        budget: Bytes for a block of models and a block of tests together.

    Returns:
        Indices into `groups`, best first, and their scores. Both are (tests, top).
    """
    all_rows = np.arange(len(test_pool))
    shape = (len(all_rows), min(top, len(groups)))
    models = np.zeros(shape, int)
    scores = np.full(shape, -np.inf)
    for model_block, enrol in enrol_pool.enrolments(scorer, groups, budget / 2):
        tests_per_strip = max(1, CELLS_PER_STRIP // len(enrol))
        for test_block, test in test_pool.tests(scorer, all_rows, budget / 2):
            for strip in slices(len(test), tests_per_strip):
                rows = all_rows[test_block][strip]
                new_scores = scorer.matrix(enrol, test[strip]).T
                models[rows], scores[rows] = _merge_best(
                    models[rows], scores[rows], new_scores, model_block.start
                )
    return models, scores
