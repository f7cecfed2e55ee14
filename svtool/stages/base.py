"""What every stage does first: guard its output, set its threads, and select its utterances."""

import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.reader import Archive, open_archive
from svtool.arrays import Floats, Ints
from svtool.compute.memory import keep_freed_memory
from svtool.compute.threads import using_threads
from svtool.corpus.data import LIST_NAMES
from svtool.corpus.ids import match_ids, require_ids, without_audio_suffix
from svtool.corpus.lists import read_ids
from svtool.errors import SvtoolError
from svtool.options.base import Options, PathLike, Sharded

P = ParamSpec("P")
R = TypeVar("R")


def refuse_overwrite(output: PathLike, inputs: Sequence[PathLike]) -> None:
    """Refuses an output that is an input, or one of the files that an input folder stands for."""
    target = Path(os.path.realpath(output))
    for given in inputs:
        source = Path(os.path.realpath(given))
        clash = source == target or (
            source.exists() and target.exists() and source.samefile(target)
        )
        if source in target.parents:
            listed = target.name in LIST_NAMES or without_audio_suffix(target.name) != target.name
            is_part = (
                target.parent == source and target.suffix == ".h5" and holds_only_parts(source)
            )
            clash = listed or is_part
        if clash:
            raise SvtoolError(
                f"The output {output} is also an input ({given}). Choose another name."
            )


def holds_only_parts(folder: Path) -> bool:
    names = (
        [name for name in os.listdir(folder) if not name.startswith(".")] if folder.is_dir() else []
    )
    return bool(names) and all(name.endswith(".h5") for name in names)


def stage(
    writes: str | None = None, not_a_path: str = ""
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Marks a stage. `writes` names its output parameter; every other path is an input."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @wraps(function)
        def run(*positional: P.args, **keywords: P.kwargs) -> R:
            bound = inspect.signature(function).bind(*positional, **keywords)
            bound.apply_defaults()
            arguments = dict(bound.arguments)
            options = arguments.pop("options", Options())
            arguments.pop(not_a_path, None)
            if output := writes and arguments.pop(writes):
                given = [v if isinstance(v, list | tuple) else [v] for v in arguments.values()]
                inputs = [
                    path for paths in given for path in paths if isinstance(path, str | os.PathLike)
                ]
                refuse_overwrite(output, inputs + options.inputs())
            keep_freed_memory()
            with using_threads(getattr(options, "jobs", None)):
                return function(*positional, **keywords)

        return run

    return decorate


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


def shard_edges(options: Sharded, weights: Floats) -> Ints:
    """Where each shard starts, and the last ends: consecutive runs of equal total weight."""
    count = options.shard_of[1]
    shards = np.floor((np.cumsum(weights) - weights / 2) * count / max(weights.sum(), 1e-300))
    return np.searchsorted(shards.clip(max=count - 1), np.arange(count + 1))


def shard_rows(options: Sharded, weights: Floats) -> slice:
    index = options.shard_of[0]
    return slice(*shard_edges(options, weights)[index - 1 : index + 1].tolist())


def as_shard(header: Header, options: Sharded, *whole: object) -> Header:
    """Marks a part with its number and its job: what all parts were made from, and how."""
    if options.shard is None:
        return header
    job = hdf5.fingerprint(header.options, header.lineage, options.shard_of[1], *whole)
    return replace(header, details={**header.details, "shard": options.shard_of, "job": job})


def shard_of_archive(archive: Archive, header: Header, options: Sharded) -> tuple[Archive, Header]:
    """This shard's utterances, and its header. The first shard passes on what was skipped."""
    table = archive.utterances
    mine = archive[
        shard_rows(options, table.durations if table.durations.all() else archive.lengths)
    ]
    skipped = archive.skipped if options.shard_of[0] == 1 else {}
    return replace(mine, skipped=skipped), as_shard(header, options, table.ids, table.durations)
