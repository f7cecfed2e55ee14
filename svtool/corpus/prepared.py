"""A corpus as a preparer lists it, and writing it out as data directories and trial lists."""

import io
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import soundfile

from svtool.arrays import Floats
from svtool.compute.progress import progress
from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance, speakers_of
from svtool.corpus.lists import format_rows
from svtool.corpus.trials import Trials, write_trials
from svtool.corpus.writing import holds_bytes, write_data
from svtool.errors import SvtoolError
from svtool.output import write_bytes, write_text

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


def _write_wav(path: Path, source: SampleSource) -> Audio:
    samples, rate = source()
    encoded = io.BytesIO()
    soundfile.write(encoded, samples, rate, format="WAV")
    if not holds_bytes(path, encoded.getvalue()):
        write_bytes(path, encoded.getvalue())
    return Audio(str(path))


def _paper_note(corpus: Corpus, name: str) -> str:
    if name not in corpus.paper_counts:
        return ""
    return f" (the paper has {corpus.paper_counts[name]:,})"


def write_corpus(corpus: Corpus, out: Path) -> None:
    """Writes the corpus below `out`, and logs the size of each set and trial list."""
    written_audio = {
        name: _write_wav(out / "wav" / f"{name.lstrip('/')}.wav", source)
        for name, source in progress(corpus.to_write.items(), "writing audio")
    }
    for name, utterances in corpus.sets.items():
        if utterances:
            with_audio = [replace(u, audio=written_audio.get(u.id, u.audio)) for u in utterances]
            write_data(out / name, with_audio)
        sizes = f"{len(speakers_of(utterances))} speakers, {len(utterances):,} utterances"
        log.info("%s: %s%s", name, sizes, _paper_note(corpus, name))
    for name, rows in corpus.tables.items():
        write_text(out / name, format_rows(rows))
    for name, trials in corpus.trials.items():
        write_trials(out / name, trials)
        log.info("%s: %s trials%s", name, f"{len(trials):,}", _paper_note(corpus, name))
