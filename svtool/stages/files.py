"""info."""

from pathlib import Path
from typing import Any

import h5py

from svtool.archives import hdf5
from svtool.archives.parts import part_paths
from svtool.archives.reader import open_archive
from svtool.archives.writer import COLUMNS
from svtool.options.base import PathLike
from svtool.stages.base import stage


def _datasets(path: Path) -> dict[str, str]:
    found = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            dtype = "text" if item.dtype.kind in "OS" else item.dtype
            found[name] = f"{' x '.join(map(str, item.shape))} {dtype}"

    with hdf5.reading(path) as file:
        file.visititems(note)
    return found


@stage()
def info(file: PathLike) -> dict[str, Any]:
    """What an archive or model holds, and how it was made."""
    parts = part_paths(file)
    header = hdf5.read_header(parts[0])
    facts: dict[str, Any] = {"kind": header.kind, "format_version": header.format_version}
    facts["fingerprint"] = header.fingerprint
    if header.kind in COLUMNS:
        archive = open_archive(file)
        table = archive.utterances
        facts["utterances"], facts["speakers"] = len(table), len(set(table.speakers) - {""})
        facts["speech_hours"] = float(table.durations.sum() / 3600)
        facts["dimension"] = max(shape[0] for shape in archive.shapes.values() if shape)
        facts["skipped"] = archive.skipped
    facts |= (
        {"parts": len(parts)}
        if len(parts) > 1
        else {"datasets": _datasets(parts[0]), **header.details}
    )
    return facts | {
        "depends_on": header.lineage,
        "options": header.options,
        "frontend": header.frontend,
    }
