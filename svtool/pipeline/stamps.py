"""Knowing whether an output is current: a record, beside it, of what it was made from."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svtool.archives.hdf5 import fingerprint
from svtool.corpus.data import LIST_NAMES, audio_files, read_data
from svtool.output import write_text
from svtool.paths import PathLike
from svtool.version import __version__


def _files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (path / "wav.scp").exists():
        yield from (path / name for name in LIST_NAMES)
        yield from (
            Path(u.audio.location)
            for u in read_data(path, allow_commands=True)
            if not u.audio.command
        )
    else:
        yield from audio_files(path)
        yield from sorted(
            f for f in [*path.glob("*"), *path.glob("*/*")] if f.is_file() and f.name[0] != "."
        )


def file_version(file: Path) -> tuple[str, int, int] | None:
    if not os.path.exists(file):
        return None
    status = file.stat()
    return file.name, status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Stamp:
    output: Path
    key: str

    @classmethod
    def of(
        cls, output: PathLike, command: str, options: dict[str, Any], inputs: Sequence[PathLike]
    ) -> "Stamp":
        versions = [[file_version(file) for file in _files(Path(path))] for path in inputs]
        return cls(
            Path(output),
            fingerprint(__version__, command, options, list(map(str, inputs)), versions),
        )

    @property
    def path(self) -> Path:
        return self.output.with_name(f".{self.output.name}.stamp")

    def _made(self) -> list[Path]:
        return (
            sorted(f for f in self.output.rglob("*") if f.is_file())
            if self.output.is_dir()
            else [self.output]
        )

    @property
    def current(self) -> bool:
        """Lists in a folder may have been edited by hand; a single file must be the one made."""
        if not self.path.exists() or not self.output.exists():
            return False
        kept = json.loads(self.path.read_bytes())
        if self.output.is_dir():
            intact = all((self.output / name).exists() for name in kept["files"])
        else:
            intact = kept["version"] == list(file_version(self.output) or ())
        return kept["key"] == self.key and intact

    def write(self, seconds: float) -> None:
        made = [file for file in self._made() if not file.name.startswith(".")]
        record = {
            "key": self.key,
            "version": file_version(self.output),
            "files": [str(file.relative_to(self.output)) for file in made],
            "seconds": seconds,
            "bytes": sum(file.stat().st_size for file in made),
        }
        write_text(self.path, json.dumps(record))
