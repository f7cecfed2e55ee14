"""Trials, their lines in text, and joining scores to them by id."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svtool.arrays import Flags, Floats, Ints, Strings, slices
from svtool.corpus import lists
from svtool.corpus.ids import MISSING, match_ids
from svtool.errors import SvtoolError, examples
from svtool.output import OutputKind, opening_rows
from svtool.paths import PathLike

WRITTEN_LABELS = ("nontarget", "target")
LINES_PER_WRITE = 1 << 14
SAME_SCORE_TOLERANCE = 1e-6  # relative


@dataclass(frozen=True)
class Trials:
    """Pairs of an enrolled id and a test id.

    Attributes:
        enrol_ids: The distinct ids of the enrolled side.
        test_ids: The distinct ids of the test side.
        enrol: Each trial's position in `enrol_ids`, of shape (trials,).
        test: Each trial's position in `test_ids`, of shape (trials,).
        targets: Whether each trial's sides are one speaker, of shape (trials,); or None.
    """

    enrol_ids: Sequence[str]
    test_ids: Sequence[str]
    enrol: Ints
    test: Ints
    targets: Flags | None = None

    def __len__(self) -> int:
        return len(self.enrol)

    def __getitem__(self, rows: slice | Ints | Flags) -> "Trials":
        """Some of the trials, with the same lists of ids."""
        targets = None if self.targets is None else self.targets[rows]
        return replace(self, enrol=self.enrol[rows], test=self.test[rows], targets=targets)

    def name(self, row: int | np.integer) -> str:
        """One trial's two ids, for a message."""
        return f"{self.enrol_ids[self.enrol[row]]} {self.test_ids[self.test[row]]}"

    def keys_of(self, enrol: Ints, test: Ints) -> Ints:
        """A number for each pair of positions in `enrol_ids` and `test_ids`, unique to the pair."""
        return enrol.astype(np.int64, copy=False) * len(self.test_ids) + test

    @property
    def keys(self) -> Ints:
        """A number for each trial, equal where two trials are the same pair."""
        return self.keys_of(self.enrol, self.test)

    def compact(self) -> "Trials":
        """The same trials, without the ids that none of them uses."""
        used_enrol, enrol = np.unique(self.enrol, return_inverse=True)
        used_test, test = np.unique(self.test, return_inverse=True)
        enrol_ids = [self.enrol_ids[position] for position in used_enrol]
        test_ids = [self.test_ids[position] for position in used_test]
        return Trials(enrol_ids, test_ids, enrol, test, self.targets)


def _quoted(ids: Sequence[str], used: Ints) -> Strings:
    """The ids as a list has them. Those at other positions than `used` are left as None."""
    quoted = np.empty(len(ids), object)
    positions = np.flatnonzero(np.bincount(used))
    quoted[positions] = [lists.quoted(ids[position]) for position in positions.tolist()]
    return quoted


def _format_lines(trials: Trials, values: Floats | Strings, value_format: str) -> Iterator[str]:
    """Lines of `enrol test value`, many at a time, since one format for each line is slow."""
    enrol_ids = _quoted(trials.enrol_ids, trials.enrol)
    test_ids = _quoted(trials.test_ids, trials.test)
    line_format = f"%s %s {value_format}\n"
    for rows in slices(len(trials), LINES_PER_WRITE):
        fields = np.empty((rows.stop - rows.start, 3), object)
        fields[:, 0] = enrol_ids[trials.enrol[rows]]
        fields[:, 1] = test_ids[trials.test[rows]]
        fields[:, 2] = values[rows]
        yield (line_format * len(fields)) % tuple(fields.ravel().tolist())


def format_scores(trials: Trials, scores: Floats) -> Iterator[str]:
    """Lines of `enrol test score`, many at a time."""
    return _format_lines(trials, scores, "%.8g")


def format_trials(trials: Trials) -> Iterator[str]:
    """Labelled trials as lines of `enrol test target|nontarget`, many at a time."""
    assert trials.targets is not None
    labels = np.array(WRITTEN_LABELS, object)[trials.targets.astype(np.int8)]
    return _format_lines(trials, labels, "%s")


def _is_trial_list(path: Path) -> bool:
    rows = opening_rows(path)
    return bool(rows) and all(len(row) == 3 and row[2] in WRITTEN_LABELS for row in rows)


TRIAL_LIST = OutputKind("a trial list", _is_trial_list)


def distinct_rows(
    trials: Trials, values: Floats | Flags, path: PathLike, what: str
) -> Ints | slice:
    """The first row of each distinct pair, in order. A pair with two values is refused.

    Args:
        trials: Trials that may repeat a pair.
        values: Each trial's score or label, of shape (trials,).
        path: Their file, for messages.
        what: "score" or "label", for messages.

    Returns:
        An index for the trials and the values. If no pair repeats, a slice, which copies nothing.
    """
    keys = trials.keys
    if np.diff(np.sort(keys)).all():
        return slice(None)
    _, first_rows, pair_of_row = np.unique(keys, return_index=True, return_inverse=True)
    first_values = values[first_rows][pair_of_row]
    clashes = np.flatnonzero(~np.isclose(values, first_values, rtol=SAME_SCORE_TOLERANCE))
    if len(clashes):
        row = clashes[0]
        raise SvtoolError(
            f"{path} gives the trial `{trials.name(row)}` two {what}s, as its trials number "
            f"{first_rows[pair_of_row[row]] + 1} and {row + 1}. Keep one."
        )
    return np.sort(first_rows)


def scores_of(
    wanted: Trials, wanted_path: PathLike, scored: Trials, scores: Floats, path: PathLike
) -> Floats:
    """The score of each wanted trial, joined by id. Scores of other trials are ignored.

    Args:
        wanted: The trials that must have a score.
        wanted_path: Their file, for messages.
        scored: The trials of a score file.
        scores: Their scores, of shape (scored,).
        path: The score file, for messages.

    Returns:
        Scores of shape (wanted,).
    """
    enrol = match_ids(wanted.enrol_ids, scored.enrol_ids, path)[wanted.enrol]
    test = match_ids(wanted.test_ids, scored.test_ids, path)[wanted.test]
    if np.array_equal(enrol, scored.enrol) and np.array_equal(test, scored.test):
        return scores

    rows = distinct_rows(scored, scores, path, "score")
    scored_keys = scored.keys[rows]
    wanted_keys = scored.keys_of(enrol, test)
    order = np.argsort(scored_keys)
    nearest = order[np.searchsorted(scored_keys[order], wanted_keys).clip(max=len(order) - 1)]
    unscored = (scored_keys[nearest] != wanted_keys) | (enrol == MISSING) | (test == MISSING)
    missing = np.flatnonzero(unscored)
    if len(missing):
        raise SvtoolError(
            f"{len(missing)} of the {len(wanted)} trials in {wanted_path} have no score in {path}: "
            f"{examples(map(wanted.name, missing))}.\nIts trials look like `{scored.name(0)}`."
        )
    return scores[rows][nearest]
