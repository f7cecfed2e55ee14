"""Opening a recording's bytes as samples that can be sought. Its content says how, not its name."""

import io
import os
from contextlib import ExitStack
from typing import BinaryIO

import soundfile

from svtool import limits
from svtool.corpus import containers
from svtool.corpus.options import RAW_CODINGS, RawFormat
from svtool.corpus.sources import temporary_file
from svtool.errors import UnrecognisedAudio, UnusableAudio

# libsndfile reads these in place. The decoder would have to write all their samples out first.
PLAIN_SIGNATURES = (b"RIFF", b"RIFX", b"RF64", b"FORM", b"NIST", b"fLaC")
PLAIN_CODINGS = ("PCM_", "FLOAT", "DOUBLE", "ULAW", "ALAW")
UNKNOWN_LENGTH = 2**63 - 1  # libsndfile's, for a FLAC that was written to a pipe
HEADERLESS_SUFFIXES = (".raw", ".pcm")
RAW_HINT = "For bare samples, give --raw-rate and --raw-coding"


def _sound_of(file: BinaryIO, **form: object) -> soundfile.SoundFile:
    file.seek(0)
    # libsndfile closes a descriptor that it fails to open, whatever it is told.
    return soundfile.SoundFile(os.dup(file.fileno()), closefd=True, **form)


def open_plain(file: BinaryIO) -> soundfile.SoundFile | None:
    """The file as it stands, if it is PCM or FLAC and states its length."""
    if not os.pread(file.fileno(), 4, 0).startswith(PLAIN_SIGNATURES):
        return None
    try:
        sound = _sound_of(file)
    except soundfile.LibsndfileError:
        return None
    if sound.subtype.startswith(PLAIN_CODINGS) and sound.frames != UNKNOWN_LENGTH:
        return sound
    sound.close()
    return None


def _open_shortened_sphere(sphere: bytes) -> soundfile.SoundFile:
    """FFmpeg lacks shorten's µ-law, which is the usual coding of NIST's and LDC's calls."""
    import desphere

    try:
        header = desphere.SphereHeader.parse(sphere)
        if header.sample_count > limits.RECORDING_SECONDS * header.sample_rate:
            raise UnusableAudio(f"it is over the limit of {limits.RECORDING_HOURS} hours")
        return soundfile.SoundFile(io.BytesIO(desphere.transcode_bytes(sphere)))
    except desphere.DesphereError as error:
        raise UnusableAudio(f"unreadable or truncated: {error}") from error


def _open_coded(file: BinaryIO, name: str, cleanup: ExitStack) -> soundfile.SoundFile:
    containers.require_whole(file)
    has_unlisted_samples = containers.has_unlisted_samples(file)
    if not has_unlisted_samples and (plain := open_plain(file)) is not None:
        return plain
    start = os.pread(file.fileno(), containers.OPENING_BYTES, 0)
    if start.startswith(b"NIST_1A") and b"shorten" in start:
        file.seek(0)
        return _open_shortened_sphere(file.read())

    from svtool.corpus.decoding import decode  # FFmpeg takes a twentieth of a second to load

    samples = cleanup.enter_context(temporary_file())
    form = decode(file, name, samples, ignore_length=has_unlisted_samples)
    return _sound_of(
        samples, format="RAW", subtype="FLOAT", samplerate=form.rate, channels=form.channels
    )


def _open_headerless(file: BinaryIO, raw: RawFormat) -> soundfile.SoundFile:
    subtype, endian = RAW_CODINGS[raw.coding]
    return _sound_of(
        file,
        format="RAW",
        subtype=subtype,
        endian=endian,
        samplerate=raw.rate,
        channels=raw.channels,
    )


def open_sound(
    file: BinaryIO, name: str, raw: RawFormat | None, cleanup: ExitStack
) -> soundfile.SoundFile:
    """Opens any recording.

    Args:
        file: Its bytes, from `open_bytes`.
        name: Its location, for messages.
        raw: The form of its samples, should it have no header.
        cleanup: Takes the files that must stay open for as long as the result is read.
    """
    has_signature = containers.has_signature(file)
    try:
        # Bare samples now and then pass for MP3, so under such a name the decoder does not guess.
        if name.lower().endswith(HEADERLESS_SUFFIXES) and not has_signature:
            raise UnrecognisedAudio("unreadable: it has no header")
        return _open_coded(file, name, cleanup)
    except UnrecognisedAudio as reason:
        if has_signature:
            raise
        if raw:
            return _open_headerless(file, raw)
        raise UnusableAudio(f"{reason}. {RAW_HINT}") from reason
