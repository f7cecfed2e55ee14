"""Add, replace or remove speakers in a gallery."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from svtool.commands.declaration import command
from svtool.errors import SvtoolError, examples
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import AudioReading


@dataclass(frozen=True, kw_only=True)
class EnrolOptions(AudioReading):
    speaker: str | None = option(
        None, "Whose the recordings are. Default: the labels of a DATA folder.", metavar="NAME"
    )
    replace: bool = option(False, "Drop these speakers' earlier recordings.")
    remove: tuple[str, ...] = option((), "A speaker to remove; may be repeated.", metavar="NAME")

    def check(self) -> None:
        if self.speaker is not None and (
            not self.speaker.strip() or not self.speaker.isprintable()
        ):
            raise SvtoolError("--speaker needs a name that can be printed.")


@command(
    usage="SYSTEM.h5 [AUDIO|DATA]... GALLERY.h5",
    writes="gallery",
    example="system.h5 first.wav second.wav gallery.h5 --speaker s01",
)
def enrol(
    system: PathLike,
    recordings: Sequence[PathLike],
    gallery: PathLike,
    options: EnrolOptions = EnrolOptions(),
) -> dict[str, Any]:
    """Adds, replaces or removes speakers in a gallery, which is made if it does not exist."""
    import numpy as np

    from svtool.archives import hdf5
    from svtool.archives.models import require_vectors_of
    from svtool.archives.reader import join_parts
    from svtool.archives.utterances import Utterances
    from svtool.archives.writer import writing_archive
    from svtool.pipeline.decisions import _distinct, _embedded, _locked
    from svtool.system.recogniser import Recogniser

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
