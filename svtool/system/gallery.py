"""A gallery: the enrolled recordings of known speakers."""

import fcntl
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svtool.archives.header import fingerprint
from svtool.archives.models import ModelFile
from svtool.archives.parts import part_paths
from svtool.archives.reader import join_parts
from svtool.archives.utterances import Utterances
from svtool.archives.writer import writing_archive
from svtool.arrays import Ints, groups_of
from svtool.backend.transforms import unit_length
from svtool.corpus.data import speaker_name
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
        archive = join_parts(
            part_paths(path), path, "vectors", whole=Path(path).is_dir(), may_be_empty=True
        )
        require_embeddings_of(system, archive)
        table = archive.utterances
        if not all(name.isascii() for name in table.speakers):
            speakers = np.array(list(map(speaker_name, table.speakers)), object)
            table = replace(table, speakers=speakers, source_speakers=speakers)
        return cls(table, read_embeddings(system.model, archive))

    @classmethod
    def join(cls, parts: Sequence["Gallery"], changed: Collection[str]) -> "Gallery":
        """The recordings of them all, less any that one of the `changed` speakers has already."""
        table = Utterances.join([part.table for part in parts])
        whole = cls(table, Embeddings.join([part.embeddings for part in parts]))
        is_repeat = np.zeros(len(table), bool)
        for rows in whole.rows_by_speaker():
            if len(rows) > 1 and table.speakers[rows[0]] in changed:
                directions = unit_length(whole.embeddings.vectors[rows].astype(float))
                are_alike = directions @ directions.T > SAME_RECORDING_COSINE
                is_repeat[rows] = np.tril(are_alike, -1).any(axis=1)
        return whole[np.flatnonzero(~is_repeat)] if is_repeat.any() else whole

    def __getitem__(self, rows: Ints) -> "Gallery":
        return Gallery(self.table[rows], self.embeddings[rows])

    @property
    def speakers(self) -> set[str]:
        return set(self.table.speakers)

    def rows_by_speaker(self) -> list[Ints]:
        """The rows of each speaker, in the order of their names."""
        return groups_of(np.unique(self.table.speakers, return_inverse=True)[1])

    def without(self, speakers: Collection[str]) -> "Gallery":
        if not speakers:
            return self
        return self[np.flatnonzero([name not in speakers for name in self.table.speakers])]

    def listing(self) -> list[dict[str, object]]:
        """Each speaker's name, number of recordings and net speech."""
        names, labels, counts = np.unique(
            self.table.speakers, return_inverse=True, return_counts=True
        )
        seconds = np.bincount(labels, self.embeddings.speech_seconds, len(names))
        return [
            {"speaker": name, "recordings": count, "speech_seconds": total}
            for name, count, total in zip(names, counts.tolist(), seconds.tolist(), strict=True)
        ]

    def write(self, path: PathLike, system: ModelFile[System]) -> None:
        """A new recording has no id yet. It gets its speaker and a hash of its vector."""
        rows = zip(self.table.ids, self.table.speakers, self.embeddings.vectors, strict=True)
        ids = [name or f"{speaker}/{fingerprint(vector)}" for name, speaker, vector in rows]
        with writing_archive(path, system.header.derive("vectors", {})) as writer:
            append_embeddings(
                writer, replace(self.table, ids=np.array(ids, object)), self.embeddings
            )
