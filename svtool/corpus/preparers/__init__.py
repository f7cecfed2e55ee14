"""One module for each corpus, whose `prepare(root, options)` lists it as a `Corpus`."""

from collections.abc import Callable
from pathlib import Path

from svtool.corpus.options import CorpusSettings
from svtool.corpus.prepared import Corpus
from svtool.corpus.preparers import ahumada, folder, kingline081, librispeech, sre08, voxceleb1

PREPARERS: dict[str, Callable[[Path, CorpusSettings], Corpus]] = {
    "ahumada": ahumada.prepare,
    "folder": folder.prepare,
    "kingline081": kingline081.prepare,
    "librispeech": librispeech.prepare,
    "sre08": sre08.prepare,
    "voxceleb1": voxceleb1.prepare,
}
