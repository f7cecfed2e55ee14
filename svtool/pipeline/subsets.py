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
    """The positions of the ids that a list names, ascending. An unknown id is refused.

    Args:
        subset: The list's file.
        ids: The ids to choose from.
        where: What errors call the holder of `ids`.
        skipped: Ids that an earlier stage left out. The list may name them, to no effect.
    """
    names = read_ids(subset, ids)
    if skipped:
        positions = match_ids(names, [*ids, *skipped], where)
        names_skipped = (positions >= len(ids)).tolist()
        names = [
            name for name, is_skipped in zip(names, names_skipped, strict=True) if not is_skipped
        ]
    if not names:
        raise SvtoolError(f"{subset} names no usable utterance of {where}.")
    return np.unique(require_ids(names, subset, ids, where))


def open_subset(path: PathLike, subset: PathLike | None, *kinds: str) -> Archive:
    """Opens an archive of one of these kinds, narrowed to `subset` if there is one."""
    return narrowed(open_archive(path, *kinds), subset)


def narrowed(archive: Archive, subset: PathLike | None) -> Archive:
    """The utterances that a list names, and the copies made from them. With no list, all."""
    if subset is None:
        return archive
    utterances = archive.utterances
    listed_rows = subset_rows(subset, utterances.ids.tolist(), archive.path, list(archive.skipped))
    listed_ids = set(utterances.ids[listed_rows])
    is_kept = [
        name in listed_ids or source in listed_ids
        for name, source in zip(utterances.ids, utterances.sources, strict=True)
    ]
    return archive[np.flatnonzero(is_kept)]
