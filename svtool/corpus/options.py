"""Options of reading audio and of listing a corpus."""

from dataclasses import dataclass

from svtool import limits
from svtool.options import Options, input_file, option
from svtool.paths import PathLike

# libsndfile's subtype and byte order, by FFmpeg's name for a coding.
RAW_CODINGS = {
    "s16le": ("PCM_16", "LITTLE"),
    "s16be": ("PCM_16", "BIG"),
    "s24le": ("PCM_24", "LITTLE"),
    "s32le": ("PCM_32", "LITTLE"),
    "f32le": ("FLOAT", "LITTLE"),
    "u8": ("PCM_U8", "FILE"),
    "mulaw": ("ULAW", "FILE"),
    "alaw": ("ALAW", "FILE"),
}


@dataclass(frozen=True)
class RawFormat:
    """What a header would say of bare samples."""

    rate: int
    coding: str
    channels: int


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
    raw_rate: int | None = option(
        None,
        "Read files that have no header as bare samples at this rate.",
        low=1000,
        high=limits.SAMPLE_RATE,
        metavar="HZ",
    )
    raw_coding: str = option("s16le", "Of those samples.", choices=RAW_CODINGS)
    raw_channels: int = option(1, "Of those samples.", low=1, high=limits.CHANNELS)

    @property
    def raw(self) -> RawFormat | None:
        """The form of files that have no header, if it was given."""
        return (
            RawFormat(self.raw_rate, self.raw_coding, self.raw_channels) if self.raw_rate else None
        )

    def check(self) -> None:
        if not self.raw_rate:
            self.refuse(["raw_coding", "raw_channels"], "there is no --raw-rate")


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(Options):
    """Options of the corpus preparers. `PREPARERS` says which each one reads."""

    pattern: str | None = option(
        None,
        "Finds (?P<speaker>...) and (?P<session>...) in each path below ROOT.",
        metavar="REGEX",
    )
    table: PathLike | None = input_file(
        "In place of a pattern: lines of `path speaker session`, a manifest of Common Voice, "
        "SpeechBrain or NeMo, or RTTM. For sre08: `segment-A tel|mic|itv`."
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

    def check(self) -> None:
        if self.table:
            self.refuse(["pattern"], "--table lists the files")
