"""The one way in which a file is written: under a temporary name, flushed, then renamed."""

import glob
import os
import secrets
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from svtool.errors import SvtoolError
from svtool.paths import PathLike

LONGEST_NAME_PART = 40  # characters of a file's or a host's name that go into a temporary name


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Removes the temporary files of the same output that killed processes of this host left."""
    for partial in folder.glob(glob.escape(prefix) + "*-*.partial"):
        with suppress(OSError, ValueError):
            process_id = int(partial.name.removeprefix(prefix).split("-")[0])
            try:
                os.kill(process_id, 0)  # signal 0 only asks whether the process exists
            except ProcessLookupError:
                partial.unlink()


def _is_about_another_file(error: OSError, target: Path, partial: Path) -> bool:
    """Whether an error names something other than the output, its folders or its temporary file."""
    if not error.filename:
        return False
    return not target.is_relative_to(error.filename) and error.filename != str(partial)


@contextmanager
def replacing(path: PathLike, durable: bool = True) -> Iterator[Path]:
    """A temporary path that takes the name `path` if the block ends well, and else is removed.

    Args:
        path: The file to write. Its folder is made if need be, and a link is followed.
        durable: Whether to flush the file to the disk. Scratch that a rerun remakes need not be.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise SvtoolError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    prefix = f".{target.name[:LONGEST_NAME_PART]}.{socket.gethostname()[:LONGEST_NAME_PART]}."
    partial = target.with_name(f"{prefix}{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent, prefix)
        partial.touch()
        if target.exists():
            shutil.copymode(target, partial)
        yield partial
        if durable:
            with partial.open("rb") as written:
                os.fsync(written.fileno())
        os.replace(partial, target)
    except OSError as error:
        if _is_about_another_file(error, target, partial):
            raise  # an input that the block was reading
        raise SvtoolError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def writing_text(path: PathLike) -> Iterator[IO[str]]:
    """An open UTF-8 file that takes the name `path` if the block ends well."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        yield file


def write_text(path: PathLike, text: str) -> None:
    """Writes a UTF-8 file, whole or not at all."""
    with writing_text(path) as file:
        file.write(text)


def write_bytes(path: PathLike, data: bytes) -> None:
    """Writes a binary file, whole or not at all."""
    with replacing(path) as partial:
        partial.write_bytes(data)
