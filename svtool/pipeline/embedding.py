"""Vectors straight from the audio of a data directory, by a system or by one embedder."""

from collections.abc import Sequence
from dataclasses import dataclass

from svtool.archives.models import load_model
from svtool.archives.utterances import Utterances
from svtool.archives.writer import writing_archive
from svtool.corpus.data import Utterance
from svtool.embedders.files import open_embedder
from svtool.embedders.options import VectorSettings
from svtool.paths import PathLike
from svtool.pipeline.extraction import FeatureReader, features_of, table_of
from svtool.pipeline.options import AudioReading, ShardedAudioReading
from svtool.pipeline.recordings import chosen_utterances, shard_of_utterances
from svtool.system.analysis import Frontends
from svtool.system.embeddings import Embeddings
from svtool.system.model import SYSTEM, System
from svtool.system.stored_embeddings import append_embeddings

BATCH_BYTES = 1 << 26


def batch_bytes(options: AudioReading) -> float:
    """Of features that wait to be embedded together."""
    return min(BATCH_BYTES, options.memory_bytes / 8)


@dataclass(frozen=True)
class EmbeddedData:
    """The usable utterances of some data with their embeddings, and why the others were skipped."""

    table: Utterances
    embeddings: Embeddings
    skipped: dict[str, str]


def embed_utterances(
    system: System, utterances: Sequence[Utterance], data: PathLike, options: AudioReading
) -> EmbeddedData:
    """A system's embeddings of some utterances of `data`, in memory."""
    reader = FeatureReader(system.frontends, options, data, len(utterances))
    tables, embeddings = [], []
    for batch in reader.batches(utterances, "embedding", batch_bytes(options)):
        tables.append(table_of(batch))
        embeddings.append(system.embed([item.analysis for item in batch]))
    reader.report_rates()
    return EmbeddedData(Utterances.join(tables), Embeddings.join(embeddings), reader.skipped)


def write_system_vectors(
    system: PathLike, data: PathLike, output: PathLike, options: ShardedAudioReading
) -> None:
    """Writes a system's embedding of each utterance: its members' vectors end to end."""
    system_file = load_model(system, SYSTEM)
    everyone = chosen_utterances(data, options, output)
    header = system_file.header.derive("vectors", options.record())
    utterances, header = shard_of_utterances(everyone, header, options)
    reader = FeatureReader(system_file.model.frontends, options, data, len(everyone))
    with writing_archive(output, header) as writer:
        for batch in reader.batches(utterances, "embedding", batch_bytes(options)):
            embeddings = system_file.model.embed([item.analysis for item in batch])
            append_embeddings(writer, table_of(batch), embeddings)
        reader.finish(writer)


def write_embedder_vectors(
    model: PathLike,
    data: PathLike,
    output: PathLike,
    settings: VectorSettings,
    options: ShardedAudioReading,
) -> None:
    """Writes each utterance's vector from an embedder, or from a model with its own front end."""
    embedder_file = open_embedder(model, settings)
    embedder = embedder_file.model
    everyone = chosen_utterances(data, options, output)
    header = embedder_file.header.derive("vectors", options.record())
    utterances, header = shard_of_utterances(everyone, header, options)
    reader = FeatureReader(Frontends([embedder.frontend]), options, data, len(everyone))
    with writing_archive(output, header) as writer:
        for batch in reader.batches(utterances, "embedding", batch_bytes(options)):
            table = table_of(batch)
            writer.append(table, vectors=embedder.embed(features_of(batch), table.durations))
        reader.finish(writer)
