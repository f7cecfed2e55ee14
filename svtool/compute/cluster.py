"""Starting a Dask cluster, on this machine or as batch jobs, or joining one that is running."""

import logging
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar

import dask
from distributed import Client, LocalCluster, Scheduler, SchedulerPlugin, Security
from distributed.deploy.spec import ProcessInterface
from distributed.utils import get_ip_interface

from svtool.compute import schedulers
from svtool.compute.dask_runner import DaskRunner
from svtool.compute.options import ClusterOptions
from svtool.compute.threads import available_cores
from svtool.errors import SvtoolError

log = logging.getLogger(__name__)

WORKER_JOB_NAME = "svtool-worker"
# In the log of a worker that could not start: Python's words, the shell's, and PBS's and LSF's.
FAILED_START = re.compile(r"Error|No such file|not found|Permission denied|job killed|Exited with")
LOG_LINES_SEARCHED = 30  # LSF ends a log with a long summary

# Dask always runs an HTTP server. With no routes and on loopback, it serves nothing to anyone.
NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
DASK_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # By default the nanny makes malloc return every freed block. See reusing_all_memory.
    "distributed.nanny.pre-spawn-environ": {"MALLOC_ARENA_MAX": 1, "OPENBLAS_THREAD_TIMEOUT": 10},
    "distributed.worker.profile.enabled": False,
}
# The same settings, for a worker that a batch job starts.
JOB_PROLOGUE = [
    "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]' DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False",
    "export MALLOC_ARENA_MAX=1 OPENBLAS_THREAD_TIMEOUT=10",
]
WORKER_FLAGS = [
    "--nthreads=1",  # one task at a time, which uses all the job's cores itself
    "--memory-limit=0",
    "--no-dashboard",
    "--dashboard-address=127.0.0.1:0",
]


def _write_credentials(folder: Path) -> tuple[Security, list[str]]:
    """Writes temporary TLS credentials, which the client, scheduler and workers all use.

    Returns:
        The security of the client and scheduler, and the flags that give a worker the same.
    """
    contents = Security.temporary().get_tls_config_for_role("worker")
    for name in ("ca_file", "cert", "key"):
        (folder / name).write_text(contents[name])
    authority = str(folder / "ca_file")
    certificate = str(folder / "cert")
    key = str(folder / "key")
    security = Security(
        require_encryption=True,
        tls_ca_file=authority,
        tls_client_cert=certificate,
        tls_client_key=key,
        tls_scheduler_cert=certificate,
        tls_scheduler_key=key,
        tls_worker_cert=certificate,
        tls_worker_key=key,
    )
    worker_flags = [
        f"--tls-ca-file={shlex.quote(authority)}",
        f"--tls-cert={shlex.quote(certificate)}",
        f"--tls-key={shlex.quote(key)}",
    ]
    return security, worker_flags


def _worker_job_class(jobqueue_job: Any, logs: Path) -> type:
    """A subclass of dask-jobqueue's job, which is submitted from `logs` and records a refusal."""

    class Job(jobqueue_job):
        refusal = ""
        starting: ClassVar[dict[str, Any]] = {}  # by name, each job whose worker is yet to join
        submit_command = schedulers.run_from(logs, jobqueue_job.submit_command)

        def __init__(self, *arguments: object, security: object = None, **settings: object) -> None:
            # The paths in `security` would go into the script unquoted. The TLS flags have them.
            super().__init__(*arguments, **settings)

        async def _submit_job(self, script: str) -> str:
            if not getattr(self, "use_stdin", False):
                return await super()._submit_job(script)
            # As dask-jobqueue submits to LSF, but for its discarding of bsub's errors.
            return await self._call([f"{self.submit_command} < {shlex.quote(script)}"], shell=True)

        async def start(self) -> None:
            Job.starting[self.name] = self
            try:
                await super().start()
            except (RuntimeError, ValueError) as error:  # Dask would log it, and wait for ever
                stderr = str(error).rpartition("stderr:")[2]
                Job.refusal = " ".join(stderr.split())[-schedulers.REFUSAL_CHARACTERS :]
                await ProcessInterface.start(self)  # Dask can close only what has started

        async def close(self) -> None:
            await super().close()
            await ProcessInterface.close(self)  # Dask asserts it of every job still referred to

    return Job


def batch_cluster(options: ClusterOptions, private: Path, logs: Path) -> Any:
    """A dask-jobqueue cluster for the batch scheduler that `--cluster` names, with no workers yet.

    Args:
        options: The batch scheduler, and what each worker's job asks of it.
        private: A folder for TLS credentials, on a file system that the nodes share.
        logs: The folder for the workers' logs.
    """
    scheduler = str(options.cluster)
    cluster_class = schedulers.cluster_class(scheduler)
    if options.interface:
        try:
            get_ip_interface(options.interface)
        except ValueError as error:
            raise SvtoolError(
                f"The workers must reach this node by --interface {options.interface}: {error}."
            ) from None
    security, tls_flags = _write_credentials(private)
    return cluster_class(
        job_cls=_worker_job_class(cluster_class.job_cls, logs),
        security=security,
        interface=options.interface,
        scheduler_options=NO_DASHBOARD,
        nanny=False,
        worker_extra_args=tls_flags + WORKER_FLAGS,
        job_script_prologue=[*JOB_PROLOGUE, schedulers.thread_limits(options.job_cores)],
        **schedulers.job_settings(scheduler, options, WORKER_JOB_NAME),
    )


class _WorkerJobs(SchedulerPlugin):
    """The jobs of a batch cluster, which are kept at a fixed number."""

    def __init__(self, cluster: Any, count: int, logs: Path) -> None:
        self.cluster = cluster
        self.count = count
        self.logs = logs
        self.earlier_logs = set(logs.iterdir())
        cluster.scheduler.add_plugin(self)

    def add_worker(self, scheduler: Scheduler, worker: str) -> None:
        """Dask calls it when a worker joins. If that one ends with an error, it is only replaced."""
        self.cluster.job_cls.starting.pop(scheduler.workers[worker].name, None)

    def submit_missing(self) -> None:
        """Submits a job for each missing worker. Raises if jobs are refused or cannot start."""
        if refusal := self.cluster.job_cls.refusal:
            raise SvtoolError(f"The scheduler refused a worker's job: {refusal}")
        self.cluster.scale(self.count)
        if self.cluster.scheduler.workers:
            return
        starting = list(self.cluster.job_cls.starting.values())
        for job_id in [job.job_id for job in starting if job.job_id]:
            for path in sorted(set(schedulers.logs_of_job(self.logs, job_id)) - self.earlier_logs):
                ending = schedulers.log_ending(path, lines=LOG_LINES_SEARCHED)
                if FAILED_START.search(ending):
                    raise SvtoolError(f"No worker is running. The end of {path}:\n{ending}")


def _join_cluster(options: ClusterOptions, stack: ExitStack) -> DaskRunner:
    try:
        client = stack.enter_context(Client(options.cluster, set_as_default=False))
    except (OSError, ValueError) as error:
        raise SvtoolError(f"No Dask scheduler answers at {options.cluster}: {error}") from error
    return DaskRunner(client, workers=0, jobs=options.jobs or options.job_cores)


def _start_local_cluster(options: ClusterOptions, stack: ExitStack) -> DaskRunner:
    cluster = LocalCluster(
        n_workers=options.workers,
        threads_per_worker=1,
        memory_limit=0,
        security=True,
        host="127.0.0.1",
        scheduler_kwargs=NO_DASHBOARD,
        silence_logs=logging.CRITICAL,
    )
    stack.enter_context(cluster)
    client = stack.enter_context(Client(cluster, set_as_default=False))
    cores = options.jobs or available_cores()
    return DaskRunner(client, options.workers, jobs=max(1, cores // options.workers))


def _start_batch_cluster(options: ClusterOptions, logs: Path, stack: ExitStack) -> DaskRunner:
    logs.mkdir(parents=True, exist_ok=True)
    private = stack.enter_context(tempfile.TemporaryDirectory(prefix=".tls-", dir=logs))
    cluster = stack.enter_context(batch_cluster(options, Path(private), logs))
    client = stack.enter_context(Client(cluster, set_as_default=False))
    log.info(
        "Submitting %d workers to %s. Their logs are in %s.", options.workers, options.cluster, logs
    )
    worker_jobs = _WorkerJobs(cluster, options.workers, logs)
    worker_jobs.submit_missing()
    return DaskRunner(
        client, options.workers, jobs=options.job_cores, while_waiting=worker_jobs.submit_missing
    )


@contextmanager
def dask_runner(options: ClusterOptions, output: Path) -> Iterator[DaskRunner]:
    """A runner on the cluster that `--cluster` names.

    A cluster that is started here admits only its own workers, and closes when the block ends.
    The logs of batch jobs go to the folder `log` beside `output`.
    """
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(DASK_SETTINGS))
        if "://" in str(options.cluster):
            yield _join_cluster(options, stack)
        elif options.cluster == "local":
            yield _start_local_cluster(options, stack)
        else:
            yield _start_batch_cluster(options, output.parent / "log", stack)
