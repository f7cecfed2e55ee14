"""Choosing speakers to leave out, and the trials among them."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from svtool.arrays import keyed_random
from svtool.corpus.data import Utterance
from svtool.corpus.pairing import pair_up
from svtool.corpus.sessions import repeated_speakers
from svtool.corpus.trials import Trials
from svtool.system.plan import CalibrationSettings

MOST_PAIRS = 200_000


def spread_over_sessions(utterances: Sequence[Utterance], most: int) -> list[Utterance]:
    """At most so many utterances of each speaker, taken from each of its sessions in turn."""
    seen: Counter[tuple[str, str]] = Counter()
    queues: dict[str, list[tuple[int, int]]] = defaultdict(list)  # turn and position, by speaker
    for position, utterance in enumerate(utterances):
        session = utterance.speaker, utterance.session
        seen[session] += 1
        queues[utterance.speaker].append((seen[session], position))
    chosen = [position for queue in queues.values() for _, position in sorted(queue)[:most]]
    return [utterances[position] for position in sorted(chosen)]


def speaker_folds(utterances: Sequence[Utterance], count: int, seed: int) -> list[set[str]]:
    """The speakers who can give target trials, dealt into folds so that the genders are even."""
    genders = {utterance.speaker: utterance.gender for utterance in utterances}
    order = sorted(
        repeated_speakers(utterances),
        key=lambda speaker: (genders[speaker], keyed_random(seed, speaker).random()),
    )
    return [set(order[start::count]) for start in range(count)]


def held_out_folds(
    utterances: Sequence[Utterance], settings: CalibrationSettings, seed: int
) -> list[set[str]]:
    """The sets of speakers to leave out in turn. Of many speakers, one set is enough."""
    full_folds = len(repeated_speakers(utterances)) // settings.enough_speakers
    if full_folds >= settings.folds:
        return speaker_folds(utterances, full_folds, seed)[:1]
    return speaker_folds(utterances, settings.folds, seed)


def held_out_trials(
    utterances: Sequence[Utterance], questioned: Sequence[Utterance] | None = None
) -> Trials:
    """Pairs across sessions and within a gender, unless that leaves no pair of two speakers.

    With `questioned`, each pair has one of those and one of the utterances.
    """
    pairs = len(utterances) * len(questioned) if questioned else len(utterances) ** 2 // 2
    thin = 1 + pairs // MOST_PAIRS
    trials = pair_up(utterances, questioned, thin)
    if trials.targets is not None and not trials.targets.all():
        return trials
    return pair_up(utterances, questioned, thin, cross_gender=True)
