"""classify and eval-accuracy: closed-set identification."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from svtool.archives.reader import open_archive
from svtool.archives.scores import is_hdf5_name
from svtool.arrays import Floats, Ints
from svtool.corpus import lists
from svtool.corpus.data import read_data
from svtool.corpus.ids import require_ids
from svtool.errors import SvtoolError, examples
from svtool.evaluation.options import Bootstrap
from svtool.evaluation.significance import accuracy_replicates
from svtool.paths import PathLike

RANKING = lists.Schema(("utterance", "speaker"), 2, "many")


def read_speakers(path: PathLike) -> dict[str, str]:
    """Each utterance's speaker, from utt2spk, a data directory or an archive."""
    if is_hdf5_name(path):
        table = open_archive(path).utterances
        speakers = dict(zip(table.ids, table.speakers, strict=True))
    elif Path(path).is_dir():
        speakers = {u.id: u.speaker for u in read_data(path, allow_commands=True)}
    else:
        speakers = lists.read_map(path, "utterance", "speaker")
    if not speakers or not all(speakers.values()):
        raise SvtoolError(f"{path} does not give every utterance a speaker.")
    return speakers


@dataclass(frozen=True)
class Outcome:
    """How a ranking fared on each labelled utterance."""

    truth: list[str]
    ranked: list[list[str]]

    @classmethod
    def read(cls, ranking: PathLike, labels: PathLike) -> "Outcome":
        truth, rows = read_speakers(labels), lists.read_keyed(ranking, RANKING)
        if not rows:
            raise SvtoolError(f"{ranking} lists no utterances.")
        ranked = [speakers.split("\n") for _, (speakers,) in rows.values()]
        found = require_ids(list(truth), labels, list(rows), ranking)
        if not set(truth.values()) & {name for names in ranked for name in names}:
            raise SvtoolError(
                f"{ranking} names none of the speakers of {labels}: it has {examples(ranked[0])} "
                f"where they have {examples(dict.fromkeys(truth.values()))}."
            )
        return cls(list(truth.values()), [ranked[at] for at in found])

    def correct(self, top: int = 1) -> np.ndarray:
        return np.array(
            [name in names[:top] for name, names in zip(self.truth, self.ranked, strict=True)]
        )

    def replicates(self, options: Bootstrap) -> Floats:
        speakers: Ints = np.unique(self.truth, return_inverse=True)[1]
        return accuracy_replicates(self.correct(), speakers, options.bootstrap, options.seed)
