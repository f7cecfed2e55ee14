"""A kill or a full disk leaves the old output or the new one, and a rerun gives the right result."""

import errno
import os
import resource
import shutil
import signal
import sys
from itertools import count

import pytest
from numpy.testing import assert_array_equal

from svtool.archives import hdf5
from svtool.commands.declaration import all_commands
from tests.support import CHECKOUT, attempt, dataset, process, svtool, write

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def in_child(prepare, *command):
    """Runs a command in a forked process. 1 means a clean error about writing; -9, the kill."""
    if not (child := os.fork()):
        status = 99
        try:
            prepare()
            status, _, error = attempt(*command)
            status = 98 if status and "Error: Cannot write" not in error else status
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def kill(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def disk_full(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def limit_file_size(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def failing_at(step, failure):
    """Fails the writer's so-manyth write, flush or rename. A full disk takes no more bytes."""
    calls = count()

    def watched(function, fail):
        def call(*arguments):
            if next(calls) == step:
                fail()
            return function(*arguments)

        return call

    hdf5._Sink.write = watched(
        hdf5._Sink.write, kill if failure is kill else lambda: limit_file_size(0)
    )
    os.fsync, os.replace = watched(os.fsync, failure), watched(os.replace, failure)


@pytest.mark.parametrize(("failure", "status"), [(kill, -9), (disk_full, 1)])
def test_at_each_write_flush_and_rename_of_the_writer(trained, tmp_path, failure, status):
    out = write(tmp_path / "out.h5", "old")
    command = "merge", trained / "eval.ivector.h5", out
    for step in count():
        if not (found := in_child(lambda step=step: failing_at(step, failure), *command)):
            break
        assert found == status and out.read_bytes() == b"old"
    assert step > 10 and list(tmp_path.iterdir()) == [out]
    assert_array_equal(dataset(out, "vectors"), dataset(trained / "eval.ivector.h5", "vectors"))


SWEEP = "".join(
    f"gsv-plda-beta1\teval\t{metric}\t{value}\n" for metric, value in (("eer", 0.1), ("trials", 9))
)
# Each command's inputs and options, and the output. A word that names a file of `trained` stands for it.
WRITERS = {
    "train": ("train --augment=1 --rank=4 --components=2", "out.h5"),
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


@pytest.mark.parametrize("name", WRITERS)
def test_once_in_every_command_that_writes(trained, system, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "results.tsv", SWEEP)
    write(tmp_path / "index", "a b results.tsv\n")
    svtool("train-calibration", trained / "scores", trained / "eval/trials", "calibration.h5")
    words, output = WRITERS[name]
    command = [name, *(trained / w if (trained / w).exists() else w for w in words.split())]
    svtool(*command, "unbroken/" + output.split("/")[0])
    command.append(output.split("/")[0])
    old = None if name == "enrol" else write(tmp_path / output, "old")
    for prepare, status in (
        (lambda: limit_file_size(10), 1),
        (lambda: setattr(os, "replace", kill), -9),
    ):
        assert in_child(prepare, *command) == status
        assert old.read_bytes() == b"old" if old else not (tmp_path / output).exists()
    svtool(*command)
    found, expected = (
        svtool("info", path, "--json")["fingerprint"]
        if output.endswith(".h5")
        else path.read_bytes().replace(b"unbroken/", b"")
        for path in (tmp_path / output, tmp_path / "unbroken" / output)
    )
    assert found == expected and not list(tmp_path.rglob("*.partial"))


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
    assert (
        "Compiling"
        in process(sys.executable, "-m", "svtool", *command, cwd=tmp_path, env=environment).stderr
    )
    assert len(dataset(tmp_path / "out.h5", "ids")) == 48
