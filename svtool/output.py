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


def _remove_abandoned(folder: Path, prefix: str) -> None:
    """Removes what killed processes of this host left of the same output."""
    for partial in folder.glob(glob.escape(prefix) + "*-*.partial"):
        with suppress(OSError, ValueError):
            try:
                os.kill(int(partial.name.removeprefix(prefix).split("-")[0]), 0)
            except ProcessLookupError:
                partial.unlink()


@contextmanager
def replacing(path: PathLike, durable: bool = True) -> Iterator[Path]:
    """A temporary path that takes the name `path` if the block ends well, and else is removed.

    A file that is not `durable` is not flushed to the disk: it is scratch that a rerun remakes.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise SvtoolError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    prefix = f".{target.name[:40]}.{socket.gethostname()[:40]}."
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
        if (
            error.filename
            and not target.is_relative_to(error.filename)
            and error.filename != str(partial)
        ):
            raise  # about an input that the block was reading
        raise SvtoolError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def writing_text(path: PathLike) -> Iterator[IO[str]]:
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        yield file


def write_text(path: PathLike, text: str) -> None:
    with writing_text(path) as file:
        file.write(text)


def write_bytes(path: PathLike, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)
