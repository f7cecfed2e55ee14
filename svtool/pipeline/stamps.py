"""Knowing whether an output is current: a record, beside it, of what it was made from."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from svtool.archives.header import fingerprint
from svtool.corpus.data import LIST_NAMES, audio_files, read_data
from svtool.corpus.sources import file_of
from svtool.output import INTERNAL, write_text
from svtool.paths import PathLike
from svtool.version import __version__


class FileVersion(NamedTuple):
    """What shows that a file has changed, without reading it."""

    name: str
    size: int
    modified_ns: int


def file_version(file: Path) -> FileVersion | None:
    """A file's version, or None if it does not exist."""
    if not os.path.exists(file):
        return None
    status = file.stat()
    return FileVersion(file.name, status.st_size, status.st_mtime_ns)


@dataclass(frozen=True)
class Stamp:
    """A hidden JSON file beside an output, which says how the output was made.

    Attributes:
        output: A file or a folder.
        key: A hash of the call that should make the output, and of its inputs' versions.
    """

    output: Path
    key: str

    @classmethod
    def of(
        cls, output: PathLike, command: str, options: dict[str, Any], inputs: Sequence[PathLike]
    ) -> "Stamp":
        """The stamp that this call would leave, with its inputs as they are at present."""
        input_names = [str(path) for path in inputs]
        versions = [[file_version(file) for file in _files_read(Path(path))] for path in inputs]
        key = fingerprint(__version__, command, options, input_names, versions)
        return cls(Path(output), key)

    @property
    def path(self) -> Path:
        """The stamp's own file."""
        return self.output.with_name(f".{self.output.name}.stamp")

    @property
    def current(self) -> bool:
        """Whether the same call made the output from the same inputs, and it is still intact.

        A single file must be the very one that was made. A folder need only still have its files,
        because its lists may have been edited by hand.
        """
        record = self._record()
        if not record or not self.output.exists():
            return False
        if self.output.is_dir():
            intact = all((self.output / name).exists() for name in record["files"])
        else:
            intact = tuple(record["version"] or ()) == file_version(self.output)
        return record["key"] == self.key and intact

    @property
    def made_folder(self) -> bool:
        """Whether the output is a folder that holds just what an earlier call made there."""
        names = [str(file.relative_to(self.output)) for file in self._output_files()]
        return self.output.is_dir() and names == self._record().get("files")

    def _record(self) -> dict[str, Any]:
        """What the stamp's file says. A missing or damaged one says nothing."""
        try:
            record = json.loads(self.path.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        is_whole = isinstance(record, dict) and record.keys() >= {"key", "version", "files"}
        return record if is_whole else {}

    def write(self, seconds: float) -> None:
        """Records that the output has been made, with the time that it took and its size."""
        files = self._output_files()
        record = {
            "key": self.key,
            "version": file_version(self.output),
            "files": [str(file.relative_to(self.output)) for file in files],
            "seconds": seconds,
            "bytes": sum(file.stat().st_size for file in files),
        }
        write_text(self.path, INTERNAL, json.dumps(record))

    def _output_files(self) -> list[Path]:
        files = [self.output]
        if self.output.is_dir():
            files = sorted(path for path in self.output.rglob("*") if path.is_file())
        return [file for file in files if not file.name.startswith(".")]


def _files_read(path: Path) -> Iterator[Path]:
    """The files that an input stands for: itself, or a folder's lists, audio and parts."""
    if not path.is_dir():
        yield path
    elif (path / "wav.scp").exists():
        for name in LIST_NAMES:
            yield path / name
        for utterance in read_data(path, allow_commands=True):
            if not utterance.audio.command:
                yield Path(file_of(utterance.audio.location))
    else:
        yield from audio_files(path)
        for entry in sorted([*path.glob("*"), *path.glob("*/*")]):
            if entry.is_file() and not entry.name.startswith("."):
                yield entry
