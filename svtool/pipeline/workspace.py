"""A training stage's hidden folder, with its checkpoints and the data that its passes reread."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.model_kinds import (
    ANY_MODEL,
)
from svtool.archives.models import load_model, save_model
from svtool.archives.reader import Archive
from svtool.compute.memory import reusing_all_memory
from svtool.compute.runner import LocalRunner, Runner
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.options import Training
from svtool.pipeline.stamps import file_version


@dataclass(frozen=True)
class Workspace:
    folder: Path
    runner: Runner
    budget: int

    def _checkpoint(self, name: str) -> Path:
        return self.folder / f"checkpoint-{name.replace(' ', '-')}.h5"

    def restore(self, name: str) -> tuple[int, Any] | None:
        if not self._checkpoint(name).exists():
            return None
        kept = load_model(self._checkpoint(name), ANY_MODEL)
        return kept.header.details["done"], kept.model

    def keep(self, name: str, done: int, model: Any) -> None:
        save_model(self._checkpoint(name), model, Header("", details={"done": done}))

    def scratch(self, name: str, index: int) -> Path:
        return self.folder / "scratch" / f"{name.replace(' ', '-')}-{index}.h5"


# A stage that calls other stages lends them its cluster.
_running: ContextVar[Runner | None] = ContextVar("running", default=None)


@contextmanager
def _runner(options: Training, output: Path) -> Iterator[Runner]:
    if _running.get() or not options.cluster:
        yield _running.get() or LocalRunner()
        return
    from svtool.compute.schedulers import require_extra

    require_extra()
    from svtool.compute.cluster import dask_runner

    with dask_runner(options, output) as runner:
        token = _running.set(runner)
        try:
            yield runner
        finally:
            _running.reset(token)


@contextmanager
def workspace(
    output: PathLike, options: Training, data: Sequence[Archive], *models: str
) -> Iterator[Workspace]:
    """Checkpoints outlive a failure, and serve only a run with the same inputs and options."""
    versions = [file_version(file) for a in data for file in a.files]
    key = hdf5.fingerprint(
        options.record(), models, versions, *(archive.places for archive in data)
    )
    target = Path(os.path.realpath(output))
    if target.is_dir():
        raise SvtoolError(f"Cannot write {output}: it is a folder. Name a file.")
    home = target.with_name(f".{target.name}.work")
    for stale in set(home.glob("*")) - {home / key}:
        shutil.rmtree(stale, ignore_errors=True)
    try:
        with _runner(options, target) as runner, reusing_all_memory():
            yield Workspace(home / key, runner, options.memory_bytes)
        shutil.rmtree(home, ignore_errors=True)
    finally:
        shutil.rmtree(home / key / "scratch", ignore_errors=True)
        with suppress(OSError):
            (home / key).rmdir()
        with suppress(OSError):
            home.rmdir()
