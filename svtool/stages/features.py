"""extract-mfcc."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.parts import require_few_skipped
from svtool.archives.utterances import Utterances
from svtool.archives.writer import ArchiveWriter, writing_archive
from svtool.arrays import Floats
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map
from svtool.corpus import audio
from svtool.corpus.channels import EACH, parse_channel
from svtool.corpus.data import Utterance, by_recording, read_data
from svtool.errors import UnusableAudio
from svtool.frontend.features import Frontend
from svtool.options.base import PathLike
from svtool.options.frontend import Extraction, FrontendOptions, MfccOptions
from svtool.stages.base import as_shard, refuse_overwrite, shard_rows, stage, subset_rows

log = logging.getLogger(__name__)

WRITE_BYTES = 1 << 22


@dataclass
class Extracted:
    """What some recordings gave."""

    rows: list[tuple[str, str, float, str, str]] = field(default_factory=list)
    features: list[Floats] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    rates: Counter[int] = field(default_factory=Counter)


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


def _extract(run: list[Utterance], frontend: Frontend, channel: int | str | None) -> Extracted:
    result, rate = Extracted(), frontend.options.sample_frequency
    try:
        with audio.open_recording(run[0].audio) as sound:
            result.rates[sound.samplerate] += 1
            for one in (side for u in run for side in with_channel(u, channel, sound.channels)):
                try:
                    features = frontend(audio.read_blocks(sound, one.audio, rate))
                except UnusableAudio as reason:
                    result.skipped[one.id] = f"{one.audio.location}: {reason}"
                    continue
                result.rows.append(
                    (one.id, one.speaker, frontend.seconds(features), one.id, one.speaker)
                )
                result.features.append(features)
    except UnusableAudio as reason:
        return Extracted(skipped={u.id: f"{u.audio.location}: {reason}" for u in run})
    return result


def _flush(writer: ArchiveWriter, waiting: list[Extracted]) -> None:
    if features := [frames for result in waiting for frames in result.features]:
        table = Utterances.of_rows([row for result in waiting for row in result.rows])
        joined = features[0] if len(features) == 1 else np.concatenate(features)
        writer.append(table, np.array([len(frames) for frames in features]), frames=joined)
    waiting.clear()


def report_rates(rates: Counter[int], frontend: FrontendOptions) -> None:
    if others := {
        rate: n for rate, n in sorted(rates.items()) if rate != frontend.sample_frequency
    }:
        counts = ", ".join(f"{n} from {rate} Hz" for rate, n in others.items())
        log.info("Resampled recordings to %d Hz: %s.", frontend.sample_frequency, counts)
    if narrow := sum(n for rate, n in rates.items() if rate / 2 < frontend.top_frequency):
        log.warning(
            "%d recordings are narrow-band: they lack frequencies up to %g Hz that the front end uses.",
            narrow,
            frontend.top_frequency,
        )


def frontend_header(kind: str, options: Extraction, frontend: FrontendOptions) -> Header:
    record = frontend.record()
    return Header(kind, options.record(), record, {"frontend": hdf5.fingerprint(record)})


def chosen_utterances(data: PathLike, options: Extraction) -> list[Utterance]:
    utterances = read_data(data, options.allow_commands)
    if options.subset is None:
        return utterances
    return [
        utterances[row] for row in subset_rows(options.subset, [u.id for u in utterances], data)
    ]


def refuse_overwriting_audio(output: PathLike, utterances: Sequence[Utterance]) -> None:
    name = os.path.basename(os.path.realpath(output))
    refuse_overwrite(
        output, [u.audio.location for u in utterances if u.audio.location.endswith(name)]
    )


def _results(
    runs: Sequence[list[Utterance]], frontend: Frontend, options: Extraction
) -> Iterator[Extracted]:
    channel = parse_channel(options.channel)
    return thread_map(lambda run: _extract(run, frontend, channel), runs)


@stage(writes="feats")
def extract_mfcc(data: PathLike, feats: PathLike, options: MfccOptions = MfccOptions()) -> None:
    """Writes the features of the voiced frames of each utterance."""
    frontend = Frontend(options.part(FrontendOptions))
    everyone = mine = chosen_utterances(data, options)
    refuse_overwriting_audio(feats, everyone)
    header = frontend_header("features", options, frontend.options)
    header.details.update(utterances=len(everyone), max_skipped=options.max_skipped)
    if options.shard:
        durations = np.array(list(thread_map(audio.duration, (u.audio for u in everyone))))
        mine = everyone[shard_rows(options, durations)]
        header = as_shard(header, options, [u.id for u in everyone], durations)
    runs, waiting, size, rates = by_recording(mine), [], 0, Counter[int]()
    with writing_archive(feats, header) as writer:
        for result in progress(_results(runs, frontend, options), "features", len(runs)):
            rates += result.rates
            for name, reason in result.skipped.items():
                writer.skipped[name] = reason
                require_few_skipped(writer.skipped, len(everyone), options.max_skipped, data)
                log.warning("Skipped %s: %s.", name, reason)
            waiting.append(result)
            size += sum(frames.nbytes for frames in result.features)
            if size >= WRITE_BYTES:
                _flush(writer, waiting)
                size = 0
        _flush(writer, waiting)
        header.details["sample_rates"] = dict(rates)
    report_rates(rates, frontend.options)
