"""Groups of trials that are evaluated apart: by a list of conditions, or by gender."""

from pathlib import Path

import numpy as np

from svtool.arrays import Flags
from svtool.corpus import lists
from svtool.corpus.data import read_data, read_genders
from svtool.corpus.ids import MISSING, match_ids, require_ids
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError
from svtool.paths import PathLike

CONDITIONS = lists.Schema(("enrol", "test", "condition"), 2, "many")


def by_condition(trials: Trials, trials_path: PathLike, path: PathLike) -> dict[str, Flags]:
    """From lines of `enrol test condition ...`. A trial may be in several conditions, or in none."""
    rows = [row for _, row in lists.read_rows(path, CONDITIONS)]
    enrol = match_ids([row[0] for row in rows], trials.enrol_ids, trials_path)
    test = match_ids([row[1] for row in rows], trials.test_ids, trials_path)
    keys = np.where(
        (enrol == MISSING) | (test == MISSING), MISSING, enrol * len(trials.test_ids) + test
    )
    members: dict[str, list[int]] = {}
    for key, row in zip(keys.tolist(), rows, strict=True):
        for name in filter(None, row[2].split("\n")):
            members.setdefault(name, []).append(key)
    groups = {name: np.isin(trials.keys, members[name]) for name in sorted(members)}
    if not any(chosen.any() for chosen in groups.values()):
        raise SvtoolError(
            f"{path} gives no condition to any trial of {trials_path}, such as `{trials.name(0)}`."
        )
    return {name: chosen for name, chosen in groups.items() if chosen.any()}


def by_gender(trials: Trials, trials_path: PathLike, path: PathLike) -> dict[str, Flags]:
    """By the enrolled side, whose ids are a data directory's utterances or speakers, or a list's."""
    if Path(path).is_dir():
        genders = {
            key: u.gender
            for u in read_data(path, allow_commands=True)
            for key in (u.speaker, u.id)
            if u.gender
        }
    else:
        genders = read_genders(path)
    if not genders:
        raise SvtoolError(f"{path} gives no genders. A data directory needs spk2gender.")
    found = np.array(list(genders.values()))[
        require_ids(trials.enrol_ids, trials_path, list(genders), path)
    ]
    return {
        word: (found == word[0])[trials.enrol] for word in ("female", "male") if word[0] in found
    }
