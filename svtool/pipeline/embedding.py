"""A system's embeddings of a data directory."""

from collections.abc import Sequence

import numpy as np

from svtool.archives.utterances import Utterances
from svtool.arrays import Floats, slices
from svtool.corpus.data import Utterance
from svtool.paths import PathLike
from svtool.pipeline.extraction import Extractor
from svtool.pipeline.options import AudioReading
from svtool.system.fusion import System

BATCH_BYTES = 1 << 26
MOST_AT_ONCE = 256  # utterances whose statistics are in memory


def embed_utterances(
    system: System, utterances: Sequence[Utterance], data: PathLike, options: AudioReading
) -> tuple[Utterances, Floats, dict[str, str]]:
    """The table of what could be used, its embeddings, and the reasons for the rest."""
    extractor, tables, embeddings = (
        Extractor(system.frontends, options, data, len(utterances)),
        [],
        [],
    )
    for table, features in extractor.batches(
        utterances, "embedding", min(BATCH_BYTES, options.memory_bytes / 8)
    ):
        tables.append(table)
        embeddings += [
            system.embed([own[rows] for own in features])
            for rows in slices(len(table), MOST_AT_ONCE)
        ]
    extractor.report_rates()
    return Utterances.join(tables), np.vstack(embeddings), extractor.skipped
