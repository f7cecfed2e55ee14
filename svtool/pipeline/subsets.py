"""Narrowing an archive or a data directory to the utterances that --subset names."""

from collections.abc import Sequence

import numpy as np

from svtool.archives.reader import Archive, open_archive
from svtool.arrays import Ints
from svtool.corpus.ids import match_ids, require_ids
from svtool.corpus.lists import read_ids
from svtool.errors import SvtoolError
from svtool.paths import PathLike


def subset_rows(
    subset: PathLike, ids: Sequence[str], where: PathLike, skipped: Sequence[str] = ()
) -> Ints:
    """The positions of the ids that a list names. Ids known to have been skipped are let pass."""
    names = read_ids(subset)
    if skipped:
        lost = (match_ids(names, [*ids, *skipped], where) >= len(ids)).tolist()
        names = [name for name, gone in zip(names, lost, strict=True) if not gone]
    if not names:
        raise SvtoolError(f"{subset} names no usable utterance of {where}.")
    return np.unique(require_ids(names, subset, ids, where))


def open_subset(path: PathLike, subset: PathLike | None, *kinds: str) -> Archive:
    return narrowed(open_archive(path, *kinds), subset)


def narrowed(archive: Archive, subset: PathLike | None) -> Archive:
    """The listed utterances, and the copies that were made from them."""
    if subset is None:
        return archive
    table = archive.utterances
    chosen = set(
        table.ids[subset_rows(subset, table.ids.tolist(), archive.path, list(archive.skipped))]
    )
    kept = [
        name in chosen or source in chosen
        for name, source in zip(table.ids, table.sources, strict=True)
    ]
    return archive[np.flatnonzero(kept)]
