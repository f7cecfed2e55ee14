"""Closed-set identification: a ranking of speakers, judged against the true ones."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svtool.archives.reader import open_archive
from svtool.archives.scores import is_hdf5_name
from svtool.arrays import Flags
from svtool.corpus import lists
from svtool.corpus.data import read_data
from svtool.corpus.ids import require_ids
from svtool.errors import SvtoolError, examples
from svtool.evaluation.bootstrap import accuracy_replicates
from svtool.evaluation.options import Bootstrap
from svtool.evaluation.significance import Estimate
from svtool.paths import PathLike

RANKING = lists.Schema(("utterance", "speaker"), 2, "many")


def read_speakers(path: PathLike) -> dict[str, str]:
    """Each utterance's speaker, from utt2spk, a data directory or an archive."""
    if is_hdf5_name(path):
        table = open_archive(path).utterances
        speakers = dict(zip(table.ids, table.speakers, strict=True))
    elif Path(path).is_dir():
        utterances = read_data(path, allow_commands=True)
        speakers = {utterance.id: utterance.speaker for utterance in utterances}
    else:
        speakers = lists.read_map(path, "utterance", "speaker")
    if not speakers or not all(speakers.values()):
        raise SvtoolError(f"{path} does not give every utterance a speaker.")
    return speakers


def read_ranking(path: PathLike) -> dict[str, list[str]]:
    """Each utterance's likeliest speakers, best first, from a file that `classify` wrote."""
    rows = lists.read_keyed(path, RANKING)
    if not rows:
        raise SvtoolError(f"{path} lists no utterances.")
    # The list reader joins the fields of a "many" column with newlines.
    return {utterance: speakers.split("\n") for utterance, (_, (speakers,)) in rows.items()}


@dataclass(frozen=True)
class LabelledRanking:
    """The true speaker of each utterance, beside the speakers that a system ranked for it.

    Attributes:
        true_speakers: Each utterance's speaker.
        ranked_speakers: For each utterance, the likeliest speakers, best first.
    """

    true_speakers: list[str]
    ranked_speakers: list[list[str]]

    @classmethod
    def read(cls, ranking: PathLike, labels: PathLike) -> "LabelledRanking":
        """Joins a ranking to its labels by id. Every labelled utterance must be ranked."""
        speaker_of = read_speakers(labels)
        ranking_of = read_ranking(ranking)
        rows = require_ids(list(speaker_of), labels, list(ranking_of), ranking)

        true_speakers = list(speaker_of.values())
        rankings = list(ranking_of.values())
        named_speakers = {speaker for ranked in rankings for speaker in ranked}
        if named_speakers.isdisjoint(true_speakers):
            raise SvtoolError(
                f"{ranking} names none of the speakers of {labels}: it has {examples(rankings[0])} "
                f"where they have {examples(dict.fromkeys(true_speakers))}."
            )
        return cls(true_speakers, [rankings[row] for row in rows])

    @property
    def depth(self) -> int:
        """How many speakers the shortest ranking lists."""
        return min(len(ranked) for ranked in self.ranked_speakers)

    def correct(self, top: int = 1) -> Flags:
        """Whether each utterance's speaker is among the first `top`: (utterances,)."""
        pairs = zip(self.true_speakers, self.ranked_speakers, strict=True)
        return np.array([speaker in ranked[:top] for speaker, ranked in pairs])

    def accuracy(self, top: int = 1) -> float:
        """The share of utterances whose speaker is among the first `top`."""
        return float(self.correct(top).mean())

    def accuracy_estimate(self, options: Bootstrap) -> Estimate:
        """The accuracy, with its bootstrap replicates."""
        _, speakers = np.unique(self.true_speakers, return_inverse=True)
        replicates = accuracy_replicates(self.correct(), speakers, options.bootstrap, options.seed)
        return Estimate(self.accuracy(), replicates)

    def confusions(self) -> Counter[tuple[str, str]]:
        """How often each error was made, by the true speaker and the one ranked first."""
        pairs = zip(self.true_speakers, self.ranked_speakers, strict=True)
        return Counter((speaker, ranked[0]) for speaker, ranked in pairs if speaker != ranked[0])
