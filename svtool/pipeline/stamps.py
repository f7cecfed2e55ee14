"""Knowing whether an output is current: a record, beside it, of what it was made from."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from svtool.archives.header import fingerprint
from svtool.corpus.data import LIST_NAMES, audio_files, read_data
from svtool.corpus.sources import file_of
from svtool.output import INTERNAL, write_text
from svtool.paths import PathLike
from svtool.version import __version__

STAMP_SUFFIX = ".stamp"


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
        inputs: A hash of each input's version, by its path.
    """

    output: Path
    key: str
    inputs: dict[str, str]

    @classmethod
    def of(
        cls, output: PathLike, command: str, options: dict[str, Any], inputs: Sequence[PathLike]
    ) -> "Stamp":
        """The stamp that this call would leave, with its inputs as they are at present."""
        versions = {os.path.abspath(path): _version_hash(path) for path in inputs}
        key = fingerprint(__version__, command, options, list(map(str, inputs)), versions)
        return cls(Path(output), key, versions)

    @property
    def current(self) -> bool:
        """Whether the same call made the output from the same inputs, and it is still intact."""
        return _intact_record(self.output).get("key") == self.key

    @property
    def made_folder(self) -> bool:
        """Whether the output is a folder that holds just what an earlier call made there."""
        names = [str(file.relative_to(self.output)) for file in self._output_files()]
        return self.output.is_dir() and names == _record(self.output).get("files")

    def write(self, stage: int, seconds: float) -> None:
        """Records that a recipe's stage has made the output, with the time that it took and its size."""
        files = self._output_files()
        record = {
            "key": self.key,
            "svtool_version": __version__,
            "inputs": self.inputs,
            "stage": stage,
            "version": file_version(self.output),
            "files": [str(file.relative_to(self.output)) for file in files],
            "seconds": seconds,
            "bytes": sum(file.stat().st_size for file in files),
        }
        write_text(_stamp_path(self.output), INTERNAL, json.dumps(record))

    def _output_files(self) -> list[Path]:
        files = [self.output]
        if self.output.is_dir():
            files = sorted(path for path in self.output.rglob("*") if path.is_file())
        return [file for file in files if not file.name.startswith(".")]


def _stamp_path(output: Path) -> Path:
    return output.with_name(f".{output.name}{STAMP_SUFFIX}")


def output_of_stamp(path: Path) -> Path:
    """The output whose stamp this is. Any other path is given back."""
    return path.with_name(path.stem[1:]) if path.suffix == STAMP_SUFFIX else path


def _record(output: Path) -> dict[str, Any]:
    """What the output's stamp says. A missing or damaged one says nothing."""
    try:
        record = json.loads(_stamp_path(output).read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    is_whole = isinstance(record, dict) and record.keys() >= {"key", "version", "files"}
    return record if is_whole else {}


def _intact_record(output: Path) -> dict[str, Any]:
    """What the stamp says, if the output is still as it was made.

    A single file must be the very one that was made. A folder need only still have its files,
    because its lists may have been edited by hand.
    """
    record = _record(output)
    if not record or not output.exists():
        return {}
    if output.is_dir():
        is_intact = all((output / name).exists() for name in record["files"])
    else:
        is_intact = tuple(record["version"] or ()) == file_version(output)
    return record if is_intact else {}


def stage_that_made(output: Path) -> int | None:
    """The recipe's stage that made this output, or None if it is missing or no stage did."""
    return _record(output).get("stage") if output.exists() else None


def remove_if_as_made(output: Path) -> None:
    """Removes a file that a recipe made and nobody has changed since, with its stamp."""
    if _intact_record(output):
        output.unlink()
        _stamp_path(output).unlink()


class UpToDate:
    """Tells whether an output, and all that led to it, came from its inputs as they are now."""

    def __init__(self) -> None:
        # Many results lead back to the same few files.
        self._version_hash = cache(_version_hash)
        self._is_sound_input = cache(self._is_sound)

    def __call__(self, output: Path) -> bool:
        return bool(_intact_record(output)) and self._is_sound(output)

    def _is_sound(self, path: Path) -> bool:
        record = _record(path)
        if not record:  # it is the user's own
            return True
        return record.get("svtool_version") == __version__ and all(
            self._version_hash(name) == version and self._is_sound_input(Path(name))
            for name, version in record["inputs"].items()
        )


def _version_hash(path: PathLike) -> str:
    return fingerprint([file_version(file) for file in _files_read(Path(path))])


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
