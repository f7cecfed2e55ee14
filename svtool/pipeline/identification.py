"""Searching a gallery for each of many recordings."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from svtool.arrays import slices
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.audio_reader import AudioReader
from svtool.pipeline.embedding import Screening, batch_bytes, embedded_batches
from svtool.pipeline.options import AudioReading
from svtool.pipeline.recordings import chosen_utterances
from svtool.system import doubts
from svtool.system.embeddings import Embeddings
from svtool.system.hearing import hear
from svtool.system.options import Identifying
from svtool.system.recogniser import Recogniser
from svtool.system.results import Match
from svtool.system.search import Search

log = logging.getLogger(__name__)

FILES_PER_BLOCK = 64


@dataclass(frozen=True)
class Answer:
    """One recording's row. If it has an error it has nothing else.

    Attributes:
        speaker: None for nobody in the gallery.
        warnings: How it is unlike the recordings that calibrated the system.
    """

    recording: str
    speaker: str | None = None
    probability_of_nobody: float | None = None
    matches: list[Match] = field(default_factory=list)
    speech_seconds: float | None = None
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


def _answers(
    search: Search, names: Sequence[str], embeddings: Embeddings, options: Identifying
) -> Iterator[Answer]:
    for row, ranking in enumerate(search.rankings(embeddings, options)):
        embedding = embeddings[row : row + 1]
        best = search.embedding_of(ranking.matches[0].speaker)
        yield Answer(
            names[row],
            ranking.speaker,
            ranking.probability_of_nobody,
            ranking.matches,
            embedding.speech_seconds.item(),
            doubts.of_match(search.system, best, embedding, "The recording"),
        )


def _answers_for_files(
    recogniser: Recogniser, search: Search, files: Sequence[str], options: Identifying
) -> Iterator[Answer]:
    def embed(file: str) -> Embeddings | SvtoolError:
        try:
            return hear(recogniser.file, {"questioned": file}, options)[0]
        except SvtoolError as error:
            return error

    for block in progress(list(slices(len(files), FILES_PER_BLOCK)), "identifying"):
        for file, outcome in zip(files[block], list(thread_map(embed, files[block])), strict=True):
            if isinstance(outcome, SvtoolError):
                log.warning("%s", outcome)
                yield Answer(file, error=" ".join(str(outcome).splitlines()))
            else:
                yield from _answers(search, [file], outcome, options)


def _answers_for_data(
    search: Search, data: PathLike, options: Identifying, reading: AudioReading
) -> list[Answer]:
    system, utterances = search.system, chosen_utterances(data, reading)
    reader = AudioReader(system.listener.rate, reading, data, total=None)
    screening = Screening(several_voices=not options.one_speaker, any_fault=True)
    answers: list[Answer] = []
    for table, embeddings, _ in embedded_batches(
        system, reader, utterances, batch_bytes(reading), screening
    ):
        answers += _answers(search, table.ids.tolist(), embeddings, options)
    answers += [Answer(name, error=f"{reason}.") for name, reason in reader.skipped.items()]
    return sorted(answers, key=lambda answer: answer.recording)


def identify_each(
    recogniser: Recogniser,
    gallery: PathLike,
    sources: Sequence[PathLike],
    options: Identifying,
    reading: AudioReading,
) -> list[Answer]:
    """An answer for each file, and then for each utterance of each data directory.

    An utterance goes by its id, after its directory if there is more than that one source.
    """
    search = recogniser.gallery(gallery).search(recogniser.system)
    files = [os.fspath(source) for source in sources if not Path(source).is_dir()]
    answers = list(_answers_for_files(recogniser, search, files, options))
    for data in (source for source in sources if Path(source).is_dir()):
        folder = data if len(sources) > 1 else ""
        answers += [
            replace(answer, recording=os.path.join(folder, answer.recording))
            for answer in _answers_for_data(search, data, options, reading)
        ]
    return answers
