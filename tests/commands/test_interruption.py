"""A kill or a full disk leaves the old output or the new one, and a rerun gives the right result."""

import errno
import os
import resource
import shutil
import signal
import sys
from functools import partial
from itertools import count

import pytest
from numpy.testing import assert_array_equal

from svtool.archives import hdf5
from svtool.commands.declaration import all_commands
from tests.support import CHECKOUT, attempt, dataset, process, svtool, write

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

# How a forked command can end.
SUCCEEDED = 0
COULD_NOT_WRITE = 1
KILLED = -signal.SIGKILL
OTHER_ERROR = 98
CRASHED = 99


def in_child(prepare, *command):
    """Calls `prepare` and then runs a command, in a forked process. Returns how it ended."""
    child = os.fork()
    if child == 0:
        status = CRASHED
        try:
            prepare()
            status, _, error = attempt(*command)
            if status != SUCCEEDED and "Error: Cannot write" not in error:
                status = OTHER_ERROR
        finally:
            os._exit(status)
    _, wait_status = os.waitpid(child, 0)
    return os.waitstatus_to_exitcode(wait_status)


def kill(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def disk_full(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def limit_file_size(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def kill_at_first_rename():
    os.replace = kill


def fail_at(step, failure):
    """Makes the writer's so-manyth write, flush or rename fail, by `kill` or by `disk_full`."""
    calls = count()

    def watched(function, fail):
        def call(*arguments):
            if next(calls) == step:
                fail()
            return function(*arguments)

        return call

    # The sink must meet a full disk in its own write, so the system is made to refuse the bytes.
    fail_write = kill if failure is kill else partial(limit_file_size, 0)
    hdf5._Sink.write = watched(hdf5._Sink.write, fail_write)
    os.fsync = watched(os.fsync, failure)
    os.replace = watched(os.replace, failure)


@pytest.mark.parametrize(("failure", "expected"), [(kill, KILLED), (disk_full, COULD_NOT_WRITE)])
def test_at_each_write_flush_and_rename_of_the_writer(trained, tmp_path, failure, expected):
    vectors = trained / "eval.ivector.h5"
    output = write(tmp_path / "out.h5", "old")
    for step in count():
        status = in_child(partial(fail_at, step, failure), "merge", vectors, output)
        if status == SUCCEEDED:  # the writer has fewer steps than this
            break
        assert status == expected
        assert output.read_bytes() == b"old"
    assert step > 10
    assert list(tmp_path.iterdir()) == [output]
    assert_array_equal(dataset(output, "vectors"), dataset(vectors, "vectors"))


SWEEP_RESULTS = "gsv-plda-beta1\teval\teer\t0.1\ngsv-plda-beta1\teval\ttrials\t9\n"
# Each command's inputs and options, and a file that it writes. A word that names a file of
# `trained` stands for that file. Where the written file is in a folder, the output is the folder.
WRITERS = {
    "train": ("train --augment=1 --rank=4 --components=2", "out.h5"),
    "copy-plan": ("", "new.toml"),
    "adapt": ("system/system.h5 eval", "out.h5"),
    "enrol": ("system/system.h5 wav/voice02-00.wav --speaker=a", "new.h5"),
    "extract-mfcc": ("eval", "out.h5"),
    "train-ubm": ("eval.h5 --components=2", "out.h5"),
    "extract-stats": ("ubm.h5 eval.h5", "out.h5"),
    "train-tvm": ("ubm.h5 eval.h5 --rank=3", "out.h5"),
    "train-mfa": ("ubm.h5 eval.h5 --rank=2", "out.h5"),
    "train-relevance": ("ubm.h5 eval.h5", "out.h5"),
    "train-jfa": ("ubm.h5 eval.h5 --voices=2 --channels=2", "out.h5"),
    "extract-vectors": ("tvm.h5 eval.h5", "out.h5"),
    "join-vectors": ("eval.ivector.h5 eval.ivector.h5", "out.h5"),
    "train-plda": ("eval.ivector.h5", "out.h5"),
    "adapt-plda": ("plda.h5 eval.ivector.h5", "out.h5"),
    "train-cosine": ("eval.ivector.h5", "out.h5"),
    "train-svm": ("eval.ivector.h5", "out.h5"),
    "score": ("eval.ivector.h5 eval/trials", "out"),
    "classify": ("plda.h5 eval.ivector.h5 --enrol train.ivector.h5", "out"),
    "train-calibration": ("scores eval/trials", "out.h5"),
    "calibrate": ("calibration.h5 scores", "out"),
    "report": ("scores eval/trials --bootstrap=0", "out.html"),
    "plot-det": ("scores eval/trials", "out.png"),
    "tabulate": ("index", "out"),
    "summarise": ("results.tsv", "out"),
    "plot-study": ("results.tsv", "out/plda.png"),
    "prepare": ("folder wav", "out/wav.scp"),
    "subset-data": ("eval --speakers=2", "out/wav.scp"),
    "combine-data": ("eval train", "out/wav.scp"),
    "make-trials": ("eval", "out"),
    "make-voices": ("--speakers=6 --utterances=4 --seconds=0.5", "out/wav/voice00-00.wav"),
    "merge": ("eval.h5", "out.h5"),
    "convert": ("eval.ivector.h5", "out.scp"),
}


def test_every_command_that_writes_is_listed():
    assert WRITERS.keys() == {command.name for command in all_commands() if command.output}


def content_of(path):
    """What two runs must agree in. A list may hold the path of the folder that it was written to."""
    if path.suffix == ".h5":
        return svtool("info", path, "--json")["fingerprint"]
    return path.read_bytes().replace(b"unbroken/", b"")


@pytest.mark.parametrize("name", WRITERS)
def test_once_in_every_command_that_writes(trained, system, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "results.tsv", SWEEP_RESULTS)
    write(tmp_path / "index", "a b results.tsv\n")
    svtool("train-calibration", trained / "scores", trained / "eval/trials", "calibration.h5")
    words, written_name = WRITERS[name]
    arguments = [trained / word if (trained / word).exists() else word for word in words.split()]
    output = written_name.split("/")[0]
    svtool(name, *arguments, f"unbroken/{output}")

    written = tmp_path / written_name
    # enrol would read it, as the gallery to add to, and copy-plan would refuse to replace it.
    has_old_output = name not in ("enrol", "copy-plan")
    if has_old_output:
        write(written, "old")
    failures = [(partial(limit_file_size, 10), COULD_NOT_WRITE), (kill_at_first_rename, KILLED)]
    for prepare, expected in failures:
        assert in_child(prepare, name, *arguments, output) == expected
        if has_old_output:
            assert written.read_bytes() == b"old"
        else:
            assert not written.exists()

    svtool(name, *arguments, output)
    assert content_of(written) == content_of(tmp_path / "unbroken" / written_name)
    assert not list(tmp_path.rglob("*.partial"))


def test_an_installation_with_nowhere_to_write_works(trained, tmp_path):
    """Root may write anywhere, so a file stands where each folder for compiled code would go."""
    shutil.copytree(
        CHECKOUT / "svtool", tmp_path / "svtool", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in list(tmp_path.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    environment = {
        **os.environ,
        "HOME": os.devnull,
        "XDG_CACHE_HOME": os.devnull,
        "NUMBA_CACHE_DIR": "",
    }
    command = "extract-vectors", trained / "ubm.h5", trained / "eval.h5", tmp_path / "out.h5"
    finished = process(sys.executable, "-m", "svtool", *command, cwd=tmp_path, env=environment)
    assert "Compiling" in finished.stderr
    assert len(dataset(tmp_path / "out.h5", "ids")) == 48
