"""The recordings of DATA: choosing them, sharing them out, and going through them on the threads."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import chain
from string import ascii_uppercase
from typing import TypeVar

import numpy as np

from svtool.archives.header import Header
from svtool.arrays import weighted_slices
from svtool.compute.processes import process_map
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map
from svtool.corpus import audio
from svtool.corpus.channels import EACH
from svtool.corpus.data import Utterance, read_data
from svtool.corpus.options import AudioOptions
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading, ShardedAudioReading
from svtool.pipeline.running import refuse_overwrite
from svtool.pipeline.shards import as_shard, shard_edges
from svtool.pipeline.subsets import subset_rows

TINY_BYTES = 64_000
GROUP_BYTES = 1 << 21

Result = TypeVar("Result")


def with_raw_format(utterances: list[Utterance], options: AudioOptions) -> list[Utterance]:
    """The utterances, each with the form that --raw-rate gives to a file with no header."""
    if not options.raw:
        return utterances
    return [replace(u, audio=replace(u.audio, raw=options.raw)) for u in utterances]


def chosen_utterances(
    data: PathLike, options: AudioReading, output: PathLike | None = None
) -> list[Utterance]:
    """The data's utterances, narrowed by --subset. An output that is one of their files is refused."""
    utterances = with_raw_format(read_data(data, options.allow_commands), options)
    if output is not None:
        name = os.path.basename(os.path.realpath(output))
        namesakes = [u.audio.location for u in utterances if u.audio.location.endswith(name)]
        refuse_overwrite(output, namesakes)
    if options.subset is None:
        return utterances
    rows = subset_rows(options.subset, [utterance.id for utterance in utterances], data)
    return [utterances[row] for row in rows]


def shard_of_utterances(
    utterances: list[Utterance], header: Header, options: ShardedAudioReading
) -> tuple[list[Utterance], Header]:
    """This shard's share of the audio, and the header of the archive that it writes.

    The header notes how many utterances the whole job has, and the fraction that it may skip.
    """
    details = {"utterances": len(utterances), "max_skipped": options.max_skipped}
    header = replace(header, details=details)
    if not options.shard:
        return utterances, header
    durations = np.array(list(thread_map(audio.duration, (u.audio for u in utterances))))
    edges = shard_edges(options, durations)
    number, _ = options.shard_of
    header = as_shard(header, options, [utterance.id for utterance in utterances], edges)
    return utterances[edges[number - 1] : edges[number]], header


def with_channel(utterance: Utterance, channel: int | str | None, channels: int) -> list[Utterance]:
    """The utterance on the channel that --channel names, or one for each of its `channels`."""
    if utterance.audio.channel is not None or channel is None or channels == 1:
        return [utterance]
    if channel != EACH:
        return [replace(utterance, audio=replace(utterance.audio, channel=channel))]
    sides = []
    for index in range(channels):
        suffix = f"-{ascii_uppercase[index] if index < len(ascii_uppercase) else index + 1}"
        # The sides of a call are different people, so a speaker's label cannot stand for them all.
        speaker = utterance.speaker + suffix if utterance.speaker else ""
        place = replace(utterance.audio, channel=index)
        sides.append(replace(utterance, id=utterance.id + suffix, speaker=speaker, audio=place))
    return sides


def recording_hasher() -> Callable[[Utterance], int]:
    """Gives the hash of an utterance's file, which it reads once for all that file's segments."""
    hash_of = cache(lambda location, command: audio.recording_hash(audio.Audio(location, command)))
    return lambda utterance: hash_of(utterance.audio.location, utterance.audio.command)


def _work_in_bytes(location: str) -> int:
    """Only of a WAV file does the size tell the work. Any other makes a group of its own."""
    if location.lower().endswith(".wav") and os.path.isfile(location):
        return max(1, os.path.getsize(location))
    return GROUP_BYTES


def map_recordings(
    function: Callable[[list[Utterance]], Result],
    runs: Sequence[list[Utterance]],
    label: str,
    may_fork: bool = False,
) -> Iterable[Result]:
    """`function` of each recording's utterances, in order and on the threads.

    Small files go in groups, which wakes the caller less often. A tiny file is mostly the
    interpreter's work, so threads would only fight over the GIL: such groups take turns.

    Args:
        may_fork: Whether `function` is fit for `process_map`.
    """
    sizes = np.array([_work_in_bytes(run[0].audio.location) for run in runs])
    taking_turns = threading.Lock()

    def do_group(rows: slice) -> list[Result]:
        with taking_turns if sizes[rows].mean() < TINY_BYTES else nullcontext():
            return [function(run) for run in runs[rows]]

    groups = weighted_slices(sizes.clip(max=GROUP_BYTES), GROUP_BYTES)
    results = (process_map if may_fork else thread_map)(do_group, groups)
    return progress(chain.from_iterable(results), label, len(runs))
