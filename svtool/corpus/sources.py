"""The bytes of a recording: a file, a place in one of Kaldi's archives, or a command's output."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from svtool.errors import UnusableAudio

QUOTED_ERROR_CHARACTERS = 300  # from the end of what a failed program printed
BROKEN_PIPE_STATUS = 128 + signal.SIGPIPE
FILE_AND_OFFSET = re.compile(r"(?P<file>.+):(?P<offset>\d{1,18})", re.DOTALL)
RIFF_HEADER_BYTES = 8  # a signature, and the length of the rest
COPY_BYTES = 1 << 20


def file_of(location: str) -> str:
    """The file that holds a recording: the location itself, or `a.ark` of `a.ark:12`."""
    parts = FILE_AND_OFFSET.fullmatch(location)
    return parts["file"] if parts and not os.path.exists(location) else location


@contextmanager
def temporary_file() -> Iterator[BinaryIO]:
    """A file with no name and no buffer, so that its descriptor can be read as it is written."""
    with tempfile.TemporaryFile(buffering=0) as file:
        yield cast(BinaryIO, file)


def _run(command: str, output: BinaryIO) -> None:
    process = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
    )
    # The last program may take only the start of the audio, as `sox ... trim` does.
    was_cut_off = process.returncode == BROKEN_PIPE_STATUS or b"Broken pipe" in process.stderr
    if process.returncode and not was_cut_off:
        message = " ".join(process.stderr.decode(errors="replace").split())
        raise UnusableAudio(
            f"its command failed with status {process.returncode}: "
            f"{message[-QUOTED_ERROR_CHARACTERS:]}"
        )


def _copy_archived_wav(archive: str, offset: int, output: BinaryIO) -> None:
    with open(archive, "rb") as file:
        file.seek(offset)
        header = file.read(RIFF_HEADER_BYTES)
        if not header.startswith(b"RIFF"):
            raise UnusableAudio(f"there is no WAV at byte {offset}")
        output.write(header)
        left = int.from_bytes(header[4:], "little")
        while piece := file.read(min(left, COPY_BYTES)):
            output.write(piece)
            left -= len(piece)


@contextmanager
def open_bytes(location: str, is_command: bool) -> Iterator[BinaryIO]:
    """The recording as an unbuffered file of its own. A command is run."""
    if not is_command and file_of(location) == location:
        if os.path.exists(location) and not os.path.isfile(location):
            raise UnusableAudio("unreadable: it is a folder, a pipe or a device")
        with open(location, "rb", buffering=0) as file:
            yield cast(BinaryIO, file)
        return
    with temporary_file() as copy:
        if is_command:
            _run(location, copy)
        else:
            archive, _, offset = location.rpartition(":")
            _copy_archived_wav(archive, int(offset), copy)
        yield copy
