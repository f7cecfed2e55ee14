"""The stages that make data directories and trial lists."""

import io
import logging
from importlib import import_module
from pathlib import Path

import soundfile

from svtool.arrays import keyed_random
from svtool.compute.progress import progress
from svtool.corpus import preparers
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance
from svtool.corpus.pairing import pair_up
from svtool.corpus.trials import write_trials
from svtool.corpus.writing import write_data
from svtool.errors import SvtoolError
from svtool.options.base import PathLike
from svtool.options.data import PrepareOptions, VoicesOptions
from svtool.output import replacing
from svtool.stages.base import stage

log = logging.getLogger(__name__)


def _write_corpus(corpus: preparers.Corpus, out: Path) -> None:
    def paper(name: str) -> str:
        return (
            f" (the paper has {corpus.paper_counts[name]:,})" if name in corpus.paper_counts else ""
        )

    for name, utterances in corpus.sets.items():
        write_data(out / name, utterances)
        speakers = len({u.speaker for u in utterances})
        log.info(
            "%s: %d speakers, %s utterances%s", name, speakers, f"{len(utterances):,}", paper(name)
        )
    for name, trials in corpus.trials.items():
        write_trials(out / name, trials)
        log.info("%s: %s trials%s", name, f"{len(trials):,}", paper(name))


@stage(writes="out")
def prepare(
    corpus: str, root: PathLike, out: PathLike, options: PrepareOptions = PrepareOptions()
) -> None:
    """Writes a data directory below `out` for each of the corpus's sets, with its trials."""
    if corpus not in preparers.NAMES:
        raise SvtoolError(f"CORPUS is one of {', '.join(preparers.NAMES)}; not {corpus}.")
    preparer = import_module(f"{preparers.__name__}.{corpus}")
    _write_corpus(preparer.prepare(Path(root), options), Path(out))


@stage(writes="out")
def make_voices(out: PathLike, options: VoicesOptions = VoicesOptions()) -> None:
    """Writes synthetic recordings, with the data directories `train` and `eval`."""
    from svtool.corpus import voices

    sets: dict[str, list[Utterance]] = {"train": [], "eval": []}
    for number in progress(range(options.speakers), "voices"):
        speaker, rng = f"voice{number:02}", keyed_random(options.seed, number)
        voice, microphones = voices.Voice.draw(rng), [voices.draw_microphone(rng) for _ in range(3)]
        for take in range(options.utterances):
            name, session = f"{speaker}-{take:02}", take % len(microphones)
            samples = voice.speak(options.seconds, microphones[session], rng)
            soundfile.write(encoded := io.BytesIO(), samples, voices.RATE, format="WAV")
            with replacing(
                path := Path(out, "wav", speaker, f"{name}.wav"), durable=False
            ) as partial:
                partial.write_bytes(encoded.getvalue())
            own = sets["eval" if number % 3 == 2 else "train"]
            own.append(Utterance(name, speaker, Audio(str(path)), session=str(session)))
    _write_corpus(preparers.Corpus(sets, {"eval/trials": pair_up(sets["eval"])}), Path(out))
