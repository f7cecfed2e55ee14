"""Opening HDF5 files safely, to read or to write."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from svtool.archives.header import Header
from svtool.archives.inspection import HeapCheckingFile, require_self_contained
from svtool.errors import SvtoolError
from svtool.output import OutputKind, opening_bytes, replacing
from svtool.paths import PathLike

# What h5py and our readers raise for a file whose structure is broken or is not ours.
DAMAGE = (OSError, LookupError, ValueError, RuntimeError, OverflowError)
LONGEST_CAUSE = 200  # characters of h5py's message that an error repeats
KALDI_STARTS = (b"\0B", b"<Plda>", b"<DiagGMM>", b"<FullGMM>", b"<IvectorExtractor>")
KALDI_SPECIFIERS = ("ark:", "ark,", "scp:", "scp,")
VOICEPRINTS = ("gallery", "vectors", "imported vectors", "joined vectors", "svm")


def _require_hdf5(path: PathLike) -> None:
    import_it = "`svtool convert` imports vectors, features and PLDA."
    if not os.path.isfile(path):
        if os.fspath(path).startswith(KALDI_SPECIFIERS):
            raise SvtoolError(f"{path} is a table of Kaldi's. {import_it}")
        problem = "is a folder, not a file" if os.path.isdir(path) else "does not exist"
        raise SvtoolError(f"{path} {problem}.")
    start = opening_bytes(Path(path))  # also lets the system name a lack of permission
    if h5py.is_hdf5(path):
        return
    if start.startswith(KALDI_STARTS) or Path(path).suffix in (".ark", ".scp"):
        raise SvtoolError(f"{path} is a file of Kaldi's. {import_it}")
    raise SvtoolError(
        f"{path} is not an HDF5 file. Are the arguments in the order that --help shows?"
    )


def _is_from_h5py(error: BaseException) -> bool:
    """Whether h5py raised it. It does so for a type that it cannot read, which damage can make."""
    traceback = error.__traceback__
    while traceback and traceback.tb_next:
        traceback = traceback.tb_next
    return bool(traceback and traceback.tb_frame.f_globals["__name__"].startswith("h5py"))


@contextmanager
def reading(path: PathLike, checked: bool = False) -> Iterator[h5py.File]:
    """Opens a file to read. Inside the block, whatever shows damage becomes an error that names it.

    Args:
        path: The file. It is refused if reading it would open another file or load a plug-in.
        checked: Skip that inspection, because the file has passed it or this run wrote it.
    """
    if not checked:
        _require_hdf5(path)
    # Given a file object, HDF5 takes no lock, which NFS and Lustre may lack, and does not mind
    # that the caller has the file open too. A file is never changed once it has its name.
    with (io.FileIO if checked else HeapCheckingFile)(path) as source:
        try:
            with h5py.File(source, "r", rdcc_nbytes=0) as file:
                if not checked:
                    require_self_contained(file, path)
                yield file
        except (*DAMAGE, TypeError) as error:
            if isinstance(error, TypeError) and not _is_from_h5py(error):
                raise
            raise _unreadable(path, error) from error


def _unreadable(path: PathLike, error: Exception) -> SvtoolError:
    cause = " ".join(str(error).split())[:LONGEST_CAUSE]
    if isinstance(error, OSError) and error.errno and not _is_from_h5py(error):
        return SvtoolError(f"Cannot read {path}: {error.strerror}.")
    if "already open for write" in cause:
        return SvtoolError(
            f"Cannot read {path}: a program has it open for writing. Close it there."
        )
    return SvtoolError(f"{path} is damaged or incomplete ({cause}). Make it again.")


def read_header(path: PathLike) -> Header:
    """The header of the file at `path`."""
    with reading(path) as file:
        return Header.read(file, path)


def header_if_any(path: PathLike) -> Header | None:
    """The header of the file at `path`, or None if it is missing, damaged or not svtool's."""
    try:
        return read_header(path)
    except SvtoolError:
        return None


def hdf5_kind(name: str) -> OutputKind:
    """The kind of output whose files have this `Header.output_name`."""

    def recognises(path: Path) -> bool:
        header = header_if_any(path)
        return header is not None and header.output_name == name

    return OutputKind(f"a file of kind '{name}'", recognises, is_private=name in VOICEPRINTS)


class _Sink(io.FileIO):
    """The file under an HDF5 writer. It notes the first write error, and does not raise it.

    HDF5 must not see the error, because it can crash when it fails to flush on a full disk.
    """

    error: OSError | None = None

    def write(self, data: Any) -> int:  # h5py passes a buffer of its own type
        unwritten = memoryview(data).cast("B")
        size = len(unwritten)
        try:
            while len(unwritten) and not self.error:
                written_bytes = super().write(unwritten)
                unwritten = unwritten[written_bytes:]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return size or 0


class Writer:
    """An HDF5 file that is being written. `file` is h5py's handle on it."""

    def __init__(self, file: h5py.File, sink: _Sink) -> None:
        self.file = file
        self._sink = sink

    def check(self) -> None:
        """Raises the first write error, so that long jobs stop when the disk fills."""
        if self._sink.error:
            raise self._sink.error


@contextmanager
def writing(path: PathLike, kind: OutputKind, durable: bool = True) -> Iterator[Writer]:
    """Opens a new file, which takes the name `path` only if the block ends well.

    Args:
        path: The file to write.
        kind: Of the output, which replaces no other kind.
        durable: Flush it to the disk. Scratch that a rerun remakes need not be.
    """
    with replacing(path, kind, durable) as partial, _Sink(partial, "r+") as sink:
        # From the 1.10 layout on, all of HDF5's own structures have checksums.
        with h5py.File(sink, "w", libver=("v110", "v110"), rdcc_nbytes=0) as file:
            writer = Writer(file, sink)
            try:
                yield writer
            finally:
                writer.check()  # a failed write may be the true cause of the block's own error
        writer.check()  # closing the file writes too
