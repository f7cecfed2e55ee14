"""Writing an archive of utterances, a block at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.utterances import Utterances
from svtool.arrays import Ints, offsets_of
from svtool.paths import PathLike

CHUNK_BYTES = 1 << 19

# Each kind's datasets with a row for each frame, visited component or vector, and their types.
COLUMNS: dict[str, dict[str, type]] = {
    "features": {"frames": np.float32},
    "stats": {
        "components": np.uint16,
        "counts": np.float32,
        "sums": np.float32,
        "squares": np.float32,
    },
    "vectors": {"vectors": np.float32},
}


class ArchiveWriter:
    def __init__(self, writer: hdf5.Writer, header: Header) -> None:
        self.header = header
        self.skipped: dict[str, str] = {}  # id: reason
        self._writer = writer
        self._tables: list[Utterances] = []
        self._lengths: list[int] = []

    def append(
        self, utterances: Utterances, lengths: Ints | None = None, **columns: np.ndarray
    ) -> None:
        """Adds utterances whose rows lie end to end in each column; one row each by default."""
        self._tables.append(utterances)
        self._lengths += [1] * len(utterances) if lengths is None else lengths.tolist()
        file = self._writer.file
        for name, rows in columns.items():
            dtype, shape = COLUMNS[self.header.kind][name], rows.shape[1:]
            if name not in file:
                height = max(1, min(2**14, CHUNK_BYTES // (4 * int(np.prod(shape)))))
                file.create_dataset(
                    name,
                    (0, *shape),
                    dtype,
                    maxshape=(None, *shape),
                    chunks=(height, *shape),
                    fill_time="never",
                    fletcher32=name == "vectors",
                )
            dataset = file[name]
            end = len(dataset)
            dataset.resize(end + len(rows), axis=0)
            dataset[end:] = rows.astype(dtype, copy=False)
        self._writer.check()

    def finish(self) -> None:
        file, table = self._writer.file, Utterances.join(self._tables)
        table.write(file)
        if self.header.kind != "vectors":
            hdf5.write_array(file, "offsets", offsets_of(self._lengths))
        hdf5.write_array(file, "skipped_ids", np.array(list(self.skipped), object))
        hdf5.write_array(file, "skipped_reasons", np.array(list(self.skipped.values()), object))
        own = hdf5.fingerprint(self.header.lineage, table.ids, table.speakers, table.durations)
        replace(self.header, fingerprint=own).write(file)


@contextmanager
def writing_archive(
    path: PathLike, header: Header, durable: bool = True
) -> Iterator[ArchiveWriter]:
    with hdf5.writing(path, durable) as writer:
        archive = ArchiveWriter(writer, header)
        yield archive
        archive.finish()
