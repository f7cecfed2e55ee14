"""Batch schedulers, through dask-jobqueue's knowledge of each one's directives."""

import re
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from svtool.compute.options import JobOptions
from svtool.errors import SvtoolError
from svtool.options import size_in_bytes

REFUSAL_CHARACTERS = 300  # of the end of a scheduler's refusal, which an error quotes
THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)
# The endings of Slurm's and LSF's logs, of PBS's, and of SGE's.
SCHEDULER_LOG = re.compile(r"\.(err|out|ER|OU|[eo]\d+(\.\d+)?)$")


@dataclass(frozen=True, kw_only=True)
class Scheduler:
    """How jobs are given to one kind of batch scheduler.

    Attributes:
        jobqueue_class: The name of its cluster class in dask_jobqueue.
        submit_program: Submits a job.
        cancel_program: Cancels a job, given its id.
        array_flags: Submit an array of {n} tasks, print its id and wait. Empty if we run no arrays.
        task_variable: The environment variable that holds a task's number in its array.
        cancels_by_name: Whether a waiting submission may print the id only when it ends.
    """

    jobqueue_class: str
    submit_program: str
    cancel_program: str
    array_flags: tuple[str, ...] = ()
    task_variable: str = ""
    cancels_by_name: bool = False


SCHEDULERS = {
    "slurm": Scheduler(
        jobqueue_class="SLURMCluster",
        submit_program="sbatch",
        cancel_program="scancel",
        array_flags=("--wait", "--parsable", "--array=1-{n}"),
        task_variable="SLURM_ARRAY_TASK_ID",
    ),
    "sge": Scheduler(
        jobqueue_class="SGECluster",
        submit_program="qsub",
        cancel_program="qdel",
        array_flags=("-sync", "y", "-terse", "-t", "1-{n}"),
        task_variable="SGE_TASK_ID",
        cancels_by_name=True,
    ),
    "pbs": Scheduler(
        jobqueue_class="PBSCluster",
        submit_program="qsub",
        cancel_program="qdel",
        array_flags=("-W", "block=true", "-J1-{n}"),
        task_variable="PBS_ARRAY_INDEX",
    ),
    "lsf": Scheduler(jobqueue_class="LSFCluster", submit_program="bsub", cancel_program="bkill"),
}


def require_extra() -> ModuleType:
    """Imports and returns dask_jobqueue, or tells the user how to install it."""
    try:
        import dask_jobqueue
    except ImportError:
        raise SvtoolError(
            "Clusters need the `cluster` extra: pip install '.[cluster]' in svtool's checkout."
        ) from None
    return dask_jobqueue


def cluster_class(name: str) -> Any:
    """dask-jobqueue's cluster class for a scheduler. Refuses one that is not installed."""
    scheduler = SCHEDULERS[name]
    if not shutil.which(scheduler.submit_program):
        raise SvtoolError(
            f"Running on {name} needs its {scheduler.submit_program} program, which is not on PATH."
        )
    return getattr(require_extra(), scheduler.jobqueue_class)


def job_settings(name: str, options: JobOptions, title: str) -> dict[str, object]:
    """The keyword arguments that describe a job to dask-jobqueue.

    dask-jobqueue quotes no path, so the job logs to "." and must be submitted from its logs' folder.

    Args:
        name: The scheduler, a key of SCHEDULERS.
        options: What the job asks of the scheduler.
        title: The job's name.
    """
    memory = size_in_bytes(options.job_memory, "--job-memory")
    directives = list(options.job_directive)
    settings: dict[str, object] = {
        "job_name": title,
        "queue": options.queue,
        "walltime": options.job_time,
        "cores": options.job_cores,
        "processes": 1,
        "memory": f"{memory}B",
        "log_directory": ".",
        # A worker can hang as it closes. As the job's own process, it is then killed with the job.
        "python": f"exec {shlex.quote(sys.executable)} -P",
    }
    if name == "sge":
        # dask-jobqueue asks SGE for neither memory nor cores, and SGE ignores the script's first line.
        mebibytes_per_core = memory // options.job_cores // 2**20
        settings["resource_spec"] = f"h_vmem={mebibytes_per_core}M"
        directives += ["-S /bin/bash", "-V"]
        has_parallel_environment = any(line.startswith("-pe") for line in directives)
        if options.job_cores > 1 and not has_parallel_environment:
            directives.append(f"-pe smp {options.job_cores}")
    elif name == "pbs":
        directives.append("-V")
    elif name == "lsf":
        settings["walltime"] = options.job_time.rpartition(":")[0]  # HH:MM
        settings["use_stdin"] = True
    settings["job_extra_directives"] = directives
    return settings


def thread_limits(cores: int) -> str:
    """A shell line that keeps the libraries of a job to its cores.

    As it loads, OpenBLAS reserves memory for every core of the node, which SGE's h_vmem counts.
    """
    return "export " + " ".join(f"{variable}={cores}" for variable in THREAD_VARIABLES)


def logs_of_job(folder: Path, job_id: str) -> list[Path]:
    """What the scheduler wrote for a job. Each names those files its own way, with the job's number."""
    number = re.match(r"\d*", job_id)
    has_number = re.compile(rf"(?<!\d){number[0] if number else ''}(?!\d)")
    return [
        path
        for path in sorted(folder.iterdir())
        if has_number.search(path.name) and SCHEDULER_LOG.search(path.name) and path.stat().st_size
    ]


def run_from(folder: Path, command: str) -> str:
    """A command line that runs `command`, and any words that are put after it, in `folder`."""
    return shlex.join(["sh", "-c", 'cd "$0" && exec "$@"', str(folder)]) + " " + command


def log_ending(path: Path, lines: int = 8) -> str:
    """The last lines of a job's log, indented for an error message."""
    text = path.read_text(errors="replace") if path.exists() else ""
    if not text:
        return "  (it is empty: the job may not have started)"
    return "\n".join("  " + line for line in text.splitlines()[-lines:])
