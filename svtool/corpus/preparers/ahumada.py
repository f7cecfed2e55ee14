"""Ahumada's telephone sessions."""

from functools import partial
from pathlib import Path

import numpy as np

from svtool.corpus.options import CorpusSettings
from svtool.corpus.preparers import Corpus, wrong_root
from svtool.corpus.preparers.sessions import OTHER_LAYOUTS, labelled_files, split_by_session

LAYOUT = f"files such as 003T1D00.WAV (speaker, session, task, item) anywhere below ROOT. {OTHER_LAYOUTS}"
PATTERN = r"(?:^|/)(?P<speaker>\d{3})(?P<session>T\d)[A-Z]\w*\.WAV$"
RAW_HEADER_BYTES = 20
RATE = 8000


def _is_raw(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix.lower() == ".wav" and file.read(4) not in (b"RIFF", b"RIFX", b"NIST")


def _read_raw(path: Path) -> tuple[np.ndarray, int]:
    """The header does not give the byte order. Read in the wrong one, speech is loud noise."""
    data = path.read_bytes()[RAW_HEADER_BYTES:]
    readings = [
        np.frombuffer(data, order, len(data) // 2).astype(np.int16) for order in ("<i2", ">i2")
    ]
    return min(readings, key=lambda samples: np.abs(samples.astype(float)).sum()), RATE


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    if not (found := labelled_files(root, options, PATTERN)):
        raise wrong_root(root, "Ahumada", LAYOUT)
    sets = split_by_session(found, options, speakers=25, train=2, test=2)
    paths = {u.id: Path(u.audio.location) for own in sets.values() for u in own}
    return Corpus(
        sets,
        paper_counts={"train": 1199, "test": 1200},
        to_write={name: partial(_read_raw, path) for name, path in paths.items() if _is_raw(path)},
    )
