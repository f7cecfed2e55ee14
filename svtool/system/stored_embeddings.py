"""A system's embeddings in archives: galleries, and the output of `extract-vectors`."""

from dataclasses import replace

import numpy as np

from svtool.archives.header import require_same_lineage
from svtool.archives.models import ModelFile, model_fingerprint
from svtool.archives.reader import Archive
from svtool.archives.utterances import Utterances
from svtool.archives.writer import ArchiveWriter
from svtool.arrays import Ints
from svtool.errors import SvtoolError
from svtool.frontend.quality_record import QUALITY, QUALITY_RATE, Qualities
from svtool.system.conditions import MeasuredConditions
from svtool.system.embeddings import Embeddings
from svtool.system.model import System


def needs_quality(system: System) -> bool:
    """Whether its calibration knows of the recordings' quality. One of format 1 does not."""
    return any(isinstance(each.conditions, MeasuredConditions) for each in system.branches.values())


def unmeasured_quality(rows: int) -> Qualities:
    """For a system that has no use for it."""
    quality = np.zeros(rows, QUALITY)
    quality["bandwidth_hz"] = QUALITY_RATE / 2
    return quality


def require_embeddings_of(system: ModelFile[System], archive: Archive) -> None:
    """Refuses an archive that another system or extractor wrote."""
    require_same_lineage(system.header, system.path, archive.header, archive.path)
    width, dimension = archive.shapes["vectors"][0], system.model.dimension
    if width not in (dimension, dimension + 1):
        raise SvtoolError(
            f"{archive.path} has vectors of {width} dimensions, and {system.path} of {dimension}."
        )
    if "quality" not in archive.shapes and (needs_quality(system.model) or width == dimension):
        raise SvtoolError(
            f"{archive.path} lacks the recordings' quality, which {system.path} needs. Make it with "
            "`svtool extract-vectors` or `svtool enrol`."
        )


def read_embeddings(system: System, archive: Archive) -> Embeddings:
    """The embeddings of an archive that `require_embeddings_of` has passed."""
    vectors = archive.vectors()
    seconds = archive.utterances.durations
    if vectors.shape[1] > system.dimension:  # format 1 kept the seconds in a last column
        vectors, seconds = vectors[:, :-1], vectors[:, -1].astype(float)
    if "quality" in archive.shapes:
        (quality,) = archive.read("quality")
    else:
        quality = unmeasured_quality(len(archive))
    return Embeddings.of(vectors, seconds, quality)


def append_embeddings(
    writer: ArchiveWriter, table: Utterances, embeddings: Embeddings, **columns: Ints
) -> None:
    """Adds a row for each utterance of the table, with any further columns."""
    table = replace(table, durations=embeddings.speech_seconds)
    columns |= {"vectors": embeddings.vectors, "quality": embeddings.quality}
    writer.append(table, None, **columns)


def embedding_fingerprint(system: System) -> str:
    """A hash of all that shapes the system's embeddings. Adapting a system changes none of it."""
    members = [member for branch in system.branches.values() for member in branch.fusion.members]
    embedders = tuple((member.embedder, member.transforms) for member in members)
    return model_fingerprint((system.listening, embedders))
