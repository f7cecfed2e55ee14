"""What a system is trained on: recordings, pieces of long ones, and perturbed copies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool.archives.utterances import Utterances
from svtool.arrays import Flags, Ints
from svtool.corpus.data import Utterance


def as_utterances(table: Utterances, listed: Sequence[Utterance]) -> list[Utterance]:
    """A table's rows, each with the gender and session of the listed recording that it is from."""
    by_id = {utterance.id: utterance for utterance in listed}
    utterances = []
    for name, speaker, source in zip(table.ids, table.speakers, table.sources, strict=True):
        # With --channel each, a source is a listed id and a side.
        recording = by_id.get(source) or by_id[source.rpartition("-")[0]]
        utterances.append(
            Utterance(name, speaker, recording.audio, recording.gender, recording.session)
        )
    return utterances


@dataclass(frozen=True)
class Examples:
    """The training examples, ordered by id as the members' archives are.

    Attributes:
        is_augmented: Whether each is of a perturbed copy: (examples,).
        listed: The recordings that they were made from.
    """

    table: Utterances
    is_augmented: Flags
    listed: Sequence[Utterance]

    def originals(self) -> list[Utterance]:
        """The examples that were not perturbed."""
        return as_utterances(self.table[np.flatnonzero(~self.is_augmented)], self.listed)

    def rows_without(self, speakers: set[str]) -> Ints:
        """The examples that owe nothing to these speakers, at any speed."""
        return np.flatnonzero([speaker not in speakers for speaker in self.table.source_speakers])
