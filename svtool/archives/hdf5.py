"""Opening HDF5 files safely, and the header that every one of ours carries."""

import hashlib
import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from svtool.arrays import Strings
from svtool.errors import SvtoolError
from svtool.output import replacing
from svtool.paths import PathLike
from svtool.version import __version__

FORMAT_VERSION = 2
FINGERPRINT_SUFFIX = "_fingerprint"
# Any other filter would make HDF5 load a plug-in.
BUILT_IN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}
BEST_COMPRESSION = 1100  # deflate cannot do better
# What h5py raises for a file whose structure is broken or is not ours.
DAMAGE = (OSError, LookupError, ValueError, RuntimeError, TypeError, AttributeError, OverflowError)

FINGERPRINT_DIGITS = 16
ARRAY_CHUNK_BYTES = 1 << 20
LONGEST_CAUSE = 200  # characters of h5py's message that an error repeats

# The roles in which two files must agree to be used together, and what an error calls them.
ROLE_WORDS = {
    "frontend": "front ends",
    "aligner": "aligning models (UBM or MFA)",
    "extractor": "extractors (model, kind of vector or its options)",
}


@dataclass(frozen=True)
class Header:
    """What a file is and how it was made. It is stored in the root group's attributes.

    Attributes:
        kind: Such as `features`, `scores` or `ubm`.
        options: Of the stage that wrote the file.
        frontend: The options that made the features.
        lineage: For each role, such as `aligner`, the fingerprint of what filled it.
        details: Whatever else the stage noted, fit for JSON.
        fingerprint: A hash of a model's contents, or of an archive's table and lineage.
        format_version: Of the file that was read. Writing always gives the current one.
    """

    kind: str
    options: dict[str, Any] = field(default_factory=dict)
    frontend: dict[str, Any] = field(default_factory=dict)
    lineage: dict[str, str] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    fingerprint: str = ""
    format_version: int = FORMAT_VERSION

    def derive(self, kind: str, options: dict[str, Any], **lineage: str) -> "Header":
        """The header of something made from this file: it inherits the front end and lineage."""
        return Header(kind, options, self.frontend, {**self.lineage, **lineage})

    def write(self, group: h5py.Group) -> None:
        """Stores the header in a group's attributes."""
        group.attrs.update(
            kind=self.kind,
            format_version=FORMAT_VERSION,
            svtool_version=__version__,
            fingerprint=self.fingerprint,
            options=json.dumps(self.options),
            frontend=json.dumps(self.frontend),
            details=json.dumps(self.details),
        )
        for role, role_fingerprint in self.lineage.items():
            group.attrs[role + FINGERPRINT_SUFFIX] = role_fingerprint

    @classmethod
    def read(cls, file: h5py.File, path: PathLike) -> "Header":
        """The header of an open file. One that is not svtool's, or is too new, is refused."""
        attrs = {
            name: value.decode() if isinstance(value, bytes) else value
            for name, value in file.attrs.items()
        }
        if "kind" not in attrs or "format_version" not in attrs:
            raise SvtoolError(
                f"{path} is HDF5, but not svtool's: it has no kind or format_version."
            )
        version = int(attrs["format_version"])
        if version > FORMAT_VERSION:
            raise SvtoolError(
                f"{path} has format_version {version}, and this svtool reads up to "
                f"{FORMAT_VERSION}. Upgrade svtool."
            )

        def json_record(name: str) -> dict[str, Any]:
            # Text attributes have no checksum. h5py lets bytes that are not UTF-8 through as
            # surrogates, which encoding refuses.
            return dict(json.loads(attrs.get(name, "{}").encode()))

        return cls(
            kind=str(attrs["kind"]),
            options=json_record("options"),
            frontend=json_record("frontend"),
            lineage={
                name.removesuffix(FINGERPRINT_SUFFIX): str(value)
                for name, value in attrs.items()
                if name.endswith(FINGERPRINT_SUFFIX)
            },
            details=json_record("details"),
            fingerprint=str(attrs.get("fingerprint", "")),
            format_version=version,
        )

    def require_kind(self, path: PathLike, kinds: Iterable[str]) -> None:
        """Refuses the file at `path`, whose header this is, unless it is of one of these kinds."""
        accepted = list(kinds)
        if self.kind not in accepted:
            raise SvtoolError(
                f"{path} is a file of kind '{self.kind}', but this argument takes "
                f"{' or '.join(accepted)}. Are the arguments in the order that --help shows?"
            )


def fingerprint(*parts: object) -> str:
    """A short hash of arrays and of anything that JSON can hold.

    Files store these hashes and are compared by them, so the way of hashing is part of the format.
    """
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            plain = part.tolist() if isinstance(part, np.ndarray) else part
            digest.update(json.dumps(plain, sort_keys=True).encode())
    return digest.hexdigest()[:FINGERPRINT_DIGITS]


def require_same_lineage(a: Header, a_path: PathLike, b: Header, b_path: PathLike) -> None:
    """Refuses two files that depend on different models in the same role."""
    for role, words in ROLE_WORDS.items():
        if role in a.lineage and role in b.lineage and a.lineage[role] != b.lineage[role]:
            differing = _differing_frontend_options(a, b)
            which = f" ({', '.join(differing)})" if differing else ""
            raise SvtoolError(
                f"{a_path} and {b_path} come from different {words}{which}.\n"
                "Make both with the same one; `svtool info FILE` shows which each used."
            )


def _differing_frontend_options(a: Header, b: Header) -> list[str]:
    """The options that both files record with different values, spelt as on the command line."""
    return [
        name.replace("_", "-")
        for name, value in a.frontend.items()
        if name in b.frontend and b.frontend[name] != value
    ]


@contextmanager
def reading(path: PathLike, checked: bool = False) -> Iterator[h5py.File]:
    """Opens a file to read. Inside the block, whatever shows damage becomes an error that names it.

    Args:
        path: The file. It is refused if reading it would open another file or load a plug-in.
        checked: Skip that inspection, because the file has passed it or this run wrote it.
    """
    if not os.path.isfile(path):
        problem = "is a folder, not a file" if os.path.isdir(path) else "does not exist"
        raise SvtoolError(f"{path} {problem}.")
    Path(path).open("rb").close()  # lets the system name a lack of permission
    if not checked and not h5py.is_hdf5(path):
        raise SvtoolError(
            f"{path} is not an HDF5 file. Are the arguments in the order that --help shows?"
        )
    try:
        # NFS and Lustre may have no locks, and a file is never changed once it has its name.
        with h5py.File(path, "r", locking=False, rdcc_nbytes=0) as file:
            if not checked:
                _require_self_contained(file, path)
            yield file
    except DAMAGE as error:
        cause = " ".join(str(error).split())[:LONGEST_CAUSE]
        raise SvtoolError(f"{path} is damaged or incomplete ({cause}). Make it again.") from error


def read_header(path: PathLike) -> Header:
    """The header of the file at `path`."""
    with reading(path) as file:
        return Header.read(file, path)


def _require_self_contained(file: h5py.File, path: PathLike) -> None:
    """Refuses links and storage outside the file, plug-in filters, and sizes that it cannot hold."""
    links: list[tuple[str, object]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    for name, link in links:
        if not isinstance(link, h5py.HardLink):
            raise SvtoolError(f"{path} is refused: '{name}' is a link, and svtool follows none.")
        item = file[name]
        if isinstance(item, h5py.Dataset):
            _require_stored_within(item, name, path)


def _require_stored_within(dataset: h5py.Dataset, name: str, path: PathLike) -> None:
    properties = dataset.id.get_create_plist()
    filter_codes = {properties.get_filter(index)[0] for index in range(properties.get_nfilters())}
    if dataset.is_virtual or dataset.external or filter_codes - BUILT_IN_FILTERS:
        raise SvtoolError(f"{path} is refused: '{name}' needs another file or a plug-in.")
    stored_bytes = min(dataset.id.get_storage_size(), os.path.getsize(path))
    greatest_expansion = BEST_COMPRESSION if dataset.compression else 1
    if dataset.nbytes > stored_bytes * greatest_expansion:
        raise ValueError(f"'{name}' claims more data than the file holds")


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
def writing(path: PathLike, durable: bool = True) -> Iterator[Writer]:
    """Opens a new file, which takes the name `path` only if the block ends well.

    Args:
        path: The file to write.
        durable: Flush it to the disk. Scratch that a rerun remakes need not be.
    """
    with replacing(path, durable) as partial, _Sink(partial, "r+") as sink:
        # From the 1.10 layout on, all of HDF5's own structures have checksums.
        with h5py.File(sink, "w", libver=("v110", "v110"), rdcc_nbytes=0) as file:
            writer = Writer(file, sink)
            try:
                yield writer
            finally:
                writer.check()  # a failed write may be the true cause of the block's own error
        writer.check()  # closing the file writes too


def write_array(group: h5py.Group, name: str, values: np.ndarray) -> None:
    """Stores an array with a checksum. Text becomes fixed-width UTF-8, which a checksum can cover."""
    holds_text = values.dtype.kind in "OU"
    if holds_text:
        encoded = np.array([text.encode() for text in values.tolist()], "S")
        values = encoded.astype(h5py.string_dtype("utf-8", max(1, encoded.itemsize)))
    if not values.size or not values.ndim:  # it cannot have chunks, which a checksum needs
        group.create_dataset(name, data=values)
        return
    row_bytes = values[:1].nbytes
    chunk_rows = min(len(values), max(1, ARRAY_CHUNK_BYTES // row_bytes))
    group.create_dataset(name, data=values, chunks=(chunk_rows, *values.shape[1:]), fletcher32=True)


def read_strings(dataset: h5py.Dataset) -> Strings:
    """A dataset of UTF-8 text, as an array of `str`."""
    return np.array([text.decode() for text in dataset[()].tolist()], object)
