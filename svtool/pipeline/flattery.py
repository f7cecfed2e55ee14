"""Trials whose errors would be too few: on what a model has heard, or of a test in its own model."""

from collections.abc import Sequence

import numpy as np

from svtool.archives.header import Header
from svtool.archives.utterances import Utterances
from svtool.arrays import Flags, Ints
from svtool.errors import SvtoolError

# The details of a score file's header that mark such trials, and what is said of each.
HEARD_RECORDINGS, HEARD_SPEAKERS = "has_heard_recordings", "has_heard_speakers"
WARNINGS = {
    HEARD_RECORDINGS: (
        "Some trials are of recordings that trained or calibrated the model, so these error rates "
        "are too good. Validate on other speakers."
    ),
    HEARD_SPEAKERS: (
        "Some trials are of speakers with the same names as those that trained or calibrated the "
        "model. If they are the same people, these error rates are too good for new speakers."
    ),
}


def marks_for(has_recordings: bool, has_speakers: bool) -> dict[str, bool]:
    """The details that mark a score file. Heard recordings say all that heard speakers would."""
    if has_recordings:
        return {HEARD_RECORDINGS: True}
    return {HEARD_SPEAKERS: True} if has_speakers else {}


def marks_in(header: Header) -> dict[str, bool]:
    """Those that a score file has, for whatever is made from it."""
    return marks_for(*(bool(header.details.get(name)) for name in WARNINGS))


def warnings_of(marks: dict[str, bool]) -> list[str]:
    """The marks in words."""
    return [WARNINGS[name] for name in marks]


def rows_among(tests: Utterances, enrolments: Utterances, is_one_input: bool) -> Ints:
    """Each test's row among the enrolments, or -1.

    Two inputs may use one id for different recordings, so there the durations must agree too.
    """
    if is_one_input:
        return np.arange(len(tests))
    rows = {
        (name, seconds): row
        for row, (name, seconds) in enumerate(
            zip(enrolments.ids, enrolments.durations, strict=True)
        )
        if seconds
    }
    return np.array([rows.get(key, -1) for key in zip(tests.ids, tests.durations, strict=True)])


def are_in_own_model(groups: Sequence[Ints], models: Ints, test_rows: Ints) -> Flags:
    """For each trial, whether its test is one of the rows that its model is enrolled from."""
    members = np.concatenate(groups)
    stride = int(max(members.max(), test_rows.max())) + 2  # a test's row may be -1
    member_keys = (
        np.repeat(np.arange(len(groups)), [len(rows) for rows in groups]) * stride + members
    )
    may_be = np.flatnonzero(np.isin(test_rows, members))
    are_members = np.zeros(len(models), bool)
    keys = models[may_be].astype(np.int64) * stride + test_rows[may_be]
    are_members[may_be] = np.isin(keys, member_keys)
    return are_members


def own_model_error(count: int, shown: str, enrol_map: object) -> SvtoolError:
    """The refusal of trials for which `are_in_own_model`."""
    return SvtoolError(
        f"In {count:,} trials the test is one of its own model's utterances in {enrol_map}: {shown}.\n"
        "Take it out of the model, or the trial out of the list. `make-trials --by-speaker` does so."
    )
