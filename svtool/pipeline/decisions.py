"""verify, enrol and identify."""

import fcntl
import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from svtool.archives.utterances import Utterances
from svtool.arrays import Floats, groups_of
from svtool.backend.transforms import unit_length
from svtool.commands.enrol import EnrolOptions
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike
from svtool.system.recogniser import Heard, Recogniser

log = logging.getLogger(__name__)

SAME_RECORDING_COSINE = 1 - 1e-6  # embeddings of one recording differ by rounding alone


def _warn_of_narrow_band(recordings: Sequence[Heard]) -> None:
    for heard in recordings:
        if heard.narrow_band:
            log.warning(
                "%s is narrow-band, and the system is not. `svtool adapt` can recalibrate it.",
                heard.path,
            )


@contextmanager
def _locked(gallery: PathLike) -> Iterator[None]:
    """The lock is on a file beside the gallery, because writing replaces the gallery itself."""
    target = Path(os.path.realpath(gallery))
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.with_name(f".{target.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _embedded(
    recogniser: Recogniser, source: PathLike, options: EnrolOptions
) -> tuple[Utterances, Floats]:
    if Path(source).is_dir():
        from svtool.pipeline.embedding import embed_utterances
        from svtool.pipeline.extraction import chosen_utterances

        utterances = [
            replace(u, speaker=options.speaker or u.speaker)
            for u in chosen_utterances(source, options)
        ]
        if unlabelled := [u.id for u in utterances if not u.speaker]:
            raise SvtoolError(
                f"{source} gives no speaker for {examples(unlabelled)}. Name one with --speaker."
            )
        table, embeddings, _ = embed_utterances(recogniser.system, utterances, source, options)
    elif options.speaker:
        embeddings, heard = recogniser.hear([source], options.channel)
        _warn_of_narrow_band(heard)
        table = Utterances.of_rows(
            [("", options.speaker, heard[0].speech_seconds, os.fspath(source), options.speaker)]
        )
    else:
        raise SvtoolError(f"Say whose {source} is, with --speaker NAME.")
    return table, embeddings


def _distinct(table: Utterances, embeddings: Floats) -> np.ndarray:
    """The rows that do not repeat an earlier recording of their speaker."""
    kept = []
    for rows in groups_of(np.unique(table.speakers, return_inverse=True)[1]):
        units = unit_length(embeddings[rows, :-1].astype(float))
        kept += rows[~np.tril(units @ units.T > SAME_RECORDING_COSINE, -1).any(axis=1)].tolist()
    return np.array(kept, int)
