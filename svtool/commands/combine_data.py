"""Write one data directory with the utterances of several."""

from collections.abc import Sequence
from pathlib import Path

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import Replacing
from svtool.output import in_the_way
from svtool.paths import PathLike


@command(
    usage="DATA... OUT",
    writes="out",
    example="data/sre04 data/sre06 data/train",
)
def combine_data(data: Sequence[PathLike], out: PathLike, options: Replacing = Replacing()) -> None:
    """Writes one data directory with the utterances of several. Equal labels mean one speaker.

    Args:
        data: Data directories, or folders of audio. An id that is in two of them is taken once, and
            must have the same audio and speaker in both.
        out: The data directory to write.
    """
    from svtool.corpus.data import Utterance, read_data
    from svtool.corpus.prepared import ONLY_SET, Corpus, write_corpus

    if len(data) == 1 and Path(out, "wav.scp").exists() and not options.force:
        raise in_the_way(out, "exists, and may be an input: combine-data takes its output last")
    utterances: dict[str, Utterance] = {}
    first_folders: dict[str, PathLike] = {}
    for folder in data:
        for utterance in read_data(folder, allow_commands=True):
            first = utterances.setdefault(utterance.id, utterance)
            first_folder = first_folders.setdefault(utterance.id, folder)
            if first.speaker != utterance.speaker or first.audio != utterance.audio:
                raise SvtoolError(
                    f"{utterance.id} has different audio or speakers in {first_folder} and in {folder}."
                )
    write_corpus(Corpus({ONLY_SET: list(utterances.values())}), Path(out), "combine-data")
