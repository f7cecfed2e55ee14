"""Forked workers give what threads give, and none outlives its command."""

import os
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal

from svtool.compute import allocator
from svtool.compute.processes import process_map
from svtool.compute.threads import using_threads
from svtool.errors import SvtoolError
from tests.support import SVTOOL, dataset, process, save, svtool, write

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux is forked"),
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),  # pytest has threads
]


@pytest.fixture
def our_process(monkeypatch):
    monkeypatch.setattr(allocator, "_is_our_process", True)
    with using_threads(3):
        yield


def is_running(pid):
    status = Path(f"/proc/{pid}/stat")
    return status.exists() and status.read_text().split()[2] != "Z"


def test_large_results_come_in_order_from_every_worker(our_process):
    results = list(process_map(lambda n: (os.getpid(), np.full(400_000, n)), range(40)))
    assert [set(values) for _, values in results] == [{n} for n in range(40)]
    workers = {pid for pid, _ in results} - {os.getpid()}
    assert len(workers) == 3 and not any(map(is_running, workers))


def test_another_program_is_never_forked():
    with using_threads(3):
        assert set(process_map(lambda _: os.getpid(), range(40))) == {os.getpid()}


def test_an_error_comes_after_the_results_before_it(our_process):
    results = []
    with pytest.raises(ZeroDivisionError):
        results.extend(process_map(lambda n: 1 // (n - 7), range(40)))
    assert len(results) == 7


def test_a_killed_worker_is_an_error(our_process):
    def work(n):
        return os.kill(os.getpid(), signal.SIGKILL) if n == 20 else n

    with pytest.raises(SvtoolError, match="worker process died"):
        list(process_map(work, range(40)))


def test_the_program_writes_the_features_and_skips_of_one_thread(synthetic_speech, tmp_path):
    for number in range(24):
        save(tmp_path / f"audio/{number}.flac", np.roll(synthetic_speech, 999 * number))
    write(tmp_path / "audio/13.flac", b"fLaC and nothing more")
    svtool("extract-mfcc", tmp_path / "audio", tmp_path / "one.h5", "--jobs", 1)
    done = process(*SVTOOL, "extract-mfcc", tmp_path / "audio", tmp_path / "two.h5", "--jobs", 2)
    assert "Skipped 13" in done.stderr
    for name in ("ids", "frames", "skipped_ids"):
        assert_array_equal(dataset(tmp_path / "one.h5", name), dataset(tmp_path / "two.h5", name))


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_the_workers_end_with_their_command(synthetic_speech, tmp_path, ending):
    wav = save(tmp_path / "speech.flac", synthetic_speech)
    (tmp_path / "data").mkdir()
    for number in range(2000):
        (tmp_path / f"data/{number}.flac").symlink_to(wav)
    command = [*SVTOOL, "extract-mfcc", tmp_path / "data", tmp_path / "out.h5", "--jobs", "2"]
    with subprocess.Popen(command) as running:
        children = Path(f"/proc/{running.pid}/task/{running.pid}/children")
        while len(workers := children.read_text().split()) < 2:
            assert running.poll() is None
            time.sleep(0.01)
        running.send_signal(ending)
    while any(map(is_running, workers)):  # the test's timeout fails it
        time.sleep(0.01)
    assert not (tmp_path / "out.h5").exists()


def test_a_system_hears_the_same_in_workers(trained, system, tmp_path):
    wavs = sorted((trained / "wav").glob("*.wav"))[:24]
    for wav in wavs:
        save(tmp_path / f"audio/{wav.stem}.flac", soundfile.read(wav)[0])
    talk = save(tmp_path / "talk.wav", np.concatenate([soundfile.read(w)[0] for w in wavs * 2]))
    for jobs, run in ((1, svtool), (2, partial(process, *SVTOOL))):
        run("extract-vectors", system, tmp_path / "audio", tmp_path / f"{jobs}.h5", "--jobs", jobs)
        run("diarise", system, talk, tmp_path / f"{jobs}.rttm", "--jobs", jobs)
    assert_allclose(*(dataset(tmp_path / f"{jobs}.h5", "vectors") for jobs in (1, 2)), atol=1e-3)
    assert (tmp_path / "1.rttm").read_text() == (tmp_path / "2.rttm").read_text() != ""
