"""What goes wrong on clusters, with small scripts in place of the schedulers' programs."""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest

from svtool.backend.calibration import train_calibration
from svtool.cli import sharded_step
from svtool.compute import memory
from svtool.compute.cluster import batch_cluster
from svtool.compute.job_arrays import array_script
from svtool.pipeline.options import Training
from tests.support import one_step, process, refusal, write


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Puts shell scripts on PATH, by name."""
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    def install(**scripts):
        for name, script in {"qdel": "", "bkill": "", "lsid": "echo LSF 10.1", **scripts}.items():
            write(tmp_path / "bin" / name, f"#!/bin/bash\n{script}\n").chmod(0o755)

    return install


def test_a_job_keeps_openblas_to_its_own_cores(programs, tmp_path):
    programs(qsub="")
    options = Training(cluster="sge", job_cores=3, interface="lo")
    task = {tmp_path / "log": ["printenv", "OPENBLAS_NUM_THREADS"]}
    process("bash", "-c", array_script("sge", "test", task, options))
    assert (tmp_path / "log").read_text() == "printenv OPENBLAS_NUM_THREADS\n3\n"
    with batch_cluster(options, tmp_path, tmp_path) as cluster:
        assert "OPENBLAS_NUM_THREADS=3" in cluster.job_script()


@pytest.mark.parametrize(
    ("scheduler", "scripts", "reason"),
    [
        (
            "pbs",
            {"qsub": "echo 'ImportError: dask' > 41.server.ER; echo 41.server"},
            "ImportError: dask",
        ),
        (
            "lsf",
            {"bsub": "echo 'python: not found' > LSFCluster-0-42.err; echo 'Job <42>'"},
            "python: not found",
        ),
        (
            "sge",
            {"qsub": "echo 'MemoryError' > svtool-worker.e43; echo 'Your job 43'"},
            "MemoryError",
        ),
        ("lsf", {"bsub": "echo 'long: No such queue' >&2; exit 255"}, "No such queue"),
    ],
)
def test_workers_that_cannot_start_end_the_wait_with_their_reason(
    trained, tmp_path, programs, scheduler, scripts, reason
):
    programs(**scripts)
    where = ["--cluster", scheduler, "--interface=lo", "--workers=1"]
    assert reason in refusal("train-ubm", trained / "train.h5", tmp_path / "ubm.h5", *where)


def test_an_interface_that_this_node_lacks_is_named(trained, tmp_path, programs):
    programs(qsub="")
    where = ["--cluster=sge", "--interface=ib7"]
    assert "--interface ib7" in refusal(
        "train-ubm", trained / "train.h5", tmp_path / "ubm.h5", *where
    )


def extraction(trained, tmp_path):
    return one_step(tmp_path, "extract-mfcc", trained / "eval", tmp_path / "feats.h5")


@pytest.mark.parametrize(
    ("scheduler", "job_id", "log_name"),
    [("pbs", "7[].server", "7[$task].server.ER"), ("sge", "7.1-2:1", "svtool.e7.$task")],
)
def test_a_killed_shard_shows_the_schedulers_log(
    trained, tmp_path, programs, scheduler, job_id, log_name
):
    programs(
        qsub=f'echo "{job_id}"; for task in 1 2; do '
        f'echo "task $task: mem exceeded" > "{log_name}"; done; exit 1'
    )
    steps = process(*extraction(trained, tmp_path), "--cmd", scheduler, check=False)
    assert "task 1: mem exceeded" in steps.stderr and "task 2" not in steps.stderr


def test_a_part_that_shows_late_as_over_nfs_is_waited_for(tmp_path):
    late = threading.Timer(3 * sharded_step.RETRY_SECONDS, (tmp_path / "part-1.h5").touch)
    late.start()
    assert sharded_step._wait_for(tmp_path, {"part-1.h5"}, were_written=True) == set()
    assert sharded_step._wait_for(tmp_path, {"part-2.h5"}, were_written=False) == {"part-2.h5"}


def test_ctrl_c_on_sge_cancels_the_job_whose_id_qsub_has_not_yet_printed(
    trained, tmp_path, programs
):
    programs(
        qsub=f"sed -n 's/^#\\$ -N //p' \"${{@: -1}}\" > {tmp_path}/submitted; exec sleep 100",
        qdel=f'echo "$1" > {tmp_path}/cancelled',
    )
    with subprocess.Popen([*extraction(trained, tmp_path), "--cmd=sge"]) as driver:
        while not (tmp_path / "submitted").exists() or not (tmp_path / "submitted").read_text():
            assert driver.poll() is None
            time.sleep(0.05)
        driver.send_signal(signal.SIGTERM)
    assert (tmp_path / "cancelled").read_text() == (tmp_path / "submitted").read_text()


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        (
            "0::/slurm/job_7/step_0\n",
            {"slurm/job_7/memory.max": 1234, "slurm/job_7/step_0/memory.max": "max"},
        ),
        ("3:cpu:/\n2:memory:/slurm/job_7\n", {"memory/slurm/job_7/memory.limit_in_bytes": 1234}),
        ("2:memory:/docker/unseen\n", {"memory/memory.limit_in_bytes": 1234}),
    ],
)
def test_the_memory_limit_of_a_nested_control_group(tmp_path, monkeypatch, groups, limits):
    for name, limit in limits.items():
        write(tmp_path / name, f"{limit}\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", write(tmp_path / "own", groups))
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    assert memory.usable_bytes() == 1234


def test_calibration_warns_of_nothing_and_finds_the_true_ratios():
    targets = np.arange(40_000) % 2 == 0
    scores = np.random.default_rng(0).normal(np.where(targets, 1, -1))[:, None]
    with warnings.catch_warnings(action="error"):
        calibration = train_calibration(scores, targets)
    assert calibration.weights[0] == pytest.approx([0, 2], abs=0.05)


CALLING_PROGRAM = """
import ctypes, sys
from unittest import mock
import svtool.api, svtool.cli.main
svtool.api.train_ubm(*sys.argv[1:], svtool.api.UbmOptions(components=1))  # loads the libraries
with mock.patch("svtool.compute.allocator.ctypes") as watched:
    svtool.api.train_ubm(*sys.argv[1:], svtool.api.UbmOptions(components=2))
    print(watched.CDLL().mallopt.called)
    sys.argv[1:] = ["train-ubm", *sys.argv[1:], "--components=2"]
    try:
        svtool.cli.main.main()
    finally:
        print(watched.CDLL().mallopt.called)
"""


def test_only_svtools_own_process_has_its_allocator_changed(trained, tmp_path):
    printed = process(
        sys.executable, "-c", CALLING_PROGRAM, trained / "eval.h5", tmp_path / "ubm.h5"
    )
    assert printed.stdout.split() == ["False", "True"]
