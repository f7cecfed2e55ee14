"""Sessions: which recordings were made on one occasion, and a guess where no list says."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from svtool.corpus.data import Utterance

log = logging.getLogger(__name__)


def sessions_by_speaker(utterances: Iterable[Utterance]) -> dict[str, set[str]]:
    """The names of each speaker's sessions, as listed. Utterances with none share an empty name."""
    sessions = defaultdict(set)
    for utterance in utterances:
        sessions[utterance.speaker].add(utterance.session)
    return dict(sessions)


def repeated_speakers(utterances: Iterable[Utterance]) -> list[str]:
    """The speakers who were heard in two or more sessions, in order."""
    sessions = {(u.speaker, u.session_or_id) for u in utterances}
    session_counts = Counter(speaker for speaker, _ in sessions)
    return sorted(speaker for speaker, count in session_counts.items() if count > 1)


def _guess_session(utterance: Utterance) -> str:
    if utterance.session:
        return utterance.session
    is_segment = utterance.audio.start or utterance.audio.end
    if is_segment:
        return utterance.audio.location
    return re.sub(r"\d+$", "", utterance.id)


def with_sessions(utterances: Sequence[Utterance], needed: int) -> list[Utterance]:
    """The utterances, each with a session.

    Two pieces of one session share a microphone and a room, so they flatter a system. A session is
    as listed; or else the recording that a segment was cut from; or else the id less its last number.

    Args:
        utterances: Labelled utterances.
        needed: If fewer speakers would have two sessions, each utterance counts as a session.
    """
    guessed = [replace(u, session=_guess_session(u)) for u in utterances]
    if len(repeated_speakers(guessed)) >= needed:
        return guessed
    log.warning(
        "Too few speakers have two known sessions, so each recording counts as one. If a speaker's "
        "recordings are from one occasion, the error rates and ratios will be optimistic."
    )
    return [replace(u, session=u.id) for u in utterances]


def speakers_across(known: Sequence[Utterance], questioned: Sequence[Utterance]) -> list[str]:
    """The speakers who are in both sets, and were heard in two or more sessions."""
    in_both = {u.speaker for u in known} & {u.speaker for u in questioned} - {""}
    return [name for name in repeated_speakers([*known, *questioned]) if name in in_both]


def _with_guessed_sessions(utterances: Sequence[Utterance]) -> list[Utterance]:
    """An ending that all the ids share, such as `-phone`, names the condition and not the session."""
    endings = {re.split(r"\d", u.id)[-1] for u in utterances}
    ending = endings.pop() if len(endings) == 1 else ""
    return [
        replace(u, session=_guess_session(replace(u, id=u.id.removesuffix(ending))))
        for u in utterances
    ]


def with_sessions_across(
    known: Sequence[Utterance], questioned: Sequence[Utterance], needed: int
) -> tuple[list[Utterance], list[Utterance], bool]:
    """Two sets of the same speakers' utterances, with sessions as `with_sessions` finds them.

    If fewer than `needed` speakers would have two, the sets are taken to be from different
    occasions, unless a list says otherwise. The last result is whether they were.
    """
    first, second = _with_guessed_sessions(known), _with_guessed_sessions(questioned)
    if len(speakers_across(first, second)) >= needed:
        return first, second, False
    first = [replace(u, session=u.session or "known") for u in known]
    second = [replace(u, session=u.session or "questioned") for u in questioned]
    if len(speakers_across(first, second)) >= needed:
        log.warning(
            "The names do not show that the two sets are from different sessions. If a speaker's "
            "recordings are from one occasion, the error rates and ratios will be optimistic."
        )
    return first, second, True


def with_sessions_for_trials(utterances: Sequence[Utterance]) -> list[Utterance]:
    """The utterances with the sessions that `with_sessions` guesses, if those give any target.

    If they give none, each file that has no listed session is one.
    """
    guessed = [replace(u, session=_guess_session(u)) for u in utterances]
    if repeated_speakers(guessed):
        return guessed
    by_file = [replace(u, session=u.session or u.audio.location) for u in utterances]
    if repeated_speakers(by_file):
        log.warning(
            "No speaker has two known sessions, so each file counts as one. If a speaker's files "
            "are from one occasion, the error rates will be optimistic."
        )
    return by_file


def are_single_sessions(utterances: Iterable[Utterance]) -> bool:
    """Whether `with_sessions` had to count each utterance as a session."""
    return all(utterance.session == utterance.id for utterance in utterances)
