"""Kaldi's ark and scp files, read as data only.

kaldiio's own loaders would unpickle an entry or run a command in a script file, so only its decoder
of binary matrices and its encoder are used. Its text reader takes `[ 1 0.5 ]` for integers.
"""

import io
import mmap
import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from kaldiio.matio import read_matrix_or_vector, write_array

from svtool.arrays import Floats
from svtool.corpus import lists
from svtool.errors import SvtoolError
from svtool.output import replacing, writing_text
from svtool.paths import PathLike

KEY = re.compile(rb"\s*(\S{1,4096})[ \t]")
TEXT = re.compile(rb"\s*\[([^\]]*)\]")
SCRIPT = lists.Schema(("utterance", "path"), 2, "text")


class _Cursor:
    """A place in a mapped file. It gives no more than is there, whatever size a header claims."""

    def __init__(self, data: mmap.mmap, position: int) -> None:
        self.data, self.position = data, position

    def read(self, size: int) -> bytes:
        if not 0 <= size <= len(self.data) - self.position:
            raise ValueError("it is cut short")
        self.position += size
        return self.data[self.position - size : self.position]


def _mapped(path: PathLike, cleanup: ExitStack) -> mmap.mmap:
    with open(path, "rb") as file:
        if not os.fstat(file.fileno()).st_size:
            raise SvtoolError(f"{path} is empty.")
        return cleanup.enter_context(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _entry(cursor: _Cursor, path: PathLike, name: str) -> Floats:
    try:
        if re.match(rb"\0B([FD][MV]|CM[23]?) ", cursor.data[cursor.position : cursor.position + 6]):
            with np.errstate(all="ignore"):
                values = read_matrix_or_vector(cursor)
        elif text := TEXT.match(cursor.data, cursor.position):
            rows = [line.split() for line in text[1].splitlines() if line.strip()]
            values, cursor.position = (
                np.array(rows if b"\n" in text[1] else rows[0], float),
                text.end(),
            )
        else:
            raise ValueError("it is not a vector or matrix of floats")
        if not values.size or not (np.abs(values) <= np.finfo(np.float32).max).all():
            raise ValueError("it is empty or not finite")
    except (ValueError, IndexError, AssertionError, struct.error) as error:
        raise SvtoolError(
            f"{path}: cannot read {name}: {str(error)[:100] or 'its header is damaged'}."
        ) from error
    return values.astype(np.float32)


def read_ark(path: PathLike) -> Iterator[tuple[str, Floats]]:
    with ExitStack() as cleanup:
        cursor = _Cursor(_mapped(path, cleanup), 0)
        while key := KEY.match(cursor.data, cursor.position):
            name, cursor.position = key[1].decode(errors="replace"), key.end()
            del key  # a match keeps the map from closing
            yield name, _entry(cursor, path, name)
        if cursor.data[cursor.position : cursor.position + 4096].strip():
            raise SvtoolError(f"{path} is not a Kaldi archive from byte {cursor.position} on.")


def read_scp(path: PathLike) -> Iterator[tuple[str, Floats]]:
    with ExitStack() as cleanup:
        current: Any = None
        for name, (line, (entry,)) in lists.read_keyed(path, SCRIPT).items():
            if entry.endswith(("|", "]")) or entry.startswith("|"):
                raise SvtoolError(
                    f"{path}, line {line}: a command or a range is not read. Copy it to an ark with Kaldi."
                )
            place = re.fullmatch(r"(.*):(\d{1,18})", entry)
            file, offset = (place[1], int(place[2])) if place else (entry, 0)
            if file != current:
                cleanup.close()
                current, data = file, _mapped(file, cleanup)
            yield name, _entry(_Cursor(data, offset), file, name)


def write_ark(
    path: PathLike, entries: Iterable[tuple[str, Floats]], script: PathLike | None
) -> None:
    """A binary archive and, if asked for, a script file that points into it."""
    lines, location = [], Path(path).absolute()
    with ExitStack() as renames:
        listing = renames.enter_context(writing_text(script)) if script else io.StringIO()
        with replacing(path) as partial, partial.open("wb") as file:
            for name, values in entries:
                if re.search(r"\s", name):
                    raise SvtoolError(
                        f"Kaldi's ids cannot hold spaces, and `{name}` does. Write NumPy's .npz instead."
                    )
                file.write(f"{name} ".encode())
                lines.append(f"{name} {location}:{file.tell()}\n")
                write_array(file, values)
            listing.writelines(lines)
            listing.flush()
