"""Running a recipe's step as a job array of shards."""

import logging
import os
import re
import shutil
import time
from pathlib import Path
from tempfile import TemporaryFile

from svtool.archives.hdf5 import header_if_any
from svtool.archives.reader import open_archive
from svtool.cli.step import Step
from svtool.commands.merge import merge
from svtool.compute.job_arrays import run_array
from svtool.compute.options import JobOptions
from svtool.compute.schedulers import log_ending, logs_of_job
from svtool.errors import ForeignPart, SvtoolError
from svtool.pipeline.files import put_in_place
from svtool.pipeline.options import Reading
from svtool.pipeline.stamps import Stamp

log = logging.getLogger(__name__)

NFS_CACHE_SECONDS = 60  # the default of acdirmax, in nfs(5)
RETRY_SECONDS = 0.5


def run_as_array(
    step: Step, stamp: Stamp, scheduler: str, count: int, job: JobOptions, log_file: Path
) -> None:
    """Runs a step as a job array, and makes its output from the parts.

    Parts gather in a hidden folder, so a rerun submits only the missing ones.

    Args:
        step: A step whose command takes `--shard`.
        stamp: The step's. Parts made under another key than its own are discarded.
        scheduler: `slurm`, `sge` or `pbs`.
        count: The number of shards.
        job: What each task asks of the scheduler.
        log_file: The step's log. The shards' logs and the job's script go beside it.
    """
    hidden_folder = stamp.output.with_name(f".{stamp.output.name}.parts")
    parts_folder = hidden_folder / f"{stamp.key}-{count}"
    for stale_folder in set(hidden_folder.glob("*")) - {parts_folder}:
        shutil.rmtree(stale_folder)
    _make_missing_parts(step, parts_folder, scheduler, count, job, log_file)
    try:
        if step.name == "score":
            merge([parts_folder], stamp.output, step.options.part(Reading, subset=None))
        else:
            open_archive(parts_folder)  # refuses a missing, repeated or foreign part
            put_in_place(parts_folder, stamp.output)
    except ForeignPart:
        # An input changed between two runs, and the next must start afresh.
        shutil.rmtree(hidden_folder)
        raise
    shutil.rmtree(hidden_folder)


def _make_missing_parts(
    step: Step, folder: Path, scheduler: str, count: int, job: JobOptions, log_file: Path
) -> None:
    digits = len(str(count))
    parts = {shard: folder / f"part-{shard:0{digits}}.h5" for shard in range(1, count + 1)}
    missing = [shard for shard, part in parts.items() if not header_if_any(part)]
    if not missing:
        return

    logs = {shard: log_file.with_suffix(f".{shard}.log") for shard in missing}
    for shard in missing:
        logs[shard].unlink(missing_ok=True)
        parts[shard].unlink(missing_ok=True)  # a damaged one
    tasks = {logs[shard]: step.shard(shard, count, parts[shard]) for shard in missing}
    name = step.name
    log.info("Submitting shards %s of %d to %s", ", ".join(map(str, missing)), count, scheduler)
    ended = run_array(scheduler, f"svtool-{name}", tasks, job, log_file.with_suffix(".sh"))

    absent = _wait_for(folder, {parts[shard].name for shard in missing}, ended.succeeded)
    failed = [shard for shard in missing if parts[shard].name in absent]
    if failed:
        listed = ", ".join(f"{shard}/{count}" for shard in failed)
        task = missing.index(failed[0]) + 1
        of_scheduler = [
            path
            for path in logs_of_job(log_file.parent, ended.id)
            if len(missing) == 1 or re.search(rf"[._\[]{task}(\]|\.|$)", path.name)
        ]
        endings = [
            f"The end of {path}:\n{log_ending(path)}" for path in (logs[failed[0]], *of_scheduler)
        ]
        raise SvtoolError(
            f"Shard {listed} of {name} failed in job {ended.id}. "
            "A rerun submits only what is missing. " + "\n".join(endings)
        )


def _wait_for(folder: Path, names: set[str], were_written: bool) -> set[str]:
    """Those of the files that are not in the folder. Over NFS, a new one may not show at once."""
    deadline = time.monotonic() + (NFS_CACHE_SECONDS if were_written else RETRY_SECONDS)
    while True:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryFile(dir=folder):  # a change of our own drops what the client has cached
            absent = names - set(os.listdir(folder))
        if not absent or time.monotonic() > deadline:
            return absent
        time.sleep(RETRY_SECONDS)
