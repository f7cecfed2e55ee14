"""Outputs that are folders. A hidden record says which of the files there svtool made, and as what.

The files' contents could not tell: a data directory that svtool wrote looks like the user's own.
"""

import json
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from pathlib import Path

import xxhash

from svtool.compute.progress import progress
from svtool.errors import SvtoolError
from svtool.output import INTERNAL, in_the_way, is_forced, is_vacant, replacing, write_bytes
from svtool.paths import PathLike

RECORD_NAME = ".svtool-made"
UNFINISHED = ""  # in place of a file's hash, until the whole folder is written

Content = bytes | Callable[[], bytes]  # a function, for files too many to hold at once


def _hash(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def made_by(folder: PathLike, command: str) -> dict[str, str]:
    """The hash of each file that this command last wrote in the folder, by its path below it."""
    try:
        record = json.loads(Path(folder, RECORD_NAME).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    if not isinstance(record, dict) or record.get("command") != command:
        return {}
    # Whatever the record says, nothing outside the folder is ours to remove.
    return {
        name: digest
        for name, digest in record.get("files", {}).items()
        if not Path(name).is_absolute() and ".." not in Path(name).parts
    }


def _write_record(folder: Path, command: str, hashes: dict[str, str]) -> None:
    record = json.dumps({"command": command, "files": hashes})
    write_bytes(folder / RECORD_NAME, INTERNAL, record.encode())


def _holds(path: Path, content: Content | None) -> bool:
    return isinstance(content, bytes) and path.is_file() and path.read_bytes() == content


def write_folder(
    path: PathLike, command: str, files: Mapping[str, Content], conflicting: Collection[str] = ()
) -> None:
    """Writes files in a folder, in place of all that the same command wrote there before.

    Nothing is written if that would change a file that the command did not make, or that has been
    edited since. A file that would not change is left alone, so that later stages stay current.
    Those given as bytes are all written before the first takes its name.

    Args:
        path: The folder, which is made if need be.
        command: The name of the command that is writing.
        files: The contents, by path below the folder. Functions are called in this order.
        conflicting: Other paths whose presence would change the meaning of the files.
    """
    folder = Path(path)
    if folder.exists() and not folder.is_dir():
        raise SvtoolError(f"Cannot write {path}: it is a file. Name a folder.")
    earlier = made_by(folder, command)

    def is_ours(name: str) -> bool:
        if name not in earlier or not (folder / name).is_file():
            return False
        return earlier[name] in (UNFINISHED, _hash((folder / name).read_bytes()))

    for name in (*files, *conflicting):
        file = folder / name
        if not (is_vacant(file) or is_forced() or is_ours(name) or _holds(file, files.get(name))):
            why = "has been edited" if name in earlier else f"exists, and {command} did not make it"
            raise in_the_way(file, why)
    stale = {name for name in earlier if is_ours(name)}.union(conflicting).difference(files)

    _write_record(folder, command, earlier | dict.fromkeys(files, UNFINISHED))
    hashes = {}
    with ExitStack() as renames:
        for name, content in progress(files.items(), "writing"):
            data = content if isinstance(content, bytes) else content()
            hashes[name] = _hash(data)
            if _holds(folder / name, data):
                continue
            if isinstance(content, bytes):
                renames.enter_context(replacing(folder / name, INTERNAL)).write_bytes(data)
            else:
                write_bytes(folder / name, INTERNAL, data)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    _write_record(folder, command, hashes)
