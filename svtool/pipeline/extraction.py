"""From the utterances of a data directory to their features, for any command that reads audio."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from svtool.archives.fingerprints import frontend_fingerprint
from svtool.archives.hdf5 import Header
from svtool.archives.parts import require_few_skipped
from svtool.archives.utterances import UtteranceRow, Utterances
from svtool.archives.writer import ArchiveWriter
from svtool.arrays import Floats
from svtool.corpus import audio
from svtool.corpus.channels import parse_channel
from svtool.corpus.data import Utterance, by_recording
from svtool.corpus.signal import Signal
from svtool.errors import UnusableAudio
from svtool.frontend.options import FrontendOptions
from svtool.options import Options
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading
from svtool.pipeline.recordings import map_recordings, with_channel
from svtool.system.analysis import Analysis, Frontends

if TYPE_CHECKING:
    from svtool.pipeline.augmentation import Augmentation

log = logging.getLogger(__name__)

BATCH_BYTES = 1 << 22


@dataclass(frozen=True)
class Analysed:
    """An utterance or a perturbed copy of one, with what the front ends made of it."""

    row: UtteranceRow
    analysis: Analysis
    is_augmented: bool = False


def table_of(batch: Sequence[Analysed]) -> Utterances:
    """The batch's rows, as an archive holds them."""
    return Utterances.of_rows([item.row for item in batch])


def features_of(batch: Sequence[Analysed], frontend: int = 0) -> list[Floats]:
    """Each item's features from one of the front ends."""
    return [item.analysis.features[frontend] for item in batch]


def features_header(options: Options, frontend: FrontendOptions) -> Header:
    """The header of this front end's features, written by a command with these options."""
    lineage = {"frontend": frontend_fingerprint(frontend)}
    return Header("features", options.record(), frontend.record(), lineage)


def append_features(writer: ArchiveWriter, batch: Sequence[Analysed], frontend: int = 0) -> None:
    """Adds the batch's features from one of the front ends to an archive."""
    features = features_of(batch, frontend)
    frames = features[0] if len(features) == 1 else np.concatenate(features)
    writer.append(table_of(batch), np.array([len(each) for each in features]), frames=frames)


@dataclass
class _Outcome:
    """What one recording gave. Its rate is 0 if it could not be opened."""

    analysed: list[Analysed] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    sample_rate: int = 0


class FeatureReader:
    """Decodes each recording once for all front ends and copies, and notes what it had to skip.

    Args:
        data: The data directory, for messages.
        total: The utterances of the whole job, of which only a share may be skipped.
        augmentation: The copies to make, if any.

    Attributes:
        skipped: Why each unusable utterance was, by id.
    """

    def __init__(
        self,
        frontends: Frontends,
        options: AudioReading,
        data: PathLike,
        total: int,
        augmentation: "Augmentation | None" = None,
    ) -> None:
        self.skipped: dict[str, str] = {}
        self._frontends = frontends
        self._options = options
        self._data = data
        self._total = total
        self._augmentation = augmentation
        self._sample_rates: Counter[int] = Counter()

    def batches(
        self, utterances: Sequence[Utterance], label: str, size: float = BATCH_BYTES
    ) -> Iterator[list[Analysed]]:
        """The usable utterances and their copies in order, about `size` bytes of features at a time."""
        batch: list[Analysed] = []
        filled = 0
        for outcome in map_recordings(self._read_recording, by_recording(utterances), label):
            self._note(outcome)
            for item in outcome.analysed:
                batch.append(item)
                filled += sum(frames.nbytes for frames in item.analysis.features)
            if filled >= size:
                yield batch
                batch, filled = [], 0
        if batch:
            yield batch

    def _note(self, outcome: _Outcome) -> None:
        if outcome.sample_rate:
            self._sample_rates[outcome.sample_rate] += 1
        for name, reason in outcome.skipped.items():
            if name not in self.skipped:
                self.skipped[name] = reason
                require_few_skipped(
                    self.skipped, self._total, self._options.max_skipped, self._data
                )
                log.warning("Skipped %s: %s.", name, reason)

    def _read_recording(self, run: list[Utterance]) -> _Outcome:
        channel = parse_channel(self._options.channel)
        location = run[0].audio.location
        try:
            with audio.open_recording(run[0].audio) as sound:
                outcome = _Outcome(sample_rate=sound.samplerate)
                sides = [
                    side for each in run for side in with_channel(each, channel, sound.channels)
                ]
                for utterance in sides:
                    try:
                        signal = Signal.of_file(sound, utterance.audio, self._frontends.rate)
                        outcome.analysed += self._with_copies(utterance, signal)
                    except UnusableAudio as reason:
                        outcome.skipped[utterance.id] = f"{location}: {reason}"
                return outcome
        except UnusableAudio as reason:
            return _Outcome(skipped={each.id: f"{location}: {reason}" for each in run})

    def _with_copies(self, utterance: Utterance, signal: Signal) -> list[Analysed]:
        def row(name: str, speaker: str, analysis: Analysis) -> UtteranceRow:
            seconds = analysis.speech_seconds
            return UtteranceRow(name, speaker, seconds, utterance.id, utterance.speaker)

        analysis = self._frontends.analyse(signal)
        versions = [Analysed(row(utterance.id, utterance.speaker, analysis), analysis)]
        if self._augmentation is None:
            return versions
        for copy, perturbed in self._augmentation.copies(utterance, signal):
            try:
                analysis = self._frontends.analyse(perturbed)
            except UnusableAudio:
                continue  # sped up, it has become shorter than a frame
            versions.append(Analysed(row(copy.id, copy.speaker, analysis), analysis, True))
        return versions

    def finish(self, writer: ArchiveWriter) -> None:
        """Notes in the archive what was skipped and resampled."""
        writer.skipped.update(self.skipped)
        writer.header.details["sample_rates"] = self.report_rates()

    def report_rates(self) -> dict[int, int]:
        """Logs what was resampled, and returns how many recordings had each sample rate."""
        rates = dict(sorted(self._sample_rates.items()))
        target, top = self._frontends.rate, self._frontends.top_frequency
        resampled = [f"{count} from {rate} Hz" for rate, count in rates.items() if rate != target]
        if resampled:
            log.info("Resampled recordings to %d Hz: %s.", target, ", ".join(resampled))
        narrow = sum(count for rate, count in rates.items() if rate / 2 < top)
        if narrow:
            log.warning(
                "%d recordings are narrow-band, and the front end uses frequencies up to %g Hz.",
                narrow,
                top,
            )
        return rates
