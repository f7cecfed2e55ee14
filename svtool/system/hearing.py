"""From the recordings that a caller gives to a system's embeddings of them."""

import hashlib
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from svtool.archives.models import ModelFile
from svtool.arrays import slices
from svtool.compute.threads import thread_count, thread_map, using_threads
from svtool.errors import SvtoolError, UnusableAudio
from svtool.system.embeddings import Embeddings
from svtool.system.listener import Heard, Listener, lack_of_speech
from svtool.system.model import System
from svtool.system.options import Hearing, ListeningSettings
from svtool.system.recordings import Recording, Source, is_voiceprint, opened
from svtool.system.results import RecordingFacts
from svtool.system.second_voice import VoiceCheck, voice_check_of
from svtool.system.voiceprints import from_voiceprint

RECORDINGS_PER_BLOCK = 64


@contextmanager
def _naming(recording: Recording, item: str) -> Iterator[None]:
    """Turns the reason why a recording is unusable into an error that says which it is."""
    try:
        yield
    except UnusableAudio as reason:
        name = os.fspath(recording) if isinstance(recording, str | os.PathLike) else item
        raise SvtoolError(f"Cannot use {name}: {reason}.") from reason


def _measured(
    item: str, sha256: str, speech_seconds: float, quality: np.void, settings: ListeningSettings
) -> RecordingFacts:
    bandwidth = float(quality["bandwidth_hz"])
    return RecordingFacts(
        item=item,
        sha256=sha256,
        speech_seconds=speech_seconds,
        narrow_band=bandwidth < settings.least_wide_band,
        bandwidth_hz=bandwidth,
        snr_db=round(float(quality["snr_db"]), 1),
        decay_seconds=round(float(quality["decay_seconds"]), 2),
    )


def _with_source(facts: RecordingFacts, source: Source, has_path: bool) -> RecordingFacts:
    selection = source.selection
    listed = [] if selection.spans is None else selection.spans.tolist()
    spans = tuple((start, end if end < math.inf else None) for start, end in listed)
    return replace(
        facts,
        path=selection.file if has_path else None,
        channel=selection.channel + 1 if isinstance(selection.channel, int) else selection.channel,
        start=spans[0][0] if spans else 0.0,
        end=spans[-1][1] if spans else None,
        spans=spans,
        label=selection.label,
        sample_rate=source.sample_rate,
    )


def hear_audio(
    listener: Listener, check_voices: VoiceCheck, item: str, recording: Recording, options: Hearing
) -> tuple[Heard, RecordingFacts]:
    """What the listener makes of a recording. One with too little speech, or two voices, is refused.

    Args:
        item: What the caller's code calls the recording, such as `known[1]`.
    """
    with (
        _naming(recording, item),
        opened(recording, item, options.channel, listener.rate) as source,
    ):
        speech = listener.speech_of(source.signal)
        heard = listener.hear_speech(speech)
        if not heard.has_speech:
            raise UnusableAudio(lack_of_speech(heard.speech_seconds, listener.settings))
        # Whoever chose a speaker's turns has said who speaks in them.
        if not options.one_speaker and source.selection.label is None:
            check_voices(speech, heard)
    facts = _measured(item, source.sha256, heard.speech_seconds, heard.quality, listener.settings)
    return heard, _with_source(facts, source, isinstance(recording, str | os.PathLike))


def _recalled(
    system: ModelFile[System], item: str, voiceprint: Any
) -> tuple[Embeddings, RecordingFacts]:
    with _naming(voiceprint, item):
        embedding = from_voiceprint(system, voiceprint)
    digest = hashlib.sha256(np.asarray(voiceprint, np.float32).tobytes()).hexdigest()
    seconds, quality = embedding.speech_seconds.item(), embedding.quality[0]
    return embedding, _measured(item, digest, seconds, quality, system.model.listening)


def hear(
    system: ModelFile[System], recordings: Mapping[str, Recording], options: Hearing
) -> tuple[Embeddings, list[RecordingFacts]]:
    """The system's embedding of each recording, and what was used of it.

    Args:
        recordings: Each under what the caller's code calls it.

    Raises:
        SvtoolError: A recording is unusable, or has a band that the system has no branch for.
    """
    if not recordings:
        raise SvtoolError("No recording was given.")
    model, check_voices = system.model, voice_check_of(system.model)
    results = {
        item: _recalled(system, item, each)
        for item, each in recordings.items()
        if is_voiceprint(each)
    }
    audio_items = [item for item in recordings if item not in results]

    def hear_item(item: str) -> tuple[Heard, RecordingFacts]:
        return hear_audio(model.listener, check_voices, item, recordings[item], options)

    with using_threads(None):
        # One of a few recordings may be far longer than the others, so each gets every thread.
        mapping = map if len(audio_items) <= thread_count() else thread_map
        for block in slices(len(audio_items), RECORDINGS_PER_BLOCK):
            heard = list(mapping(hear_item, audio_items[block]))
            embeddings = model.embed([recording for recording, _ in heard])
            for row, (_, facts) in enumerate(heard):
                results[facts.item] = embeddings[row : row + 1], facts
    all_facts = [results[item][1] for item in recordings]
    model.require_branch_for([facts.name for facts in all_facts if facts.narrow_band])
    return Embeddings.join([results[item][0] for item in recordings]), all_facts
