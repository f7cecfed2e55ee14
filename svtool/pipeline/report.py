"""report."""

import hashlib
from pathlib import Path

from svtool.archives import hdf5
from svtool.paths import PathLike


def _digest(path: PathLike) -> dict[str, object]:
    if not Path(path).is_file():
        return {}
    with open(path, "rb") as file:
        return {"SHA-256": hashlib.file_digest(file, "sha256").hexdigest()}


def _facts(header: hdf5.Header) -> dict[str, object]:
    """Paths among the options are left out: a report is made to be passed on."""
    settings = {"options": header.options, "front end": header.frontend, "details": header.details}
    listed = {
        title: ", ".join(
            f"{k}={v}" for k, v in values.items() if v not in (None, []) and "/" not in str(v)
        )
        for title, values in settings.items()
    }
    lineage = {f"fingerprint of its {role}": value for role, value in header.lineage.items()}
    facts = {"kind": header.kind, "fingerprint": header.fingerprint, **lineage, **listed}
    return {name: value for name, value in facts.items() if value}
