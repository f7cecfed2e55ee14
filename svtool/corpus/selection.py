"""Choosing some of the utterances of a data directory, and cutting them short."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from svtool.arrays import keyed_random
from svtool.corpus.audio import exact_end
from svtool.corpus.data import Utterance, ids_by_speaker
from svtool.errors import SvtoolError
from svtool.paths import PathLike


def of_gender(utterances: Sequence[Utterance], gender: str, data: PathLike) -> list[Utterance]:
    """The utterances of gender "m" or "f". All must have a gender; `data` is for that message."""
    unknown = [u.speaker or u.id for u in utterances if not u.gender]
    if unknown:
        raise SvtoolError(f"--gender needs spk2gender, and {data} has no gender for {unknown[0]}.")
    return [u for u in utterances if u.gender == gender]


def _draw(names: Iterable[str], count: int, seed: int) -> set[str]:
    """Up to `count` names at random. A name's rank depends only on it and on the seed."""
    shuffled = sorted(names, key=lambda name: keyed_random(seed, name).random())
    return set(shuffled[:count])


def draw_speakers(utterances: Sequence[Utterance], count: int, seed: int) -> list[Utterance]:
    """The utterances of `count` speakers, drawn at random."""
    speakers = dict.fromkeys(u.speaker for u in utterances)
    if count > len(speakers):
        raise SvtoolError(f"--speakers {count} is more than the {len(speakers)} there are.")
    drawn = _draw(speakers, count, seed)
    return [u for u in utterances if u.speaker in drawn]


def draw_per_speaker(utterances: Sequence[Utterance], count: int, seed: int) -> list[Utterance]:
    """Up to `count` utterances of each speaker, drawn at random."""
    drawn: set[str] = set()
    for ids in ids_by_speaker(utterances).values():
        drawn |= _draw(ids, count, seed)
    return [u for u in utterances if u.id in drawn]


def _cut(utterance: Utterance, seconds: float) -> Utterance:
    audio = utterance.audio
    if (exact_end(audio) or 0) - audio.start <= seconds:
        return utterance
    return replace(utterance, audio=replace(audio, end=audio.start + seconds))


def first_seconds(utterances: Sequence[Utterance], seconds: float) -> list[Utterance]:
    """The utterances, with each that is longer cut to its first so many seconds."""
    of_unknown_length = [u.id for u in utterances if u.audio.command and u.audio.end is None]
    if of_unknown_length:
        raise SvtoolError(
            f"--first-seconds needs each length, and {of_unknown_length[0]} is a command."
        )
    return [_cut(utterance, seconds) for utterance in utterances]
