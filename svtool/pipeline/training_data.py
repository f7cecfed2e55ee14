"""The recordings that a system is trained on, and the examples that are made of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svtool.archives import hdf5
from svtool.arrays import Floats, keyed_random
from svtool.compute.threads import thread_map
from svtool.corpus import audio
from svtool.corpus.data import Utterance
from svtool.corpus.sessions import repeated_speakers, with_sessions
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.extraction import Analysed
from svtool.pipeline.options import AudioReading
from svtool.pipeline.recordings import chosen_utterances
from svtool.pipeline.stamps import file_version
from svtool.system.analysis import Analysis
from svtool.system.holdout import spread_over_sessions
from svtool.system.plan import WIDE_BAND_RATE, ExampleSettings

LEAST_SPEAKERS = 12
LEAST_MINUTES = 5
UNMEASURED_SECONDS = 10  # a guess at the length of audio that a command gives
TELEPHONE_RATE = 8000


@dataclass(frozen=True)
class TrainingData:
    """Labelled recordings with their sessions.

    Attributes:
        seconds: Each one's length, from its header: (utterances,).
        sample_rates: Each one's, or 0 where the header does not say: (utterances,).
    """

    path: PathLike
    utterances: Sequence[Utterance]
    seconds: Floats
    sample_rates: Floats

    @classmethod
    def open(cls, path: PathLike, options: AudioReading, output: PathLike) -> "TrainingData":
        """Refuses data that are unlabelled or too few."""
        utterances = chosen_utterances(path, options, output)
        for utterance in utterances:
            if not utterance.speaker:
                raise SvtoolError(
                    f"{utterance.id} has no speaker. Give {path} one sub-folder per speaker, or utt2spk."
                )
        measured = list(thread_map(audio.measure, (each.audio for each in utterances)))
        seconds = np.array([length for length, _ in measured])
        rates = np.array([rate for _, rate in measured])
        seconds = np.where(rates > 0, seconds, np.maximum(seconds, UNMEASURED_SECONDS))
        data = cls(path, utterances, seconds, rates)
        data.require_enough([replace(utterance, session="") for utterance in utterances])
        return replace(data, utterances=with_sessions(utterances, LEAST_SPEAKERS))

    def require_enough(self, usable: Sequence[Utterance]) -> None:
        """Refuses to go on with only these of the utterances."""
        speakers, minutes = len(repeated_speakers(usable)), self.seconds.sum() / 60
        if speakers < LEAST_SPEAKERS or minutes < LEAST_MINUTES:
            raise SvtoolError(
                f"Training needs at least {LEAST_SPEAKERS} speakers with two or more recordings, and "
                f"{LEAST_MINUTES} minutes in all; {self.path} has {speakers} and {minutes:.1f}.\n"
                "With less, train on LibriSpeech and fit that system to your data with `svtool adapt`."
            )

    @property
    def usual_rate(self) -> int:
        """The sample rate for a system: a telephone's if most of the audio is narrow-band."""
        narrow = (self.sample_rates > 0) & (self.sample_rates < WIDE_BAND_RATE)
        return TELEPHONE_RATE if narrow.mean() > 0.5 else WIDE_BAND_RATE

    @property
    def fingerprint(self) -> str:
        """Changes with any label or file."""
        return hdf5.fingerprint(
            [(repr(u), file_version(Path(u.audio.location))) for u in self.utterances]
        )

    def sample(self, seconds: float, seed: int) -> list[Utterance]:
        """About so much audio. Speakers take turns, so those with many recordings do not fill it."""
        turns: dict[str, int] = {}
        for most in (16, 8, 4, 2, 1):
            turns |= {
                utterance.id: most for utterance in spread_over_sessions(self.utterances, most)
            }
        turn_of_each = np.array([turns.get(utterance.id, np.inf) for utterance in self.utterances])
        order = np.lexsort((keyed_random(seed).random(len(self.utterances)), turn_of_each))
        count = np.searchsorted(np.cumsum(self.seconds[order].clip(max=30)), seconds) + 1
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
        analysis = Analysis([pieces[number] for pieces in by_frontend], row.duration)
        yield Analysed(row, analysis, whole.is_augmented)
