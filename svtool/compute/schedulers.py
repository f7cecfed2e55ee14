"""Batch schedulers, through dask-jobqueue's knowledge of each one's directives."""

import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svtool.compute.options import JobOptions
from svtool.errors import SvtoolError
from svtool.options import size_in_bytes


@dataclass(frozen=True)
class Scheduler:
    cluster: str  # the class in dask_jobqueue
    program: str
    array: tuple[str, ...] = ()  # options that submit an array of {n} tasks, print its id and wait
    task_variable: str = ""
    cancel: str = "qdel"


SCHEDULERS = {
    "slurm": Scheduler(
        "SLURMCluster",
        "sbatch",
        ("--wait", "--parsable", "--array=1-{n}"),
        "SLURM_ARRAY_TASK_ID",
        "scancel",
    ),
    "sge": Scheduler("SGECluster", "qsub", ("-sync", "y", "-terse", "-t", "1-{n}"), "SGE_TASK_ID"),
    "pbs": Scheduler("PBSCluster", "qsub", ("-W", "block=true", "-J1-{n}"), "PBS_ARRAY_INDEX"),
    "lsf": Scheduler("LSFCluster", "bsub"),
}


def require_extra() -> Any:
    try:
        import dask_jobqueue
    except ImportError:
        raise SvtoolError(
            "Clusters need the `cluster` extra: pip install '.[cluster]' in svtool's checkout."
        ) from None
    return dask_jobqueue


def cluster_class(name: str) -> Any:
    if not shutil.which(program := SCHEDULERS[name].program):
        raise SvtoolError(f"Running on {name} needs its {program} program, which is not on PATH.")
    return getattr(require_extra(), SCHEDULERS[name].cluster)


def job_settings(name: str, options: JobOptions, title: str) -> dict[str, Any]:
    """For dask-jobqueue, which quotes nothing: so a job is submitted from its folder of logs."""
    memory, directives = (
        size_in_bytes(options.job_memory, "--job-memory"),
        list(options.job_directive),
    )
    settings: dict[str, Any] = {"walltime": options.job_time, "queue": options.queue}
    if name == "sge":
        # dask-jobqueue asks SGE for neither memory nor cores, and SGE ignores the script's first line.
        settings["resource_spec"] = f"h_vmem={memory // options.job_cores >> 20}M"
        has_environment = options.job_cores == 1 or any(d.startswith("-pe") for d in directives)
        directives += [
            "-S /bin/bash",
            "-V",
            *[f"-pe smp {options.job_cores}"] * (not has_environment),
        ]
    elif name == "pbs":
        directives.append("-V")
    elif name == "lsf":
        settings |= {"walltime": options.job_time.rpartition(":")[0], "use_stdin": True}
    return settings | {
        "cores": options.job_cores,
        "processes": 1,
        "memory": f"{memory}B",
        "job_name": title,
        "job_extra_directives": directives,
        "log_directory": ".",
        # A worker can hang as it closes. As the job's own process, it is then killed with the job.
        "python": f"exec {shlex.quote(sys.executable)} -P",
    }


def run_from(folder: Path, command: str) -> str:
    return shlex.join(["sh", "-c", 'cd "$0" && exec "$@"', str(folder)]) + " " + command


def log_ending(path: Path, lines: int = 8) -> str:
    text = path.read_text(errors="replace") if path.exists() else ""
    return (
        "\n".join("  " + line for line in text.splitlines()[-lines:])
        or "  (it is empty: the job may not have started)"
    )
