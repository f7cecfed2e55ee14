"""One module for each corpus. Each has `prepare(root, options)`, which returns a `Corpus`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from svtool.arrays import Floats
from svtool.corpus.data import Utterance
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError

NAMES = ("ahumada", "folder", "kingline081", "librispeech", "sre08", "voxceleb1")


@dataclass(frozen=True)
class Corpus:
    sets: dict[str, list[Utterance]]  # by the name of the data directory
    trials: dict[str, Trials] = field(default_factory=dict)  # by path, such as "eval/trials"
    paper_counts: dict[str, int] = field(default_factory=dict)  # of a set or a trial list
    tables: dict[str, list[list[str]]] = field(default_factory=dict)  # other lists, by path
    # By id, what gives the samples and rate of a recording that has no readable file yet.
    to_write: dict[str, Callable[[], tuple[Floats, int]]] = field(default_factory=dict)


def wrong_root(root: Path, corpus: str, layout: str) -> SvtoolError:
    return SvtoolError(f"{root} does not hold {corpus}. The layout expected is\n{layout}")
