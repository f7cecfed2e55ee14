"""A gallery: the enrolled recordings of known speakers."""

import fcntl
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svtool.archives import hdf5
from svtool.archives.models import ModelFile
from svtool.archives.reader import join_parts
from svtool.archives.utterances import Utterances
from svtool.archives.writer import writing_archive
from svtool.arrays import Ints, groups_of
from svtool.backend.transforms import unit_length
from svtool.paths import PathLike
from svtool.system.embeddings import Embeddings
from svtool.system.model import System
from svtool.system.stored_embeddings import (
    append_embeddings,
    read_embeddings,
    require_embeddings_of,
)

SAME_RECORDING_COSINE = 1 - 1e-6  # embeddings of one recording differ by rounding alone


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Holds a gallery's lock. It is on a file beside it, because writing replaces the gallery."""
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(f".{target.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@dataclass(frozen=True)
class Gallery:
    """Recordings with their speakers, and a system's embedding of each."""

    table: Utterances
    embeddings: Embeddings

    @classmethod
    def read(cls, path: PathLike, system: ModelFile[System]) -> "Gallery":
        """Refuses a gallery of another system. It may be empty."""
        archive = join_parts([Path(path)], path, "vectors", may_be_empty=True)
        require_embeddings_of(system, archive)
        return cls(archive.utterances, read_embeddings(system.model, archive))

    @classmethod
    def join(cls, parts: Sequence["Gallery"]) -> "Gallery":
        """The recordings of them all by speaker, less those that a speaker has already."""
        table = Utterances.join([part.table for part in parts])
        whole = cls(table, Embeddings.join([part.embeddings for part in parts]))
        distinct: list[int] = []
        for rows in whole.rows_by_speaker():
            directions = unit_length(whole.embeddings.vectors[rows].astype(float))
            repeats = np.tril(directions @ directions.T > SAME_RECORDING_COSINE, -1).any(axis=1)
            distinct += rows[~repeats].tolist()
        return whole[np.array(distinct, int)]

    def __getitem__(self, rows: Ints) -> "Gallery":
        return Gallery(self.table[rows], self.embeddings[rows])

    @property
    def speakers(self) -> set[str]:
        return set(self.table.speakers)

    def rows_by_speaker(self) -> list[Ints]:
        """The rows of each speaker, in the order of their names."""
        return groups_of(np.unique(self.table.speakers, return_inverse=True)[1])

    def without(self, speakers: Collection[str]) -> "Gallery":
        return self[np.flatnonzero([name not in speakers for name in self.table.speakers])]

    def listing(self) -> list[dict[str, object]]:
        """Each speaker's name, number of recordings and net speech."""
        return [
            {
                "speaker": self.table.speakers[rows[0]],
                "recordings": len(rows),
                "speech_seconds": float(self.embeddings.speech_seconds[rows].sum()),
            }
            for rows in self.rows_by_speaker()
        ]

    def write(self, path: PathLike, system: ModelFile[System]) -> None:
        """A recording's id is its speaker and a hash of its vector."""
        ids = [
            f"{speaker}/{hdf5.fingerprint(vector)}"
            for speaker, vector in zip(self.table.speakers, self.embeddings.vectors, strict=True)
        ]
        with writing_archive(path, system.header.derive("vectors", {})) as writer:
            append_embeddings(
                writer, replace(self.table, ids=np.array(ids, object)), self.embeddings
            )
