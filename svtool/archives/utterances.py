"""The table of utterances that every archive carries."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import h5py
import numpy as np

from svtool.archives.checksums import read_array, read_strings, write_array
from svtool.arrays import Floats, Ints, Strings
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike

UNLABELLED = ""  # the speaker of an utterance whose speaker is unknown


class UtteranceRow(NamedTuple):
    """One utterance's entry in each column of `Utterances`."""

    id: str
    speaker: str
    duration: float
    source: str
    source_speaker: str


@dataclass(frozen=True)
class Utterances:
    """A table with a row for each utterance. Indexing selects rows.

    Attributes:
        ids: The utterances' names.
        speakers: Who speaks in each, or `UNLABELLED`.
        durations: Seconds of net speech; 0 where unknown.
        sources: The utterance that each was made from: itself, unless it is a copy.
        source_speakers: Who speaks in that source. A copy at another speed has a new speaker.
    """

    ids: Strings
    speakers: Strings
    durations: Floats
    sources: Strings
    source_speakers: Strings

    @classmethod
    def of_rows(cls, rows: Sequence[UtteranceRow]) -> "Utterances":
        """The table with these rows, of which there may be none."""
        cells = np.array(rows, object).reshape(len(rows), len(UtteranceRow._fields))
        ids, speakers, durations, sources, source_speakers = cells.T
        return cls(ids, speakers, durations.astype(float), sources, source_speakers)

    @classmethod
    def join(cls, tables: Sequence["Utterances"]) -> "Utterances":
        """The rows of several tables, end to end."""
        if not tables:
            return cls.of_rows([])
        return cls(
            np.concatenate([table.ids for table in tables]),
            np.concatenate([table.speakers for table in tables]),
            np.concatenate([table.durations for table in tables]),
            np.concatenate([table.sources for table in tables]),
            np.concatenate([table.source_speakers for table in tables]),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | Ints) -> "Utterances":
        return Utterances(
            self.ids[rows],
            self.speakers[rows],
            self.durations[rows],
            self.sources[rows],
            self.source_speakers[rows],
        )

    def speaker_labels(self, path: PathLike) -> tuple[Strings, Ints]:
        """The speakers' names in sorted order, and each utterance's index into them.

        Utterances with no speaker are refused, in an error that names `path`.
        """
        unlabelled = self.speakers == UNLABELLED
        if unlabelled.any():
            raise SvtoolError(
                f"{unlabelled.sum()} utterances of {path} have no speaker "
                f"({examples(self.ids[unlabelled])}). Extract them from a folder with one "
                "sub-folder per speaker, or from a data directory with utt2spk."
            )
        return np.unique(self.speakers, return_inverse=True)

    def write(self, group: h5py.Group) -> None:
        """Stores each column as a dataset of the same name."""
        for name, column in self._columns().items():
            write_array(group, name, column)

    @classmethod
    def read(cls, group: h5py.Group) -> "Utterances":
        """The stored table. It needs only `ids` and `speakers`, so other programs can write one."""

        def text_column(name: str, default: Strings) -> Strings:
            return read_strings(group, name) if name in group else default

        ids = read_strings(group, "ids")
        speakers = read_strings(group, "speakers")
        durations = read_array(group, "durations") if "durations" in group else np.zeros(len(ids))
        table = cls(
            ids,
            speakers,
            durations.astype(float),
            text_column("sources", default=ids),
            text_column("source_speakers", default=speakers),
        )
        if any(column.shape != ids.shape for column in table._columns().values()):
            raise ValueError("its columns differ in length")
        return table

    def _columns(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
