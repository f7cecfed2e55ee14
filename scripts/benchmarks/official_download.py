"""The benchmark's sets, as WAV files, from the official download of LibriSpeech.

They are about the size of those in docs/results.md, though not the same utterances. The degraded
sets go through svtool's own simulated channels, which flatters a system that is trained on such.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import fresh, svtool, write_lists
from svtool.compute.threads import thread_each, using_threads
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance
from svtool.corpus.options import CorpusSettings
from svtool.corpus.preparers import librispeech
from svtool.frontend.augment import Augmenter, Copy
from svtool.frontend.options import ChannelSettings
from svtool.system.holdout import spread_over_sessions

RATE = 16000
PER_DEV_SPEAKER = 40  # utterances; a speaker of the train-* folders gives one
PER_TEST_SPEAKER = 31
NONTARGET_THINNING = 3
CHANNELS = Augmenter(RATE, seed=1, settings=ChannelSettings(telephone_chance=0))

Change = Callable[[np.ndarray, Utterance], np.ndarray]


def _as_recorded(samples: np.ndarray, utterance: Utterance) -> np.ndarray:
    return samples


def _through(samples: np.ndarray, copy: Copy) -> np.ndarray:
    changed = np.concatenate(list(CHANNELS([samples], copy)))
    return changed * (0.5 / np.abs(changed).max())


def _through_a_channel(samples: np.ndarray, utterance: Utterance) -> np.ndarray:
    return _through(samples, Copy(utterance.id, utterance.speaker, channel=utterance.id))


def _by_telephone(samples: np.ndarray, utterance: Utterance) -> np.ndarray:
    return _through(samples, Copy(utterance.id, utterance.speaker, is_call=True))


TEST_SETS: dict[str, Change] = {
    "eval": _as_recorded,
    "eval-channel": _through_a_channel,
    "phone-both": _by_telephone,
}


def _write_set(utterances: Sequence[Utterance], change: Change, folder: Path) -> None:
    """A data directory that Kaldi reads too, with its audio."""

    def wav_of(utterance: Utterance) -> Path:
        return folder / "wav" / utterance.speaker / f"{utterance.id}.wav"

    def write_wav(utterance: Utterance) -> None:
        samples, rate = soundfile.read(utterance.audio.location, dtype="float32")
        wav_of(utterance).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(wav_of(utterance), change(samples, utterance), rate, "PCM_16")

    fresh(folder)
    with using_threads(None):
        thread_each(write_wav, utterances)
    write_lists(folder, (replace(each, audio=Audio(str(wav_of(each)))) for each in utterances))


def unpack(root: Path, speech: Path) -> None:
    """Writes `train` from the root's dev-* and train-* folders, and `TEST_SETS` from test-clean."""
    sets = librispeech.prepare(root, CorpusSettings()).sets
    of_dev, of_train = [], []
    for utterance in sets["train"]:
        subset = Path(utterance.audio.location).parents[2].name
        (of_dev if subset.startswith("dev-") else of_train).append(utterance)
    training = spread_over_sessions(of_dev, PER_DEV_SPEAKER) + spread_over_sessions(of_train, 1)
    _write_set(training, _as_recorded, speech / "train")

    tested = spread_over_sessions(sets["eval"], PER_TEST_SPEAKER)
    for name, change in TEST_SETS.items():
        _write_set(tested, change, speech / name)
        svtool("make-trials", speech / name, speech / name / "trials", "--thin", NONTARGET_THINNING)
