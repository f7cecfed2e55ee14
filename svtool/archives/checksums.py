"""Attributes and arrays in HDF5, each stored with an XXH3 hash that reading checks.

HDF5's own checksums cover a file's structure, but not its text or its data. A group or a dataset
that has no hash, as those of other programs and of format versions 1 and 2, is read as it is.
"""

import json
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import h5py
import numpy as np
import xxhash

from svtool.arrays import Ints, Strings, offsets_of

CHECKSUM = "checksum"  # the attribute that holds it
UNKNOWN = 0  # the checksum of rows that were stored without one


def checksum_of(values: np.ndarray) -> int:
    """The hash of an array's bytes."""
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)


def run_checksums(rows: np.ndarray, lengths: Ints) -> Ints:
    """The hash of each run of consecutive rows; `lengths` are those of the runs."""
    edges = pairwise(offsets_of(lengths).tolist())
    return np.array([checksum_of(rows[start:stop]) for start, stop in edges], np.uint64)


def stored_attributes(group: h5py.Group) -> dict[str, Any]:
    """A group's attributes as Python's numbers and text, unchecked."""

    def plain(value: Any) -> Any:
        value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
        return value.decode() if isinstance(value, bytes) else value

    return {name: plain(value) for name, value in group.attrs.items()}


def _attributes_checksum(attributes: Mapping[str, Any]) -> int:
    covered = sorted(item for item in attributes.items() if item[0] != CHECKSUM)
    return xxhash.xxh3_64_intdigest(json.dumps(covered, default=repr).encode())


def write_attributes(group: h5py.Group, attributes: Mapping[str, Any]) -> None:
    """Adds attributes to a group, and renews the checksum of all that it has."""
    group.attrs.update(attributes)
    group.attrs[CHECKSUM] = np.uint64(_attributes_checksum(stored_attributes(group)))


def require_intact(attributes: Mapping[str, Any], name: str) -> None:
    """Raises ValueError unless the `stored_attributes` of the group `name` are as written."""
    if CHECKSUM in attributes and attributes[CHECKSUM] != _attributes_checksum(attributes):
        raise ValueError(f"the attributes of '{name}' fail their checksum")


def write_array(group: h5py.Group, name: str, values: np.ndarray) -> None:
    """Stores an array with its checksum. Text becomes fixed-width UTF-8."""
    if values.dtype.kind in "OU":
        encoded = np.array([text.encode() for text in values.tolist()], "S")
        values = encoded.astype(h5py.string_dtype("utf-8", max(1, encoded.itemsize)))
    group.create_dataset(name, data=values).attrs[CHECKSUM] = np.uint64(checksum_of(values))


def dataset_in(group: h5py.Group, name: str) -> h5py.Dataset:
    """The dataset of that name. Raises KeyError or ValueError if there is none."""
    dataset = group[name]
    if not isinstance(dataset, h5py.Dataset):
        raise ValueError(f"'{name}' is not an array")
    return dataset


def read_array(group: h5py.Group, name: str) -> np.ndarray:
    """A whole dataset. Raises ValueError if it is not as it was written."""
    dataset = dataset_in(group, name)
    values = dataset[...]
    stored = dataset.attrs.get(CHECKSUM)
    if stored is not None and int(stored) != checksum_of(values):
        raise ValueError(f"'{dataset.name}' fails its checksum")
    return values


def read_strings(group: h5py.Group, name: str) -> Strings:
    """A dataset of UTF-8 text, as an array of `str`."""
    values = read_array(group, name)
    if values.ndim != 1 or not h5py.check_string_dtype(values.dtype):
        raise ValueError(f"'{name}' is not a list of text")
    return np.array([text.decode() for text in values.tolist()], object)
