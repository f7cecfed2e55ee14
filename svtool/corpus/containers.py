"""Checking that an audio file holds what its header promises, which libsndfile does not tell."""

import os
import re
import struct
from pathlib import Path
from typing import BinaryIO

from svtool.errors import UnusableAudio

FILE_HEADER_BYTES = 12  # of WAV, RF64 and AIFF: a signature, a length and a type

WAV_CHUNK_HEADER = struct.Struct("<4sI")  # a name and a length
LENGTH_FIELD_BYTES = 4
MOST_WAV_CHUNKS = 1000
WAV_TAG_CHUNKS = (b"LIST", b"id3 ")
# A program that writes to a pipe cannot go back to fill in the length. It leaves 0 or a huge one.
STREAMED_SIZES = (0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x7FFFEFFC, 0x7FFFEFFF, 0x80000000)

SPHERE_HEADER_BYTES = 1024
SPHERE_NUMBER_FIELD = re.compile(rb"(\w+) -(?:i|s\d) (\d{1,18})\n")

LONGEST_OGG_PAGE = 65_307
OGG_HEADER_BYTES = 27  # its last byte counts the page's segments, whose lengths follow
OGG_FLAGS_OFFSET = 5
OGG_END_OF_STREAM = 0x04


def check_length(path: Path) -> int | None:
    """Refuses a file that is empty or truncated.

    Returns:
        For a WAV that has samples but whose length was left 0, the offset of that length in the
        file. For any other file, None.
    """
    with path.open("rb", buffering=SPHERE_HEADER_BYTES) as file:
        size = os.fstat(file.fileno()).st_size
        start = file.read(FILE_HEADER_BYTES)
        if not size:
            raise UnusableAudio("empty: the file has no bytes")
        if start.startswith(b"RIFF") and start[8:] == b"WAVE":
            return _check_wav(file, size)
        if start.startswith(b"NIST_1A"):
            _check_sphere(start + file.read(SPHERE_HEADER_BYTES - FILE_HEADER_BYTES), size)
        elif start.startswith(b"OggS"):
            _check_ogg(file, size)
        elif start.startswith(b"FORM"):  # AIFF
            _require_bytes(size, promised=int.from_bytes(start[4:8], "big"))
        elif start.startswith(b"RF64"):
            file.seek(WAV_CHUNK_HEADER.size, os.SEEK_CUR)  # the first chunk holds a 64-bit length
            _require_bytes(size, promised=int.from_bytes(file.read(8), "little"))
    return None


def _require_bytes(present: int, promised: int) -> None:
    if present < promised:
        raise UnusableAudio(
            f"truncated: it holds {present:,} of the {promised:,} bytes in its header"
        )


def _seek_wav_samples(file: BinaryIO) -> int | None:
    """Moves to the start of the samples, and returns their stated bytes. None if there are none."""
    for _ in range(MOST_WAV_CHUNKS):
        header = file.read(WAV_CHUNK_HEADER.size)
        if len(header) < WAV_CHUNK_HEADER.size:
            return None
        name, length = WAV_CHUNK_HEADER.unpack(header)
        if name == b"data":
            return length
        file.seek(length + length % 2, os.SEEK_CUR)  # chunks are padded to an even length
    return None


def _check_wav(file: BinaryIO, size: int) -> int | None:
    """`check_length` of a WAV file that has been read up to its first chunk."""
    promised = _seek_wav_samples(file)
    if promised is None:
        return None
    samples_offset = file.tell()
    present = size - samples_offset
    if promised not in STREAMED_SIZES:
        _require_bytes(present, promised)
    # A length of 0 is true if nothing follows it, or only tags.
    if promised == 0 and present and file.read(4) not in WAV_TAG_CHUNKS:
        return samples_offset - LENGTH_FIELD_BYTES
    return None


def _check_sphere(header: bytes, size: int) -> None:
    if b"shorten" in header:  # compressed, so the header does not give its bytes
        return
    fields = {name: int(value) for name, value in SPHERE_NUMBER_FIELD.findall(header)}
    bytes_per_sample = fields.get(b"channel_count", 1) * fields.get(b"sample_n_bytes", 1)
    _require_bytes(size - len(header), promised=fields.get(b"sample_count", 0) * bytes_per_sample)


def _check_ogg(file: BinaryIO, size: int) -> None:
    """Some page must end with the file, or be whole and marked as the stream's last."""
    file.seek(max(0, size - LONGEST_OGG_PAGE))
    tail = file.read()
    for page in re.finditer(b"OggS\0", tail):
        header_end = page.start() + OGG_HEADER_BYTES
        if header_end > len(tail):
            continue
        segments = tail[header_end - 1]
        page_end = header_end + segments + sum(tail[header_end : header_end + segments])
        ends_stream = tail[page.start() + OGG_FLAGS_OFFSET] & OGG_END_OF_STREAM
        if page_end == len(tail) or (page_end < len(tail) and ends_stream):
            return
    raise UnusableAudio("truncated: it ends in the middle of an Ogg page")
