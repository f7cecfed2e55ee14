"""Describe an archive or a model."""

from typing import Any

from svtool.commands.declaration import command
from svtool.paths import PathLike


@command(
    usage="FILE.h5",
    example="exp/tvm.h5",
)
def info(file: PathLike) -> dict[str, Any]:
    """What an archive or model holds, and how it was made."""
    from svtool.archives import hdf5
    from svtool.archives.parts import part_paths
    from svtool.archives.reader import open_archive
    from svtool.archives.writer import COLUMNS
    from svtool.pipeline.files import _datasets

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
