"""What a branch is trained and calibrated on: recordings, their copies, and pieces of long ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool.archives.utterances import Utterances
from svtool.arrays import Flags, Ints, Strings
from svtool.corpus.data import Utterance
from svtool.frontend.quality_record import Qualities
from svtool.system.copies import TRAINED_ROLES, Role


def as_utterances(table: Utterances, listed: Sequence[Utterance]) -> list[Utterance]:
    """A table's rows, each with the gender and session of the listed recording that it is from."""
    by_id = {utterance.id: utterance for utterance in listed}
    utterances = []
    for name, speaker, source in zip(table.ids, table.speakers, table.sources, strict=True):
        # With --channel each, a source may be a listed id and a side.
        recording = by_id.get(source) or by_id[source.rpartition("-")[0]]
        utterances.append(
            Utterance(name, speaker, recording.audio, recording.gender, recording.session)
        )
    return utterances


@dataclass(frozen=True)
class Examples:
    """The examples, ordered by id as the members' archives are.

    Attributes:
        roles: The `Role` of each: (examples,).
        channels: The name of each one's channel, or "": (examples,).
        quality: (examples,) records of `QUALITY`.
        are_common: Whether every member has a vector of it. A network hears only some: (examples,).
        listed: The recordings that they were made from.
    """

    table: Utterances
    roles: Ints
    channels: Strings
    quality: Qualities
    are_common: Flags
    listed: Sequence[Utterance]

    def utterances(self, rows: Ints) -> list[Utterance]:
        """These examples, each with its recording's gender and session."""
        return as_utterances(self.table[rows], self.listed)

    def rows_of(self, role: Role, speakers: set[str]) -> Ints:
        """The common examples in this role that are still of these speakers, at whatever speed."""
        rows = np.flatnonzero((self.roles == role) & self.are_common)
        return rows[[speaker in speakers for speaker in self.table.speakers[rows]]]

    def needed_rows(self, held_out: set[str]) -> Ints:
        """The `training_rows`, and the examples on which these speakers may be tested."""
        tested = np.flatnonzero([speaker in held_out for speaker in self.table.speakers])
        return np.union1d(self.training_rows(held_out), tested)

    def training_rows(self, held_out: set[str]) -> Ints:
        """The examples to train on that owe nothing to these speakers."""
        rows = np.flatnonzero(np.isin(self.roles, TRAINED_ROLES))
        return rows[[speaker not in held_out for speaker in self.table.source_speakers[rows]]]
