"""Who speaks when in one recording."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, offsets_of
from svtool.corpus.signal import Signal
from svtool.errors import UnusableAudio
from svtool.system.embeddings import Embeddings
from svtool.system.listener import in_band, lack_of_speech, quality_of, spans_of, speech_of
from svtool.system.model import System
from svtool.system.options import Identifying
from svtool.system.search import Search
from svtool.system.voice_grouping import VoiceJudge, group_by_voice
from svtool.system.windows import Windows, embed_windows

SHIFT_SECONDS = 0.25
LEVEL_SECONDS = 0.01  # the step of the levels among which a change of speaker is placed
SMOOTHED_LEVELS = 5
MOVE_SECONDS = 0.3  # a change moves this far for a dip of 1 in log energy, and twice as far for 4
FARTHEST_MOVE_SECONDS = 1
SHORTEST_TURN_SECONDS = 0.02
NAMING_SECONDS = 120  # of a speaker's turns, by which a gallery is searched


@dataclass(frozen=True)
class Diarisation:
    """The turns of a recording, in order.

    Attributes:
        spans: In seconds: (turns, 2).
        speakers: Numbered from 0 in the order in which they first speak: (turns,).
    """

    spans: Floats
    speakers: Ints


def _log_energies(speech: Signal) -> Floats:
    """Of each `LEVEL_SECONDS`, smoothed."""
    step = round(LEVEL_SECONDS * speech.rate)
    energies, left = [], np.empty(0, np.float32)
    for block in speech.blocks():
        samples = np.concatenate([left, block])
        whole, left = np.split(samples, [len(samples) // step * step])
        energies.append(np.square(whole).reshape(-1, step).mean(axis=1))
    levels = np.pad(np.log(np.concatenate(energies) + 1e-12), SMOOTHED_LEVELS // 2, "edge")
    return np.convolve(levels, np.full(SMOOTHED_LEVELS, 1 / SMOOTHED_LEVELS), "valid")


def _changes(speech: Signal, windows: Windows, labels: Ints) -> tuple[Floats, Ints]:
    """When in the speech the speaker changes, and who speaks before, between and after.

    A window is too long to place a change, so each moves to a nearby dip in the level.
    """
    lasts = np.flatnonzero(np.diff(labels))
    levels = _log_energies(speech)
    step = round(LEVEL_SECONDS * speech.rate) / speech.rate
    times = step * (np.arange(len(levels)) + 0.5)
    changes = []
    for guess in (windows.centres[lasts] + windows.centres[lasts + 1]) / 2:
        reach = guess - FARTHEST_MOVE_SECONDS, guess + FARTHEST_MOVE_SECONDS
        near = slice(*np.searchsorted(times, reach))
        costs = levels[near] + ((times[near] - guess) / MOVE_SECONDS) ** 2
        changes.append(times[near][costs.argmin()])
    return np.sort(changes), np.append(labels[lasts], labels[-1])


def _turns(speech_spans: Floats, changes: Floats, speakers: Ints) -> Diarisation:
    """Takes times in the speech, which is the spans end to end, back to the recording."""
    joins = np.append(0, np.cumsum(np.diff(speech_spans)))
    edges = np.union1d(joins, changes)
    pieces = np.column_stack([edges[:-1], edges[1:]])
    pieces = pieces[np.diff(edges) >= SHORTEST_TURN_SECONDS]
    middles = pieces.mean(axis=1)
    span_of = np.searchsorted(joins[1:-1], middles)
    pauses_before = speech_spans[span_of, 0] - joins[span_of]
    return Diarisation(pieces + pauses_before[:, None], speakers[np.searchsorted(changes, middles)])


def diarise(system: System, signal: Signal, speakers: int | None) -> Diarisation:
    """Gives each moment of speech to one speaker. The samples are never all in memory.

    Args:
        speakers: How many there are, if that is known.
    """
    spans = spans_of(signal, system.listening)
    seconds = float(np.diff(spans).sum())
    if seconds < system.listening.least_speech:
        raise UnusableAudio(lack_of_speech(seconds, system.listening))
    speech = speech_of(signal, spans, keep=False)
    quality = quality_of(speech)
    band = system.band_of(quality["bandwidth_hz"] < system.listening.least_wide_band)
    judge = VoiceJudge.of_branch(system.branches[band])
    windows = embed_windows(judge.fusion, in_band(speech, band), seconds, SHIFT_SECONDS)
    if not len(windows):
        raise UnusableAudio(lack_of_speech(0, system.listening))
    labels = group_by_voice(judge, windows, quality, speakers)
    return _turns(spans, *_changes(speech, windows, labels))


def _embedding(system: System, signal: Signal, spans: Floats) -> Embeddings:
    """Of a speaker's longest turns, which hold the least of anyone else."""
    lengths = np.diff(spans).ravel()
    longest = np.argsort(-lengths)
    chosen = np.sort(
        longest[offsets_of(np.ceil(lengths[longest]).astype(int))[:-1] < NAMING_SECONDS]
    )
    starts, ends = spans[chosen].T
    clipped = np.column_stack([starts, np.minimum(ends, starts + NAMING_SECONDS)])
    return system.embed([system.listener.hear_speech(speech_of(signal, clipped))])


def enrolled_names(
    search: Search, signal: Signal, found: Diarisation, options: Identifying
) -> dict[int, str]:
    """The name of each speaker whom `identify` would name. Of two with one name, the likelier keeps it."""
    system, numbers = search.system, np.unique(found.speakers).tolist()
    embeddings = Embeddings.join(
        [_embedding(system, signal, found.spans[found.speakers == number]) for number in numbers]
    )
    rankings = zip(numbers, search.rankings(embeddings, options), strict=True)
    claims = [
        (ranking.matches[0].llr, ranking.matches[0].probability, number, ranking.speaker)
        for number, ranking in rankings
        if ranking.speaker is not None and ranking.matches[0].llr > 0
    ]
    number_of = {name: number for *_, number, name in sorted(claims)}
    return {number: name for name, number in number_of.items()}
