"""Model files. A model is a frozen dataclass, stored field by field in an HDF5 group.

Arrays are datasets, numbers and text are attributes, and nested models and tuples are groups. A
group names its class by a key of CLASSES, so a file can make nothing else come to life.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from pkgutil import resolve_name
from typing import Any, Generic

import h5py
import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header, require_same_lineage
from svtool.archives.model_kinds import CLASSES, Accepted, Model
from svtool.archives.reader import Archive
from svtool.errors import SvtoolError
from svtool.options import Options
from svtool.paths import PathLike

_KINDS = {target: kind for kind, target in CLASSES.items()}
SEQUENCE = "sequence"


def kind_of(model: object) -> str:
    return _KINDS[f"{type(model).__module__}:{type(model).__name__}"]


def _members(model: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(model, tuple):
        return ((str(index), item) for index, item in enumerate(model))
    members = ((spec.name, getattr(model, spec.name)) for spec in fields(model))
    return ((name, value) for name, value in members if value is not None)


def _is_plain(value: object) -> bool:
    return isinstance(value, bool | int | float | str | np.generic)


def _contents(model: Any) -> Iterator[Any]:
    for name, value in _members(model):
        yield name
        if isinstance(value, np.ndarray) or _is_plain(value):
            yield value.item() if isinstance(value, np.generic) else value
        else:
            yield from _contents(value)


def model_fingerprint(model: Any) -> str:
    return hdf5.fingerprint(*_contents(model))


def _layout(model: Any) -> str:
    """A hash of the arrays' shapes, which shows a part that has gone missing or been replaced."""
    return hdf5.fingerprint(
        [part.shape for part in _contents(model) if isinstance(part, np.ndarray)]
    )


def write_model(group: h5py.Group, model: Any) -> None:
    group.attrs["kind"] = SEQUENCE if isinstance(model, tuple) else kind_of(model)
    if isinstance(model, Options):
        group.attrs["options"] = json.dumps(model.record())
        return
    for name, value in _members(model):
        if isinstance(value, np.ndarray):
            hdf5.write_array(group, name, value)
        elif _is_plain(value):
            group.attrs[name] = value
        else:
            write_model(group.create_group(name), value)


def _read_member(item: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(item, h5py.Group):
        return read_model(item)
    if item.dtype.kind in "OS":
        return hdf5.read_strings(item)
    if not np.isfinite(values := item[()]).all():
        raise ValueError(f"'{item.name}' is not finite")
    return values


def read_model(group: h5py.Group) -> Any:
    if group.attrs["kind"] == SEQUENCE:
        return tuple(_read_member(group[str(index)]) for index in range(len(group)))
    model_class = resolve_name(CLASSES[group.attrs["kind"]])
    if issubclass(model_class, Options):
        return model_class(**json.loads(group.attrs["options"]))
    members = {}
    for name in (spec.name for spec in fields(model_class)):
        if name in group:
            members[name] = _read_member(group[name])
        elif name in group.attrs:
            members[name] = np.asarray(group.attrs[name]).item()
    return model_class(**members)


@dataclass(frozen=True)
class ModelFile(Generic[Model]):
    path: PathLike
    header: Header
    model: Model


def load_model(path: PathLike, accepted: Accepted[Model]) -> ModelFile[Model]:
    with hdf5.reading(path) as file:
        header = Header.read(file, path)
        header.require_kind(path, accepted.kinds)
        model = read_model(file)
        if file.attrs.get("layout", layout := _layout(model)) != layout:
            raise ValueError("its parts do not fit one another")
        return ModelFile(path, header, model)


def save_model(path: PathLike, model: Any, header: Header) -> None:
    """The kind and fingerprint in the header are set from the model."""
    contents = list(_contents(model))
    if not all(
        np.isfinite(a).all() for a in contents if isinstance(a, np.ndarray) and a.dtype.kind == "f"
    ):
        raise SvtoolError(f"Training gave values that are not finite, so {path} was not written.")
    header = replace(header, kind=kind_of(model), fingerprint=hdf5.fingerprint(*contents))
    with hdf5.writing(path) as writer:
        write_model(writer.file, model)
        header.write(writer.file)
        writer.file.attrs["layout"] = _layout(model)


def require_vectors_of(model: ModelFile[object], archive: Archive) -> None:
    """Refuses vectors from another extractor than the back end was trained on."""
    require_same_lineage(model.header, model.path, archive.header, archive.path)
    if (found := archive.shapes["vectors"][0]) != (size := model.header.details["dimension"]):
        raise SvtoolError(
            f"{archive.path} has vectors of {found} dimensions, and {model.path} of {size}."
        )
