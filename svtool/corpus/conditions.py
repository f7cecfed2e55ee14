"""Groups of trials that are evaluated apart: by a list of conditions, or by gender."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from svtool.arrays import Flags
from svtool.corpus import lists
from svtool.corpus.data import GENDER_WORDS, read_data, read_genders
from svtool.corpus.ids import MISSING, match_ids, require_ids
from svtool.corpus.schema import Schema
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError
from svtool.paths import PathLike

CONDITIONS = Schema(("enrol", "test", "condition"), required=2, last="many")


def by_condition(trials: Trials, trials_path: PathLike, path: PathLike) -> dict[str, Flags]:
    """The trials of each condition. A trial may be in several conditions, or in none.

    Args:
        trials: The trials to group.
        trials_path: Their file, for messages.
        path: A list with lines of `enrol test condition ...`.

    Returns:
        For each condition that has any trial, in order of name, a mask of shape (trials,).
    """
    rows = [row for _, row in lists.read_rows(path, CONDITIONS)]
    enrol = match_ids([enrol_id for enrol_id, _, _ in rows], trials.enrol_ids, trials_path)
    test = match_ids([test_id for _, test_id, _ in rows], trials.test_ids, trials_path)
    unknown = (enrol == MISSING) | (test == MISSING)
    keys = np.where(unknown, MISSING, trials.keys_of(enrol, test))

    keys_by_condition = defaultdict(list)
    for key, (_, _, conditions) in zip(keys.tolist(), rows, strict=True):
        for condition in lists.split_many(conditions):
            keys_by_condition[condition].append(key)

    masks = {}
    for condition in sorted(keys_by_condition):
        mask = np.isin(trials.keys, keys_by_condition[condition])
        if mask.any():
            masks[condition] = mask
    if not masks:
        raise SvtoolError(
            f"{path} gives no condition to any trial of {trials_path}, such as `{trials.name(0)}`."
        )
    return masks


def _genders_in_data(path: PathLike) -> dict[str, str]:
    """The gender of each speaker and of each utterance that has one."""
    genders = {}
    for utterance in read_data(path, allow_commands=True):
        if utterance.gender:
            genders[utterance.speaker] = utterance.gender
            genders[utterance.id] = utterance.gender
    return genders


def by_gender(trials: Trials, trials_path: PathLike, path: PathLike) -> dict[str, Flags]:
    """The trials of each gender, which is that of the enrolled side.

    Args:
        trials: The trials to group.
        trials_path: Their file, for messages.
        path: A data directory whose utterances or speakers are the enrolled ids, or a list with
            lines of `id gender`.

    Returns:
        For "female" and "male", if any trial has that gender, a mask of shape (trials,).
    """
    genders = _genders_in_data(path) if Path(path).is_dir() else read_genders(path)
    if not genders:
        raise SvtoolError(f"{path} gives no genders. A data directory needs spk2gender.")
    positions = require_ids(trials.enrol_ids, trials_path, list(genders), path)
    enrolled_genders = np.array(list(genders.values()))[positions]
    return {
        word: (enrolled_genders == gender)[trials.enrol]
        for gender, word in GENDER_WORDS.items()
        if gender in enrolled_genders
    }
