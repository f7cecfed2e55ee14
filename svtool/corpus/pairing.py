"""Making a trial list from labelled utterances."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svtool import limits
from svtool.arrays import Ints
from svtool.corpus.data import Utterance
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError

# Two genders differ if the product of their signs is negative. An unknown one, 0, matches both.
GENDER_SIGNS = {"m": 1, "f": -1}


def _label_numbers(labels: list[str]) -> Ints:
    """A number for each label, equal where the labels are equal."""
    _, numbers = np.unique(np.array(labels, object), return_inverse=True)
    return numbers


def _session(utterance: Utterance, same_session: bool) -> str:
    """What the two sides of a target trial may not share."""
    return utterance.id if same_session else utterance.session_or_id


def pair_up(
    enrol: Sequence[Utterance],
    test: Sequence[Utterance] | None = None,
    thin: int = 1,
    same_session: bool = False,
    cross_gender: bool = False,
) -> Trials:
    """Labelled trials: each enrolment against each test or, with no tests, each pair of enrolments.

    Targets come from different sessions and non-targets from one gender, where these are known.

    Args:
        enrol: Utterances that all have a speaker.
        test: The same, or None.
        thin: Non-targets are taken only from every `thin`th pair.
        same_session: Whether to take targets from within one session too.
        cross_gender: Whether to take non-targets across genders too.
    """
    pair_count = len(enrol) * len(test) if test else len(enrol) ** 2 // 2
    if pair_count // thin > limits.TRIALS:
        raise SvtoolError(
            f"That would be over {limits.TRIALS:,} trials. Raise --thin, or take a subset."
        )
    utterances = [*enrol, *(test or [])]
    unlabelled = [u.id for u in utterances if not u.speaker]
    if unlabelled:
        raise SvtoolError(f"Trials need speaker labels, and {unlabelled[0]} has none.")
    speakers = _label_numbers([u.speaker for u in utterances])
    sessions = _label_numbers([_session(u, same_session) for u in utterances])
    genders = np.array([0 if cross_gender else GENDER_SIGNS.get(u.gender, 0) for u in utterances])

    tests_by_enrolment = []
    pairs_seen = 0
    for row in range(len(enrol)):
        first_candidate = len(enrol) if test else row + 1
        candidates = np.arange(first_candidate, len(utterances), dtype=np.int32)
        same_speaker = speakers[candidates] == speakers[row]
        other_session = sessions[candidates] != sessions[row]
        same_gender = genders[candidates] * genders[row] >= 0
        survives_thinning = (pairs_seen + np.arange(len(candidates))) % thin == 0
        kept = np.where(same_speaker, other_session, survives_thinning & same_gender)
        tests_by_enrolment.append(candidates[kept])
        pairs_seen += len(candidates)

    test_counts = [len(tests) for tests in tests_by_enrolment]
    enrol_rows = np.repeat(np.arange(len(enrol), dtype=np.int32), test_counts)
    test_rows = np.concatenate(tests_by_enrolment)
    ids = [u.id for u in utterances]
    targets = speakers[enrol_rows] == speakers[test_rows]
    return Trials(ids, ids, enrol_rows, test_rows, targets)


def unheard_tests(
    test: Sequence[Utterance], enrol: Sequence[Utterance], same_session: bool
) -> list[Utterance]:
    """The tests from sessions that their speaker's model is not enrolled with.

    With `same_session`, only the enrolled utterances themselves are left out.
    """
    heard = {(u.speaker, _session(u, same_session)) for u in enrol}
    return [u for u in test if (u.speaker, _session(u, same_session)) not in heard]


def speaker_models(enrol: Sequence[Utterance]) -> list[Utterance]:
    """An utterance to stand for each speaker's model in `pair_up`, with the speaker as its id."""
    return list({u.speaker: replace(u, id=u.speaker, session="") for u in enrol}.values())
