"""What is checked of an HDF5 file before it is trusted: that it is all there, and ends."""

import io
import os
import struct
from typing import TYPE_CHECKING

import h5py

from svtool.errors import SvtoolError
from svtool.paths import PathLike

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

# Any other filter would make HDF5 load a plug-in.
BUILT_IN_FILTERS = {h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_FLETCHER32}
BEST_COMPRESSION = 1100  # deflate cannot do better

# From the HDF5 File Format Specification, III.E, "Global Heap".
HEAP_SIGNATURE = b"GCOL\x01\0\0\0"  # with its version and three reserved bytes
HEAP_HEADER = struct.Struct("<8xQ")  # the size of the whole collection
HEAP_OBJECT_HEADER = struct.Struct("<H6xQ")  # an index and a size
HEAP_ALIGNMENT = 8
FREE_SPACE_INDEX = 0  # the size of this one object includes its header


class HeapCheckingFile(io.FileIO):
    """A file for h5py to read, which checks each global heap before HDF5 sees it.

    Those heaps hold the text of attributes, and have no checksum. HDF5 walks one by the sizes of
    its objects, and a wrong size can make it loop for ever, where Ctrl-C cannot reach it.
    """

    def readinto(self, buffer: "WriteableBuffer") -> int:
        position = self.tell()
        size = super().readinto(buffer) or 0
        if memoryview(buffer)[: len(HEAP_SIGNATURE)] == HEAP_SIGNATURE:
            self._require_sound_heap(position)
        return size

    def _read_at(self, layout: struct.Struct, position: int) -> tuple[int, ...]:
        data = os.pread(self.fileno(), layout.size, position)
        if len(data) < layout.size:
            raise ValueError("a heap of its text is cut short")
        return layout.unpack(data)

    def _require_sound_heap(self, start: int) -> None:
        (heap_size,) = self._read_at(HEAP_HEADER, start)
        position, end = start + HEAP_HEADER.size, start + heap_size
        while position + HEAP_OBJECT_HEADER.size <= end:
            index, size = self._read_at(HEAP_OBJECT_HEADER, position)
            if index != FREE_SPACE_INDEX:
                size += HEAP_OBJECT_HEADER.size + -size % HEAP_ALIGNMENT
            if not HEAP_OBJECT_HEADER.size <= size <= end - position:
                raise ValueError("a heap of its text is broken")
            position += size
            if position > os.fstat(self.fileno()).st_size:
                raise ValueError("a heap of its text is cut short")


def require_self_contained(file: h5py.File, path: PathLike) -> None:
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
