"""Lay the vectors of several models end to end."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from svtool.commands.declaration import command
from svtool.errors import SvtoolError, examples
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import Reading

if TYPE_CHECKING:
    from svtool.archives.reader import Archive

BLOCKS_IN_BUDGET = 16  # scaling and joining copy a block several times


@dataclass(frozen=True, kw_only=True)
class JoinOptions(Reading):
    """Options of `join-vectors`."""

    length_norm: bool = option(False, "Scale each part to unit length first.")


@command(
    usage="VECTORS.h5... JOINED.h5",
    writes="joined",
    makes="joined vectors",
    example="exp/gsv.h5 exp/mfasv.h5 exp/joined.h5",
)
def join_vectors(
    vectors: Sequence[PathLike], joined: PathLike, options: JoinOptions = JoinOptions()
) -> None:
    """Lays the vectors that several models give for each utterance end to end.

    Args:
        vectors: Archives of the same utterances, in the order in which they are joined.
        joined: The archive to write.
        options: Which utterances, and whether each part is scaled first.
    """
    import numpy as np

    from svtool.archives.header import Header, fingerprint
    from svtool.archives.writer import writing_archive
    from svtool.arrays import slices
    from svtool.backend.transforms import unit_length
    from svtool.pipeline.subsets import open_subset

    archives = [open_subset(path, options.subset, "vectors") for path in vectors]
    _require_same_utterances(archives)
    utterances = archives[0].utterances
    extractor = fingerprint([archive.header.lineage for archive in archives], options.length_norm)
    header = Header("vectors", options.record(), lineage={"extractor": extractor})
    header.details["joined"] = True
    joined_vector_bytes = sum(archive.row_bytes for archive in archives)
    rows_per_block = max(1, options.memory_bytes // BLOCKS_IN_BUDGET // joined_vector_bytes)

    with writing_archive(joined, header) as writer:
        for rows in slices(len(utterances), rows_per_block):
            parts = [archive[rows].vectors() for archive in archives]
            if options.length_norm:
                parts = [unit_length(part) for part in parts]
            writer.append(utterances[rows], vectors=np.hstack(parts))


def _require_same_utterances(archives: Sequence["Archive"]) -> None:
    """Archives are ordered by id, so those with the same ids have their rows in the same order."""
    first = archives[0]
    first_ids = set(first.utterances.ids)
    for other in archives[1:]:
        unshared_ids = first_ids ^ set(other.utterances.ids)
        if unshared_ids:
            raise SvtoolError(
                f"{first.path} and {other.path} differ in {len(unshared_ids)} utterances "
                f"({examples(sorted(unshared_ids))}). Name the ones to join with --subset."
            )
