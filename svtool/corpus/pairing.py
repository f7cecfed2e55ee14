"""Making a trial list from labelled utterances."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from svtool import limits
from svtool.arrays import Ints, divide_up, offsets_of, weighted_slices
from svtool.corpus.data import Utterance
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError

# Two genders differ if the product of their signs is negative. An unknown one, 0, matches both.
GENDER_SIGNS = {"m": 1, "f": -1}
PAIRS_PER_BLOCK = 1 << 20
WHOLE_SPEAKER = "\n"  # the session of a speaker's model, which no list can give to a test


def _label_numbers(labels: list[str]) -> Ints:
    """A number for each label, equal where the labels are equal."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)


def _session(utterance: Utterance, same_session: bool) -> str:
    """What the two sides of a target trial may not share."""
    return (
        utterance.id
        if same_session and utterance.session != WHOLE_SPEAKER
        else utterance.session_or_id
    )


def _ranges(starts: Ints, lengths: Ints) -> Ints:
    """The integers of several ranges, one after another."""
    return np.repeat(starts - offsets_of(lengths)[:-1], lengths) + np.arange(lengths.sum())


def _scrambled(numbers: Ints) -> Ints:
    """A hash of each number, by the finaliser of SplitMix64."""
    bits = numbers.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


def _thinned(first: int, end: int, thin: int) -> Ints:
    """Of the numbers from `first` up to `end`, one drawn from each run of `thin`.

    To take every `thin`th would keep step with the rows, and fall on the same few tests.
    """
    if thin == 1:
        return np.arange(first, end)
    runs = np.arange(first // thin, divide_up(end, thin))
    drawn = runs * thin + (_scrambled(runs) % np.uint64(thin)).astype(np.int64)
    return drawn[(first <= drawn) & (drawn < end)]


def pair_blocks(
    enrol: Sequence[Utterance],
    test: Sequence[Utterance] | None = None,
    thin: int = 1,
    same_session: bool = False,
    cross_gender: bool = False,
) -> Iterator[Trials]:
    """Labelled trials: each enrolment against each test or, with no tests, each pair of enrolments.

    Targets come from different sessions and non-targets from one gender, where these are known.
    The time follows the trials that are kept, and not all the pairs.

    Args:
        enrol: Utterances that all have a speaker.
        test: The same, or None.
        thin: Non-targets are taken from only one pair in so many.
        same_session: Whether to take targets from within one session too.
        cross_gender: Whether to take non-targets across genders too.

    Yields:
        The trials in order, a block at a time. All blocks have the same lists of ids.
    """
    utterances = [*enrol, *(test or [])]
    unlabelled = [u.id for u in utterances if not u.speaker]
    if unlabelled:
        raise SvtoolError(f"Trials need speaker labels, and {unlabelled[0]} has none.")
    ids, total = [u.id for u in utterances], len(utterances)
    speakers = _label_numbers([u.speaker for u in utterances])
    sessions = _label_numbers([_session(u, same_session) for u in utterances])
    genders = np.array([0 if cross_gender else GENDER_SIGNS.get(u.gender, 0) for u in utterances])

    # An enrolment is paired with the utterances from its first candidate on. Pairs are numbered.
    rows = np.arange(len(enrol))
    first_candidates = np.full(len(enrol), len(enrol)) if test else rows + 1
    first_pairs = offsets_of(total - first_candidates)
    # Its own speaker's candidates are a run of the utterances when those are ordered by speaker.
    by_speaker = np.argsort(speakers, kind="stable")
    sort_keys = speakers[by_speaker] * total + by_speaker
    own_starts = np.searchsorted(sort_keys, speakers[rows] * total + first_candidates)
    own_counts = np.searchsorted(sort_keys, (speakers[rows] + 1) * total) - own_starts

    work = np.diff(first_pairs) / thin + own_counts
    if work.sum() > limits.TRIALS:
        raise SvtoolError(
            f"That would be over {limits.TRIALS:,} trials. Raise --thin, or take a subset."
        )
    for block in weighted_slices(work, PAIRS_PER_BLOCK):
        own_rows = np.repeat(rows[block], own_counts[block])
        own_tests = by_speaker[_ranges(own_starts[block], own_counts[block])]
        is_target = sessions[own_rows] != sessions[own_tests]

        pairs = _thinned(int(first_pairs[block.start]), int(first_pairs[block.stop]), thin)
        other_rows = np.searchsorted(first_pairs, pairs, side="right") - 1
        other_tests = first_candidates[other_rows] + pairs - first_pairs[other_rows]
        is_nontarget = (speakers[other_rows] != speakers[other_tests]) & (
            genders[other_rows] * genders[other_tests] >= 0
        )

        target_keys = (own_rows * total + own_tests)[is_target]
        nontarget_keys = (other_rows * total + other_tests)[is_nontarget]
        keys = np.sort(np.concatenate([target_keys, nontarget_keys]), kind="stable")
        enrol_rows, test_rows = (part.astype(np.int32) for part in np.divmod(keys, total))
        yield Trials(ids, ids, enrol_rows, test_rows, speakers[enrol_rows] == speakers[test_rows])


def pair_up(
    enrol: Sequence[Utterance],
    test: Sequence[Utterance] | None = None,
    thin: int = 1,
    cross_gender: bool = False,
) -> Trials:
    """All the trials of `pair_blocks` at once. The tests' rows follow the enrolments'."""
    blocks = list(pair_blocks(enrol, test, thin, cross_gender=cross_gender))
    ids, none = [u.id for u in (*enrol, *(test or ()))], np.empty(0, np.int32)
    return Trials(
        ids,
        ids,
        np.concatenate([none, *(block.enrol for block in blocks)]),
        np.concatenate([none, *(block.test for block in blocks)]),
        np.concatenate(
            [none > 0, *(block.targets for block in blocks if block.targets is not None)]
        ),
    )


def unheard_tests(
    test: Sequence[Utterance], enrol: Sequence[Utterance], same_session: bool
) -> list[Utterance]:
    """The tests from sessions that their speaker's model is not enrolled with.

    With `same_session`, only the enrolled utterances themselves are left out.
    """
    heard = {(u.speaker, _session(u, same_session)) for u in enrol}
    return [u for u in test if (u.speaker, _session(u, same_session)) not in heard]


def speaker_models(enrol: Sequence[Utterance]) -> list[Utterance]:
    """An utterance to stand for each speaker's model in `pair_blocks`, with the speaker as its id."""
    models = {u.speaker: replace(u, id=u.speaker, session=WHOLE_SPEAKER) for u in enrol}
    return list(models.values())
