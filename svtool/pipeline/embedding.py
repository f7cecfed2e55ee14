"""Vectors straight from the audio of a data directory, by a system or by one embedder."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svtool.archives.models import ModelFile, load_model
from svtool.archives.utterances import UtteranceRow, Utterances
from svtool.archives.writer import writing_archive
from svtool.arrays import Ints
from svtool.corpus.data import Utterance
from svtool.corpus.signal import Signal
from svtool.embedders.embedder import Embedder
from svtool.errors import SvtoolError, UnusableAudio, examples
from svtool.paths import PathLike
from svtool.pipeline.audio_reader import AudioReader, in_batches
from svtool.pipeline.extraction import Analysed, feature_analyser, features_of, table_of
from svtool.pipeline.options import AudioReading, ShardedAudioReading
from svtool.pipeline.recordings import chosen_utterances, recording_hasher, shard_of_utterances
from svtool.system.embeddings import Embeddings
from svtool.system.listener import Heard, lack_of_speech, spans_of, speech_of
from svtool.system.model import SYSTEM, System
from svtool.system.options import ListeningSettings
from svtool.system.second_voice import voice_check_of
from svtool.system.stored_embeddings import append_embeddings

log = logging.getLogger(__name__)

BATCH_BYTES = 1 << 26


def batch_bytes(options: AudioReading) -> float:
    """Of features that wait to be embedded together."""
    return min(BATCH_BYTES, options.memory_bytes / 8)


@dataclass(frozen=True)
class EmbeddedData:
    """The usable utterances of some data with their embeddings, and why the others were skipped.

    Attributes:
        recordings: The `recording_hash` of each.
    """

    table: Utterances
    embeddings: Embeddings
    recordings: Ints
    skipped: dict[str, str]


@dataclass(frozen=True)
class _HeardUtterance:
    row: UtteranceRow
    heard: Heard
    recording: int

    @property
    def nbytes(self) -> int:
        return sum(
            analysis.nbytes for analysis in (self.heard.wide, self.heard.telephone) if analysis
        )


@dataclass(frozen=True)
class Screening:
    """Which recordings are skipped, besides those that cannot be read.

    Attributes:
        without_speech: Those with too little speech, which otherwise get zeros.
        several_voices: Those that hold more than one speaker.
        any_fault: Those that would otherwise stop the command, such as the two sides of a call.
    """

    without_speech: bool = True
    several_voices: bool = False
    any_fault: bool = False


def _screened(system: System, signal: Signal, screening: Screening) -> Heard:
    try:
        speech = system.listener.speech_of(signal)
        heard = system.listener.hear_speech(speech)
        if screening.without_speech and not heard.has_speech:
            raise UnusableAudio(lack_of_speech(heard.speech_seconds, system.listening))
        if screening.any_fault and heard.quality["bandwidth_hz"] < system.listening.least_wide_band:
            system.require_branch_for(["this recording"])
    except SvtoolError as error:
        if screening.any_fault:
            raise UnusableAudio(" ".join(str(error).splitlines()).rstrip(".")) from error
        raise
    if screening.several_voices:
        voice_check_of(system)(speech, heard)
    return heard


def embedded_batches(
    system: System,
    reader: AudioReader,
    utterances: Sequence[Utterance],
    size: float,
    screening: Screening,
) -> Iterator[tuple[Utterances, Embeddings, Ints]]:
    """The usable utterances, their embeddings and their files' hashes, `size` bytes of features at a time."""
    hash_of = recording_hasher()

    def hear(utterance: Utterance, signal: Signal) -> list[_HeardUtterance]:
        heard = _screened(system, signal, screening)
        name, speaker = utterance.id, utterance.speaker
        row = UtteranceRow(name, speaker, heard.speech_seconds, name, speaker)
        return [_HeardUtterance(row, heard, hash_of(utterance))]

    # The check for a second voice would run a network, and onnxruntime does not allow for a fork.
    may_fork = not any(branch.fusion.has_network for branch in system.branches.values())
    for batch in in_batches(reader.map(hear, utterances, "embedding", may_fork), size):
        table = Utterances.of_rows([item.row for item in batch])
        recordings = np.array([item.recording for item in batch], np.uint64)
        yield table, system.embed([item.heard for item in batch]), recordings


def embed_utterances(
    system: System,
    utterances: Sequence[Utterance],
    data: PathLike,
    options: AudioReading,
    screening: Screening = Screening(),
) -> EmbeddedData:
    """A system's embeddings of some utterances of `data`, in memory."""
    reader = AudioReader(system.listener.rate, options, data, len(utterances))
    batches = list(embedded_batches(system, reader, utterances, batch_bytes(options), screening))
    if not batches:
        raise SvtoolError(f"No recording of {data} is usable.")
    reader.report_rates()
    table = Utterances.join([table for table, _, _ in batches])
    embeddings = Embeddings.join([embeddings for _, embeddings, _ in batches])
    recordings = np.concatenate([recordings for _, _, recordings in batches])
    system.require_branch_for(table.ids[system.is_narrow(embeddings)].tolist())
    return EmbeddedData(table, embeddings, recordings, reader.skipped)


def write_system_vectors(
    system: PathLike, data: PathLike, output: PathLike, options: ShardedAudioReading
) -> None:
    """Writes a system's embedding of each utterance: its members' vectors, and its quality."""
    system_file = load_model(system, SYSTEM)
    model = system_file.model
    everyone = chosen_utterances(data, options, output)
    header = system_file.header.derive("vectors", options.record())
    utterances, header = shard_of_utterances(everyone, header, options)
    reader = AudioReader(model.listener.rate, options, data, len(everyone))
    without_speech: list[str] = []
    with writing_archive(output, header) as writer:
        size = batch_bytes(options)
        for table, embeddings, recordings in embedded_batches(
            model, reader, utterances, size, Screening(without_speech=False)
        ):
            append_embeddings(writer, table, embeddings, recordings=recordings)
            without_speech += table.ids[~model.has_speech(embeddings)].tolist()
        reader.finish(writer)
    if without_speech:
        log.warning(
            "%d recordings hold too little speech, and have vectors of zeros: %s.",
            len(without_speech),
            examples(without_speech),
        )


def write_embedder_vectors(
    embedder_file: ModelFile[Embedder],
    data: PathLike,
    output: PathLike,
    options: ShardedAudioReading,
    only_speech: bool = False,
) -> None:
    """Writes each utterance's vector from an embedder.

    With `only_speech`, a system's detector first cuts each recording.
    """
    embedder = embedder_file.model
    everyone = chosen_utterances(data, options, output)
    header = embedder_file.header.derive("vectors", options.record())
    utterances, header = shard_of_utterances(everyone, header, options)
    reader = AudioReader(embedder.frontend.sample_frequency, options, data, len(everyone))
    analyse = feature_analyser(embedder.frontend)

    def analyse_speech(utterance: Utterance, signal: Signal) -> list[Analysed]:
        spans = spans_of(signal, ListeningSettings())
        if not len(spans):
            raise UnusableAudio("no voiced frame: it holds no speech")
        return analyse(utterance, speech_of(signal, spans, keep=False))

    analysed = reader.map(analyse_speech if only_speech else analyse, utterances, "embedding")
    with writing_archive(output, header) as writer:
        for batch in in_batches(analysed, batch_bytes(options)):
            table = table_of(batch)
            writer.append(table, vectors=embedder.embed(features_of(batch), table.durations))
        reader.finish(writer)
        reader.warn_of_rates_below(embedder.frontend.top_frequency)
