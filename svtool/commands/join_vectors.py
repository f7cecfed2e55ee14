"""Lay the vectors of several models end to end."""

from collections.abc import Sequence
from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError, examples
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import Reading


@dataclass(frozen=True, kw_only=True)
class JoinOptions(Reading):
    length_norm: bool = option(False, "Scale each part to unit length first.")


@command(
    usage="VECTORS.h5... JOINED.h5",
    writes="joined",
    example="exp/gsv.h5 exp/mfasv.h5 exp/joined.h5",
)
def join_vectors(
    vectors: Sequence[PathLike], joined: PathLike, options: JoinOptions = JoinOptions()
) -> None:
    """Lays the vectors that several models give for each utterance end to end."""
    import numpy as np

    from svtool.archives import hdf5
    from svtool.archives.hdf5 import Header
    from svtool.archives.writer import writing_archive
    from svtool.arrays import slices
    from svtool.backend.transforms import unit_length
    from svtool.pipeline.subsets import open_subset

    first, *_ = archives = [open_subset(path, options.subset, "vectors") for path in vectors]
    for other in archives:
        if odd := set(first.utterances.ids) ^ set(other.utterances.ids):
            raise SvtoolError(
                f"{first.path} and {other.path} differ in {len(odd)} utterances "
                f"({examples(sorted(odd))}). Name the ones to join with --subset."
            )
    extractor = hdf5.fingerprint([a.header.lineage for a in archives], options.length_norm)
    size = sum(archive.row_bytes for archive in archives)
    with writing_archive(
        joined, Header("vectors", options.record(), lineage={"extractor": extractor})
    ) as writer:
        for rows in slices(len(first), max(1, options.memory_bytes // 16 // size)):
            parts = [archive[rows].vectors() for archive in archives]
            writer.append(
                first.utterances[rows],
                vectors=np.hstack([unit_length(p) if options.length_norm else p for p in parts]),
            )
