"""Dask on this machine: local clusters that the tests start, on loopback."""

import os
import re
import shlex
import signal
import subprocess
import urllib.error
import urllib.request
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

from svtool.compute import schedulers
from svtool.compute.cluster import NO_DASHBOARD, batch_cluster, dask_runner
from svtool.compute.job_arrays import array_script
from svtool.pipeline.options import Training
from tests.support import CHECKOUT, SVTOOL, dataset, process, refusal, svtool, write

TRAININGS = [
    (["train-ubm", "--components", 4], "means"),
    (["train-tvm", "--rank", 5, "--evector"], "subspace/loadings"),
    (["train-mfa", "--rank", 2], "loadings"),
    (["train-relevance"], "diagonal/loadings"),
    (["train-jfa", "--voices", 4, "--channels", 3], "channels/loadings"),
]


@pytest.fixture(scope="module")
def address():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", scheduler_kwargs=NO_DASHBOARD
    ) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize(
    ("command", "result"), TRAININGS, ids=[command[0] for command, _ in TRAININGS]
)
def test_a_running_scheduler_gives_the_local_model(trained, tmp_path, address, command, result):
    arguments = [*command, "--memory", "60K"]
    if command[0] != "train-ubm":
        arguments.append(trained / "ubm.h5")
    arguments.append(trained / "train.h5")
    svtool(*arguments, tmp_path / "local.h5")
    svtool(*arguments, tmp_path / "dask.h5", "--cluster", address)
    assert_allclose(
        dataset(tmp_path / "dask.h5", result), dataset(tmp_path / "local.h5", result), atol=1e-4
    )


@dataclass
class DiesOnce:
    """An accumulator that kills the first worker to reach block 7."""

    mark: Path

    def accumulate(self, block, into):
        if block == 7 and not self.mark.exists():
            self.mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        into.add(total=block)


def test_a_started_cluster_is_private_and_outlives_a_killed_worker(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT))
    with dask_runner(Training(cluster="local"), tmp_path / "model.h5") as runner:
        sums = runner.reduce(
            DiesOnce(tmp_path / "died"), [partial(int, n) for n in range(10)], "test"
        )
        assert (tmp_path / "died").exists() and sums["total"] == 45

        scheduler = runner.client.cluster.scheduler
        assert scheduler.address.startswith("tls://127.0.0.1")
        with pytest.raises((OSError, TypeError)):
            Client(scheduler.address, security=True, timeout=2, set_as_default=False)
        assert scheduler.http_server.address == "127.0.0.1"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for page in ("status", "health", "json/identity.json"):
            with pytest.raises(urllib.error.HTTPError, match="404"):
                direct.open(f"http://127.0.0.1:{scheduler.http_server.port}/{page}")


@pytest.mark.parametrize(
    ("how", "where"), [(signal.SIGKILL, []), (signal.SIGTERM, ["--cluster", "local"])]
)
def test_a_killed_driver_resumes_and_ends_at_the_same_model(trained, tmp_path, how, where):
    arguments = [
        "train-tvm",
        trained / "ubm.h5",
        trained / "train.h5",
        "--rank",
        "6",
        "--iters",
        "60",
        "--exact",
    ]
    old_model = (trained / "tvm.h5").read_bytes()
    old = write(tmp_path / "tvm.h5", old_model)
    with subprocess.Popen(
        [*SVTOOL, *arguments, old, *where], stderr=subprocess.PIPE, text=True
    ) as driver:
        next(line for line in driver.stderr if "iteration 3/" in line)
        driver.send_signal(how)
        assert "Traceback" not in driver.stderr.read()
    assert driver.returncode and old.read_bytes() == old_model
    log = svtool(*arguments, old)
    resumed_after = int(re.search(r"resuming after iteration (\d+)", log)[1])
    assert 3 <= resumed_after < 60
    assert "iteration 3/" not in log
    svtool(*arguments, tmp_path / "unbroken.h5")
    assert_array_equal(
        dataset(old, "subspace/loadings"), dataset(tmp_path / "unbroken.h5", "subspace/loadings")
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["tvm.h5", "unbroken.h5"]


@pytest.fixture
def fake_schedulers(tmp_path, monkeypatch):
    for program in ("sbatch", "qsub", "bsub", "lsid"):
        write(
            tmp_path / "bin" / program, "#!/bin/sh\necho 'no queue 10.1' >&2; echo 10.1; exit 1\n"
        ).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("name", "directives"),
    [
        (
            "slurm",
            [
                "#SBATCH -p long",
                "#SBATCH --cpus-per-task=4",
                "#SBATCH --mem=8G",
                "#SBATCH -t 01:30:00",
            ],
        ),
        (
            "sge",
            [
                "#$ -q long",
                "#$ -pe smp 4",
                "#$ -l h_vmem=2048M",
                "#$ -l h_rt=01:30:00",
                "#$ -S /bin/bash",
            ],
        ),
        (
            "pbs",
            ["#PBS -q long", "#PBS -l select=1:ncpus=4:mem=8192MB", "#PBS -l walltime=01:30:00"],
        ),
        ("lsf", ["#BSUB -q long", "#BSUB -n 4", "#BSUB -W 01:30"]),
    ],
)
def test_job_scripts_ask_for_the_resources_and_quote_their_paths(
    tmp_path, fake_schedulers, name, directives
):
    options = Training(
        cluster=name,
        queue="long",
        job_cores=4,
        job_memory="8G",
        job_time="01:30:00",
        interface="lo",
    )
    odd = tmp_path / 'it\'s $HOME "声"'
    odd.mkdir()
    with batch_cluster(options, odd, odd) as cluster:
        script = cluster.job_script()
    assert set(directives) <= set(script.splitlines())
    words = process(
        "bash", "-c", "printf '%s\\n' " + script.strip().splitlines()[-1]
    ).stdout.splitlines()
    assert f"--tls-key={odd}/key" in words and any(word.startswith("tls://") for word in words)
    if variable := schedulers.SCHEDULERS[name].task_variable:
        array = array_script(
            name, "test", {odd / f"{k}.log": ["echo", k, str(odd)] for k in "ab"}, options
        )
        process("bash", "-c", array, env={**os.environ, variable: "2"})
        assert set(directives) <= set(array.splitlines())
        command, printed = (odd / "b.log").read_text().splitlines()
        assert shlex.split(command) == ["echo", "b", str(odd)] and printed == f"b {odd}"


def test_a_refused_job_is_an_error_not_a_wait(trained, tmp_path, fake_schedulers):
    arguments = "train-ubm", trained / "train.h5", tmp_path / "ubm.h5"
    assert "no queue" in refusal(*arguments, "--cluster", "slurm", "--interface", "lo")
    assert "--cluster is local" in refusal(*arguments, "--cluster", "condor")
