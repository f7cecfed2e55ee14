"""Options of threads, memory, devices and clusters. conf/cluster.conf holds a site's."""

import re
from dataclasses import dataclass

from svtool.errors import SvtoolError
from svtool.options import Options, option, size_in_bytes

SCHEDULERS = ("slurm", "sge", "pbs", "lsf")
CPU, CUDA = "cpu", "cuda"


@dataclass(frozen=True, kw_only=True)
class Resources(Options):
    """The threads and memory that a command may use on this machine."""

    jobs: int | None = option(
        None, "Threads. Default: the cores that this process may use.", low=1, recorded=False
    )
    memory: str = option(
        "1G", "Budget for blocks of data, on top of the models.", metavar="SIZE", recorded=False
    )

    @property
    def memory_bytes(self) -> int:
        """`--memory` in bytes."""
        return size_in_bytes(self.memory, "--memory")

    def check(self) -> None:
        """Refuses a `--memory` that is not a size."""
        size_in_bytes(self.memory, "--memory")


@dataclass(frozen=True, kw_only=True)
class DeviceOptions(Options):
    """Where a command's models run."""

    device: str = option(
        CPU,
        "Align frames on the processor, or on an NVIDIA GPU.",
        choices=(CPU, CUDA),
        recorded=False,
    )


@dataclass(frozen=True, kw_only=True)
class JobOptions(Options):
    """What each batch job asks of the scheduler."""

    queue: str | None = option(None, "Queue or partition of each job.", recorded=False)
    job_cores: int = option(1, "Cores of each job.", low=1, recorded=False)
    job_memory: str = option("4G", "Memory of each job.", metavar="SIZE", recorded=False)
    job_time: str = option(
        "04:00:00", "Time limit of each job.", metavar="HH:MM:SS", recorded=False
    )
    job_directive: tuple[str, ...] = option(
        (), "A further line for the scheduler, such as an account; may be repeated.", recorded=False
    )
    interface: str | None = option(
        None, "Network interface of the workers, such as ib0.", recorded=False
    )

    def check(self) -> None:
        """Refuses values that would spoil a job's script."""
        size_in_bytes(self.job_memory, "--job-memory")
        if not re.fullmatch(r"\d+:\d\d:\d\d", self.job_time):
            raise SvtoolError(f"--job-time is HH:MM:SS, not {self.job_time}.")
        if not all(text.isprintable() for text in (self.queue or "", *self.job_directive)):
            raise SvtoolError("--queue and --job-directive each take one line of text.")


@dataclass(frozen=True, kw_only=True)
class ClusterOptions(Resources, JobOptions):
    """Whether and where training runs on a Dask cluster."""

    cluster: str | None = option(
        None,
        "Run EM on Dask: local, slurm, sge, pbs, lsf, or a running scheduler's tcp:// or tls:// address.",
        metavar="WHERE",
        recorded=False,
    )
    workers: int = option(2, "Dask workers to start.", low=1, high=10_000, recorded=False)

    def check_effects(self) -> None:
        if self.cluster in SCHEDULERS:
            return
        # On a running cluster, a task's threads are those of --jobs, or else of --job-cores.
        is_running = "://" in (self.cluster or "")
        of_jobs = [
            name
            for name in self.part(JobOptions).changed()
            if not (is_running and name == "job_cores")
        ]
        self.refuse(of_jobs, f"it is for --cluster {', '.join(SCHEDULERS)}")
        if self.cluster != "local":
            self.refuse(["workers"], "no cluster is started")

    def check(self) -> None:
        """Refuses a `--cluster` that is neither a known name nor an address."""
        if not self.cluster or self.cluster in ("local", *SCHEDULERS):
            return
        if not self.cluster.startswith(("tcp://", "tls://")):
            raise SvtoolError(
                f"--cluster is local, {', '.join(SCHEDULERS)} or tcp://HOST:PORT; not {self.cluster}."
            )
