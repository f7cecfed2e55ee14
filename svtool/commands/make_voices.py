"""Synthesise a small corpus of artificial voices, to try things on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from svtool.commands.declaration import command
from svtool.options import Seeded, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class VoicesOptions(Seeded):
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
    """Writes synthetic recordings, with the data directories `train` and `eval`."""
    from svtool.arrays import Floats, keyed_random
    from svtool.corpus import preparers, voices
    from svtool.corpus.audio import Audio
    from svtool.corpus.data import Utterance
    from svtool.corpus.pairing import pair_up
    from svtool.pipeline.data import _write_corpus

    sets: dict[str, list[Utterance]] = {"train": [], "eval": []}
    to_write: dict[str, Callable[[], tuple[Floats, int]]] = {}
    for number in range(options.speakers):
        speaker, rng = f"voice{number:02}", keyed_random(options.seed, number)
        voice, microphones = voices.Voice.draw(rng), [voices.draw_microphone(rng) for _ in range(3)]
        for take in range(options.utterances):
            name, session = f"{speaker}-{take:02}", take % len(microphones)
            to_write[name] = partial(voice.speak, options.seconds, microphones[session], rng)
            own = sets["eval" if number % 3 == 2 else "train"]
            own.append(Utterance(name, speaker, Audio(""), session=str(session)))
    _write_corpus(
        preparers.Corpus(sets, {"eval/trials": pair_up(sets["eval"])}, to_write=to_write), Path(out)
    )
