"""Reading an archive of utterances, whole or as a folder of parts."""

from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np

from svtool.archives import checksums, hdf5
from svtool.archives.header import Header
from svtool.archives.parts import (
    part_paths,
    require_few_skipped,
    require_one_job,
    without_shard_mark,
)
from svtool.archives.places import Places
from svtool.archives.utterances import Utterances
from svtool.archives.writer import CHECKSUMS_SUFFIX, COLUMNS, OPTIONAL_COLUMNS, bytes_per_row
from svtool.arrays import Floats, Ints, Strings, groups_of, offsets_of, weighted_slices
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

DIRECT_READ_BYTES = 1 << 20  # below this, setting up a direct read costs more than a copy


@dataclass(frozen=True)
class Archive:
    """Some utterances of an archive, and where their rows lie.

    It holds no rows and no open file, so it can be sent to a worker. Indexing selects utterances.
    A row is a frame, a vector, or the statistics of one component.

    Attributes:
        path: What errors call the archive: a file, or a folder of parts.
        header: What the archive is and how it was made.
        utterances: Their ids, speakers and durations.
        skipped: The reason for each id that was left out of the archive. A selection has none.
        shapes: Of one row of each column.
        files: The file of each part.
        places: Each utterance's rows in those files.
        checksums: For each column of features or statistics, the hash of each utterance's rows.
    """

    path: PathLike
    header: Header
    utterances: Utterances
    skipped: dict[str, str]
    shapes: dict[str, tuple[int, ...]]
    files: tuple[Path, ...]
    places: Places
    checksums: dict[str, Ints]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: slice | Ints) -> "Archive":
        return replace(
            self,
            utterances=self.utterances[rows],
            places=self.places[rows],
            checksums={name: hashes[rows] for name, hashes in self.checksums.items()},
            skipped={},
        )

    @property
    def lengths(self) -> Ints:
        """The number of rows of each utterance."""
        return self.places.lengths

    @property
    def row_bytes(self) -> int:
        """The size of one row of all columns together."""
        return sum(bytes_per_row(shape) for shape in self.shapes.values())

    def blocks(self, budget: float, extra_bytes: float = 0) -> list["Archive"]:
        """Consecutive selections of about `budget` bytes, with `extra_bytes` for each utterance."""
        costs = self.lengths * self.row_bytes + extra_bytes
        return [self[rows] for rows in weighted_slices(costs, budget)]

    def read(self, *columns: str) -> list[np.ndarray]:
        """An array for each column, with the rows of these utterances end to end."""
        runs = self.places.merged()  # neighbours are read in one call
        offsets = offsets_of(runs.lengths).tolist()  # of each run in the arrays
        dtypes = COLUMNS[self.header.kind]
        arrays: list[np.ndarray] = [
            np.empty((offsets[-1], *self.shapes[name]), dtypes[name]) for name in columns
        ]
        for runs_in_file in groups_of(runs.file_indices):
            path = self.files[runs.file_indices[runs_in_file[0]]]
            with hdf5.reading(path, checked=True) as file:
                datasets = [file[name] for name in columns]
                for run in runs_in_file.tolist():
                    stored_rows = slice(int(runs.starts[run]), int(runs.stops[run]))
                    for dataset, array in zip(datasets, arrays, strict=True):
                        _read_into(array[offsets[run] : offsets[run + 1]], dataset, stored_rows)
        for name, array in zip(columns, arrays, strict=True):
            if name in self.checksums:
                self._require_intact(name, array)
        return arrays

    def _require_intact(self, column: str, rows: np.ndarray) -> None:
        stored = self.checksums[column]
        is_damaged = (stored != checksums.UNKNOWN) & (
            stored != checksums.run_checksums(rows, self.lengths)
        )
        if is_damaged.any():
            raise SvtoolError(
                f"{self.path} is damaged: the {column} of {examples(self.utterances.ids[is_damaged])} "
                "fail their checksum. Make it again."
            )

    def frames(self) -> list[Floats]:
        """Each utterance's features: (frames, dimension)."""
        (frames,) = self.read("frames")
        return np.split(frames, np.cumsum(self.lengths)[:-1])

    def vectors(self) -> Floats:
        """The vectors: (utterances, dimension). Any that are not finite are refused."""
        (vectors,) = self.read("vectors")
        finite = np.isfinite(vectors.min(axis=1)) & np.isfinite(
            vectors.max(axis=1)
        )  # copies nothing
        if not finite.all():
            bad_ids = examples(self.utterances.ids[~finite])
            raise SvtoolError(f"{self.path} has vectors that are not finite: {bad_ids}.")
        return vectors

    def speaker_labels(self) -> tuple[Strings, Ints]:
        """The speakers' names in sorted order, and each utterance's index into them."""
        return self.utterances.speaker_labels(self.path)


def open_archive(path: PathLike, *kinds: str) -> Archive:
    """Opens a file or a folder of parts, of one of these kinds or by default of any.

    A folder must hold every shard of its job. A single shard's file can be opened alone.
    """
    return join_parts(part_paths(path), path, *kinds, whole=Path(path).is_dir())


def join_parts(
    paths: list[Path], name: PathLike, *kinds: str, whole: bool = True, may_be_empty: bool = False
) -> Archive:
    """Opens parts as one archive, ordered by id.

    Args:
        paths: The parts' files.
        name: What errors call the archive.
        kinds: The kinds of archive that are accepted; by default, all.
        whole: Shards must make up one whole job, which skipped no more than its limit.
        may_be_empty: Accept an archive of no utterances.
    """
    parts = [_open_part(path, kinds or tuple(COLUMNS)) for path in paths]
    require_one_job([(part.path, part.header) for part in parts], name, whole)
    filled_parts = [part for part in parts if len(part)]
    if not filled_parts and not may_be_empty:
        raise SvtoolError(f"{name} holds no utterances.")
    archive = _in_order_of_id(filled_parts or parts, name)

    skipped = {id_: reason for part in parts for id_, reason in part.skipped.items()}
    header = without_shard_mark(archive.header) if whole else archive.header
    if whole and "max_skipped" in header.details:
        details = header.details
        require_few_skipped(skipped, details["utterances"], details["max_skipped"], name)
    return replace(archive, header=header, skipped=skipped)


def _in_order_of_id(parts: list[Archive], name: PathLike) -> Archive:
    """The utterances of all parts. Rows of different sizes and repeated ids are refused."""
    first = parts[0]
    for part in parts:
        if part.shapes != first.shapes:
            raise SvtoolError(f"{part.path} and {first.path} hold data of different sizes.")
    joined = replace(
        first,
        path=name,
        utterances=Utterances.join([part.utterances for part in parts]),
        files=tuple(file for part in parts for file in part.files),
        places=Places.join([part.places for part in parts]),
        checksums={
            name: np.concatenate([part.checksums[name] for part in parts])
            for name in first.checksums
        },
    )
    ordered = joined[np.argsort(joined.utterances.ids, kind="stable")]
    ids = ordered.utterances.ids
    repeated = ids[1:][ids[1:] == ids[:-1]]
    if len(repeated):
        raise SvtoolError(f"{name} has {len(repeated)} repeated ids: {examples(repeated)}.")
    return ordered


def _open_part(path: Path, kinds: tuple[str, ...]) -> Archive:
    """One file's utterances, in the order in which they are stored."""
    with hdf5.reading(path) as file:
        header = Header.read(file, path)
        header.require_kind(path, kinds)
        utterances = Utterances.read(file)
        if header.kind == "vectors":
            offsets = np.arange(len(utterances) + 1)
        else:
            offsets = checksums.read_array(file, "offsets").astype(np.int64)
        datasets = _open_columns(file, header.kind, is_empty=not len(utterances))
        _require_consistent(datasets, offsets, len(utterances))
        return Archive(
            path=path,
            header=header,
            utterances=utterances,
            skipped=_read_skipped(file),
            shapes={name: dataset.shape[1:] for name, dataset in datasets.items()},
            files=(path.absolute(),),
            places=Places.of_offsets(offsets),
            checksums={
                name: _read_checksums(file, name, len(utterances))
                for name in datasets
                if header.kind != "vectors"
            },
        )


def _read_checksums(file: h5py.File, column: str, count: int) -> Ints:
    if column + CHECKSUMS_SUFFIX not in file:
        return np.full(count, checksums.UNKNOWN, np.uint64)
    return checksums.read_array(file, column + CHECKSUMS_SUFFIX).reshape(count)


def _open_columns(file: h5py.File, kind: str, is_empty: bool) -> dict[str, h5py.Dataset]:
    """Each column's dataset. A part with no utterances need have none."""
    datasets = {}
    for name in COLUMNS[kind]:
        is_required = not is_empty and name not in OPTIONAL_COLUMNS
        if is_required or name in file:
            datasets[name] = checksums.dataset_in(file, name)
    return datasets


def _require_consistent(datasets: dict[str, h5py.Dataset], offsets: Ints, count: int) -> None:
    """Raises ValueError, which `hdf5.reading` reports as damage, unless `count` utterances fit."""
    total_rows = offsets[-1]
    lengths = np.diff(offsets)
    offsets_fit_ids = len(lengths) == count and offsets[0] == 0 and (lengths >= 1).all()
    if not offsets_fit_ids or any(len(dataset) != total_rows for dataset in datasets.values()):
        raise ValueError("its offsets or ids do not fit its data")
    for name, dataset in datasets.items():
        axes = 1 if name in ("components", "counts", "quality", "recordings") else 2
        if dataset.ndim != axes:
            raise ValueError("its data have the wrong number of axes")


def _read_skipped(file: h5py.File) -> dict[str, str]:
    if "skipped_ids" not in file:
        return {}
    ids = checksums.read_strings(file, "skipped_ids")
    reasons = checksums.read_strings(file, "skipped_reasons")
    return dict(zip(ids, reasons, strict=True))


def _read_into(target: np.ndarray, dataset: h5py.Dataset, rows: slice) -> None:
    if target.nbytes > DIRECT_READ_BYTES:
        dataset.read_direct(target, rows)
    else:
        target[...] = dataset[rows]
