"""Reading trial lists and score files in text, in the layouts of the field's toolkits."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from svtool import limits
from svtool.arrays import Floats, Ints
from svtool.corpus import lists
from svtool.corpus.ids import MISSING, match_ids, side_id
from svtool.corpus.schema import Schema
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError
from svtool.paths import PathLike

log = logging.getLogger(__name__)

# Without a header the first four columns may stand in other orders, which their contents show.
TRIALS = Schema(("enrol", "test", "label", "score"), required=2, named_only=("channel",))
SCORES = Schema(("enrol", "test", "score", "label"), required=3, named_only=("channel",))
NAMED_SIDE = 4  # the position of the column `channel` in a chunk of either

# Whether each label, in lower case, marks a target.
LABELS = {
    **dict.fromkeys(("1", "target", "tgt", "true"), True),
    **dict.fromkeys(("0", "nontarget", "non-target", "imp", "impostor", "false"), False),
}
SPOOF = "spoof"  # ASVspoof's label for a trial that is neither
SIDES = {"a", "b"}  # of a call, as NIST names them

# Gives the ids that a list may name. It is called only if the first line reads as a header too.
KnownIds = Callable[[], Sequence[str]]


@dataclass(frozen=True)
class _Roles:
    """Which column holds what. `other` is a fourth one: a score, a side or a remark."""

    enrol: int
    test: int
    value: int | None
    other: int | None = None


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


def _is_label(field: str) -> bool:
    return field.lower() in LABELS or field.lower() == SPOOF


def _is_number(field: str) -> bool:
    try:
        float(field.replace(",", ".").replace(lists.UNICODE_MINUS, "-"))
    except ValueError:
        return False
    return True


def _is_fraction(field: str) -> bool:
    """Whether it is a number that could be neither a label nor an id."""
    return _is_number(field) and not field.isdigit()


def _share(test: Callable[[str], bool], fields: Sequence[str]) -> float:
    distinct = set(fields)
    return sum(map(test, distinct)) / len(distinct)


def _chunks(path: PathLike, schema: Schema, known_ids: KnownIds | None) -> Iterator[lists.Chunk]:
    def is_trial(fields: Sequence[str]) -> bool:
        """Whether a first line whose words are headings is a trial all the same."""
        values = [field for field in fields[:4] if _is_label(field) or _is_number(field)]
        if any(value.lower() not in ("target", SPOOF) for value in values):
            return len(fields) <= len(schema.columns)
        if known_ids is None or len(fields) != 2 + len(values):
            return False
        return MISSING not in match_ids(fields[:2], known_ids(), path)

    has_four = None
    for chunk in lists.read_columns(path, schema, is_trial):
        fourth = chunk.columns[3]
        has_four = bool(fourth[0]) if has_four is None else has_four
        if not chunk.is_named and not (all(fourth) if has_four else not any(fourth)):
            line = next(
                n for n, field in zip(chunk.lines, fourth, strict=True) if bool(field) != has_four
            )
            raise SvtoolError(
                f"{path}, line {line}: it has {'fewer' if has_four else 'more'} fields than the first line."
            )
        yield chunk


def _label_column(chunk: lists.Chunk, path: PathLike) -> int | None:
    """Which column has the labels: a last one, or the first. None if there are only ids."""
    candidates = [column for column in (2, 3) if any(chunk.columns[column])]
    if not candidates:
        return None
    if not chunk.is_named:
        candidates.append(0)
    shares = {column: _share(_is_label, chunk.columns[column]) for column in candidates}
    fitting = [column for column, share in shares.items() if share == 1]
    # 0 and 1 may be ids, but a word such as `target` is a label.
    in_words = [column for column in fitting if not all(map(str.isdigit, chunk.columns[column]))]
    if len(in_words or fitting) > 1:
        raise SvtoolError(
            f"{path} reads two ways: two of its columns could be the labels. "
            "Write the labels as target and nontarget."
        )
    # If none fits, the likeliest leads to an error that names a bad line.
    return (in_words or fitting or [max(shares, key=shares.__getitem__)])[0]


def _trial_roles(chunk: lists.Chunk, path: PathLike) -> _Roles:
    if chunk.is_named:
        return _Roles(0, 1, value=2 if any(chunk.columns[2]) else None)
    label = _label_column(chunk, path)
    enrol, test, *others = [column for column in range(4) if column != label]
    if _share(_is_fraction, chunk.columns[enrol]) > 0.5 and any(chunk.columns[others[0]]):
        enrol, test, others = test, others[0], [enrol]  # the scores come first
    return _Roles(enrol, test, label, others[0] if any(chunk.columns[others[0]]) else None)


def _score_roles(chunk: lists.Chunk, path: PathLike) -> _Roles:
    """The scores are last or first, or next to a column of labels."""
    if chunk.is_named:
        return _Roles(0, 1, value=2)
    label = _label_column(chunk, path) if any(chunk.columns[3]) else None
    first, middle, last = [column for column in range(4) if column != label][:3]

    def fit(column: int) -> tuple[float, float]:
        sample = chunk.columns[column][: lists.SAMPLE_LINES]
        return _share(_is_number, sample), math.ceil(_share(_is_fraction, sample))

    if fit(first) > fit(last) and fit(first)[1]:
        return _Roles(middle, last, first, label)
    return _Roles(first, middle, last, label)


def _sides_of(chunk: lists.Chunk, roles: _Roles) -> Sequence[str] | None:
    """The side of each test's recording, if the list names them."""
    for column in (NAMED_SIDE, roles.other):
        if column is not None and chunk.columns[column][0].lower() in SIDES:
            return chunk.columns[column]
    return None


class _IdColumns:
    """The two ids of each row, and the side of its test."""

    def __init__(self, path: PathLike) -> None:
        self._path = path
        self._enrol, self._test, self._sides = (_CodedColumn(path) for _ in range(3))
        self._has_sides: bool | None = None

    def extend(self, chunk: lists.Chunk, roles: _Roles) -> None:
        self._enrol.extend(chunk.columns[roles.enrol])
        self._test.extend(chunk.columns[roles.test])
        sides = _sides_of(chunk, roles)
        if self._has_sides is None:
            self._has_sides = sides is not None
        if self._has_sides:
            self._sides.extend(sides or [""] * len(chunk.lines))

    def trials(self, targets: Ints | None = None) -> Trials:
        """If any side is B, tests have the ids that `--channel each` gives."""
        test_ids, tests = self._test.values(), self._test.codes()
        sides = self._sides.values() if self._has_sides else []
        if any(side.lower() != "a" for side in sides):
            with_sides = _CodedColumn(self._path)
            rows = zip(tests.tolist(), self._sides.codes().tolist(), strict=True)
            with_sides.extend([side_id(test_ids[test], sides[side]) for test, side in rows])
            test_ids, tests = with_sides.values(), with_sides.codes()
        return Trials(self._enrol.values(), test_ids, self._enrol.codes(), tests, targets)


def _require_labels(chunk: lists.Chunk, roles: _Roles, path: PathLike) -> None:
    """Refuses the first line whose label is wrong or absent, or that has one where none should."""
    labels = chunk.columns[2 if roles.value is None else roles.value]
    if roles.value is None:
        is_right = not any(labels)
    else:
        is_right = all(map(_is_label, set(labels))) and all(chunk.columns[roles.test])
    if is_right:
        return
    for line, label, third in zip(chunk.lines, labels, chunk.columns[2], strict=True):
        if roles.value is None and label:
            problem = "it has a label, and the lines above have none"
        elif roles.value is not None and not third:
            problem = "it has no label, as others do"
        elif roles.value is not None and not _is_label(label):
            problem = f"`{label}` is not a label"
        else:
            continue
        raise SvtoolError(
            f"{path}, line {line}: {problem}. Trials are `enrol test target|nontarget` or "
            "`1|0 enrol test`. Are the arguments in the order that --help shows?"
        )


def _report_remarks(chunk: lists.Chunk, roles: _Roles, path: PathLike) -> None:
    """Names a fourth column that is neither sides, scores nor labels."""
    if roles.other is None or _sides_of(chunk, roles):
        return
    example = next(filter(None, chunk.columns[roles.other]))
    if not _is_number(example) and not _is_label(example):
        log.warning("Column %d of %s (`%s`, ...) is not used.", roles.other + 1, path, example)


def read_trials(
    path: PathLike, labelled: bool = False, known_ids: KnownIds | None = None
) -> Trials:
    """Reads a trial list, or the trials of a score file that has labels.

    Args:
        labelled: Whether the labels are needed. Spoofed trials, which have neither, are then left out.
        known_ids: Tell a first trial such as `known questioned` from a header.
    """
    ids, labels = _IdColumns(path), _CodedColumn(path)
    roles = None
    for chunk in _chunks(path, TRIALS, known_ids):
        if roles is None:
            roles = _trial_roles(chunk, path)
            _report_remarks(chunk, roles, path)
        _require_labels(chunk, roles, path)
        ids.extend(chunk, roles)
        if roles.value is not None:
            labels.extend(chunk.columns[roles.value])
    if roles is None or roles.value is None:
        trials = ids.trials()
        if labelled:
            raise SvtoolError(f"{path} has no labels. Each line needs `target` or `nontarget`.")
        return trials

    words, codes = [label.lower() for label in labels.values()], labels.codes()
    trials = ids.trials(np.array([LABELS.get(word, False) for word in words])[codes])
    if not labelled or SPOOF not in words:
        return trials
    is_spoofed = np.array([word == SPOOF for word in words])[codes]
    log.warning("%s trials of %s are spoofed, and are left out.", f"{is_spoofed.sum():,}", path)
    return trials[~is_spoofed].compact()


def _parse_scores(fields: Sequence[str], lines: Sequence[int], path: PathLike) -> Floats:
    try:
        return np.fromiter(map(float, fields), float, len(fields))
    except ValueError:  # the slow way reads decimal commas, and names a bad line
        rows = zip(fields, lines, strict=True)
        return np.array([lists.number(text, path, line) for text, line in rows])


def read_text_scores(path: PathLike) -> tuple[Trials, Floats]:
    """Reads a score file: the trials, unlabelled, and scores of shape (trials,)."""
    ids, scores = _IdColumns(path), []
    roles = None
    for chunk in _chunks(path, SCORES, known_ids=None):
        if roles is None:
            roles = _score_roles(chunk, path)
            _report_remarks(chunk, roles, path)
        assert roles.value is not None
        ids.extend(chunk, roles)
        scores.append(_parse_scores(chunk.columns[roles.value], chunk.lines, path))
    return ids.trials(), np.concatenate(scores)
