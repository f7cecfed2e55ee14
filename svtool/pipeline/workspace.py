"""A training stage's hidden folder, with its checkpoints and the data that its passes reread."""

import fcntl
import logging
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from svtool.archives.header import FINGERPRINT_DIGITS, Header, fingerprint
from svtool.archives.model_kinds import ANY_MODEL
from svtool.archives.models import load_model, save_model
from svtool.archives.reader import Archive
from svtool.compute.allocator import reusing_all_memory
from svtool.compute.options import CPU, DeviceOptions
from svtool.compute.runner import LocalRunner, Runner
from svtool.compute.threads import using_threads
from svtool.errors import SvtoolError
from svtool.options import Options
from svtool.paths import PathLike
from svtool.pipeline.options import Training
from svtool.pipeline.stamps import file_version

SCRATCH_FOLDER = "scratch"
RUN_KEY = re.compile(f"[0-9a-f]{{{FINGERPRINT_DIGITS}}}")  # names the folder of one run
PRIVATE_FOLDER_MODE = 0o700

log = logging.getLogger(__name__)

# The cluster of the outermost stage, which the stages that it calls share.
_cluster_runner: ContextVar[Runner | None] = ContextVar("cluster_runner", default=None)


def is_kept(path: Path) -> bool:
    """Whether a killed run left this model in its workspace. A damaged one is discarded."""
    if not path.exists():
        return False
    try:
        load_model(path, ANY_MODEL)
    except SvtoolError:
        log.warning("%s is damaged, so that work is done again.", path)
        path.unlink()
        return False
    return True


@dataclass(frozen=True)
class Workspace:
    """Where and with what a training stage works. It also keeps `run_em`'s checkpoints.

    Attributes:
        folder: Holds the checkpoints and the scratch files. The first of them makes it.
        runner: Runs the passes over the data, in this process or on a cluster.
        budget: Bytes of memory for blocks of data.
        device: Where the models are trained.
    """

    folder: Path
    runner: Runner
    budget: int
    device: str = CPU

    def restore(self, name: str) -> tuple[int, Any] | None:
        """The number of EM iterations done and the model that they gave, if any were."""
        path = self._checkpoint_path(name)
        if not is_kept(path):
            return None
        checkpoint = load_model(path, ANY_MODEL)
        return checkpoint.header.details["done"], checkpoint.model

    def keep(self, name: str, done: int, model: object) -> None:
        """Saves the model that `done` EM iterations gave, in place of its last checkpoint."""
        save_model(self._checkpoint_path(name), model, Header("", details={"done": done}))

    def scratch(self, name: str, index: int) -> Path:
        """The path for a numbered HDF5 file that is removed when the stage ends, well or not."""
        return self.folder / SCRATCH_FOLDER / f"{name.replace(' ', '-')}-{index}.h5"

    def part(self, name: str) -> "Workspace":
        """A workspace of its own within this one, for a part of the stage."""
        return replace(self, folder=self.folder / name)

    def clear_scratch(self) -> None:
        """Removes the scratch files, and those of its parts."""
        for scratch in (self.folder / SCRATCH_FOLDER, *self.folder.glob(f"*/{SCRATCH_FOLDER}")):
            shutil.rmtree(scratch, ignore_errors=True)

    def _checkpoint_path(self, name: str) -> Path:
        return self.folder / f"checkpoint-{name.replace(' ', '-')}.h5"


@contextmanager
def workspace(
    output: PathLike,
    options: Training,
    archives: Sequence[Archive],
    *fingerprints: str,
    settings: Options | None = None,
) -> Iterator[Workspace]:
    """Opens a workspace beside `output`, and removes it if the block ends well.

    Checkpoints outlive a failure, and serve only a later run with the same inputs and options.

    Args:
        output: The file that the stage will write.
        options: The stage's options, with its threads, memory and cluster.
        archives: The data that it trains on.
        fingerprints: Of whatever else its result depends on, such as models.
        settings: The model's settings, where `options` may not hold them.
    """
    key = _run_key(options, settings, archives, fingerprints)
    target = Path(os.path.realpath(output))
    with _own_work_folder(target) as home:
        folder = home / key
        for other_run in home.iterdir():
            if other_run != folder and RUN_KEY.fullmatch(other_run.name):
                shutil.rmtree(other_run, ignore_errors=True)
        local = Workspace(folder, LocalRunner(), options.memory_bytes)
        local.clear_scratch()  # of a run that was killed
        device = options.part(DeviceOptions).device
        try:
            with (
                using_threads(options.jobs),
                _runner(options, target) as runner,
                reusing_all_memory(),
            ):
                yield replace(local, runner=runner, device=device)
            shutil.rmtree(folder, ignore_errors=True)
        finally:
            local.clear_scratch()
            _remove_if_empty(folder)


@contextmanager
def _own_work_folder(output: Path) -> Iterator[Path]:
    """The hidden folder of an output, for its owner alone and for one run at a time."""
    home = output.with_name(f".{output.name}.work")
    output.parent.mkdir(parents=True, exist_ok=True)
    home.mkdir(mode=PRIVATE_FOLDER_MODE, exist_ok=True)
    home.chmod(PRIVATE_FOLDER_MODE)
    lock_path = home / "lock"
    with lock_path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SvtoolError(
                f"Another run is training {output}. Wait for it, or choose another name."
            ) from None
        except OSError:
            pass  # some clusters' file systems have no locks
        try:
            yield home
        finally:
            lock_path.unlink(missing_ok=True)
            lock.close()  # NFS keeps a removed file in its folder while it is open
            _remove_if_empty(home)


def _run_key(
    options: Training,
    settings: Options | None,
    archives: Sequence[Archive],
    fingerprints: Sequence[str],
) -> str:
    """A hash of all that a checkpoint depends on."""
    settings_record = settings.record() if settings else {}
    versions = [file_version(file) for archive in archives for file in archive.files]
    selections = []
    for archive in archives:
        selections += [archive.places.file_indices, archive.places.starts, archive.places.stops]
    return fingerprint(options.record(), settings_record, fingerprints, versions, *selections)


@contextmanager
def _runner(options: Training, output: Path) -> Iterator[Runner]:
    """The cluster of an enclosing stage, else the one that the options ask for, else this process."""
    enclosing = _cluster_runner.get()
    if enclosing or not options.cluster:
        yield enclosing or LocalRunner()
        return

    from svtool.compute.schedulers import require_extra

    require_extra()  # says what to install, before the import of Dask can fail
    from svtool.compute.cluster import dask_runner

    with dask_runner(options, output) as runner:
        token = _cluster_runner.set(runner)
        try:
            yield runner
        finally:
            _cluster_runner.reset(token)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
