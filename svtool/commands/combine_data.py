"""Write one data directory with the utterances of several."""

from collections.abc import Sequence
from pathlib import Path

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.paths import PathLike


@command(
    usage="DATA... OUT",
    writes="out",
    example="data/sre04 data/sre06 data/train",
)
def combine_data(data: Sequence[PathLike], out: PathLike) -> None:
    """Writes one data directory with the utterances of several. Equal labels mean one speaker."""
    from svtool.corpus import preparers
    from svtool.corpus.data import Utterance, read_data
    from svtool.pipeline.data import _write_corpus

    found: dict[str, tuple[PathLike, Utterance]] = {}
    for folder in data:
        for u in read_data(folder, allow_commands=True):
            earlier, same = found.setdefault(u.id, (folder, u))
            if (same.speaker, same.audio) != (u.speaker, u.audio):
                raise SvtoolError(
                    f"{u.id} has different audio or speakers in {earlier} and in {folder}."
                )
    _write_corpus(preparers.Corpus({".": [u for _, u in found.values()]}), Path(out))
