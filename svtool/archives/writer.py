"""Writing an archive of utterances, a block at a time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike

from svtool.archives import hdf5
from svtool.archives.checksums import run_checksums, write_array
from svtool.archives.header import Header, fingerprint
from svtool.archives.utterances import Utterances
from svtool.arrays import Ints, offsets_of
from svtool.frontend.quality_record import QUALITY
from svtool.paths import PathLike

FLOAT32_BYTES = 4
CHUNK_BYTES = 1 << 19
MOST_CHUNK_ROWS = 1 << 14

# Each kind's datasets with a row for each frame, visited component or vector, and their types.
COLUMNS: dict[str, dict[str, DTypeLike]] = {
    "features": {"frames": np.float32},
    "stats": {
        "components": np.uint16,
        "counts": np.float32,
        "sums": np.float32,
        "squares": np.float32,
    },
    "vectors": {"vectors": np.float32, "quality": QUALITY, "recordings": np.uint64},
}
OPTIONAL_COLUMNS = ("squares", "quality", "recordings")
CHECKSUMS_SUFFIX = "_checksums"  # after a column's name: the hash of each utterance's rows


def bytes_per_row(shape: tuple[int, ...]) -> int:
    """The size of a row of this shape in float32."""
    return FLOAT32_BYTES * math.prod(shape)


class ArchiveWriter:
    """An archive that is being written. `writing_archive` opens and finishes one.

    Attributes:
        header: It is written last, so its details may be added to until then.
        skipped: The reason for each id that was left out. The caller adds to it.
    """

    def __init__(self, writer: hdf5.Writer, header: Header) -> None:
        self.header = header
        self.skipped: dict[str, str] = {}
        self._writer = writer
        self._tables: list[Utterances] = []
        self._lengths: list[int] = []
        self._checksums: dict[str, list[Ints]] = defaultdict(list)  # by column, of each block

    def append(
        self, utterances: Utterances, lengths: Ints | None = None, **columns: np.ndarray
    ) -> None:
        """Adds a block of utterances.

        Args:
            utterances: The block's table.
            lengths: The number of rows of each utterance; by default, one.
            columns: The utterances' rows end to end, by their name in `COLUMNS`.
        """
        self._tables.append(utterances)
        self._lengths += [1] * len(utterances) if lengths is None else lengths.tolist()
        for name, rows in columns.items():
            stored_rows = rows.astype(COLUMNS[self.header.kind][name], copy=False)
            self._append_rows(name, stored_rows)
            if lengths is not None and self.header.kind != "vectors":
                self._checksums[name].append(run_checksums(stored_rows, lengths))
        self._writer.check()

    def finish(self) -> None:
        """Writes what is known only at the end: the table, offsets, skipped ids and header."""
        file = self._writer.file
        table = Utterances.join(self._tables)
        table.write(file)
        if self.header.kind != "vectors":
            write_array(file, "offsets", offsets_of(self._lengths))
        for name, blocks in self._checksums.items():
            write_array(file, name + CHECKSUMS_SUFFIX, np.concatenate(blocks))
        write_array(file, "skipped_ids", np.array(list(self.skipped), object))
        write_array(file, "skipped_reasons", np.array(list(self.skipped.values()), object))
        lineage = self.header.lineage
        of_table = fingerprint(lineage, table.ids, table.speakers, table.durations)
        replace(self.header, fingerprint=of_table).write(file)

    def _append_rows(self, name: str, rows: np.ndarray) -> None:
        file = self._writer.file
        if name not in file:
            self._create_column(name, rows.shape[1:], rows.dtype)
        dataset = file[name]
        start = len(dataset)
        dataset.resize(start + len(rows), axis=0)
        dataset[start:] = rows

    def _create_column(self, name: str, row_shape: tuple[int, ...], dtype: DTypeLike) -> None:
        row_bytes = max(FLOAT32_BYTES, np.dtype(dtype).itemsize) * math.prod(row_shape)
        chunk_rows = max(1, min(MOST_CHUNK_ROWS, CHUNK_BYTES // row_bytes))
        self._writer.file.create_dataset(
            name,
            (0, *row_shape),
            dtype,
            maxshape=(None, *row_shape),
            chunks=(chunk_rows, *row_shape),
            fill_time="never",
            # Vectors are too small for a hash each. On other rows this one would slow every pass.
            fletcher32=self.header.kind == "vectors",
        )


@contextmanager
def writing_archive(
    path: PathLike, header: Header, durable: bool = True
) -> Iterator[ArchiveWriter]:
    """Opens a new archive, which takes the name `path` only if the block ends well.

    Args:
        path: The file to write.
        header: Its kind is a key of `COLUMNS`. Its fingerprint is set from the utterances.
        durable: Flush the file to the disk. Scratch that a rerun remakes need not be.
    """
    with hdf5.writing(path, hdf5.hdf5_kind(header.output_name), durable) as writer:
        archive = ArchiveWriter(writer, header)
        yield archive
        archive.finish()
