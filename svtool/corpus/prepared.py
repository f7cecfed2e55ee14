"""A corpus as a preparer lists it, and writing it out as data directories and trial lists."""

import io
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import soundfile

from svtool.arrays import Floats
from svtool.corpus.audio import Audio
from svtool.corpus.data import LIST_NAMES, Utterance, speakers_of
from svtool.corpus.lists import format_rows
from svtool.corpus.trials import Trials, format_trials
from svtool.corpus.writing import data_lists, require_no_audio_folder
from svtool.errors import SvtoolError
from svtool.output_folder import Content, write_folder

log = logging.getLogger(__name__)

ONLY_SET = "."  # the name of a set that is written to the output folder itself

SampleSource = Callable[[], tuple[Floats, int]]  # gives a recording's samples and their rate


@dataclass(frozen=True)
class Corpus:
    """All that is to be written for a corpus. Names are paths below the output folder.

    Attributes:
        sets: The utterances of each data directory.
        trials: Labelled trial lists, by names such as "eval/trials".
        paper_counts: The size that a paper gives for a set or a trial list, for the log.
        tables: The rows of any other lists.
        to_write: By utterance id, the recordings that have no readable file. Each is written to
            `wav/<id>.wav`, in this order, and that file becomes the utterance's audio.
    """

    sets: dict[str, list[Utterance]]
    trials: dict[str, Trials] = field(default_factory=dict)
    paper_counts: dict[str, int] = field(default_factory=dict)
    tables: dict[str, list[list[str]]] = field(default_factory=dict)
    to_write: dict[str, SampleSource] = field(default_factory=dict)


def wrong_root(root: Path, corpus: str, layout: str) -> SvtoolError:
    """The error for a folder that does not hold the corpus. `layout` describes one that does."""
    return SvtoolError(f"{root} does not hold {corpus}. The layout expected is\n{layout}")


def _encoded_wav(source: SampleSource) -> bytes:
    samples, rate = source()
    encoded = io.BytesIO()
    soundfile.write(encoded, samples, rate, format="WAV")
    return encoded.getvalue()


def _paper_note(corpus: Corpus, name: str) -> str:
    if name not in corpus.paper_counts:
        return ""
    return f" (the paper has {corpus.paper_counts[name]:,})"


def write_corpus(corpus: Corpus, out: Path, command: str) -> None:
    """Writes the corpus below `out`, and logs the size of each set and trial list.

    It takes the place of whatever the command of this name wrote there before.
    """
    wav_names = {name: f"wav/{name.lstrip('/')}.wav" for name in corpus.to_write}
    files: dict[str, Content] = {
        wav_names[name]: partial(_encoded_wav, source) for name, source in corpus.to_write.items()
    }

    def with_audio(utterance: Utterance) -> Utterance:
        if utterance.id not in wav_names:
            return utterance
        return replace(utterance, audio=Audio(str(out / wav_names[utterance.id])))

    list_paths = []
    for name, utterances in corpus.sets.items():
        if utterances:
            require_no_audio_folder(out / name, command)
            list_paths += [str(Path(name, list_name)) for list_name in LIST_NAMES]
            for list_name, text in data_lists([with_audio(u) for u in utterances]).items():
                files[str(Path(name, list_name))] = text
    for name, rows in corpus.tables.items():
        files[name] = format_rows(rows).encode()
    for name, trials in corpus.trials.items():
        files[name] = "".join(format_trials(trials)).encode()
    write_folder(out, command, files, conflicting=list_paths)

    for name, utterances in corpus.sets.items():
        sizes = f"{len(speakers_of(utterances))} speakers, {len(utterances):,} utterances"
        log.info("%s: %s%s", name, sizes, _paper_note(corpus, name))
    for name, trials in corpus.trials.items():
        log.info("%s: %s trials%s", name, f"{len(trials):,}", _paper_note(corpus, name))
