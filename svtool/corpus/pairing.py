"""Making a trial list from labelled utterances."""

from collections.abc import Sequence

import numpy as np

from svtool import limits
from svtool.arrays import Ints
from svtool.corpus.data import Utterance
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError


def _codes(values: list[str]) -> Ints:
    return np.unique(np.array(values, object), return_inverse=True)[1]


def pair_up(
    enrol: Sequence[Utterance],
    test: Sequence[Utterance] | None = None,
    thin: int = 1,
    same_session: bool = False,
    cross_gender: bool = False,
) -> Trials:
    """Every enrolment against every test or, with no tests, every pair of the enrolments.

    Targets come from different sessions and non-targets from one gender, where these are known.
    Non-targets are taken from every `thin`th pair.
    """
    everyone = [*enrol, *(test or [])]
    if len(enrol) * len(test or enrol) // (thin if test else 2 * thin) > limits.TRIALS:
        raise SvtoolError(
            f"That would be over {limits.TRIALS:,} trials. Raise --thin, or take a subset."
        )
    if unlabelled := [u.id for u in everyone if not u.speaker]:
        raise SvtoolError(f"Trials need speaker labels, and {unlabelled[0]} has none.")
    speakers = _codes([u.speaker for u in everyone])
    sessions = _codes([u.id if same_session else u.session or u.id for u in everyone])
    genders = np.array(
        [0 if cross_gender else {"m": 1, "f": -1}.get(u.gender, 0) for u in everyone]
    )
    found, seen = [], 0
    for row in range(len(enrol)):
        others = np.arange(len(enrol) if test else row + 1, len(everyone), dtype=np.int32)
        turn = (seen + np.arange(len(others))) % thin == 0
        same = speakers[others] == speakers[row]
        alike = genders[others] * genders[row] >= 0
        found.append(others[np.where(same, sessions[others] != sessions[row], turn & alike)])
        seen += len(others)
    first = np.repeat(np.arange(len(enrol), dtype=np.int32), [len(others) for others in found])
    second, ids = np.concatenate(found), [u.id for u in everyone]
    return Trials(ids, ids, first, second, speakers[first] == speakers[second])
