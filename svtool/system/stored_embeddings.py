"""A system's embeddings in archives: galleries, and the output of `extract-vectors`."""

from dataclasses import replace

from svtool.archives.hdf5 import require_same_lineage
from svtool.archives.models import ModelFile
from svtool.archives.reader import Archive
from svtool.archives.utterances import Utterances
from svtool.archives.writer import ArchiveWriter
from svtool.errors import SvtoolError
from svtool.system.embeddings import Embeddings
from svtool.system.model import System


def require_embeddings_of(system: ModelFile[System], archive: Archive) -> None:
    """Refuses an archive that another system or extractor wrote."""
    require_same_lineage(system.header, system.path, archive.header, archive.path)
    width, dimension = archive.shapes["vectors"][0], system.model.dimension
    if width not in (dimension, dimension + 1):
        raise SvtoolError(
            f"{archive.path} has vectors of {width} dimensions, and {system.path} of {dimension}."
        )


def read_embeddings(system: System, archive: Archive) -> Embeddings:
    """The embeddings of an archive that `require_embeddings_of` has passed."""
    vectors = archive.vectors()
    if vectors.shape[1] > system.dimension:  # format 1 kept the seconds in a last column
        return Embeddings(vectors[:, :-1], vectors[:, -1].astype(float))
    if not archive.utterances.durations.all():
        raise SvtoolError(
            f"{archive.path} has no durations, and a system's calibration needs them."
        )
    return Embeddings(vectors, archive.utterances.durations)


def append_embeddings(writer: ArchiveWriter, table: Utterances, embeddings: Embeddings) -> None:
    """Adds a row for each utterance of the table."""
    writer.append(replace(table, durations=embeddings.speech_seconds), vectors=embeddings.vectors)
