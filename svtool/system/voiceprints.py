"""An embedding as one plain row of numbers, which a caller can store anywhere and give back.

    the members' vectors | quality | the system's mark | seconds of speech

The middle numbers are scaled to be so small that they leave a cosine of the vectors as it is. A system
of format 1 has no use for them, and its rows have none.
"""

import zlib
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from svtool.archives.models import ModelFile
from svtool.arrays import Floats
from svtool.errors import UnusableAudio
from svtool.frontend.quality_record import QUALITY
from svtool.system.embeddings import Embeddings
from svtool.system.model import System
from svtool.system.stored_embeddings import needs_quality, unmeasured_quality

SMALL = 2.0**-24  # a power of two, so that scaling loses nothing
MARKS = 1 << 16


def _mark_of(system: ModelFile[System]) -> int:
    """The same for a system and for all that are adapted from it."""
    return 1 + zlib.crc32(system.header.lineage["extractor"].encode()) % MARKS


def to_voiceprints(system: ModelFile[System], embeddings: Embeddings) -> Floats:
    """A float32 row for each embedding."""
    columns = [embeddings.vectors]
    if needs_quality(system.model):
        marks = np.full(len(embeddings), _mark_of(system))
        columns += [SMALL * structured_to_unstructured(embeddings.quality), SMALL * marks]
    return np.column_stack([*columns, embeddings.speech_seconds]).astype(np.float32)


def from_voiceprint(system: ModelFile[System], voiceprint: Any) -> Embeddings:
    """The one embedding that a row holds. Another system's is refused."""
    row = np.asarray(voiceprint, np.float32)
    dimension, has_quality = system.model.dimension, needs_quality(system.model)
    width = dimension + 1 + (len(QUALITY.descr) + 1 if has_quality else 0)
    if len(row) != width:
        raise UnusableAudio(
            f"it has {len(row):,} numbers, and this system's voiceprints have {width:,}. Give "
            "samples with their rate, as (samples, rate)"
        )
    vector, middle, seconds = np.split(row[None], [dimension, -1], axis=1)
    is_own = not has_quality or np.round(middle[0, -1] / SMALL) == _mark_of(system)
    if not (is_own and np.isfinite(row).all() and seconds > 0):
        raise UnusableAudio("it is another system's voiceprint, or has been rounded or changed")
    quality = unmeasured_quality(1)
    if has_quality:
        quality = unstructured_to_structured(middle[:, :-1] / SMALL, QUALITY)
    return Embeddings.of(vector, seconds[0].astype(float), quality)
