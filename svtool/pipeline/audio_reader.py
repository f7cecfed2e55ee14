"""Going through the audio of a data directory, for any command that reads it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, Protocol, TypeVar

from svtool.archives.parts import require_few_skipped
from svtool.archives.writer import ArchiveWriter
from svtool.corpus import audio
from svtool.corpus.channels import parse_channel
from svtool.corpus.data import Utterance, by_recording
from svtool.corpus.signal import Signal
from svtool.errors import UnusableAudio
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading
from svtool.pipeline.recordings import map_recordings, with_channel

log = logging.getLogger(__name__)


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


Item = TypeVar("Item")
SizedItem = TypeVar("SizedItem", bound=Sized)


@dataclass
class _Outcome(Generic[Item]):
    """What one recording gave. Its rate is 0 if it could not be opened."""

    items: list[Item] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    sample_rate: int = 0


class AudioReader:
    """Decodes each recording once for all its utterances, and notes what it had to skip.

    Args:
        rate: The highest sample rate that is wanted. A slower recording's signal keeps its own.
        data: The data directory, for messages.
        total: The utterances of the whole job, of which only a share may be skipped. With None, any may.

    Attributes:
        skipped: Why each unusable utterance was, by id.
    """

    def __init__(self, rate: int, options: AudioReading, data: PathLike, total: int | None) -> None:
        self.skipped: dict[str, str] = {}
        self._rate = rate
        self._options = options
        self._data = data
        self._total = total
        self._sample_rates: Counter[int] = Counter()

    def map(
        self,
        function: Callable[[Utterance, Signal], Sequence[Item]],
        utterances: Sequence[Utterance],
        label: str,
        may_fork: bool = False,
    ) -> Iterator[Item]:
        """What `function` makes of each utterance, in order. It may raise `UnusableAudio` to skip one.

        Args:
            may_fork: Whether `function` is fit for `process_map`.
        """
        runs = by_recording(utterances)
        for outcome in map_recordings(partial(self._read, function), runs, label, may_fork):
            self._note(outcome)
            yield from outcome.items

    def _read(
        self, function: Callable[[Utterance, Signal], Sequence[Item]], run: list[Utterance]
    ) -> _Outcome[Item]:
        channel = parse_channel(self._options.channel)
        location = run[0].audio.location
        try:
            with audio.open_recording(run[0].audio) as sound:
                outcome = _Outcome[Item](sample_rate=sound.samplerate)
                sides = [
                    side for each in run for side in with_channel(each, channel, sound.channels)
                ]
                for utterance in sides:
                    try:
                        signal = Signal.of_file(sound, utterance.audio, self._rate)
                        outcome.items += function(utterance, signal)
                    except UnusableAudio as reason:
                        outcome.skipped[utterance.id] = f"{location}: {reason}"
                return outcome
        except UnusableAudio as reason:
            return _Outcome(skipped={each.id: f"{location}: {reason}" for each in run})

    def _note(self, outcome: _Outcome[Item]) -> None:
        if outcome.sample_rate:
            self._sample_rates[outcome.sample_rate] += 1
        for name, reason in outcome.skipped.items():
            self.skip(name, reason)

    def skip(self, name: str, reason: str) -> None:
        """Notes an unusable utterance, once. Raises if that makes too many."""
        if name in self.skipped:
            return
        self.skipped[name] = reason
        if self._total is not None:
            require_few_skipped(self.skipped, self._total, self._options.max_skipped, self._data)
        log.warning("Skipped %s: %s.", name, reason)

    def report_rates(self) -> dict[int, int]:
        """Logs what was resampled, and returns how many recordings had each sample rate."""
        rates = dict(sorted(self._sample_rates.items()))
        resampled = [
            f"{count} from {rate} Hz" for rate, count in rates.items() if rate != self._rate
        ]
        if resampled:
            log.info("Resampled recordings to %d Hz: %s.", self._rate, ", ".join(resampled))
        return rates

    def warn_of_rates_below(self, top_frequency: float) -> None:
        """Warns of recordings that were stored too slowly to hold this frequency."""
        narrow = sum(
            count for rate, count in self._sample_rates.items() if rate / 2 < top_frequency
        )
        if narrow:
            log.warning(
                "%d recordings are narrow-band, and the front end uses frequencies up to %g Hz.",
                narrow,
                top_frequency,
            )

    def finish(self, writer: ArchiveWriter) -> None:
        """Notes in the archive what was skipped and resampled."""
        writer.skipped.update(self.skipped)
        writer.header.details["sample_rates"] = self.report_rates()


def in_batches(items: Iterable[SizedItem], size: float) -> Iterator[list[SizedItem]]:
    """The items in order, about `size` bytes at a time."""
    batch: list[SizedItem] = []
    filled = 0
    for item in items:
        batch.append(item)
        filled += item.nbytes
        if filled >= size:
            yield batch
            batch, filled = [], 0
    if batch:
        yield batch
