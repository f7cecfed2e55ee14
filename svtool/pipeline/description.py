"""Describing an archive, a model or a score file, as `svtool info` prints it."""

from pathlib import Path
from typing import Any

import h5py

from svtool.archives import hdf5
from svtool.archives.parts import part_paths
from svtool.archives.reader import Archive, open_archive
from svtool.archives.utterances import UNLABELLED
from svtool.archives.writer import COLUMNS
from svtool.paths import PathLike
from svtool.system.caveats import caveats_of

SECONDS_PER_HOUR = 3600


def describe_file(path: PathLike) -> dict[str, Any]:
    """What a file or a folder of parts holds and how it was made, fit for JSON."""
    parts = part_paths(path)
    header = hdf5.read_header(parts[0])
    facts: dict[str, Any] = {
        "kind": header.kind,
        "format_version": header.format_version,
        "fingerprint": header.fingerprint,
    }
    is_archive = header.kind in COLUMNS
    if is_archive:
        facts.update(_describe_utterances(open_archive(path)))
    if len(parts) > 1:
        facts["parts"] = len(parts)
    else:
        facts["datasets"] = _describe_datasets(parts[0])
        # The count in an archive's details is of what its job was given, not of what it holds.
        facts.update({name: value for name, value in header.details.items() if name not in facts})
    facts.update(depends_on=header.lineage, options=header.options, frontend=header.frontend)
    if header.kind == "system":
        facts["warnings"] = caveats_of(header)
    return facts


def _describe_utterances(archive: Archive) -> dict[str, Any]:
    utterances = archive.utterances
    return {
        "utterances": len(utterances),
        "speakers": len(set(utterances.speakers) - {UNLABELLED}),
        "speech_hours": float(utterances.durations.sum() / SECONDS_PER_HOUR),
        "dimension": max(shape[0] for shape in archive.shapes.values() if shape),
        "skipped": archive.skipped,
    }


def _describe_datasets(path: Path) -> dict[str, str]:
    """The shape and type of each dataset, such as `8 x 10 float64`."""
    descriptions = {}

    def describe(name: str, item: h5py.Group | h5py.Dataset) -> None:
        if isinstance(item, h5py.Dataset):
            shape = " x ".join(map(str, item.shape))
            dtype = "text" if item.dtype.kind in "OS" else item.dtype
            descriptions[name] = f"{shape} {dtype}"

    with hdf5.reading(path) as file:
        file.visititems(describe)
    return descriptions
