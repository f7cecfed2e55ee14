"""Model files. A model is a frozen dataclass, stored field by field in an HDF5 group.

Arrays are datasets, numbers and text are attributes, and nested models and tuples are groups. A
group names its class by a key of CLASSES, so a file can make nothing else come to life.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from pkgutil import resolve_name
from typing import Generic, Protocol, cast, runtime_checkable

import h5py
import numpy as np

from svtool.archives import checksums, hdf5
from svtool.archives.header import Header, fingerprint, require_same_lineage
from svtool.archives.model_kinds import CLASSES, EARLIER_CLASSES, Accepted, Model
from svtool.archives.reader import Archive
from svtool.errors import SvtoolError, examples
from svtool.options import Options
from svtool.paths import PathLike

SEQUENCE = "sequence"
LINKED_BYTES = 1 << 20  # a network serves both branches of a system
Scalar = bool | int | float | str | np.generic
_KINDS = {location: kind for kind, location in CLASSES.items()}


@runtime_checkable
class Outdated(Protocol):
    """A model in the layout of an earlier format version."""

    def upgraded(self) -> object:
        """The same model in today's layout."""


@dataclass(frozen=True)
class ModelFile(Generic[Model]):
    """A model, with the file that it was read from."""

    path: PathLike
    header: Header
    model: Model


def kind_of(model: object) -> str:
    """The name that files give to the model's class."""
    return _KINDS[f"{type(model).__module__}:{type(model).__name__}"]


def _members(model: object) -> Iterator[tuple[str, object]]:
    """The name and value of each item of a tuple, or of each field that is not None."""
    if isinstance(model, tuple):
        for index, item in enumerate(model):
            yield str(index), item
        return
    assert is_dataclass(model)
    for spec in fields(model):
        value = getattr(model, spec.name)
        if value is not None:
            yield spec.name, value


def _contents(model: object) -> Iterator[object]:
    """Every name, array and number in the model, depth first."""
    for name, value in _members(model):
        yield name
        if isinstance(value, np.generic):
            yield value.item()
        elif isinstance(value, np.ndarray | Scalar):
            yield value
        else:
            yield from _contents(value)


def _arrays(model: object) -> list[np.ndarray]:
    return [part for part in _contents(model) if isinstance(part, np.ndarray)]


def model_fingerprint(model: object) -> str:
    """A hash of all that the model holds."""
    return fingerprint(*_contents(model))


def _layout(model: object) -> str:
    """A hash of the arrays' shapes, which shows a part that has gone missing or been replaced."""
    return fingerprint([array.shape for array in _arrays(model)])


def _write_group(group: h5py.Group, model: object, written: dict[int, h5py.Dataset]) -> None:
    """`written` has the large arrays so far, by their id. One that comes again is only linked."""
    attributes: dict[str, object] = {
        "kind": SEQUENCE if isinstance(model, tuple) else kind_of(model)
    }
    if isinstance(model, Options):
        attributes["options"] = json.dumps(model.record())
    else:
        for name, value in _members(model):
            if id(value) in written:
                group[name] = written[id(value)]
            elif isinstance(value, np.ndarray):
                checksums.write_array(group, name, value)
                if value.nbytes >= LINKED_BYTES:
                    written[id(value)] = group[name]
            elif isinstance(value, Scalar):
                attributes[name] = value
            else:
                _write_group(group.create_group(name), value, written)
    checksums.write_attributes(group, attributes)


def _read_item(group: h5py.Group, name: str, classes: Mapping[str, str]) -> object:
    item = group[name]
    if isinstance(item, h5py.Group):
        return _read_group(item, classes)
    if item.dtype.kind in "OS":
        return checksums.read_strings(group, name)
    values = checksums.read_array(group, name)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise ValueError(f"'{item.name}' is not finite")
    return values


def _built(model_class: type, members: Mapping[str, object], name: str) -> object:
    """An instance from a file's members. Raises ValueError if they are not the class's."""
    specs = {spec.name: spec for spec in fields(model_class)}
    lacking = [key for key, spec in specs.items() if spec.default is MISSING and key not in members]
    unknown = [key for key in members if key not in specs]
    if lacking or unknown:
        raise ValueError(f"'{name}' {'lacks' if lacking else 'has'} {examples(lacking or unknown)}")
    return model_class(**members)


def _read_group(group: h5py.Group, classes: Mapping[str, str]) -> object:
    attributes = checksums.stored_attributes(group)
    checksums.require_intact(attributes, group.name)
    if attributes["kind"] == SEQUENCE:
        return tuple(_read_item(group, str(index), classes) for index in range(len(group)))
    model_class = resolve_name(classes[attributes["kind"]])
    if issubclass(model_class, Options):
        return _built(model_class, json.loads(attributes["options"]), group.name)
    members = {}
    for spec in fields(model_class):
        if spec.name in group:
            members[spec.name] = _read_item(group, spec.name, classes)
        elif spec.name in attributes:
            members[spec.name] = attributes[spec.name]
    return _built(model_class, members, group.name)


def load_model(path: PathLike, accepted: Accepted[Model]) -> ModelFile[Model]:
    """Reads a model of any released format version.

    Args:
        path: The file.
        accepted: The kinds that will do, from `model_kinds`. Any other is refused by name.
    """
    with hdf5.reading(path) as file:
        header = Header.read(file, path)
        header.require_kind(path, accepted.kinds)
        model = _read_group(file, CLASSES | EARLIER_CLASSES.get(header.format_version, {}))
        if "layout" in file.attrs and file.attrs["layout"] != _layout(model):
            raise ValueError("its parts do not fit one another")
        if isinstance(model, Outdated):
            model = model.upgraded()
        return ModelFile(path, header, cast(Model, model))


def save_model(path: PathLike, model: object, header: Header = Header("")) -> None:
    """Writes a model. The kind and fingerprint in the header are set from it."""
    if not all(np.isfinite(array).all() for array in _arrays(model) if array.dtype.kind == "f"):
        raise SvtoolError(f"Training gave values that are not finite, so {path} was not written.")
    header = replace(header, kind=kind_of(model), fingerprint=model_fingerprint(model))
    with hdf5.writing(path, hdf5.hdf5_kind(header.output_name)) as writer:
        _write_group(writer.file, model, written={})
        writer.file.attrs["layout"] = _layout(model)
        header.write(writer.file)


def require_vectors_of(back_end: ModelFile[object], archive: Archive) -> None:
    """Refuses vectors from another extractor than the back end was trained on."""
    require_same_lineage(back_end.header, back_end.path, archive.header, archive.path)
    dimension = archive.shapes["vectors"][0]
    expected = back_end.header.details["dimension"]
    if dimension != expected:
        raise SvtoolError(
            f"{archive.path} has vectors of {dimension} dimensions, and {back_end.path} of {expected}."
        )
