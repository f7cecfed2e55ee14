"""Opening audio that libsndfile cannot open alone: commands, piped WAVs and ffmpeg's formats."""

import io
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import soundfile

from svtool import limits
from svtool.corpus.containers import LENGTH_FIELD_BYTES, check_length
from svtool.errors import UnusableAudio

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

LONGEST_SECONDS = limits.RECORDING_HOURS * 3600
QUOTED_ERROR_CHARACTERS = 300  # from the end of what a failed program printed

# What ffmpeg may open. Left to itself, it would follow a playlist to other files.
FFMPEG_FORMATS = "nistsphere,mov,aac,matroska,asf,amr,wav,mp3,ogg,flac,shn,wv,aiff,caf"
# A file goes to ffmpeg only if its first bytes hold one of these.
SIGNATURE_BYTES = 16
FFMPEG_SIGNATURES = (
    b"NIST_1A",  # SPHERE
    b"ftyp",  # MP4, M4A and MOV
    b"\x1aE\xdf\xa3",  # Matroska and WebM
    b"0&\xb2u",  # ASF and WMA
    b"#!AMR",
    b"WAVE",
    b"OggS",
    b"ajkg",  # shorten
    b"wvpk",  # WavPack
)


class _OpenEndedWav(io.FileIO):
    """A WAV whose length was left 0, read as if the length were all ones.

    libsndfile takes 0 to mean no samples, and all ones to mean the rest of the file.
    """

    def __init__(self, path: Path, length_offset: int) -> None:
        super().__init__(path)
        self._length_offset = length_offset

    def readinto(self, buffer: "WriteableBuffer") -> int:
        position = self.tell()
        size = super().readinto(buffer) or 0
        overlap_start = max(self._length_offset, position)
        overlap_end = min(self._length_offset + LENGTH_FIELD_BYTES, position + size)
        for offset in range(overlap_start, overlap_end):
            memoryview(buffer)[offset - position] = 0xFF
        return size


def _run_to_file(arguments: list[str], description: str, cleanup: ExitStack) -> Path:
    """Runs a program, and returns a temporary file that holds its output until `cleanup` ends."""
    output = cleanup.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
    process = subprocess.run(
        arguments, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.PIPE
    )
    if process.returncode:
        message = " ".join(process.stderr.decode(errors="replace").split())
        raise UnusableAudio(
            f"{description} failed with status {process.returncode}: "
            f"{message[-QUOTED_ERROR_CHARACTERS:]}"
        )
    return Path(output.name)


def command_output(command: str, cleanup: ExitStack) -> Path:
    """A temporary file with what a shell command writes. It is removed when `cleanup` ends."""
    return _run_to_file(["bash", "-o", "pipefail", "-c", command], "its command", cleanup)


def _ffmpeg_may_read(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(SIGNATURE_BYTES)
    is_raw_aac = path.suffix.lower() == ".aac"  # it has no container, so no signature
    return is_raw_aac or any(signature in start for signature in FFMPEG_SIGNATURES)


def _decode_with_ffmpeg(path: Path, cleanup: ExitStack) -> Path:
    """A temporary file with the first audio stream, as floats."""
    if not shutil.which("ffmpeg"):
        raise UnusableAudio(
            "this format needs the ffmpeg program, which is not on PATH. Install it"
        )
    arguments = ["ffmpeg", "-nostdin", "-v", "error", "-xerror"]
    arguments += ["-protocol_whitelist", "file", "-format_whitelist", FFMPEG_FORMATS]
    arguments += ["-i", f"file:{path}", "-map", "0:a:0"]
    # One second over the limit is enough for the recording to be refused.
    arguments += ["-t", str(LONGEST_SECONDS + 1)]
    # AU has no limit of 4 GB, and its header may leave the length open.
    arguments += ["-c:a", "pcm_f32be", "-f", "au", "-"]
    return _run_to_file(arguments, "ffmpeg", cleanup)


def open_sound(path: Path, cleanup: ExitStack) -> soundfile.SoundFile:
    """Opens a file with libsndfile, through ffmpeg if its format needs that.

    Args:
        path: The audio file.
        cleanup: Takes the files that must stay open for as long as the result is read.
    """
    unfilled_length_offset = check_length(path)
    if unfilled_length_offset is not None:
        wav = cleanup.enter_context(_OpenEndedWav(path, unfilled_length_offset))
        return soundfile.SoundFile(wav)
    try:
        return soundfile.SoundFile(path)
    except soundfile.LibsndfileError as error:
        if not _ffmpeg_may_read(path):
            raise UnusableAudio(f"unreadable: {error.error_string.rstrip('.')}") from error
        return soundfile.SoundFile(_decode_with_ffmpeg(path, cleanup))
