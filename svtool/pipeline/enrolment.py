"""The recordings that `enrol` is given, as rows of a gallery."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from svtool.archives.utterances import UtteranceRow, Utterances
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike
from svtool.pipeline.embedding import Screening, embed_utterances
from svtool.pipeline.options import AudioReading
from svtool.pipeline.recordings import chosen_utterances
from svtool.system import doubts
from svtool.system.gallery import Gallery
from svtool.system.hearing import hear
from svtool.system.model import System
from svtool.system.options import Hearing
from svtool.system.recogniser import Recogniser


def recordings_to_enrol(
    recogniser: Recogniser, source: PathLike, speaker: str | None, options: AudioReading
) -> Gallery:
    """Embeds one audio file, or every utterance of a data directory.

    Args:
        speaker: Whose they are. A data directory's own labels serve if this is None.
    """
    hearing = options.part(Hearing)
    if Path(source).is_dir():
        listed = chosen_utterances(source, options)
        utterances = [replace(each, speaker=speaker or each.speaker) for each in listed]
        unlabelled = [each.id for each in utterances if not each.speaker]
        if unlabelled:
            raise SvtoolError(
                f"{source} gives no speaker for {examples(unlabelled)}. Name one with --speaker."
            )
        screening = Screening(several_voices=not hearing.one_speaker)
        heard = embed_utterances(recogniser.system, utterances, source, options, screening)
        without_ids = replace(heard.table, ids=np.full(len(heard.table), "", object))
        return Gallery(without_ids, heard.embeddings)
    if not speaker:
        raise SvtoolError(f"Say whose {source} is, with --speaker NAME.")
    options.refuse(["subset", "raw_rate", "max_skipped"], f"{source} is no data directory")
    embeddings, (facts,) = hear(recogniser.file, {"recording": source}, hearing)
    row = UtteranceRow("", speaker, facts.speech_seconds, os.fspath(source), speaker)
    return Gallery(Utterances.of_rows([row]), embeddings)


def disagreements(system: System, gallery: Gallery, speakers: set[str]) -> list[str]:
    """A warning for each recording of these speakers that seems to be of somebody else."""
    groups = [
        rows for rows in gallery.rows_by_speaker() if gallery.table.speakers[rows[0]] in speakers
    ]
    odd_ones = doubts.disagreeing(system, gallery.embeddings, groups)
    return [doubts.disagreement_warning(gallery.table.sources[row]) for row in odd_ones]
