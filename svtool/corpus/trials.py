"""Trial lists and score files in text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from svtool import limits
from svtool.arrays import Flags, Floats, Ints, slices
from svtool.corpus import lists
from svtool.corpus.ids import MISSING, match_ids
from svtool.errors import SvtoolError, examples
from svtool.output import writing_text
from svtool.paths import PathLike

TRIALS = lists.Schema(("enrol", "test", "label"), 2)
SCORES = lists.Schema(("enrol", "test", "score"), 3)
LABELS = {
    **dict.fromkeys(("1", "target", "tgt", "true"), True),
    **dict.fromkeys(("0", "nontarget", "non-target", "imp", "impostor", "false"), False),
}


@dataclass(frozen=True)
class Trials:
    """Pairs of ids, as positions in the lists of each side's distinct ids."""

    enrol_ids: Sequence[str]
    test_ids: Sequence[str]
    enrol: Ints
    test: Ints
    targets: Flags | None = None

    def __len__(self) -> int:
        return len(self.enrol)

    def __getitem__(self, rows: slice | Ints | Flags) -> "Trials":
        targets = None if self.targets is None else self.targets[rows]
        return replace(self, enrol=self.enrol[rows], test=self.test[rows], targets=targets)

    def name(self, row: int | np.integer) -> str:
        return f"{self.enrol_ids[self.enrol[row]]} {self.test_ids[self.test[row]]}"

    @property
    def keys(self) -> Ints:
        """One number for each distinct pair."""
        return self.enrol.astype(np.int64) * len(self.test_ids) + self.test

    def compact(self) -> "Trials":
        """Without the ids that no trial uses."""
        enrol_used, enrol = np.unique(self.enrol, return_inverse=True)
        test_used, test = np.unique(self.test, return_inverse=True)
        names = [self.enrol_ids[i] for i in enrol_used], [self.test_ids[i] for i in test_used]
        return Trials(*names, enrol, test, self.targets)


class _Column:
    """Text kept as a number for each row, which is what lets millions of rows fit."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = defaultdict(count().__next__)
        self._pieces: list[Ints] = []
        self.rows = 0

    def extend(self, fields: Sequence[str], path: PathLike) -> None:
        self._pieces.append(
            np.fromiter(map(self._codes.__getitem__, fields), np.int32, len(fields))
        )
        self.rows += len(fields)
        if self.rows > limits.TRIALS:
            raise SvtoolError(f"{path} has more than {limits.TRIALS:,} trials. Split it.")

    def finish(self, path: PathLike) -> tuple[list[str], Ints]:
        if not self.rows:
            raise SvtoolError(f"{path} lists no trials.")
        return list(self._codes), np.concatenate(self._pieces)


def _label_column(path: PathLike, first: list[str], last: list[str]) -> int | None:
    """Which end of the lines holds labels, given the distinct values at each end."""
    ends = {0: first, 2: last}
    labelled = [at for at, values in ends.items() if all(v.lower() in LABELS for v in values)]
    if last == [""]:
        return None
    if len(labelled) == 2:
        worded = [at for at in labelled if not all(value.isdigit() for value in ends[at])]
        if len(worded) != 1:
            raise SvtoolError(
                f"{path} reads two ways: its first and last columns could both be the labels. "
                "Write the labels as target and nontarget."
            )
        labelled = worded
    if labelled and "" not in last:
        return labelled[0]
    likely = min(
        ends,
        key=lambda at: (
            sum(value.lower() not in LABELS for value in ends[at]) / len(ends[at]) - at * 1e-9
        ),
    )
    for line, row in lists.read_rows(path, TRIALS):
        if row[likely].lower() not in LABELS or not row[2]:
            found = f"`{row[likely]}` is not a label" if row[2] else "it has no label, as others do"
            raise SvtoolError(
                f"{path}, line {line}: {found}. Trials are `enrol test target|nontarget` or "
                "`1|0 enrol test`. Are the arguments in the order that --help shows?"
            )
    raise SvtoolError(f"{path} has a column that is neither ids nor labels.")


def read_trials(path: PathLike, labelled: bool = False) -> Trials:
    """Labels may stand first or last or, unless `labelled`, be left out."""
    columns = [_Column() for _ in range(3)]
    for chunk in lists.read_columns(path, TRIALS):
        for column, fields in zip(columns, chunk.columns, strict=True):
            column.extend(fields, path)
    found = [column.finish(path) for column in columns]
    at = _label_column(path, found[0][0], found[2][0])
    if at is None and labelled:
        raise SvtoolError(f"{path} has no labels. Each line needs `target` or `nontarget`.")
    words, codes = found.pop(2 if at is None else at)
    targets = None if at is None else np.array([LABELS[word.lower()] for word in words])[codes]
    (enrol_ids, enrol), (test_ids, test) = found
    return Trials(enrol_ids, test_ids, enrol, test, targets)


def read_text_scores(path: PathLike) -> tuple[Trials, Floats]:
    enrol, test, pieces = _Column(), _Column(), []
    for chunk in lists.read_columns(path, SCORES):
        enrol.extend(chunk.columns[0], path)
        test.extend(chunk.columns[1], path)
        try:
            pieces.append(np.fromiter(map(float, chunk.columns[2]), float, len(chunk.lines)))
        except ValueError:
            rows = zip(chunk.columns[2], chunk.lines, strict=True)
            pieces.append(np.array([lists.number(text, path, line) for text, line in rows]))
    (enrol_ids, enrol_codes), (test_ids, test_codes) = enrol.finish(path), test.finish(path)
    return Trials(enrol_ids, test_ids, enrol_codes, test_codes), np.concatenate(pieces)


def _lines(trials: Trials, values: np.ndarray, layout: str) -> Iterator[str]:
    names = [
        np.array(list(map(lists.quoted, ids)), object)
        for ids in (trials.enrol_ids, trials.test_ids)
    ]
    for rows in slices(len(trials), 1 << 14):
        fields = np.empty((rows.stop - rows.start, 3), object)
        fields[:, 0], fields[:, 1] = names[0][trials.enrol[rows]], names[1][trials.test[rows]]
        fields[:, 2] = values[rows]
        yield (f"%s %s {layout}\n" * len(fields)) % tuple(fields.ravel().tolist())


def write_text_scores(path: PathLike, trials: Trials, scores: Floats, comment: str = "") -> None:
    with writing_text(path) as file:
        file.write(comment)
        file.writelines(_lines(trials, scores, "%.8g"))


def write_trials(path: PathLike, trials: Trials) -> None:
    assert trials.targets is not None
    words = np.array(["nontarget", "target"], object)[trials.targets.astype(np.int8)]
    with writing_text(path) as file:
        file.writelines(_lines(trials, words, "%s"))


def distinct_rows(trials: Trials, values: np.ndarray, path: PathLike, what: str) -> Ints | slice:
    """The first row of each pair, in order. A pair with two different values is refused."""
    keys = trials.keys
    if np.diff(np.sort(keys)).all():
        return slice(None)
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    if len(clashes := np.flatnonzero(~np.isclose(values, values[first][inverse], rtol=1e-6))):
        row = clashes[0]
        raise SvtoolError(
            f"{path} gives the trial `{trials.name(row)}` two {what}s, as its trials number "
            f"{first[inverse[row]] + 1} and {row + 1}. Keep one."
        )
    return np.sort(first)


def scores_of(
    wanted: Trials, wanted_path: PathLike, scored: Trials, scores: Floats, path: PathLike
) -> Floats:
    """The score of each wanted trial, joined by id. Scores of other trials are ignored."""
    enrol = match_ids(wanted.enrol_ids, scored.enrol_ids, path)[wanted.enrol]
    test = match_ids(wanted.test_ids, scored.test_ids, path)[wanted.test]
    if np.array_equal(enrol, scored.enrol) and np.array_equal(test, scored.test):
        return scores
    rows = distinct_rows(scored, scores, path, "score")
    known, keys = scored.keys[rows], enrol * len(scored.test_ids) + test
    order = np.argsort(known)
    at = order[np.searchsorted(known[order], keys).clip(max=len(known) - 1)]
    if len(missing := np.flatnonzero((known[at] != keys) | (enrol == MISSING) | (test == MISSING))):
        raise SvtoolError(
            f"{len(missing)} of the {len(wanted)} trials in {wanted_path} have no score in {path}: "
            f"{examples(map(wanted.name, missing))}.\nIts trials look like `{scored.name(0)}`."
        )
    return scores[rows][at]
