"""The table of utterances that every archive carries."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import h5py
import numpy as np

from svtool.archives import hdf5
from svtool.arrays import Floats, Ints, Strings
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

UNLABELLED = ""


@dataclass(frozen=True)
class Utterances:
    ids: Strings
    speakers: Strings
    durations: Floats  # seconds of net speech; 0 where unknown
    sources: Strings  # the utterance that each was made from: itself, unless it is a copy
    source_speakers: Strings

    @classmethod
    def of_rows(cls, rows: Sequence[tuple[str, str, float, str, str]]) -> "Utterances":
        table = np.array(rows, object).reshape(len(rows), 5)
        return cls(table[:, 0], table[:, 1], table[:, 2].astype(float), table[:, 3], table[:, 4])

    @classmethod
    def join(cls, tables: Sequence["Utterances"]) -> "Utterances":
        tables = tables or [cls.of_rows([])]
        return cls(*(np.concatenate([getattr(t, f.name) for t in tables]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Ints) -> "Utterances":
        return Utterances(*(getattr(self, spec.name)[rows] for spec in fields(self)))

    def speaker_labels(self, path: PathLike) -> tuple[Strings, Ints]:
        """The speakers' names, and each utterance's index into them."""
        speakers = self.speakers
        if (missing := speakers == UNLABELLED).any():
            raise SvtoolError(
                f"{missing.sum()} utterances of {path} have no speaker "
                f"({examples(self.ids[missing])}). Extract them from a folder with one "
                "sub-folder per speaker, or from a data directory with utt2spk."
            )
        return np.unique(speakers, return_inverse=True)

    def write(self, group: h5py.Group) -> None:
        for spec in fields(self):
            hdf5.write_array(group, spec.name, getattr(self, spec.name))

    @classmethod
    def read(cls, group: h5py.Group) -> "Utterances":
        """Only `ids` and `speakers` are needed, so that other programs can write archives."""
        ids, speakers = hdf5.read_strings(group["ids"]), hdf5.read_strings(group["speakers"])
        table = cls(
            ids,
            speakers,
            group["durations"][()].astype(float) if "durations" in group else np.zeros(len(ids)),
            hdf5.read_strings(group["sources"]) if "sources" in group else ids,
            hdf5.read_strings(group["source_speakers"]) if "source_speakers" in group else speakers,
        )
        if any(getattr(table, spec.name).shape != ids.shape for spec in fields(cls)):
            raise ValueError("its columns differ in length")
        return table
