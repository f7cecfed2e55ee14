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
    step: Step, key: str, scheduler: str, count: int, job: JobOptions, logs: Path
) -> None:
    """Parts gather in a hidden folder, so a rerun submits only the missing ones."""

    home = step.output.with_name(f".{step.output.name}.parts")
    folder = home / f"{key}-{count}"
    for stale in set(home.glob("*")) - {folder}:
        shutil.rmtree(stale)
    parts = {k: folder / f"part-{k:0{len(str(count))}}.h5" for k in range(1, count + 1)}
    own_logs = {k: logs.with_suffix(f".{k}.log") for k in parts}
    if missing := [k for k, part in parts.items() if not part.exists()]:
        tasks = {own_logs[k]: step.shard(k, count, parts[k]) for k in missing}
        for old in tasks:
            old.unlink(missing_ok=True)
        log.info("Submitting shards %s of %d to %s", ", ".join(map(str, missing)), count, scheduler)
        job_id = run_array(
            scheduler, f"svtool-{step.words[0]}", tasks, job, logs.with_suffix(".sh")
        )
        if failed := [k for k in missing if not parts[k].exists()]:
            raise SvtoolError(
                f"Shard {', '.join(f'{k}/{count}' for k in failed)} of {step.words[0]} failed in job {job_id}. "
                f"A rerun submits only what is missing. The end of {own_logs[failed[0]]}:\n"
                + log_ending(own_logs[failed[0]])
            )
    try:
        if step.words[0] == "score":
            merge([folder], step.output)
        else:
            publish_parts(folder, step.output)
    except ForeignPart:
        shutil.rmtree(home)  # an input changed between two runs, and the next must start afresh
        raise
    shutil.rmtree(home)
