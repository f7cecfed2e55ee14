"""The stages that make data directories and trial lists."""

import io
import logging
from dataclasses import replace
from pathlib import Path

import soundfile

from svtool.arrays import Floats, keyed_random
from svtool.compute.progress import progress
from svtool.corpus import preparers
from svtool.corpus.audio import Audio, duration
from svtool.corpus.lists import format_rows
from svtool.corpus.trials import write_trials
from svtool.corpus.writing import write_data
from svtool.output import write_bytes, write_text

log = logging.getLogger(__name__)


def _write_audio(path: Path, samples: Floats, rate: int) -> Audio:
    soundfile.write(encoded := io.BytesIO(), samples, rate, format="WAV")
    if not path.is_file() or path.read_bytes() != encoded.getvalue():
        write_bytes(path, encoded.getvalue())
    return Audio(str(path))


def _write_corpus(corpus: preparers.Corpus, out: Path) -> None:
    def paper(name: str) -> str:
        return (
            f" (the paper has {corpus.paper_counts[name]:,})" if name in corpus.paper_counts else ""
        )

    written = {
        name: _write_audio(out / "wav" / f"{name.lstrip('/')}.wav", *samples())
        for name, samples in progress(corpus.to_write.items(), "writing audio")
    }
    for name, utterances in corpus.sets.items():
        if utterances:
            write_data(
                out / name, [replace(u, audio=written.get(u.id, u.audio)) for u in utterances]
            )
        speakers = len({u.speaker for u in utterances} - {""})
        log.info(
            "%s: %d speakers, %s utterances%s", name, speakers, f"{len(utterances):,}", paper(name)
        )
    for name, rows in corpus.tables.items():
        write_text(out / name, format_rows(rows))
    for name, trials in corpus.trials.items():
        write_trials(out / name, trials)
        log.info("%s: %s trials%s", name, f"{len(trials):,}", paper(name))


def _drawn(names: list[str], count: int, seed: int) -> set[str]:
    return set(sorted(names, key=lambda name: keyed_random(seed, name).random())[:count])


def _cut(audio: Audio, seconds: float) -> Audio:
    return audio if duration(audio) <= seconds else replace(audio, end=audio.start + seconds)
