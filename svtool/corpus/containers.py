"""How many bytes an audio file's container promises. Decoders read a cut file without a word."""

import os
import re
import struct
from collections.abc import Callable
from typing import BinaryIO

from svtool.errors import UnusableAudio

OPENING_BYTES = 1024  # SPHERE's header, and more than any other's fixed part
MOST_CHUNKS = 100_000  # a fragmented MP4 has two for each few seconds

WAV_CHUNK_HEADER = struct.Struct("<4sI")  # a name and a length
WAV_FIRST_CHUNK = 12
# A program that writes to a pipe cannot go back to fill in the length. It leaves 0 or a huge one.
STREAMED_SIZES = (0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x7FFFEFFC, 0x7FFFEFFF, 0x80000000)
TAG_START = re.compile(
    rb"\0?(LIST|[iI][dD]3|TAG|APETAG|bext|iXML|cue |JUNK|FLLR|RIFF)"
)  # of what may follow a WAV's samples
LEAST_UNLISTED_BYTES = 4096  # fewer after a WAV's samples are padding

SPHERE_NUMBER_FIELD = re.compile(rb"(\w+) -(?:i|s\d) (\d{1,18})\n")

LONGEST_OGG_PAGE = 65_307
OGG_HEADER_BYTES = 27  # its last byte counts the page's segments, whose lengths follow
OGG_FLAGS_OFFSET = 5
OGG_END_OF_STREAM = 0x04

MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")
ASF_SIZE_OFFSET = 40  # in that object
MP3_FRAME = rb"\xff[\xe0-\xff]"
ID3_HEADER_BYTES = 10
XING_REACH = 44  # of the tag's end into the first frame, after the side information
XING_HAS_FRAMES, XING_HAS_BYTES = 1, 2


def _read_at(file: BinaryIO, position: int, count: int) -> bytes:
    return os.pread(file.fileno(), count, position)


def _size_of(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def _wav_samples(file: BinaryIO) -> tuple[int, int]:
    """Where a WAV's samples start, and their stated bytes. (0, 0) if it has none."""
    position = WAV_FIRST_CHUNK
    for _ in range(MOST_CHUNKS):
        header = _read_at(file, position, WAV_CHUNK_HEADER.size)
        if len(header) < WAV_CHUNK_HEADER.size:
            break
        name, length = WAV_CHUNK_HEADER.unpack(header)
        position += WAV_CHUNK_HEADER.size
        if name == b"data":
            return position, length
        position += length + length % 2  # chunks are padded to an even length
    return 0, 0


def _unless_streamed(offset: int, length: int) -> int:
    return 0 if length in STREAMED_SIZES else offset + length


def _riff(file: BinaryIO, start: bytes) -> int:
    if start[8:12] == b"WAVE":
        return _unless_streamed(*_wav_samples(file))
    return _unless_streamed(8, int.from_bytes(start[4:8], "little"))  # AVI


def _wave64(file: BinaryIO, start: bytes) -> int:
    size = int.from_bytes(start[16:24], "little", signed=True)
    return size if size < 2**62 else 0


def _sphere(file: BinaryIO, start: bytes) -> int:
    if b"shorten" in start:  # compressed, so the header does not give its bytes
        return 0
    fields = {name: int(value) for name, value in SPHERE_NUMBER_FIELD.findall(start)}
    bytes_per_sample = fields.get(b"channel_count", 1) * fields.get(b"sample_n_bytes", 1)
    return OPENING_BYTES + fields.get(b"sample_count", 0) * bytes_per_sample


def _ogg(file: BinaryIO, start: bytes) -> int:
    """Some page must end with the file, or be whole and marked as the stream's last."""
    tail = _read_at(file, max(0, _size_of(file) - LONGEST_OGG_PAGE), LONGEST_OGG_PAGE)
    for page in re.finditer(b"OggS\0", tail):
        header_end = page.start() + OGG_HEADER_BYTES
        if header_end > len(tail):
            continue
        segments = tail[header_end - 1]
        page_end = header_end + segments + sum(tail[header_end : header_end + segments])
        ends_stream = tail[page.start() + OGG_FLAGS_OFFSET] & OGG_END_OF_STREAM
        is_last = ends_stream and b"OggS" not in tail[page_end:]  # streams may be chained
        if page_end == len(tail) or (page_end < len(tail) and is_last):
            return 0
    raise UnusableAudio("truncated: it ends in the middle of an Ogg page")


def _end_of_chunks(file: BinaryIO, position: int, length_of: Callable[[bytes], int]) -> int:
    """Where the last chunk ends. `length_of` reads a chunk's first bytes, and gives 0 to stop."""
    for _ in range(MOST_CHUNKS):
        if position >= _size_of(file) or not (length := length_of(_read_at(file, position, 16))):
            break
        position += length
    return position


def _mp4(file: BinaryIO, start: bytes) -> int:
    def box_length(header: bytes) -> int:
        if not re.fullmatch(rb"[a-z][a-z0-9]{3}", header[4:8]):  # phones append other things
            return 0
        length = int.from_bytes(header[:4])
        return int.from_bytes(header[8:16]) if length == 1 else length

    return _end_of_chunks(file, 0, box_length)


def _caf(file: BinaryIO, start: bytes) -> int:
    def chunk_length(header: bytes) -> int:
        length = int.from_bytes(header[4:12], signed=True)  # -1 if it runs to the end
        return 12 + length if length >= 0 and len(header) >= 12 else 0

    return _end_of_chunks(file, 8, chunk_length)


def _matroska(file: BinaryIO, start: bytes) -> int:
    """The segment's size follows its id. Leading zeros give its width, and all ones say unknown."""
    before, _, rest = start.partition(MATROSKA_SEGMENT)
    if not rest:
        return 0
    width = 9 - rest[0].bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(rest[:width]) & unknown
    return 0 if size == unknown else len(before) + len(MATROSKA_SEGMENT) + width + size


def _asf(file: BinaryIO, start: bytes) -> int:
    properties = start.find(ASF_FILE_PROPERTIES)
    if properties < 0:
        return 0
    return int.from_bytes(start[properties + ASF_SIZE_OFFSET :][:8], "little")


def _mp3(file: BinaryIO, start: bytes) -> int:
    """Only a Xing or Info tag in the first frame gives the length."""
    first_frame = 0
    if start.startswith(b"ID3"):
        for byte in start[6:ID3_HEADER_BYTES]:
            first_frame = first_frame << 7 | byte & 0x7F
        first_frame += ID3_HEADER_BYTES
    frame = _read_at(file, first_frame, OPENING_BYTES)
    tag = re.search(b"Xing|Info", frame[:XING_REACH])
    if not tag or len(frame) < XING_REACH + 12:
        return 0
    flags, first, second = struct.unpack_from(">3I", frame, tag.end())
    if not flags & XING_HAS_BYTES:
        return 0
    return second if flags & XING_HAS_FRAMES else first  # some encoders count the ID3 tag in


# Each gives the least size of a whole file, or 0 if it does not say.
PROMISES: dict[bytes, Callable[[BinaryIO, bytes], int]] = {
    rb"RIFF": _riff,
    rb"RF64": lambda _, start: int.from_bytes(start[20:28], "little"),
    rb"riff": _wave64,
    rb"FORM": lambda _, start: _unless_streamed(0, int.from_bytes(start[4:8])),  # AIFF
    rb"\.snd": lambda _, start: _unless_streamed(0, int.from_bytes(start[8:12])),  # AU
    rb"NIST_1A": _sphere,
    rb"OggS": _ogg,
    rb"....(ftyp|moov|mdat|wide)": _mp4,
    rb"caff": _caf,
    rb"\x1a\x45\xdf\xa3": _matroska,
    rb"\x30\x26\xb2\x75": _asf,
    rb"ID3": _mp3,
    MP3_FRAME: _mp3,
}


def has_signature(file: BinaryIO) -> bool:
    """Whether it starts as only a container does. Bare samples may start as an MP3 frame does."""
    start = _read_at(file, 0, OPENING_BYTES)
    signatures = {*PROMISES, rb"RIFX|fLaC|#!AMR|wvpk|FLV"} - {MP3_FRAME}
    return any(re.match(signature, start, re.DOTALL) for signature in signatures)


def require_whole(file: BinaryIO) -> None:
    """Refuses a file that is empty, or shorter than its container says. Its name plays no part."""
    size = _size_of(file)
    if not size:
        raise UnusableAudio("empty: the file has no bytes")
    start = _read_at(file, 0, OPENING_BYTES)
    for signature, promised_bytes in PROMISES.items():
        if re.match(signature, start, re.DOTALL) and size < (
            promised := promised_bytes(file, start)
        ):
            raise UnusableAudio(
                f"truncated: it holds {size:,} of the {promised:,} bytes in its header"
            )


def has_unlisted_samples(file: BinaryIO) -> bool:
    """Whether it is a WAV whose writer stopped, or wrote to a pipe, before it stated the length."""
    if not re.match(rb"RIFF....WAVE", _read_at(file, 0, WAV_FIRST_CHUNK), re.DOTALL):
        return False
    offset, length = _wav_samples(file)
    rest = _read_at(file, offset + length, LEAST_UNLISTED_BYTES)
    is_more_than_padding = len(rest) == LEAST_UNLISTED_BYTES or (bool(rest) and not length)
    riff_end = 8 + int.from_bytes(_read_at(file, 4, 4), "little")
    # A writer that finished has counted any tags or padding in the length of the whole.
    is_counted = length > 0 and riff_end >= _size_of(file)
    return bool(offset) and is_more_than_padding and not is_counted and not TAG_START.match(rest)
