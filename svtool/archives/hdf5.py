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

FORMAT_VERSION = 1
FINGERPRINT_SUFFIX = "_fingerprint"
# Any other filter would make HDF5 load a plug-in.
BUILT_IN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}
BEST_COMPRESSION = 1100  # deflate cannot do better
# What h5py raises for a file whose structure is broken or is not ours.
DAMAGE = (OSError, LookupError, ValueError, RuntimeError, TypeError, AttributeError, OverflowError)


@dataclass(frozen=True)
class Header:
    kind: str
    options: dict[str, Any] = field(default_factory=dict)  # of the stage that wrote the file
    frontend: dict[str, Any] = field(default_factory=dict)  # options that made the features
    lineage: dict[str, str] = field(default_factory=dict)  # role: fingerprint of what filled it
    details: dict[str, Any] = field(default_factory=dict)
    fingerprint: str = ""
    format_version: int = FORMAT_VERSION

    def derive(self, kind: str, options: dict[str, Any], **lineage: str) -> "Header":
        """The header of something made from this file."""
        return Header(kind, options, self.frontend, {**self.lineage, **lineage})

    def write(self, group: h5py.Group) -> None:
        group.attrs.update(
            kind=self.kind, format_version=FORMAT_VERSION, svtool_version=__version__
        )
        group.attrs["fingerprint"] = self.fingerprint
        for name in ("options", "frontend", "details"):
            group.attrs[name] = json.dumps(getattr(self, name))
        for role, value in self.lineage.items():
            group.attrs[role + FINGERPRINT_SUFFIX] = value

    @classmethod
    def read(cls, file: h5py.File, path: PathLike) -> "Header":
        attrs = {k: v.decode() if isinstance(v, bytes) else v for k, v in file.attrs.items()}
        if "kind" not in attrs or "format_version" not in attrs:
            raise SvtoolError(
                f"{path} is HDF5, but not svtool's: it has no kind or format_version."
            )
        if (version := int(attrs["format_version"])) > FORMAT_VERSION:
            raise SvtoolError(
                f"{path} has format_version {version}, and this svtool reads up to "
                f"{FORMAT_VERSION}. Upgrade svtool."
            )
        records = {
            n: dict(json.loads(attrs.get(n, "{}"))) for n in ("options", "frontend", "details")
        }
        roles = [name for name in attrs if name.endswith(FINGERPRINT_SUFFIX)]
        lineage = {name.removesuffix(FINGERPRINT_SUFFIX): str(attrs[name]) for name in roles}
        own = str(attrs.get("fingerprint", ""))
        return cls(
            str(attrs["kind"]), lineage=lineage, fingerprint=own, format_version=version, **records
        )

    def require_kind(self, path: PathLike, kinds: Iterable[str]) -> None:
        if self.kind not in (kinds := list(kinds)):
            raise SvtoolError(
                f"{path} is a file of kind '{self.kind}', but this argument takes "
                f"{' or '.join(kinds)}. Are the arguments in the order that --help shows?"
            )


def fingerprint(*parts: Any) -> str:
    """A short hash of arrays and of anything that JSON can hold."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            plain = part.tolist() if isinstance(part, np.ndarray) else part
            digest.update(json.dumps(plain, sort_keys=True).encode())
    return digest.hexdigest()[:16]


ROLE_WORDS = {
    "frontend": "front ends",
    "aligner": "aligning models (UBM or MFA)",
    "extractor": "extractors (model, kind of vector or its options)",
}


def require_same_lineage(a: Header, a_path: PathLike, b: Header, b_path: PathLike) -> None:
    """Refuses two files that depend on different models in the same role."""
    for role, words in ROLE_WORDS.items():
        if role in a.lineage and role in b.lineage and a.lineage[role] != b.lineage[role]:
            changed = [
                name for name, value in a.frontend.items() if b.frontend.get(name, value) != value
            ]
            which = f" ({', '.join(changed).replace('_', '-')})" if changed else ""
            raise SvtoolError(
                f"{a_path} and {b_path} come from different {words}{which}.\n"
                "Make both with the same one; `svtool info FILE` shows which each used."
            )


def _require_self_contained(file: h5py.File, path: PathLike) -> None:
    """Refuses links and storage outside the file, plug-in filters, and sizes that it cannot hold."""
    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    for name, link in links:
        if not isinstance(link, h5py.HardLink):
            raise SvtoolError(f"{path} is refused: '{name}' is a link, and svtool follows none.")
        if isinstance(item := file[name], h5py.Dataset):
            layout = item.id.get_create_plist()
            filters = {layout.get_filter(i)[0] for i in range(layout.get_nfilters())}
            if item.is_virtual or item.external or filters - BUILT_IN_FILTERS:
                raise SvtoolError(f"{path} is refused: '{name}' needs another file or a plug-in.")
            stored = min(item.id.get_storage_size(), os.path.getsize(path))
            if item.nbytes > stored * (BEST_COMPRESSION if item.compression else 1):
                raise ValueError(f"'{name}' claims more data than the file holds")


@contextmanager
def reading(path: PathLike, checked: bool = False) -> Iterator[h5py.File]:
    """The open file. Inside the block, whatever shows damage becomes an error that names it."""
    if not os.path.isfile(path):
        cause = "is a folder, not a file" if os.path.isdir(path) else "does not exist"
        raise SvtoolError(f"{path} {cause}.")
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
        cause = " ".join(str(error).split())[:200]
        raise SvtoolError(f"{path} is damaged or incomplete ({cause}). Make it again.") from error


def read_header(path: PathLike) -> Header:
    with reading(path) as file:
        return Header.read(file, path)


class _Sink(io.FileIO):
    """Keeps write errors from HDF5, which can crash when it fails to flush on a full disk."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while len(rest) and not self.error:
                rest = rest[super().write(rest) :]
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
    """An HDF5 file that is being written."""

    def __init__(self, file: h5py.File, sink: _Sink) -> None:
        self.file, self._sink = file, sink

    def check(self) -> None:
        """Raises the first write error, so that long jobs stop when the disk fills."""
        if self._sink.error:
            raise self._sink.error


@contextmanager
def writing(path: PathLike, durable: bool = True) -> Iterator[Writer]:
    with replacing(path, durable) as partial, _Sink(partial, "r+") as sink:
        # From the 1.10 layout on, all of HDF5's own structures have checksums.
        with h5py.File(sink, "w", libver=("v110", "v110"), rdcc_nbytes=0) as file:
            writer = Writer(file, sink)
            try:
                yield writer
            finally:
                writer.check()
        writer.check()


def write_array(group: h5py.Group, name: str, values: np.ndarray) -> None:
    """With a checksum. Text is fixed-width UTF-8, which a checksum can cover."""
    if values.dtype.kind in "OU":
        encoded = np.array([text.encode() for text in values.tolist()], "S")
        values = encoded.astype(h5py.string_dtype("utf-8", max(1, encoded.itemsize)))
    if not values.size or not values.ndim:
        group.create_dataset(name, data=values)
        return
    rows = min(len(values), max(1, 2**20 // values[:1].nbytes))
    group.create_dataset(name, data=values, chunks=(rows, *values.shape[1:]), fletcher32=True)


def read_strings(dataset: h5py.Dataset) -> Strings:
    return np.array([text.decode() for text in dataset[()].tolist()], object)
