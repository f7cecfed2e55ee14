"""Map-reduce on Dask: a cluster that svtool starts, or the scheduler of a running one."""

import logging
import re
import shlex
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import dask
import numpy as np
from distributed import Client, KilledWorker, LocalCluster, Security
from distributed.deploy.spec import ProcessInterface

from svtool.compute import schedulers
from svtool.compute.memory import reusing_all_memory
from svtool.compute.options import ClusterOptions
from svtool.compute.runner import Block, LocalRunner
from svtool.compute.sums import Accumulator, Sums
from svtool.compute.threads import available_cores, using_threads
from svtool.errors import SvtoolError

log = logging.getLogger(__name__)

# Dask always runs an HTTP server. With no routes and on loopback, it serves nothing to anyone.
NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # By default the nanny makes malloc return every freed block. See reusing_all_memory.
    "distributed.nanny.pre-spawn-environ": {"MALLOC_ARENA_MAX": 1, "OPENBLAS_THREAD_TIMEOUT": 10},
    "distributed.worker.profile.enabled": False,
}
JOB_PROLOGUE = [
    "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]' DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED=False",
    "export MALLOC_ARENA_MAX=1 OPENBLAS_THREAD_TIMEOUT=10",
]


def _on_worker(jobs: int, task: Callable[..., Sums], *arguments: Any) -> Sums:
    with using_threads(jobs), reusing_all_memory():
        return task(*arguments)


def _share(blocks: Sequence[Block], accumulator: Accumulator) -> Sums:
    return LocalRunner().reduce(accumulator, blocks, "")


def _added(first: Sums, second: Sums) -> Sums:
    """Not in place: after a worker's death, Dask may use either input again."""
    total = Sums()
    total += first
    total += second
    return total


@dataclass(frozen=True)
class _Parcel:
    """Keeps Dask from looking for tasks inside what it carries, and from splitting it up."""

    content: Any

    def open(self) -> Any:
        return self.content


@dataclass
class DaskRunner:
    client: Client
    workers: int  # 0 for a cluster of someone else's, whose size may change
    jobs: int  # threads of a task
    keep_up: Callable[[], None] = lambda: None

    def _submit(
        self, function: Callable[..., Any], *arguments: Any, worker: str | None = None
    ) -> Any:
        preference: dict[str, Any] = (
            {"workers": [worker], "allow_other_workers": True} if worker else {}
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, pure=False, **preference)

    def _total(self, futures: list[Any], label: str) -> Sums:
        """Adds in pairs, on the workers, so that only one sum comes back."""
        while len(futures) > 1:
            pairs = zip(futures[::2], futures[1::2], strict=False)
            futures = [self._submit(_added, *pair) for pair in pairs] + futures[
                len(futures) // 2 * 2 :
            ]
        try:
            while futures:
                try:
                    return futures[0].result(timeout=2)
                except TimeoutError:
                    self.keep_up()
            return Sums()
        except KilledWorker as error:
            raise SvtoolError(
                f"Workers keep dying in {label}. Raise --job-memory or --job-time, and rerun to resume."
            ) from error

    def reduce(self, accumulator: Accumulator, blocks: Sequence[Block], label: str) -> Sums:
        # As a task's result the model reaches each worker once. Unlike scattered data, it can be
        # made again if the workers that held it die.
        model = self._submit(_Parcel(accumulator).open)
        # Left to itself, Dask queues several shares on the worker that has the model.
        slots: list[str | None] = [
            w for w, threads in self.client.nthreads().items() for _ in range(threads)
        ]
        slots += [None] * (max(self.workers, 1) - len(slots))
        shares = min(len(blocks), len(slots))
        edges = np.linspace(0, len(blocks), shares + 1).round().astype(int)
        tasks = [partial(_on_worker, self.jobs, _share, blocks[a:b]) for a, b in pairwise(edges)]
        return self._total(
            [self._submit(t, model, worker=w) for t, w in zip(tasks, slots, strict=False)], label
        )

    def run(self, tasks: Sequence[Callable[[], Sums]], label: str) -> Sums:
        return self._total(
            [self._submit(partial(_on_worker, self.jobs, task)) for task in tasks], label
        )


def _credentials(folder: Path) -> tuple[Security, list[str]]:
    """Temporary TLS credentials as files in a private folder, and the worker's options for them."""
    made = Security.temporary().get_tls_config_for_role("worker")
    files = {name: folder / name for name in ("ca_file", "cert", "key")}
    for name, path in files.items():
        path.write_text(made[name])
    roles = {
        f"tls_{role}_{n}": str(files[n])
        for role in ("client", "scheduler", "worker")
        for n in ("cert", "key")
    }
    flags = [
        f"--tls-{name.replace('_', '-')}={shlex.quote(str(path))}" for name, path in files.items()
    ]
    return Security(require_encryption=True, tls_ca_file=str(files["ca_file"]), **roles), flags


def batch_cluster(options: ClusterOptions, private: Path, logs: Path) -> Any:
    """A scheduler with no workers yet. `private` must be on a file system that the nodes share."""
    name = str(options.cluster)
    kind, (security, flags) = schedulers.cluster_class(name), _credentials(private)

    class Job(kind.job_cls):  # type: ignore[name-defined]
        refusal = ""
        submit_command = schedulers.run_from(logs, kind.job_cls.submit_command)

        def __init__(self, *arguments: Any, security: Any = None, **settings: Any) -> None:
            """Drops `security`, whose paths would go into the script unquoted; `flags` has them."""
            super().__init__(*arguments, **settings)

        async def start(self) -> None:
            """Dask would only log a refusal, and wait for ever."""
            try:
                await super().start()
            except (RuntimeError, ValueError) as error:
                Job.refusal = " ".join(str(error).rpartition("stderr:")[2].split())[-300:]
                await ProcessInterface.start(self)  # Dask can close only what has started

    # One task at a time, which uses all the job's cores itself.
    flags += [
        "--nthreads=1",
        "--memory-limit=0",
        "--no-dashboard",
        "--dashboard-address=127.0.0.1:0",
    ]
    return kind(
        job_cls=Job,
        security=security,
        interface=options.interface,
        scheduler_options=NO_DASHBOARD,
        nanny=False,
        worker_extra_args=flags,
        job_script_prologue=JOB_PROLOGUE,
        **schedulers.job_settings(name, options, "svtool-worker"),
    )


class _Jobs:
    """Keeps a batch cluster at its size, by submitting a new job for each worker that is lost."""

    def __init__(self, cluster: Any, size: int, logs: Path) -> None:
        self.cluster, self.size, self.logs = cluster, size, logs
        self.old_logs = set(logs.iterdir())

    def __call__(self) -> None:
        if refusal := self.cluster.job_cls.refusal:
            raise SvtoolError(f"The scheduler refused a worker's job: {refusal}")
        self.cluster.scale(self.size)
        if not self.cluster.scheduler.workers:
            for path in set(self.logs.glob("svtool-worker*")) - self.old_logs:
                if re.search(r"Error|No such file", ending := schedulers.log_ending(path)):
                    raise SvtoolError(f"No worker is running. The end of {path}:\n{ending}")


@contextmanager
def dask_runner(options: ClusterOptions, output: Path) -> Iterator[DaskRunner]:
    """Logs go to `log` beside the output. A scheduler started here takes only its own workers."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(SETTINGS))
        if "://" in str(options.cluster):
            try:
                client = stack.enter_context(Client(options.cluster, set_as_default=False))
            except (OSError, ValueError) as error:
                raise SvtoolError(
                    f"No Dask scheduler answers at {options.cluster}: {error}"
                ) from error
            yield DaskRunner(client, 0, options.jobs or options.job_cores)
        elif options.cluster == "local":
            cluster = LocalCluster(
                n_workers=options.workers,
                threads_per_worker=1,
                memory_limit=0,
                security=True,
                host="127.0.0.1",
                scheduler_kwargs=NO_DASHBOARD,
                silence_logs=logging.CRITICAL,
            )
            client = stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))
            yield DaskRunner(
                client,
                options.workers,
                max(1, (options.jobs or available_cores()) // options.workers),
            )
        else:
            (logs := output.parent / "log").mkdir(parents=True, exist_ok=True)
            private = stack.enter_context(tempfile.TemporaryDirectory(prefix=".tls-", dir=logs))
            cluster = stack.enter_context(batch_cluster(options, Path(private), logs))
            client = stack.enter_context(Client(cluster, set_as_default=False))
            log.info(
                "Submitting %d workers to %s. Their logs are in %s.",
                options.workers,
                options.cluster,
                logs,
            )
            (keep_up := _Jobs(cluster, options.workers, logs))()
            yield DaskRunner(client, options.workers, options.job_cores, keep_up)
