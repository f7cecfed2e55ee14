"""List ahumada, kingline081, librispeech, sre08, voxceleb1 or a folder."""

from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from svtool.commands.declaration import command
from svtool.corpus.options import CorpusSettings
from svtool.errors import SvtoolError
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class PrepareOptions(CorpusSettings):
    """Options of `prepare`."""


@command(
    usage="CORPUS ROOT OUT",
    writes="out",
    example="librispeech /corpora/LibriSpeech data",
)
def prepare(
    corpus: str, root: PathLike, out: PathLike, options: PrepareOptions = PrepareOptions()
) -> None:
    """Writes a data directory below `out` for each of the corpus's sets, with its trials."""
    from svtool.corpus import preparers
    from svtool.pipeline.data import _write_corpus

    if corpus not in preparers.NAMES:
        raise SvtoolError(f"CORPUS is one of {', '.join(preparers.NAMES)}; not {corpus}.")
    preparer = import_module(f"{preparers.__name__}.{corpus}")
    _write_corpus(preparer.prepare(Path(root), options), Path(out))
