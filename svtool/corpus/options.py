"""Options of reading audio and of listing a corpus."""

from dataclasses import dataclass

from svtool.options import Options, input_file, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class AudioOptions(Options):
    """Options of every command that reads audio."""

    channel: str | None = option(
        None,
        "Of recordings whose list names no channel: take this one (1, 2, A, B, ...), 'mix' them, "
        "or make 'each' an utterance. Default: mix, but refuse the two sides of a call.",
        metavar="WHICH",
    )
    allow_commands: bool = option(
        False, "Run wav.scp entries that end in '|'. Only for lists that you trust.", recorded=False
    )


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(Options):
    """Options of the corpus preparers. Each reads those that apply to its corpus."""

    pattern: str | None = option(
        None,
        "Finds (?P<speaker>...) and (?P<session>...) in each path below ROOT.",
        metavar="REGEX",
    )
    table: PathLike | None = input_file(
        "Lines of `path speaker session`, in place of a pattern. For sre08: `segment-A tel|mic|itv`."
    )
    speakers: int | None = option(
        None, "Train on the first so many; 0 for all. Default: the paper's.", low=0
    )
    train_sessions: int | None = option(None, "A speaker's first so many sessions train.", low=1)
    test_sessions: int | None = option(None, "The next so many test.", low=1)
    ubm_speakers: int = option(100, "VoxCeleb1: speakers of the UBM's set; 0 for all.", low=0)
    lists: PathLike | None = input_file(
        "The folder with the corpus's trial lists, if not ROOT.", "DIR"
    )
