"""Any folder of audio: one sub-folder per speaker, or labelled by a pattern or a table."""

from pathlib import Path

from svtool.corpus.data import read_data
from svtool.corpus.options import CorpusSettings
from svtool.corpus.prepared import ONLY_SET, Corpus
from svtool.corpus.preparers.sessions import labelled_files, split_by_session
from svtool.errors import SvtoolError


def prepare(root: Path, options: CorpusSettings) -> Corpus:
    """One set of all the files or, with --train-sessions, the sets `train` and `test`."""
    if not options.train_sessions:
        options.refuse(["speakers", "test_sessions"], "there is no --train-sessions")
    if options.pattern or options.table:
        utterances = labelled_files(root, options, default_pattern="")
    else:
        utterances = read_data(root)
    if not utterances:
        raise SvtoolError(f"No audio file below {root} matches --pattern or is listed in --table.")
    if not options.train_sessions:
        return Corpus({ONLY_SET: utterances})
    sets = split_by_session(
        utterances,
        options,
        speakers=0,
        train_sessions=options.train_sessions,
        test_sessions=len(utterances),  # all that are left
    )
    return Corpus(sets)
