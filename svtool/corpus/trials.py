"""Trials, their lists and score files in text, and joining scores to them by id."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from svtool import limits
from svtool.arrays import Flags, Floats, Ints, Strings, slices
from svtool.corpus import lists
from svtool.corpus.ids import MISSING, match_ids
from svtool.corpus.schema import Schema
from svtool.errors import SvtoolError, examples
from svtool.output import writing_text
from svtool.paths import PathLike

TRIALS = Schema(("enrol", "test", "label"), required=2)
SCORES = Schema(("enrol", "test", "score"), required=3)
FIRST_COLUMN = 0  # a trial list has its labels in either of these
LAST_COLUMN = 2
# Whether each label, in lower case, marks a target.
LABELS = {
    **dict.fromkeys(("1", "target", "tgt", "true"), True),
    **dict.fromkeys(("0", "nontarget", "non-target", "imp", "impostor", "false"), False),
}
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


class _CodedColumn:
    """A column of text, kept as its distinct values and a number for each row.

    This is what lets millions of rows fit in memory.
    """

    def __init__(self, path: PathLike) -> None:
        self._path = path
        # Looking up a new value gives it the next number, with no Python code run for each row.
        self._code_of: dict[str, int] = defaultdict(count().__next__)
        self._chunks: list[Ints] = []
        self._rows = 0

    def extend(self, fields: Sequence[str]) -> None:
        codes = map(self._code_of.__getitem__, fields)
        self._chunks.append(np.fromiter(codes, np.int32, len(fields)))
        self._rows += len(fields)
        if self._rows > limits.TRIALS:
            raise SvtoolError(f"{self._path} has more than {limits.TRIALS:,} trials. Split it.")

    def values(self) -> list[str]:
        """The distinct values, in the order of their first rows."""
        if not self._rows:
            raise SvtoolError(f"{self._path} lists no trials.")
        return list(self._code_of)

    def codes(self) -> Ints:
        """Each row's position in `values`."""
        return np.concatenate(self._chunks)


def _trials_of(enrol: _CodedColumn, test: _CodedColumn, targets: Flags | None = None) -> Trials:
    return Trials(enrol.values(), test.values(), enrol.codes(), test.codes(), targets)


def _are_labels(values: list[str]) -> bool:
    return all(value.lower() in LABELS for value in values)


def _share_of_labels(values: list[str]) -> float:
    return sum(value.lower() in LABELS for value in values) / len(values)


def _bad_label_error(path: PathLike, label_column: int) -> SvtoolError:
    """Reads the list again, to name the first line whose label is wrong or absent."""
    for line, row in lists.read_rows(path, TRIALS):
        if not row[LAST_COLUMN]:
            problem = "it has no label, as others do"
        elif row[label_column].lower() not in LABELS:
            problem = f"`{row[label_column]}` is not a label"
        else:
            continue
        return SvtoolError(
            f"{path}, line {line}: {problem}. Trials are `enrol test target|nontarget` or "
            "`1|0 enrol test`. Are the arguments in the order that --help shows?"
        )
    return SvtoolError(f"{path} has a column that is neither ids nor labels.")


def _find_label_column(path: PathLike, first: list[str], last: list[str]) -> int | None:
    """FIRST_COLUMN or LAST_COLUMN, given the distinct values of each; or None, for no labels."""
    if last == [""]:
        return None
    labels_first = _are_labels(first)
    labels_last = _are_labels(last)
    if labels_first and labels_last:
        # 0 and 1 may be ids, but a word such as `target` is a label.
        digits_first = all(value.isdigit() for value in first)
        digits_last = all(value.isdigit() for value in last)
        if digits_first == digits_last:
            raise SvtoolError(
                f"{path} reads two ways: its first and last columns could both be the labels. "
                "Write the labels as target and nontarget."
            )
        return LAST_COLUMN if digits_first else FIRST_COLUMN
    if labels_last:
        return LAST_COLUMN
    if labels_first and "" not in last:
        return FIRST_COLUMN
    likelier = FIRST_COLUMN if _share_of_labels(first) > _share_of_labels(last) else LAST_COLUMN
    raise _bad_label_error(path, likelier)


def read_trials(path: PathLike, labelled: bool = False) -> Trials:
    """Reads a trial list. Its labels may stand first or last or, unless `labelled`, be left out."""
    columns = [_CodedColumn(path) for _ in TRIALS.columns]
    for chunk in lists.read_columns(path, TRIALS):
        for column, fields in zip(columns, chunk.columns, strict=True):
            column.extend(fields)
    first, middle, last = columns

    label_column = _find_label_column(path, first.values(), last.values())
    if label_column is None:
        if labelled:
            raise SvtoolError(f"{path} has no labels. Each line needs `target` or `nontarget`.")
        return _trials_of(first, middle)
    labels = columns.pop(label_column)
    enrol, test = columns
    is_target = np.array([LABELS[label.lower()] for label in labels.values()])
    return _trials_of(enrol, test, targets=is_target[labels.codes()])


def _parse_scores(fields: Sequence[str], lines: Sequence[int], path: PathLike) -> Floats:
    try:
        return np.fromiter(map(float, fields), float, len(fields))
    except ValueError:  # the slow way reads decimal commas, and names a bad line
        rows = zip(fields, lines, strict=True)
        return np.array([lists.number(text, path, line) for text, line in rows])


def read_text_scores(path: PathLike) -> tuple[Trials, Floats]:
    """Reads lines of `enrol test score`: the trials, unlabelled, and scores of shape (trials,)."""
    enrol = _CodedColumn(path)
    test = _CodedColumn(path)
    scores = []
    for chunk in lists.read_columns(path, SCORES):
        enrol_fields, test_fields, score_fields = chunk.columns
        enrol.extend(enrol_fields)
        test.extend(test_fields)
        scores.append(_parse_scores(score_fields, chunk.lines, path))
    return _trials_of(enrol, test), np.concatenate(scores)


def _format_lines(trials: Trials, values: Floats | Strings, value_format: str) -> Iterator[str]:
    """Lines of `enrol test value`, many at a time, since one format for each line is slow."""
    enrol_ids = np.array([lists.quoted(name) for name in trials.enrol_ids], object)
    test_ids = np.array([lists.quoted(name) for name in trials.test_ids], object)
    line_format = f"%s %s {value_format}\n"
    for rows in slices(len(trials), LINES_PER_WRITE):
        fields = np.empty((rows.stop - rows.start, 3), object)
        fields[:, 0] = enrol_ids[trials.enrol[rows]]
        fields[:, 1] = test_ids[trials.test[rows]]
        fields[:, 2] = values[rows]
        yield (line_format * len(fields)) % tuple(fields.ravel().tolist())


def write_text_scores(path: PathLike, trials: Trials, scores: Floats, comment: str = "") -> None:
    """Writes lines of `enrol test score`, below a `comment` that has its own # and newline."""
    with writing_text(path) as file:
        file.write(comment)
        file.writelines(_format_lines(trials, scores, "%.8g"))


def write_trials(path: PathLike, trials: Trials) -> None:
    """Writes labelled trials as lines of `enrol test target|nontarget`."""
    assert trials.targets is not None
    labels = np.array(["nontarget", "target"], object)[trials.targets.astype(np.int8)]
    with writing_text(path) as file:
        file.writelines(_format_lines(trials, labels, "%s"))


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
