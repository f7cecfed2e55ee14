"""From the utterances of a data directory to features, for any stage that reads audio."""

import logging
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from svtool.archives.parts import require_few_skipped
from svtool.archives.utterances import Utterances
from svtool.arrays import Floats, weighted_slices
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map
from svtool.corpus import audio
from svtool.corpus.channels import EACH, parse_channel
from svtool.corpus.data import Utterance, audio_files, by_recording, read_data
from svtool.errors import SvtoolError, UnusableAudio
from svtool.frontend.features import Frontend
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading, Augmenting
from svtool.pipeline.running import refuse_overwrite
from svtool.pipeline.subsets import subset_rows

if TYPE_CHECKING:
    from svtool.frontend.augment import Augmenter

log = logging.getLogger(__name__)

BATCH_BYTES = 1 << 22
TINY_BYTES = 64_000
GROUP_BYTES = 1 << 21
NOISE_SECONDS = 20  # of each of the user's files
ROOM_SECONDS = 1.5
MOST_OWN_SOUNDS = 200  # drawn from a folder, which keeps them under 256 MB at 16 kHz

R = TypeVar("R")
Row = tuple[str, str, float, str, str]


def chosen_utterances(
    data: PathLike, options: AudioReading, output: PathLike | None = None
) -> list[Utterance]:
    """The data's utterances, narrowed by --subset. An output that is one of their files is refused."""
    utterances = read_data(data, options.allow_commands)
    if output is not None:
        name = os.path.basename(os.path.realpath(output))
        refuse_overwrite(
            output, [u.audio.location for u in utterances if u.audio.location.endswith(name)]
        )
    if options.subset is None:
        return utterances
    return [
        utterances[row] for row in subset_rows(options.subset, [u.id for u in utterances], data)
    ]


def with_channel(utterance: Utterance, channel: int | str | None, channels: int) -> list[Utterance]:
    """The utterance on the channel that --channel names, or one for each channel."""
    if utterance.audio.channel is not None or channel is None or channels == 1:
        return [utterance]
    if channel != EACH:
        return [replace(utterance, audio=replace(utterance.audio, channel=channel))]
    # The sides of a call are different people, so a speaker's label cannot stand for them all.
    sides = {f"-{chr(ord('A') + i) if i < 26 else i + 1}": i for i in range(channels)}
    return [
        replace(
            utterance,
            id=utterance.id + side,
            speaker=utterance.speaker and utterance.speaker + side,
            audio=replace(utterance.audio, channel=index),
        )
        for side, index in sides.items()
    ]


def map_recordings(
    function: Callable[[list[Utterance]], R], runs: Sequence[list[Utterance]], label: str
) -> Iterable[R]:
    """`function` of each recording's utterances, in order and on the threads.

    Small files go in groups, which wakes the caller less often. A tiny file is mostly the
    interpreter's work, so threads would only fight over the GIL: such groups take turns.
    """
    taking_turns = threading.Lock()

    def size(run: list[Utterance]) -> int:
        """Only of a WAV file does the size tell the work."""
        location = run[0].audio.location
        return (
            os.path.getsize(location)
            if location[-4:].lower() == ".wav" and os.path.isfile(location)
            else GROUP_BYTES
        )

    def work(rows: slice) -> list[R]:
        with taking_turns if sizes[rows].mean() < TINY_BYTES else nullcontext():
            return list(map(function, runs[rows]))

    sizes = np.array([max(1, size(run)) for run in runs])
    groups = weighted_slices(sizes.clip(max=GROUP_BYTES), GROUP_BYTES)
    return progress(chain.from_iterable(thread_map(work, groups)), label, len(runs))


def _own_sounds(folder: PathLike | None, rate: int, seconds: float, seed: int) -> list[Floats]:
    if folder is None:
        return []
    if not (paths := list(audio_files(Path(folder)))):
        raise SvtoolError(f"{folder} holds no audio.")
    sounds = []
    for at in np.random.default_rng(seed).permutation(len(paths))[:MOST_OWN_SOUNDS]:
        try:
            with audio.open_recording(place := audio.Audio(str(paths[at]), channel=0)) as sound:
                span = replace(place, end=min(seconds, sound.frames / sound.samplerate))
                samples = np.concatenate(list(audio.read_blocks(sound, span, rate)))
            if not samples.any():
                raise UnusableAudio("it is silent")
        except UnusableAudio as reason:
            raise SvtoolError(f"Cannot use {paths[at]}: {reason}.") from reason
        sounds.append(samples)
    return sounds


def augmenter_of(options: Augmenting, rate: int) -> "Augmenter":
    from svtool.frontend.augment import Augmenter

    noises = _own_sounds(options.noise_folder, rate, NOISE_SECONDS, options.seed)
    return Augmenter(
        rate,
        options.seed,
        noises,
        _own_sounds(options.rir_folder, rate, ROOM_SECONDS, options.seed),
    )


@dataclass
class _Result:
    """What one recording gave."""

    found: list[tuple[Row, list[Floats]]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    rate: int = 0


@dataclass
class Extractor:
    """Reads each recording once for all front ends and copies, and notes what it had to skip."""

    frontends: Sequence[Frontend]  # all of one sample rate
    options: AudioReading
    data: PathLike
    total: int  # utterances of the whole job, of which only a share may be skipped
    augmenter: "Augmenter | None" = None
    copies: Callable[[Utterance], Sequence[int]] = (
        lambda _: ()
    )  # the numbers of an utterance's copies
    skipped: dict[str, str] = field(default_factory=dict)
    rates: Counter[int] = field(default_factory=Counter)

    def _versions(self, sound: Any, one: Utterance) -> Iterator[tuple[Row, list[Floats]]]:
        rate, first = self.frontends[0].options.sample_frequency, self.frontends[0]
        numbers = self.copies(one) if self.augmenter else ()
        if len(self.frontends) == 1 and not numbers:
            features = [first(audio.read_blocks(sound, one.audio, rate))]
        else:
            blocks = audio.replayable(sound, one.audio, rate)
            features = [frontend(blocks()) for frontend in self.frontends]
        yield (one.id, one.speaker, first.seconds(features[0]), one.id, one.speaker), features
        for number in numbers:
            assert self.augmenter
            name, speaker, speed = self.augmenter.describe(one.id, one.speaker, number)

            def perturbed(name: str = name, speed: float = speed) -> Iterator[Floats]:
                assert self.augmenter
                return self.augmenter(audio.resampled(blocks(), rate * speed, rate), name)

            kept = list(perturbed()) if audio.is_short(sound, one.audio) else None
            try:
                features = [frontend(kept or perturbed()) for frontend in self.frontends]
            except UnusableAudio:
                continue  # sped up, it has become shorter than a frame
            yield (name, speaker, first.seconds(features[0]), one.id, one.speaker), features

    def _extract(self, run: list[Utterance]) -> _Result:
        result, channel = _Result(), parse_channel(self.options.channel)
        try:
            with audio.open_recording(run[0].audio) as sound:
                result.rate = sound.samplerate
                for one in (side for u in run for side in with_channel(u, channel, sound.channels)):
                    try:
                        result.found += list(self._versions(sound, one))
                    except UnusableAudio as reason:
                        result.skipped[one.id] = f"{one.audio.location}: {reason}"
        except UnusableAudio as reason:
            return _Result(skipped={u.id: f"{u.audio.location}: {reason}" for u in run})
        return result

    def batches(
        self, utterances: Sequence[Utterance], label: str, size: float = BATCH_BYTES
    ) -> Iterator[tuple[Utterances, list[list[Floats]]]]:
        """Batches of about `size` bytes: their table, and the features by front end, then by utterance."""
        runs, filled = by_recording(utterances), 0
        waiting: list[tuple[Row, list[Floats]]] = []
        for done, result in enumerate(map_recordings(self._extract, runs, label), 1):
            self.rates[result.rate] += 1
            for name, reason in result.skipped.items():
                if name not in self.skipped:
                    self.skipped[name] = reason
                    require_few_skipped(
                        self.skipped, self.total, self.options.max_skipped, self.data
                    )
                    log.warning("Skipped %s: %s.", name, reason)
            waiting += result.found
            filled += sum(frames.nbytes for _, features in result.found for frames in features)
            if waiting and (filled >= size or done == len(runs)):
                by_frontend = zip(*(features for _, features in waiting), strict=True)
                yield Utterances.of_rows([row for row, _ in waiting]), list(map(list, by_frontend))
                waiting, filled = [], 0

    def report_rates(self) -> dict[int, int]:
        """Logs what was resampled, and returns how many recordings had each rate."""
        frontend, rates = (
            self.frontends[0].options,
            {r: n for r, n in sorted(self.rates.items()) if r},
        )
        if others := [
            f"{n} from {rate} Hz" for rate, n in rates.items() if rate != frontend.sample_frequency
        ]:
            log.info(
                "Resampled recordings to %d Hz: %s.", frontend.sample_frequency, ", ".join(others)
            )
        if narrow := sum(n for rate, n in rates.items() if rate / 2 < frontend.top_frequency):
            message = (
                "%d recordings are narrow-band, and the front end uses frequencies up to %g Hz."
            )
            log.warning(message, narrow, frontend.top_frequency)
        return rates
