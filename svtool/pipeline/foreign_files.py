"""Telling, from a name, that a file is Kaldi's or NumPy's, and in which format."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from svtool.errors import SvtoolError
from svtool.paths import PathLike

SUFFIXES = (".ark", ".scp", ".npz", ".npy")
# Kaldi's `ark:FILE` and `scp:FILE`, with any of its flags, such as `ark,t:FILE`.
SPECIFIER = re.compile(r"(?P<flags>(?:\w{1,3},)*(?:ark|scp)(?:,\w{1,3})*):(?P<path>.+)", re.DOTALL)


@dataclass(frozen=True)
class ForeignFile:
    """A file of another toolkit.

    Attributes:
        format: "ark", "scp", "npz" or "npy". A folder of .npy files is "npy" too.
        ark: The archive that a script file is to point into, if it was named.
        flags: Kaldi's others, such as "t" for text.
    """

    path: Path
    format: str
    ark: Path | None = None
    flags: frozenset[str] = frozenset()


def _specified(flags: set[str], location: str) -> ForeignFile:
    if location == "-" or location.strip().startswith("|") or location.strip().endswith("|"):
        raise SvtoolError(f"`{location}` is a pipe, and only files are converted. Name one.")
    others = frozenset(flags - {"ark", "scp"})
    if flags >= {"ark", "scp"}:
        ark, comma, script = location.partition(",")
        if not comma:
            raise SvtoolError("`ark,scp:` takes two names with a comma between them.")
        return ForeignFile(Path(script), "scp", Path(ark), others)
    return ForeignFile(Path(location), "ark" if "ark" in flags else "scp", flags=others)


def foreign_file(name: PathLike) -> ForeignFile | None:
    """The file that the name stands for, or None if it is not of a foreign format."""
    path = Path(name)
    specifier = SPECIFIER.fullmatch(os.fspath(name))
    if specifier and not path.exists():
        return _specified(set(specifier["flags"].split(",")), specifier["path"])
    if path.is_dir() and any(path.rglob("*.npy")):
        return ForeignFile(path, "npy")
    suffix = path.suffix.lower()
    return ForeignFile(path, suffix.removeprefix(".")) if suffix in SUFFIXES else None
