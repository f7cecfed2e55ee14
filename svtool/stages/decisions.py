"""verify, enrol and identify."""

import fcntl
import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from svtool.archives import hdf5
from svtool.archives.models import require_vectors_of
from svtool.archives.reader import join_parts
from svtool.archives.utterances import Utterances
from svtool.archives.writer import writing_archive
from svtool.arrays import Floats, groups_of
from svtool.backend.transforms import unit_length
from svtool.errors import SvtoolError, examples
from svtool.options.base import PathLike
from svtool.options.system import Decision, EnrolOptions, Identifying
from svtool.stages.base import stage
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


@stage()
def verify(
    system: PathLike,
    known: Sequence[PathLike],
    questioned: PathLike,
    options: Decision = Decision(),
) -> dict[str, Any]:
    """The log-likelihood ratio that the questioned recording is of the known speaker, and a decision."""
    result = Recogniser(system).verify(known, questioned, options)
    _warn_of_narrow_band([*result.known, result.questioned])
    return asdict(result)


@stage()
def identify(
    system: PathLike, gallery: PathLike, questioned: PathLike, options: Identifying = Identifying()
) -> dict[str, Any]:
    """The gallery's speakers who best match a recording, or nobody."""
    result = Recogniser(system).identify(gallery, questioned, options)
    _warn_of_narrow_band([result.questioned])
    return asdict(result)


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
        from svtool.stages.embedding import embed_utterances
        from svtool.stages.extraction import chosen_utterances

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


@stage(writes="gallery")
def enrol(
    system: PathLike,
    recordings: Sequence[PathLike],
    gallery: PathLike,
    options: EnrolOptions = EnrolOptions(),
) -> dict[str, Any]:
    """Adds, replaces or removes speakers in a gallery, which is made if it does not exist."""
    recogniser = Recogniser(system)
    if not Path(gallery).exists() and not recordings:
        raise SvtoolError(f"{gallery} does not exist, and no recording was given to start it.")
    parts = [_embedded(recogniser, source, options) for source in recordings]
    added = {name for table, _ in parts for name in table.speakers}
    with _locked(gallery):
        before: set[str] = set()
        if Path(gallery).exists():
            old = join_parts([Path(gallery)], gallery, "vectors", may_be_empty=True)
            require_vectors_of(recogniser.file, old)
            gone = {*options.remove, *(added if options.replace else ())}
            kept = np.flatnonzero([name not in gone for name in old.utterances.speakers])
            parts.insert(0, (old.utterances[kept], old.vectors()[kept]))
            before = set(old.utterances.speakers)
        if unknown := set(options.remove) - before:
            raise SvtoolError(f"{gallery} has no speaker {examples(sorted(unknown))}.")
        table, embeddings = Utterances.join([t for t, _ in parts]), np.vstack([e for _, e in parts])
        rows = _distinct(table, embeddings)
        table, embeddings = table[rows], embeddings[rows]
        if recordings or options.remove:
            ids = [
                f"{name}/{hdf5.fingerprint(row)}"
                for name, row in zip(table.speakers, embeddings, strict=True)
            ]
            with writing_archive(gallery, recogniser.file.header.derive("vectors", {})) as writer:
                writer.append(replace(table, ids=np.array(ids, object)), vectors=embeddings)
    counts = Counter(table.speakers.tolist())
    seconds = {name: float(table.durations[table.speakers == name].sum()) for name in counts}
    listed = [
        {"speaker": name, "recordings": n, "speech_seconds": seconds[name]}
        for name, n in counts.items()
    ]
    return {"enrolled": sorted(added), "removed": sorted(options.remove), "speakers": listed}
