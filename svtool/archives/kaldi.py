"""Kaldi's ark and scp files, read as data only.

kaldiio's own loaders would unpickle an entry or run a command in a script file, so only its decoder
of binary matrices and its encoder are used. Its text reader takes `[ 1 0.5 ]` for integers.
"""

import io
import mmap
import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import IO

import numpy as np
from kaldiio.matio import read_matrix_or_vector, write_array

from svtool.arrays import Floats
from svtool.corpus import lists
from svtool.errors import SvtoolError
from svtool.output import OutputKind, opening_bytes, opening_rows, replacing, writing_text
from svtool.paths import PathLike

BINARY = b"\0B"
MODEL_TOKEN = re.compile(rb"(?:\0B|\s*)(<(?:Plda|DiagGMM|FullGMM|IvectorExtractor|Nnet3?)>)")
KEY = re.compile(rb"\s*(\S{1,4096})[ \t]")
# A float or double matrix or vector, or one of the three compressed matrices.
BINARY_MARK = re.compile(rb"\0B([FD][MV]|CM[23]?) ")
LONGEST_BINARY_MARK = 6
TEXT_VALUES = re.compile(rb"\s*\[([^\]]*)\]")
PATH_AND_OFFSET = re.compile(r"(.*):(\d{1,18})")
SCRIPT = lists.Schema(("utterance", "path"), 2, "text")
TRAILING_BYTES_CHECKED = 4096
LONGEST_CAUSE = 100  # characters of the decoder's message that an error repeats


def read_ark(path: PathLike) -> Iterator[tuple[str, Floats]]:
    """Each id of a binary or text archive, with its vector or matrix in float32."""
    with _map_file(path) as data:
        cursor = _Cursor(data, 0)
        while (name := _read_key(cursor)) is not None:
            yield name, _read_entry(cursor, path, name)
        if cursor.peek(TRAILING_BYTES_CHECKED).strip():
            raise SvtoolError(f"{path} is not a Kaldi archive from byte {cursor.position} on.")


def read_scp(path: PathLike) -> Iterator[tuple[str, Floats]]:
    """Each id of a script file, with the vector or matrix that it points to, in float32."""
    with ExitStack() as open_ark:
        open_ark_path = None
        for name, (line, (location,)) in lists.read_keyed(path, SCRIPT).items():
            ark_path, offset = _parse_location(location, path, line)
            if ark_path != open_ark_path:
                open_ark.close()
                data = open_ark.enter_context(_map_file(ark_path))
                open_ark_path = ark_path
            yield name, _read_entry(_Cursor(data, offset), ark_path, name)


def is_plda(path: PathLike) -> bool:
    """Whether the file is Kaldi's PLDA. Any other of its models is refused by name."""
    token = MODEL_TOKEN.match(opening_bytes(Path(path))) if os.path.isfile(path) else None
    if token and token[1] != b"<Plda>":
        raise SvtoolError(
            f"{path} is Kaldi's {token[1].decode()}, which is not supported. Of its models only the "
            "PLDA is imported: extract the vectors with Kaldi, and import those."
        )
    return bool(token)


def read_objects(path: PathLike, axes: Sequence[int], token: bytes = b"") -> list[Floats]:
    """The vectors and matrices that follow the `token` at the start of a file, in float64.

    `axes` has the number of axes that each must have.
    """
    content = Path(path).read_bytes()
    mark = BINARY if content.startswith(BINARY) else b""
    rest = content.removeprefix(mark).lstrip().removeprefix(token).removeprefix(b" ")
    objects = []
    for axis_count in axes:
        cursor = _Cursor(mark + rest, 0)  # the decoder wants the mark before each object
        values = _read_entry(cursor, path, "its values")
        if values.ndim != axis_count:
            raise SvtoolError(f"{path} has a vector where a matrix should be, or the reverse.")
        objects.append(values.astype(np.float64))
        rest = rest[cursor.position - len(mark) :]
    return objects


def _is_plain_ark(path: Path) -> bool:
    return bool(re.match(rb"\S+ \0BF[MV] ", opening_bytes(path)))


def _points_into(script: Path, ark: PathLike) -> bool:
    """Whether a script file lists places in an archive of this name. It may have been moved."""
    rows = opening_rows(script)
    ending = re.compile(rf"(/.*)?/{re.escape(Path(ark).name)}:\d+")
    return bool(rows) and all(ending.fullmatch(" ".join(row[1:])) for row in rows)


def write_ark(
    path: PathLike, entries: Iterable[tuple[str, Floats]], script: PathLike | None, is_private: bool
) -> None:
    """Writes a binary archive and, if `script` names one, a script file that points into it."""
    absolute_path = Path(path).absolute()
    script_lines = []
    ark_kind = OutputKind("an archive for Kaldi", _is_plain_ark, is_private)
    script_writer: AbstractContextManager[IO[str]] = nullcontext(io.StringIO())
    if script:
        script_kind = OutputKind(f"a script file of {path}", lambda file: _points_into(file, path))
        script_writer = writing_text(script, script_kind)
        # An archive that the script file does not list is someone else's.
        if not Path(script).is_file() or not script_kind.recognises(Path(script)):
            ark_kind = OutputKind(f"an archive for {script}", lambda _: False, is_private)
    # The script file is outermost, so that it gets its name only once the archive has its own.
    with (
        script_writer as script_file,
        replacing(path, ark_kind) as partial,
        partial.open("wb") as ark,
    ):
        for name, values in entries:
            if re.search(r"\s", name):
                raise SvtoolError(
                    f"Kaldi's ids cannot hold spaces, and `{name}` does. "
                    "Write NumPy's .npz instead."
                )
            ark.write(f"{name} ".encode())
            script_lines.append(f"{name} {absolute_path}:{ark.tell()}\n")
            write_array(ark, values)
        script_file.writelines(script_lines)
        script_file.flush()  # a full disk must show before the archive is renamed


class _Cursor:
    """A position in a mapped file, which kaldiio's decoder can read from like a file."""

    def __init__(self, data: mmap.mmap | bytes, position: int) -> None:
        self.data = data
        self.position = position

    def peek(self, size: int) -> bytes:
        """Up to `size` bytes, without moving on."""
        return self.data[self.position : self.position + size]

    def read(self, size: int) -> bytes:
        """Exactly `size` bytes. More than the file has are refused, whatever a header claims."""
        start = self.position
        if not 0 <= size <= len(self.data) - start:
            raise ValueError("it is cut short")
        self.position += size
        return self.data[start : self.position]


def _map_file(path: PathLike) -> mmap.mmap:
    with open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            raise SvtoolError(f"{path} is empty.")
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _parse_location(location: str, script: PathLike, line: int) -> tuple[str, int]:
    """The file and byte offset in a script file's `path:offset`, or in a bare `path`."""
    if location.endswith(("|", "]")) or location.startswith("|"):
        raise SvtoolError(
            f"{script}, line {line}: a command or a range is not read. "
            "Copy it to an ark with Kaldi."
        )
    match = PATH_AND_OFFSET.fullmatch(location)
    if not match:
        return location, 0
    return match[1], int(match[2])


def _read_key(cursor: _Cursor) -> str | None:
    """The next id, or None where none follows."""
    match = KEY.match(cursor.data, cursor.position)
    if not match:
        return None
    cursor.position = match.end()
    return match[1].decode(errors="replace")


def _read_entry(cursor: _Cursor, path: PathLike, name: str) -> Floats:
    """The vector or matrix at the cursor. `path` and `name` are for the error."""
    try:
        if BINARY_MARK.match(cursor.peek(LONGEST_BINARY_MARK)):
            with np.errstate(all="ignore"):
                values = read_matrix_or_vector(cursor)
        else:
            values = _read_text_values(cursor)
        if not values.size or not (np.abs(values) <= np.finfo(np.float32).max).all():
            raise ValueError("it is empty or not finite")
    except (ValueError, IndexError, AssertionError, struct.error) as error:
        cause = str(error)[:LONGEST_CAUSE] or "its header is damaged"
        raise SvtoolError(f"{path}: cannot read {name}: {cause}.") from error
    return values.astype(np.float32)


def _read_text_values(cursor: _Cursor) -> Floats:
    """`[ 1 2 ]` is a vector; with line breaks between the brackets it is a matrix."""
    match = TEXT_VALUES.match(cursor.data, cursor.position)
    if not match:
        raise ValueError("it is not a vector or matrix of floats")
    cursor.position = match.end()
    text = match[1]
    rows = [line.split() for line in text.splitlines() if line.strip()]
    is_matrix = b"\n" in text
    return np.array(rows if is_matrix else rows[0], float)
