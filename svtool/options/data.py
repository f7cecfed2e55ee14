"""Options of the tools for data directories."""

from dataclasses import dataclass

from svtool.options.base import Options, Seeded, option


@dataclass(frozen=True, kw_only=True)
class PrepareOptions(Options):
    pass


@dataclass(frozen=True, kw_only=True)
class VoicesOptions(Seeded):
    speakers: int = option(
        48, "Voices; a third of them are kept for evaluation.", low=6, high=10_000
    )
    utterances: int = option(12, "Of each voice, in three sessions.", low=3, high=1000)
    seconds: float = option(4.0, "Length of an utterance.", low=0.5, high=600)
