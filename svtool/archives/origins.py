"""The header of a text file of scores, kept in a hidden file beside it.

Other programs read those lines, so nothing can be added to them. The record holds a hash of the
text, and says nothing of a file that has been changed since.
"""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import xxhash

from svtool.archives.header import Header
from svtool.output import INTERNAL, write_text
from svtool.paths import PathLike


def _record_path(path: PathLike) -> Path:
    target = Path(os.path.realpath(path))
    return target.with_name(f".{target.name}.origin")


def _hash_of(path: PathLike, header: object) -> str:
    """Of the text together with its header, so that damage to either shows."""
    with open(path, "rb") as file:
        digest = hashlib.file_digest(file, cast(Any, xxhash.xxh3_64))
    digest.update(json.dumps(header).encode())
    return digest.hexdigest()


def write_origin(path: PathLike, header: Header) -> None:
    """Records how the text that is now at `path` was made."""
    fields = asdict(header)
    record = {"hash": _hash_of(path, fields), "header": fields}
    write_text(_record_path(path), INTERNAL, json.dumps(record))


def read_origin(path: PathLike) -> Header | None:
    """How the text was made, or None if there is no sound record of these very lines."""
    try:
        record = json.loads(_record_path(path).read_bytes())
        if os.path.isfile(path) and record["hash"] == _hash_of(path, record["header"]):
            return Header(**record["header"])
    except (OSError, ValueError, KeyError):
        pass
    return None
