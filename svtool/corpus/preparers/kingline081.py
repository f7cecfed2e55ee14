"""Kingline081, in the layout of Speechocean's other King-ASR corpora."""

import re
from pathlib import Path

from svtool.corpus.options import CorpusSettings
from svtool.corpus.preparers import Corpus, wrong_root
from svtool.corpus.preparers.sessions import OTHER_LAYOUTS, labelled_files, split_by_session

LAYOUT = f"ROOT/DATA/CHANNEL<c>/WAVE/SPEAKER<ssss>/SESSION<n>/*.WAV. {OTHER_LAYOUTS}"
PATTERN = r"SPEAKER(?P<speaker>\d+)/SESSION(?P<session>\d+)/"


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    if not (found := labelled_files(root, options, PATTERN)):
        raise wrong_root(root, "Kingline081", LAYOUT)
    if not options.pattern and not options.table:
        # The channels are microphones on the same speech, so one is enough.
        channels = [re.findall(r"CHANNEL(\d+)/", u.id, re.IGNORECASE) for u in found]
        first = min(channels)
        found = [u for u, channel in zip(found, channels, strict=True) if channel == first]
    sets = split_by_session(found, options, speakers=20, train=2, test=1)
    return Corpus(sets, paper_counts={"train": 3997, "test": 1998})
