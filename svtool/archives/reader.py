"""Reading an archive of utterances, whole or as a folder of parts."""

from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.parts import part_paths, require_few_skipped, require_one_job
from svtool.archives.utterances import Utterances
from svtool.archives.writer import COLUMNS
from svtool.arrays import Floats, Ints, Strings, weighted_slices
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

DIRECT_READ_BYTES = 1 << 20  # below this, setting up a direct read costs more than a copy


@dataclass(frozen=True)
class Archive:
    """Where some utterances' rows lie. It holds no data, so a selection can travel to a worker."""

    path: PathLike
    header: Header
    utterances: Utterances
    skipped: dict[str, str]
    shapes: dict[str, tuple[int, ...]]  # of one row of each column
    files: tuple[Path, ...]
    places: Ints  # (utterances, 3): file, first row, end row

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: slice | Ints) -> "Archive":
        return replace(self, utterances=self.utterances[rows], places=self.places[rows], skipped={})

    @property
    def lengths(self) -> Ints:
        return self.places[:, 2] - self.places[:, 1]

    @property
    def row_bytes(self) -> int:
        return sum(4 * int(np.prod(shape)) for shape in self.shapes.values())

    def blocks(self, budget: float, extra_bytes: float = 0) -> list["Archive"]:
        """Consecutive selections of about `budget` bytes, with `extra_bytes` for each utterance."""
        costs = self.lengths * self.row_bytes + extra_bytes
        return [self[rows] for rows in weighted_slices(costs, budget)]

    def read(self, *columns: str) -> list[np.ndarray]:
        """Each column's rows for these utterances, end to end. Neighbours are read in one call."""
        types, total = COLUMNS[self.header.kind], int(self.lengths.sum())
        arrays: list[np.ndarray] = [np.empty((total, *self.shapes[n]), types[n]) for n in columns]
        files, starts, stops = self.places.T
        breaks = np.flatnonzero((starts[1:] != stops[:-1]) | (files[1:] != files[:-1])) + 1
        ends = np.cumsum(self.lengths)
        edges = [0, *breaks.tolist(), len(self)] if len(self) else []
        runs = sorted(pairwise(edges), key=lambda run: files[run[0]])
        for index, own in groupby(runs, key=lambda run: files[run[0]]):
            with hdf5.reading(self.files[index], checked=True) as file:
                datasets = [file[name] for name in columns]
                for first, end in own:
                    start, stop, filled = (
                        int(starts[first]),
                        int(stops[end - 1]),
                        int(ends[end - 1]),
                    )
                    for dataset, array in zip(datasets, arrays, strict=True):
                        target = array[filled - (stop - start) : filled]
                        if target.nbytes > DIRECT_READ_BYTES:
                            dataset.read_direct(target, np.s_[start:stop])
                        else:
                            target[...] = dataset[start:stop]
        return arrays

    def frames(self) -> list[Floats]:
        """Each utterance's features."""
        return np.split(self.read("frames")[0], np.cumsum(self.lengths)[:-1])

    def vectors(self) -> Floats:
        (vectors,) = self.read("vectors")
        if not (finite := np.isfinite(vectors).all(axis=1)).all():
            bad = examples(self.utterances.ids[~finite])
            raise SvtoolError(f"{self.path} has vectors that are not finite: {bad}.")
        return vectors

    def speaker_labels(self) -> tuple[Strings, Ints]:
        return self.utterances.speaker_labels(self.path)


def _open_part(path: Path, kinds: tuple[str, ...]) -> Archive:
    with hdf5.reading(path) as file:
        header = Header.read(file, path)
        header.require_kind(path, kinds)
        table = Utterances.read(file)
        single = header.kind == "vectors"
        offsets = np.arange(len(table) + 1) if single else file["offsets"][()].astype(np.int64)
        needed = [n for n in COLUMNS[header.kind] if n in file or (len(table) and n != "squares")]
        sizes = {len(file[name]) for name in needed} | {offsets[-1]}
        steps = np.diff(offsets)
        if len(steps) != len(table) or offsets[0] or (steps < 1).any() or len(sizes) > 1:
            raise ValueError("its offsets or ids do not fit its data")
        if any(
            file[name].ndim != (1 if name in ("components", "counts") else 2) for name in needed
        ):
            raise ValueError("its data have the wrong number of axes")
        skipped = {}
        if "skipped_ids" in file:
            reasons = hdf5.read_strings(file["skipped_reasons"])
            skipped = dict(zip(hdf5.read_strings(file["skipped_ids"]), reasons, strict=True))
        shapes = {name: file[name].shape[1:] for name in needed}
        places = np.column_stack([np.zeros(len(table), np.int64), offsets[:-1], offsets[1:]])
        return Archive(path, header, table, skipped, shapes, (path.absolute(),), places)


def join_parts(
    paths: list[Path], name: PathLike, *kinds: str, whole: bool = True, may_be_empty: bool = False
) -> Archive:
    """Parts as one archive, ordered by id. With `whole`, shards must be all of one job's."""
    parts = [_open_part(path, kinds or tuple(COLUMNS)) for path in paths]
    require_one_job([(part.path, part.header) for part in parts], name, whole)
    filled = [part for part in parts if len(part)]
    if not filled and not may_be_empty:
        raise SvtoolError(f"{name} holds no utterances.")
    filled = filled or parts
    if odd := [part.path for part in filled if part.shapes != filled[0].shapes]:
        raise SvtoolError(f"{odd[0]} and {filled[0].path} hold data of different sizes.")
    table = Utterances.join([part.utterances for part in filled])
    places = np.concatenate([part.places + np.array([i, 0, 0]) for i, part in enumerate(filled)])
    order = np.argsort(table.ids, kind="stable")
    ids = table.ids[order]
    if len(repeated := ids[1:][ids[1:] == ids[:-1]]):
        raise SvtoolError(f"{name} has {len(repeated)} repeated ids: {examples(repeated)}.")
    header = filled[0].header
    if whole:
        header = replace(
            header, details={k: v for k, v in header.details.items() if k not in ("shard", "job")}
        )
    skipped = {id_: reason for part in parts for id_, reason in part.skipped.items()}
    if whole and "max_skipped" in header.details:
        require_few_skipped(
            skipped, header.details["utterances"], header.details["max_skipped"], name
        )
    files = tuple(part.files[0] for part in filled)
    return Archive(name, header, table[order], skipped, filled[0].shapes, files, places[order])


def open_archive(path: PathLike, *kinds: str) -> Archive:
    """A file, or a folder of parts. A single shard's file is read as what it is."""
    return join_parts(part_paths(path), path, *kinds, whole=Path(path).is_dir())
