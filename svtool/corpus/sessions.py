"""Guessing which recordings were made on one occasion, where no list says."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from svtool.corpus.data import Utterance

log = logging.getLogger(__name__)


def repeated_speakers(utterances: Iterable[Utterance]) -> list[str]:
    """The speakers who were heard in two or more sessions."""
    sessions = Counter(
        speaker for speaker, _ in {(u.speaker, u.session or u.id) for u in utterances}
    )
    return sorted(speaker for speaker, count in sessions.items() if count > 1)


def with_sessions(utterances: Sequence[Utterance], needed: int) -> list[Utterance]:
    """Sessions as listed; else a recording that was cut into segments, or a name less its last number.

    Two pieces of one session share a microphone and a room, so they flatter a system. But if fewer
    than `needed` speakers would have two sessions, each utterance has to count as one.
    """

    def session(u: Utterance) -> str:
        return u.session or (
            u.audio.location if u.audio.start or u.audio.end else re.sub(r"\d+$", "", u.id)
        )

    guessed = [replace(u, session=session(u)) for u in utterances]
    if len(repeated_speakers(guessed)) >= needed:
        return guessed
    log.warning(
        "Too few speakers have two known sessions, so each recording counts as one. If a speaker's "
        "recordings are from one occasion, the error rates and ratios will be optimistic."
    )
    return [replace(u, session=u.id) for u in utterances]
