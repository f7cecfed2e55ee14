"""A recipe on a real one-node Slurm, in folders whose names a shell would mangle."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from numpy.testing import assert_allclose

from tests.support import (
    CHECKOUT,
    SVTOOL,
    dataset,
    one_step,
    process,
    require,
    scores,
    svtool,
    write,
)

ODD = 'it\'s a "声" $HOME `x`'


@pytest.fixture
def slurm(tmp_path_factory):
    require(
        all(
            shutil.which(p, path=f"{os.environ['PATH']}:/usr/sbin") for p in ("slurmctld", "munged")
        ),
        "Slurm",
    )
    folder = tmp_path_factory.mktemp("slurm")
    with subprocess.Popen([CHECKOUT / "scripts/local-slurm", folder]) as daemons:
        while not (folder / "ready").exists():
            assert daemons.poll() is None
            time.sleep(0.1)
        yield {**os.environ, "SLURM_CONF": str(folder / "slurm.conf")}
        daemons.terminate()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return value


def running_jobs(slurm):
    return process(
        "squeue", "--noheader", "--states=RUNNING", "--format=%i", env=slurm
    ).stdout.split()


def test_a_lost_worker_is_replaced_and_the_model_is_the_same(slurm, trained, tmp_path):
    training = ["train-tvm", trained / "ubm.h5", trained / "train.h5", "--rank=6", "--iters=40"]
    training.append("--exact")
    where = ["--cluster=slurm", "--workers=1", "--interface=lo", "--job-memory=1G"]
    command = [*SVTOOL, *training, tmp_path / "slurm.h5", *where]
    with subprocess.Popen(command, env=slurm, stderr=subprocess.PIPE, text=True) as driver:
        next(line for line in driver.stderr if "iteration 2/" in line)
        driver.send_signal(signal.SIGSTOP)  # or it might finish first
        try:
            (worker,) = running_jobs(slurm)
            process("scancel", "--signal=KILL", "--full", worker, env=slurm)
            wait_until(lambda: not running_jobs(slurm))
            with (tmp_path / f"log/svtool-worker-{worker}.err").open("a") as worker_log:
                worker_log.write("CancelledError\n")  # as Dask logs if it was in a task
        finally:
            driver.send_signal(signal.SIGCONT)
        log = driver.stderr.read()
    assert driver.returncode == 0, log
    assert len(list((tmp_path / "log").glob("*.err"))) == 2
    svtool(*training, tmp_path / "local.h5")
    loadings = (dataset(tmp_path / name, "subspace/loadings") for name in ("slurm.h5", "local.h5"))
    assert_allclose(*loadings, atol=1e-3)


def test_a_shard_that_slurm_kills_shows_slurms_reason(slurm, tmp_path):
    write(tmp_path / "data/wav.scp", "slow sleep 100 |\n")
    step = one_step(tmp_path, "extract-mfcc", tmp_path / "data", tmp_path / "feats.h5")
    command = [*step, "--cmd=slurm", "--nj=1", "--allow-commands"]
    with subprocess.Popen(command, env=slurm, text=True, stderr=subprocess.PIPE) as driver:
        (job,) = wait_until(lambda: running_jobs(slurm))
        wait_until((tmp_path / "log/feats.h5.1.log").exists)
        process("scancel", job, env=slurm)
        log = driver.stderr.read()
    assert "Shard 1/1 of extract-mfcc failed" in log and "CANCELLED" in log


def test_slurm_gives_the_local_scores_and_a_rerun_does_only_what_failed(slurm, tmp_path):
    conf, work = tmp_path / ODD / "conf", tmp_path / ODD / "on slurm"
    write(conf / "voices.conf", "--speakers=18\n--utterances=6\n--seconds=2\n")
    write(conf / "ubm.conf", "--components=4\n")
    write(conf / "tvm.conf", "--rank=8\n--iters=2\n")
    write(conf / "cluster.conf", "--queue=main\n--job-memory=1G\n--interface=lo\n")
    recipe = [*SVTOOL, "recipe", "demo", "--systems", "ivector-plda", "--conf", conf]
    process(*recipe, tmp_path / ODD / "local")
    on_slurm = [*recipe, "--cmd", "slurm", "--nj", 3, work]

    # A recording that is unreadable for a while, as on a failing disk, makes one shard fail.
    process(*on_slurm, "--stop-stage", 0, env=slurm)
    write(conf / "mfcc.conf", "--max-skipped=0\n")
    victim = work / "data/wav/voice09-00.wav"
    audio, stat = victim.read_bytes(), victim.stat()
    write(victim, b"JUNK" + audio[4:])
    os.utime(victim, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    failed = process(*on_slurm, env=slurm, check=False)
    assert failed.returncode and "Shard 2/3 of extract-mfcc failed in job" in failed.stderr, (
        failed.stderr
    )
    assert "voice09-00" in failed.stderr.split("feats.train.h5.2.log")[1]

    write(victim, audio)
    os.utime(victim, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    log = process(*on_slurm, env=slurm).stderr
    assert "Submitting shards 2 of 3" in log and "Submitting 3 workers" in log
    assert len(list((work / "feats/train.h5").iterdir())) == 3
    assert_allclose(
        *(scores(w / "ivector-plda/eval.scores") for w in (work, work.with_name("local"))),
        rtol=1e-3,
        atol=1e-3,
    )
    assert "Submitting" not in process(*on_slurm, env=slurm).stderr
