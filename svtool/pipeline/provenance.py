"""What a report says of the files behind it."""

import hashlib
from pathlib import Path
from typing import Any

from svtool.archives.hdf5 import Header
from svtool.paths import PathLike


def file_facts(path: PathLike, header: Header | None = None) -> dict[str, object]:
    """Facts about a file, by name: its SHA-256 digest, and what its header records.

    A folder of parts, or a pipe, has no digest.
    """
    facts: dict[str, object] = {}
    if Path(path).is_file():
        with open(path, "rb") as file:
            facts["SHA-256"] = hashlib.file_digest(file, "sha256").hexdigest()
    if header is not None:
        facts |= _header_facts(header)
    return facts


def _header_facts(header: Header) -> dict[str, str]:
    facts = {"kind": header.kind, "fingerprint": header.fingerprint}
    for role, fingerprint in header.lineage.items():
        facts[f"fingerprint of its {role}"] = fingerprint
    facts["options"] = _settings_text(header.options)
    facts["front end"] = _settings_text(header.frontend)
    facts["details"] = _settings_text(header.details)
    return {name: text for name, text in facts.items() if text}


def _settings_text(settings: dict[str, Any]) -> str:
    """The settings that have a value. Paths are left out, as a report is made to be passed on."""
    return ", ".join(
        f"{name}={value}"
        for name, value in settings.items()
        if value not in (None, []) and "/" not in str(value)
    )
