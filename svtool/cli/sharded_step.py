"""Running a recipe's step as a job array of shards."""

import logging
import shutil
from pathlib import Path

from svtool.cli.plan import Step
from svtool.commands.merge import merge
from svtool.compute.job_arrays import run_array
from svtool.compute.options import JobOptions
from svtool.compute.schedulers import log_ending
from svtool.errors import ForeignPart, SvtoolError
from svtool.pipeline.files import publish_parts

log = logging.getLogger(__name__)


def run_as_array(
    step: Step, key: str, scheduler: str, count: int, job: JobOptions, log_file: Path
) -> None:
    """Runs a step as a job array, and makes its output from the parts.

    Parts gather in a hidden folder, so a rerun submits only the missing ones.

    Args:
        step: A step whose command takes `--shard`.
        key: The key of the step's stamp. Parts made under another key are discarded.
        scheduler: `slurm`, `sge` or `pbs`.
        count: The number of shards.
        job: What each task asks of the scheduler.
        log_file: The step's log. The shards' logs and the job's script go beside it.
    """
    hidden_folder = step.output.with_name(f".{step.output.name}.parts")
    parts_folder = hidden_folder / f"{key}-{count}"
    for stale_folder in set(hidden_folder.glob("*")) - {parts_folder}:
        shutil.rmtree(stale_folder)
    _make_missing_parts(step, parts_folder, scheduler, count, job, log_file)
    try:
        if step.command.name == "score":
            merge([parts_folder], step.output)
        else:
            publish_parts(parts_folder, step.output)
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
    missing = [shard for shard, part in parts.items() if not part.exists()]
    if not missing:
        return

    logs = {shard: log_file.with_suffix(f".{shard}.log") for shard in missing}
    for old_log in logs.values():
        old_log.unlink(missing_ok=True)
    tasks = {logs[shard]: step.shard(shard, count, parts[shard]) for shard in missing}
    name = step.command.name
    log.info("Submitting shards %s of %d to %s", ", ".join(map(str, missing)), count, scheduler)
    job_id = run_array(scheduler, f"svtool-{name}", tasks, job, log_file.with_suffix(".sh"))

    failed = [shard for shard in missing if not parts[shard].exists()]
    if failed:
        listed = ", ".join(f"{shard}/{count}" for shard in failed)
        first_log = logs[failed[0]]
        raise SvtoolError(
            f"Shard {listed} of {name} failed in job {job_id}. "
            f"A rerun submits only what is missing. The end of {first_log}:\n"
            + log_ending(first_log)
        )
