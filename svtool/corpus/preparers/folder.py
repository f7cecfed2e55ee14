"""Any folder of audio: one sub-folder per speaker, or labelled by a pattern or a table."""

from pathlib import Path

from svtool.corpus.data import read_data
from svtool.corpus.options import CorpusSettings
from svtool.corpus.preparers import Corpus
from svtool.corpus.preparers.sessions import labelled_files, split_by_session
from svtool.errors import SvtoolError


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    utterances = (
        labelled_files(root, options, "") if options.pattern or options.table else read_data(root)
    )
    if not utterances:
        raise SvtoolError(f"No audio file below {root} matches --pattern or is listed in --table.")
    if options.train_sessions:
        return Corpus(
            split_by_session(utterances, options, speakers=0, train=1, test=len(utterances))
        )
    return Corpus({".": utterances})
