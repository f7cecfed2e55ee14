"""Kingline081, in the layout of Speechocean's other King-ASR corpora."""

import re
from pathlib import Path

from svtool.corpus.data import Utterance
from svtool.corpus.options import CorpusSettings
from svtool.corpus.prepared import Corpus, wrong_root
from svtool.corpus.preparers.sessions import OTHER_LAYOUTS, labelled_files, split_by_session

LAYOUT = f"ROOT/DATA/CHANNEL<c>/WAVE/SPEAKER<ssss>/SESSION<n>/*.WAV. {OTHER_LAYOUTS}"
PATTERN = r"SPEAKER(?P<speaker>\d+)/SESSION(?P<session>\d+)/"
CHANNEL = re.compile(r"CHANNEL(\d+)/", re.IGNORECASE)
PAPER_COUNTS = {"train": 3997, "test": 1998}


def _first_channel(utterances: list[Utterance]) -> list[Utterance]:
    """The channels are microphones on the same speech, so one is enough."""
    first = min(CHANNEL.findall(u.id) for u in utterances)
    return [u for u in utterances if CHANNEL.findall(u.id) == first]


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    """The sets `train` and `test`, by default of Jiang and Leung's size."""
    utterances = labelled_files(root, options, PATTERN)
    if not utterances:
        raise wrong_root(root, "Kingline081", LAYOUT)
    if not options.pattern and not options.table:
        utterances = _first_channel(utterances)
    sets = split_by_session(utterances, options, speakers=20, train_sessions=2, test_sessions=1)
    return Corpus(sets, paper_counts=PAPER_COUNTS)
