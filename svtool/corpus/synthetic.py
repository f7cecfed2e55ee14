"""A corpus of synthetic voices."""

from functools import partial

from svtool.arrays import keyed_random
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance
from svtool.corpus.pairing import pair_up
from svtool.corpus.prepared import Corpus, SampleSource
from svtool.corpus.voices import Voice, draw_microphone

SESSIONS = 3
EVAL_EVERY = 3  # every third voice is kept for evaluation


def synthetic_corpus(speakers: int, utterances: int, seconds: float, seed: int) -> Corpus:
    """The sets `train` and `eval`, with trials. The audio is synthesised when it is written.

    Args:
        speakers: How many voices.
        utterances: How many of each voice. They take the sessions in turn.
        seconds: The length of each.
        seed: Seed of all random draws. A voice does not depend on how many others there are.
    """
    sets: dict[str, list[Utterance]] = {"train": [], "eval": []}
    to_write: dict[str, SampleSource] = {}
    for number in range(speakers):
        speaker = f"voice{number:02}"
        set_name = "eval" if (number + 1) % EVAL_EVERY == 0 else "train"
        # A voice's utterances share this generator, so they must be synthesised in order.
        rng = keyed_random(seed, number)
        voice = Voice.draw(rng)
        microphones = [draw_microphone(rng) for _ in range(SESSIONS)]
        for take in range(utterances):
            name = f"{speaker}-{take:02}"
            session = take % SESSIONS
            to_write[name] = partial(voice.speak, seconds, microphones[session], rng)
            sets[set_name].append(Utterance(name, speaker, Audio(""), session=str(session)))
    return Corpus(sets, trials={"eval/trials": pair_up(sets["eval"])}, to_write=to_write)
