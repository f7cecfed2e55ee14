"""Choosing speakers to leave out, and the trials among them."""

from collections.abc import Sequence

from svtool.arrays import keyed_random
from svtool.corpus.data import Utterance
from svtool.corpus.pairing import pair_up
from svtool.corpus.sessions import repeated_speakers
from svtool.corpus.trials import Trials

FOLDS = 3
ENOUGH_HELD_OUT = 100  # speakers; with so many in one fold, no other is needed

MOST_PAIRS = 200_000


def spread_over_sessions(utterances: Sequence[Utterance], most: int) -> list[Utterance]:
    """At most so many utterances of each speaker, taken from each of its sessions in turn."""
    taken: dict[tuple[str, str], int] = {}
    turns: dict[str, list[tuple[int, int]]] = {}
    for index, u in enumerate(utterances):
        turn = taken[u.speaker, u.session] = taken.get((u.speaker, u.session), 0) + 1
        turns.setdefault(u.speaker, []).append((turn, index))
    return [
        utterances[index]
        for index in sorted(i for own in turns.values() for _, i in sorted(own)[:most])
    ]


def speaker_folds(utterances: Sequence[Utterance], count: int, seed: int) -> list[set[str]]:
    """The speakers who can give target trials, dealt out so that the genders are even."""
    genders = {u.speaker: u.gender for u in utterances}
    order = sorted(
        repeated_speakers(utterances), key=lambda s: (genders[s], keyed_random(seed, s).random())
    )
    return [set(order[start::count]) for start in range(count)]


def held_out_folds(utterances: Sequence[Utterance], seed: int) -> list[set[str]]:
    count = len(repeated_speakers(utterances)) // ENOUGH_HELD_OUT
    return (
        speaker_folds(utterances, count, seed)[:1]
        if count >= FOLDS
        else speaker_folds(utterances, FOLDS, seed)
    )


def held_out_trials(utterances: Sequence[Utterance]) -> Trials:
    """Across sessions and within a gender, unless that leaves no pair of two speakers."""
    thin = 1 + len(utterances) ** 2 // 2 // MOST_PAIRS
    trials = pair_up(utterances, thin=thin)
    return (
        trials
        if trials.targets is not None and not trials.targets.all()
        else pair_up(utterances, cross_gender=True)
    )
