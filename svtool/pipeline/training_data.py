"""The recordings that a system is trained on: their speech, their bands, and their pieces."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svtool.archives.header import fingerprint
from svtool.arrays import keyed_random
from svtool.corpus.data import Utterance
from svtool.corpus.sessions import repeated_speakers, with_sessions
from svtool.corpus.signal import Signal
from svtool.corpus.sources import file_of
from svtool.errors import SvtoolError, UnusableAudio
from svtool.frontend import silero
from svtool.paths import PathLike
from svtool.pipeline.audio_reader import AudioReader
from svtool.pipeline.extraction import Analysed
from svtool.pipeline.options import AudioReading
from svtool.pipeline.recordings import chosen_utterances, recording_hasher
from svtool.pipeline.speech_store import PackedSpeech, StoredSpeech
from svtool.pipeline.stamps import file_version
from svtool.system.holdout import spread_over_sessions
from svtool.system.listener import lack_of_speech, quality_of, spans_of, speech_of
from svtool.system.options import ListeningSettings
from svtool.system.plan import ExampleSettings

LEAST_SPEAKERS = 12
LEAST_MINUTES = 5


@dataclass(frozen=True)
class Survey:
    """What a first pass found in one recording.

    Attributes:
        seconds: Its whole length.
        recording: Its file's `recording_hash`.
        speech: Its spans of speech, end to end.
    """

    seconds: float
    is_wide: bool
    recording: int
    speech: StoredSpeech


class _Examined(NamedTuple):
    """A recording's `Survey`, while its speech is still to be stored."""

    utterance: Utterance
    seconds: float
    is_wide: bool
    recording: int
    speech: PackedSpeech


def _too_few(path: PathLike, has: str) -> SvtoolError:
    return SvtoolError(
        f"Training needs at least {LEAST_SPEAKERS} speakers with two or more recordings, and "
        f"{LEAST_MINUTES} minutes in all; {path} has {has}.\n"
        "With less, train on LibriSpeech and fit that system to your data with `svtool adapt`."
    )


def _repeated_speakers(utterances: Sequence[Utterance]) -> int:
    """Those with two recordings, whatever their sessions."""
    return len(repeated_speakers(replace(utterance, session="") for utterance in utterances))


def labelled_utterances(path: PathLike, options: AudioReading, output: PathLike) -> list[Utterance]:
    """The data's list. One that is unlabelled or too short is refused before any audio is read."""
    utterances = chosen_utterances(path, options, output)
    for utterance in utterances:
        if not utterance.speaker:
            raise SvtoolError(
                f"{utterance.id} has no speaker. Give {path} one sub-folder per speaker, or utt2spk."
            )
    speakers = _repeated_speakers(utterances)
    if speakers < LEAST_SPEAKERS and options.channel != "each":
        raise _too_few(path, f"{speakers} such speakers")
    return utterances


def fingerprint_of(utterances: Sequence[Utterance]) -> str:
    """Changes with any label or file."""
    return fingerprint(
        [(repr(u), file_version(Path(file_of(u.audio.location)))) for u in utterances]
    )


@dataclass(frozen=True)
class TrainingData:
    """Labelled recordings that hold speech, each with its session and its channel.

    Attributes:
        surveys: By id.
        reader: That of the survey, which knows the listed recordings that were unusable.
    """

    path: PathLike
    utterances: Sequence[Utterance]
    surveys: Mapping[str, Survey]
    reader: AudioReader

    @classmethod
    def survey(
        cls,
        path: PathLike,
        listed: Sequence[Utterance],
        options: AudioReading,
        settings: ListeningSettings,
        rate: int,
        store: Path,
    ) -> "TrainingData":
        """Finds each recording's speech and band. Too few usable recordings are refused.

        Args:
            rate: The highest sample rate that will be wanted of the speech.
            store: A new scratch file, which takes the speech.
        """
        hash_of = recording_hasher()

        def examine(utterance: Utterance, signal: Signal) -> list[_Examined]:
            spans = spans_of(signal, settings)
            if (span_seconds := float(np.diff(spans).sum())) < settings.least_speech:
                raise UnusableAudio(lack_of_speech(span_seconds, settings))
            speech = speech_of(signal, spans)
            is_wide = bool(quality_of(speech)["bandwidth_hz"] >= settings.least_wide_band)
            seconds = sum(map(len, signal.blocks())) / signal.rate
            packed = PackedSpeech.of(speech)
            return [_Examined(utterance, seconds, is_wide, hash_of(utterance), packed)]

        reader = AudioReader(max(rate, silero.RATE), options, path, len(listed))
        utterances, surveys = [], {}
        examined = reader.map(examine, listed, "finding speech", may_fork=True)
        for utterance, seconds, is_wide, recording, speech in examined:
            utterances.append(utterance)
            surveys[utterance.id] = Survey(seconds, is_wide, recording, speech.append_to(store))
        data = cls(path, utterances, surveys, reader)
        if not data.is_enough:
            raise _too_few(path, f"{_repeated_speakers(data.utterances)} and {data.hours * 60:.1f}")
        return replace(data, utterances=with_sessions(data.utterances, LEAST_SPEAKERS))

    @property
    def hours(self) -> float:
        return sum(self.surveys[utterance.id].seconds for utterance in self.utterances) / 3600

    @property
    def speech_seconds(self) -> dict[str, float]:
        """Of each recording's spans of speech, by id."""
        return {name: survey.speech.seconds for name, survey in self.surveys.items()}

    @property
    def is_enough(self) -> bool:
        """Whether a branch can be trained on it."""
        return (
            _repeated_speakers(self.utterances) >= LEAST_SPEAKERS
            and self.hours * 60 >= LEAST_MINUTES
        )

    def wide_band(self) -> "TrainingData | None":
        """The wide-band recordings, if they are enough for a branch."""
        wide = replace(self, utterances=[u for u in self.utterances if self.surveys[u.id].is_wide])
        has_sessions = len(repeated_speakers(wide.utterances)) >= LEAST_SPEAKERS
        return wide if wide.is_enough and has_sessions else None

    def sample(self, seconds: float, seed: int) -> list[Utterance]:
        """About so much audio. Speakers take turns, so those with many recordings do not fill it."""
        turns: dict[str, int] = {}
        for most in (16, 8, 4, 2, 1):
            turns |= {
                utterance.id: most for utterance in spread_over_sessions(self.utterances, most)
            }
        turn_of_each = np.array([turns.get(utterance.id, np.inf) for utterance in self.utterances])
        order = np.lexsort((keyed_random(seed).random(len(self.utterances)), turn_of_each))
        lengths = np.array([self.surveys[utterance.id].seconds for utterance in self.utterances])
        count = np.searchsorted(np.cumsum(lengths[order].clip(max=30)), seconds) + 1
        return [self.utterances[position] for position in np.sort(order[:count])]


def in_pieces(whole: Analysed, settings: ExampleSettings, seed: int) -> Iterator[Analysed]:
    """A long recording as examples of mixed lengths, like those that the system will meet."""
    seconds = whole.analysis.speech_seconds
    if seconds <= settings.longest_seconds:
        yield whole
        return
    shortest, longest = np.log([settings.shortest_piece, settings.longest_piece])
    count = int(seconds / np.exp((shortest + longest) / 2))
    shares = np.exp(keyed_random(seed, whole.row.id).uniform(shortest, longest, count))
    shares /= shares.sum()
    by_frontend = [
        np.split(frames, (np.cumsum(shares)[:-1] * len(frames)).astype(int))
        for frames in whole.analysis.features
    ]
    for number, share in enumerate(shares):
        row = whole.row._replace(id=f"{whole.row.id}@{number:04}", duration=seconds * share)
        features = [pieces[number] for pieces in by_frontend]
        analysis = replace(whole.analysis, features=features, speech_seconds=row.duration)
        yield replace(whole, row=row, analysis=analysis)
