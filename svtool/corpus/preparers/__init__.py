"""One module for each corpus, whose `prepare(root, options)` lists it as a `Corpus`."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from svtool.corpus.options import CorpusSettings
from svtool.corpus.prepared import Corpus
from svtool.corpus.preparers import ahumada, folder, kingline081, librispeech, sre08, voxceleb1

BY_SESSION = ("pattern", "table", "speakers", "train_sessions", "test_sessions")


class Preparer(NamedTuple):
    """The function that lists a corpus, and the fields of `CorpusSettings` that it reads."""

    prepare: Callable[[Path, CorpusSettings], Corpus]
    options: tuple[str, ...] = ()


PREPARERS = {
    "ahumada": Preparer(ahumada.prepare, BY_SESSION),
    "folder": Preparer(folder.prepare, BY_SESSION),
    "kingline081": Preparer(kingline081.prepare, BY_SESSION),
    "librispeech": Preparer(librispeech.prepare),
    "sre08": Preparer(sre08.prepare, ("table", "lists")),
    "voxceleb1": Preparer(voxceleb1.prepare, ("speakers", "ubm_speakers", "lists")),
}
