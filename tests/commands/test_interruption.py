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
from tests.writers import WRITERS, arguments_of, make_inputs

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
        status = in_child(partial(fail_at, step, failure), "merge", vectors, output, "--force")
        if status == SUCCEEDED:  # the writer has fewer steps than this
            break
        assert status == expected
        assert output.read_bytes() == b"old"
    assert step > 10
    assert list(tmp_path.iterdir()) == [output]
    assert_array_equal(dataset(output, "vectors"), dataset(vectors, "vectors"))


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
    make_inputs(trained)
    _, written_name = WRITERS[name]
    arguments, output = arguments_of(name, trained)
    arguments.append("--force")
    svtool(name, *arguments, f"unbroken/{output}")

    written = write(tmp_path / written_name, "old")
    failures = [(partial(limit_file_size, 10), COULD_NOT_WRITE), (kill_at_first_rename, KILLED)]
    for prepare, expected in failures:
        assert in_child(prepare, name, *arguments, output) == expected
        assert written.read_bytes() == b"old"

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
