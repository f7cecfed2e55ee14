"""What libsndfile does not tell: whether a file holds what its header promises."""

import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

from svtool.errors import UnusableAudio

# A program that writes to a pipe cannot go back to fill in the length. It leaves 0 or a huge one.
STREAMED_SIZES = (0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x7FFFEFFC, 0x7FFFEFFF, 0x80000000)
MOST_CHUNKS = 1000
LONGEST_OGG_PAGE = 65_307


def _truncated(present: int, promised: int) -> UnusableAudio:
    return UnusableAudio(f"truncated: it holds {present:,} of the {promised:,} bytes in its header")


def check_length(path: Path) -> int | None:
    """Refuses a truncated file. For a WAV whose length was left 0, returns that field's offset."""
    with path.open("rb", buffering=1024) as file:
        size, start = os.fstat(file.fileno()).st_size, file.read(12)
        if not size:
            raise UnusableAudio("empty: the file has no bytes")
        if start.startswith(b"NIST_1A"):
            _check_sphere(start + file.read(1012), size)
        elif start.startswith(b"OggS"):
            _check_ogg(file, size)
        elif (start.startswith(b"FORM") and (promised := int.from_bytes(start[4:8])) > size) or (
            start.startswith(b"RF64")
            and (promised := int.from_bytes(file.read(16)[8:], "little")) > size
        ):
            raise _truncated(size, promised)
        if start[:4] != b"RIFF" or start[8:] != b"WAVE":
            return None
        for _ in range(MOST_CHUNKS):
            if len(head := file.read(8)) < 8:
                return None
            name, length = struct.unpack("<4sI", head)
            if name == b"data":
                present = size - file.tell()
                if length > present and length not in STREAMED_SIZES:
                    raise _truncated(present, length)
                unfilled = not length and present and file.read(4) not in (b"LIST", b"id3 ")
                return size - present - 4 if unfilled else None
            file.seek(length + length % 2, os.SEEK_CUR)
    return None


def _check_sphere(header: bytes, size: int) -> None:
    fields = {
        name: int(value) for name, value in re.findall(rb"(\w+) -(?:i|s\d) (\d{1,18})\n", header)
    }
    if b"shorten" not in header:
        frame = fields.get(b"channel_count", 1) * fields.get(b"sample_n_bytes", 1)
        if (promised := fields.get(b"sample_count", 0) * frame) > size - len(header):
            raise _truncated(size - len(header), promised)


def _check_ogg(file: BinaryIO, size: int) -> None:
    """The last page must end with the file. Its header lists the lengths of its pieces."""
    file.seek(max(0, size - LONGEST_OGG_PAGE))
    tail = file.read()
    for page in re.finditer(b"OggS\0", tail):
        table = page.start() + 27
        if table <= len(tail):
            end = table + tail[table - 1] + sum(tail[table : table + tail[table - 1]])
            if end == len(tail) or (
                end < len(tail) and tail[page.start() + 5] & 4
            ):  # 4: end of stream
                return
    raise UnusableAudio("truncated: it ends in the middle of an Ogg page")
