"""List ahumada, kingline081, librispeech, sre08, voxceleb1 or a folder."""

from dataclasses import dataclass
from pathlib import Path

from svtool.commands.declaration import command
from svtool.corpus.options import CorpusSettings
from svtool.errors import SvtoolError
from svtool.options import Replacing
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class PrepareOptions(CorpusSettings, Replacing):
    """Options of `prepare`."""


@command(
    usage="CORPUS ROOT OUT",
    writes="out",
    example="librispeech /corpora/LibriSpeech data",
)
def prepare(
    corpus: str, root: PathLike, out: PathLike, options: PrepareOptions = PrepareOptions()
) -> None:
    """Writes a data directory for each of a corpus's sets, with its trials.

    Args:
        corpus: The corpus's name, or "folder" for any folder of audio.
        root: The folder that holds the corpus.
        out: The folder to write the data directories in.
        options: How the corpus is laid out, and which speakers and sessions to take.
    """
    from svtool.corpus.prepared import write_corpus
    from svtool.corpus.preparers import PREPARERS

    if corpus not in PREPARERS:
        raise SvtoolError(f"CORPUS is one of {', '.join(PREPARERS)}; not {corpus}.")
    preparer = PREPARERS[corpus]
    unread = [
        name for name in options.part(CorpusSettings).changed() if name not in preparer.options
    ]
    options.refuse(unread, f"the corpus is {corpus}")
    write_corpus(preparer.prepare(Path(root), options), Path(out), "prepare")
