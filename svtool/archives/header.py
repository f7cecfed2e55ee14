"""The header that each of our HDF5 files carries, and the fingerprints by which files are matched."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import h5py
import numpy as np

from svtool.archives import checksums
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.version import __version__

FORMAT_VERSION = 3
FINGERPRINT_SUFFIX = "_fingerprint"
FINGERPRINT_DIGITS = 16
IMPORTED = "imported:"  # starts the fingerprint of what another toolkit made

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

    @property
    def output_name(self) -> str:
        """The kind of output that the file is. Some kinds of file are made in several ways."""
        maker = self.lineage.get(
            {"features": "frontend", "vectors": "extractor"}.get(self.kind, "")
        )
        if maker and (maker.startswith(IMPORTED) or self.details.get("imported")):
            return f"imported {self.kind}"
        if self.kind == "vectors" and maker and not self.options:
            return "gallery"
        if self.details.get("joined"):
            return "joined vectors"
        return self.kind.removeprefix("heavy-tailed-").removeprefix("one-against-one-")

    def write(self, group: h5py.Group) -> None:
        """Stores the header in a group's attributes."""
        attributes = {
            "kind": self.kind,
            "format_version": FORMAT_VERSION,
            "svtool_version": __version__,
            "fingerprint": self.fingerprint,
            "options": json.dumps(self.options),
            "frontend": json.dumps(self.frontend),
            "details": json.dumps(self.details),
        }
        for role, role_fingerprint in self.lineage.items():
            attributes[role + FINGERPRINT_SUFFIX] = role_fingerprint
        checksums.write_attributes(group, attributes)

    @classmethod
    def read(cls, file: h5py.File, path: PathLike) -> "Header":
        """The header of an open file. One that is not svtool's, or is too new, is refused."""
        attrs = checksums.stored_attributes(file)
        if "kind" not in attrs or "format_version" not in attrs:
            raise SvtoolError(
                f"{path} is HDF5, but not svtool's: it has no kind or format_version."
            )
        version = int(str(attrs["format_version"]))
        if version > FORMAT_VERSION:
            raise SvtoolError(
                f"{path} has format_version {version}, and this svtool reads up to "
                f"{FORMAT_VERSION}. Upgrade svtool."
            )

        checksums.require_intact(attrs, "/")

        def json_record(name: str) -> dict[str, Any]:
            # h5py lets bytes that are not UTF-8 through as surrogates, which encoding refuses.
            record = json.loads(str(attrs.get(name, "{}")).encode())
            if not isinstance(record, dict):
                raise ValueError(f"its {name} are not a JSON object")
            return record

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
            way_out = "Make both with the same one; `svtool info FILE` shows which each used."
            if a.lineage[role].startswith(IMPORTED) != b.lineage[role].startswith(IMPORTED):
                way_out += " If one was exported from the other's, import it with `convert --like`."
            raise SvtoolError(
                f"{a_path} and {b_path} come from different {words}{which}.\n{way_out}"
            )


def _differing_frontend_options(a: Header, b: Header) -> list[str]:
    """The options that both files record with different values, spelt as on the command line."""
    return [
        name.replace("_", "-")
        for name, value in a.frontend.items()
        if name in b.frontend and b.frontend[name] != value
    ]
