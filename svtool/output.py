"""The one way in which a file is written: under a temporary name, flushed, then renamed.

It replaces only an earlier output of its own kind, unless the command was given --force.
"""

import glob
import os
import re
import secrets
import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from svtool.errors import SvtoolError
from svtool.paths import PathLike

LONGEST_NAME_PART = 40  # characters of a file's or a host's name that go into a temporary name
OPENING_BYTES = 1 << 16  # by which a file's kind is recognised
OPEN_STREAM = re.compile(r"/dev/(std(in|out|err)|fd/\d+)|/proc/.*/fd/\d+")
MOST_LINKS = 40  # in a row, as Linux follows
PRIVATE_MODE, ORDINARY_MODE = 0o600, 0o666  # before the umask

_forced: ContextVar[bool] = ContextVar("forced", default=False)


@dataclass(frozen=True)
class OutputKind:
    """A kind of file that svtool writes.

    Attributes:
        name: What an error calls it, such as "a trial list".
        recognises: Whether an existing file is of this kind.
        is_private: Whether it holds voiceprints, so that a new one is for its owner alone.
    """

    name: str
    recognises: Callable[[Path], bool]
    is_private: bool = False


# For names that only svtool uses: in its work folders, or hidden beside an output.
INTERNAL = OutputKind("a working file", lambda path: True)


def opening_bytes(path: Path) -> bytes:
    """The start of a file, for an `OutputKind` to recognise."""
    with path.open("rb") as file:
        return file.read(OPENING_BYTES)


def opening_rows(path: Path) -> list[list[str]]:
    """The fields of the first lines of a list that svtool wrote. Other files give nonsense."""
    *lines, _cut_short = opening_bytes(path).decode(errors="replace").split("\n")
    return [re.findall(r'"[^"]*"|[^ ]+', line) for line in lines if not line.startswith("#")]


@contextmanager
def forcing(force: bool) -> Iterator[None]:
    """A context in which, with `force`, an output replaces a file of any kind."""
    token = _forced.set(force)
    try:
        yield
    finally:
        _forced.reset(token)


def is_forced() -> bool:
    """Whether the command was given --force."""
    return _forced.get()


def in_the_way(path: PathLike, why: str) -> SvtoolError:
    """The error for something that an output may not replace. `why` goes on from its name."""
    return SvtoolError(f"{path} {why}. Choose another name, or pass --force to replace it.")


def cannot_write(path: PathLike, error: OSError) -> SvtoolError:
    """The error for a file that the system would not write."""
    return SvtoolError(f"Cannot write {path}: {error.strerror or error}.")


def _names_an_open_stream(path: PathLike) -> bool:
    """Whether it is /dev/stdout or the like, which may lead to a file that a shell appends to."""
    name = os.path.abspath(path)
    for _ in range(MOST_LINKS):
        if OPEN_STREAM.fullmatch(name):
            return True
        if not os.path.islink(name):
            break
        name = os.path.abspath(os.path.join(os.path.dirname(name), os.readlink(name)))
    return False


def is_vacant(path: PathLike) -> bool:
    """Whether there is nothing at the path, or only an empty file. Refuses a folder or a device."""
    target = Path(path)
    if _names_an_open_stream(path) or (target.exists() and not target.is_file()):
        raise SvtoolError(f"Cannot write {path}: it is a folder or a device. Name a file.")
    return not target.exists() or not target.stat().st_size


def require_replaceable(path: PathLike, kind: OutputKind) -> None:
    """Refuses to put an output of this kind in the place of anything else."""
    if not (is_vacant(path) or is_forced() or kind.recognises(Path(path))):
        raise in_the_way(path, f"exists, and is not {kind.name} that svtool wrote")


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
def replacing(path: PathLike, kind: OutputKind, durable: bool = True) -> Iterator[Path]:
    """A temporary path that takes the name `path` if the block ends well, and else is removed.

    Args:
        path: The file to write. Its folder is made if need be, and a link is followed.
        kind: Of the file. An earlier one of this kind is replaced, and passes on its permissions.
        durable: Whether to flush the file to the disk. Scratch that a rerun remakes need not be.
    """
    require_replaceable(path, kind)
    target = Path(os.path.realpath(path))
    prefix = f".{target.name[:LONGEST_NAME_PART]}.{socket.gethostname()[:LONGEST_NAME_PART]}."
    partial = target.with_name(f"{prefix}{os.getpid()}-{secrets.token_hex(4)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent, prefix)
        partial.touch(PRIVATE_MODE if kind.is_private else ORDINARY_MODE)
        if target.exists() and (not kind.is_private or kind.recognises(target)):
            shutil.copymode(target, partial)
        yield partial
        if durable:
            with partial.open("rb") as written:
                os.fsync(written.fileno())
        require_replaceable(path, kind)  # something may have been put there meanwhile
        os.replace(partial, target)
    except OSError as error:
        if _is_about_another_file(error, target, partial):
            raise  # an input that the block was reading
        raise cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def writing_text(path: PathLike, kind: OutputKind) -> Iterator[IO[str]]:
    """An open UTF-8 file that takes the name `path` if the block ends well."""
    with (
        replacing(path, kind) as partial,
        partial.open("w", encoding="utf-8", newline="\n") as file,
    ):
        yield file


def write_text(path: PathLike, kind: OutputKind, text: str) -> None:
    """Writes a UTF-8 file, whole or not at all."""
    with writing_text(path, kind) as file:
        file.write(text)


def write_bytes(path: PathLike, kind: OutputKind, data: bytes) -> None:
    """Writes a binary file, whole or not at all."""
    with replacing(path, kind) as partial:
        partial.write_bytes(data)
