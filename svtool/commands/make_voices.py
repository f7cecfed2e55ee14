"""Synthesise a small corpus of artificial voices, to try things on."""

from dataclasses import dataclass
from pathlib import Path

from svtool.commands.declaration import command
from svtool.options import Replacing, Seeded, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class VoicesOptions(Seeded, Replacing):
    """Options of `make-voices`."""

    speakers: int = option(
        48, "Voices; a third of them are kept for evaluation.", low=6, high=10_000
    )
    utterances: int = option(12, "Of each voice, in three sessions.", low=3, high=1000)
    seconds: float = option(4.0, "Length of an utterance.", low=0.5, high=600)


@command(
    usage="OUT",
    writes="out",
    example="voices --speakers 48",
)
def make_voices(out: PathLike, options: VoicesOptions = VoicesOptions()) -> None:
    """Writes synthetic recordings, with the data directories `train` and `eval`.

    Args:
        out: The folder for `wav`, `train`, `eval` and `eval/trials`.
        options: The corpus's size, and its seed.
    """
    from svtool.corpus.prepared import write_corpus
    from svtool.corpus.synthetic import synthetic_corpus

    corpus = synthetic_corpus(options.speakers, options.utterances, options.seconds, options.seed)
    write_corpus(corpus, Path(out), "make-voices")
