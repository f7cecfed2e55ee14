"""Ahumada's telephone sessions."""

from functools import partial
from pathlib import Path

import numpy as np

from svtool.arrays import Ints
from svtool.corpus.options import CorpusSettings
from svtool.corpus.prepared import Corpus, SampleSource, wrong_root
from svtool.corpus.preparers.sessions import OTHER_LAYOUTS, labelled_files, split_by_session

LAYOUT = f"files such as 003T1D00.WAV (speaker, session, task, item) anywhere below ROOT. {OTHER_LAYOUTS}"
PATTERN = r"(?:^|/)(?P<speaker>\d{3})(?P<session>T\d)[A-Z]\w*\.WAV$"
PAPER_COUNTS = {"train": 1199, "test": 1200}

# Some copies have files that are named .WAV but hold raw 16-bit samples after a short header.
WAV_SIGNATURES = (b"RIFF", b"RIFX", b"NIST")
RAW_HEADER_BYTES = 20
RAW_RATE = 8000


def _is_raw(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".wav" and file.read(4) not in WAV_SIGNATURES


def _loudness(samples: Ints) -> float:
    return np.abs(samples.astype(float)).sum()


def _read_raw(path: Path) -> tuple[Ints, int]:
    """A raw file's samples and rate."""
    data = path.read_bytes()[RAW_HEADER_BYTES:]
    count = len(data) // 2
    little_endian = np.frombuffer(data, "<i2", count).astype(np.int16)
    big_endian = np.frombuffer(data, ">i2", count).astype(np.int16)
    # The header does not give the byte order. Read in the wrong one, speech is loud noise.
    return min(little_endian, big_endian, key=_loudness), RAW_RATE


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    """The sets `train` and `test`, by default of Jiang and Leung's size. Raw files are made WAVs."""
    utterances = labelled_files(root, options, PATTERN)
    if not utterances:
        raise wrong_root(root, "Ahumada", LAYOUT)
    sets = split_by_session(utterances, options, speakers=25, train_sessions=2, test_sessions=2)
    to_write: dict[str, SampleSource] = {}
    for utterance in sets["train"] + sets["test"]:
        path = Path(utterance.audio.location)
        if _is_raw(path):
            to_write[utterance.id] = partial(_read_raw, path)
    return Corpus(sets, paper_counts=PAPER_COUNTS, to_write=to_write)
