import os
import shlex
import sys

import click
import pytest

from svtool.cli.main import svtool as group
from svtool.cli.runners import RUNNERS
from svtool.commands import NAMES
from tests.support import process, refusal, svtool, write


@pytest.mark.parametrize("name", [*NAMES, *RUNNERS])
def test_help_has_an_example(name):
    assert f"svtool {name} " in svtool(name, "--help").split("Example:")[1]
    assert name in svtool("--help")


@pytest.mark.parametrize("name", NAMES)
def test_the_example_parses(name):
    command = group.get_command(click.Context(group), name)
    arguments, _ = command.call(command.parse(shlex.split(command.declared.example)))
    assert len(arguments) == len(command.declared.arguments)


def test_help_imports_no_library():
    code = f"""
import sys
from svtool.cli.main import run
run(["--help"])
for name in {NAMES}:
    run([name, "--help"])
print(*sys.modules)"""
    assert not {"numpy", "h5py", "numba"} & set(process(sys.executable, "-c", code).stdout.split())


def test_the_command_line_overrides_later_files_which_override_earlier_ones(trained, tmp_path):
    first = write(tmp_path / "a.conf", "--iters=2\n--rank=3\n--length-norm=false\n--lda-dim=5\n")
    second = write(
        tmp_path / "b.conf",
        '\ufeff# sizes\r\n\r\n--rank = "4"  # why\r\n--lda_dim 6\r\n--no-centre\r\n',
    )
    configs = ["--config", first, "--config", second]
    svtool("train-plda", trained / "train.ivector.h5", tmp_path / "m.h5", "--lda-dim=7", *configs)
    used = svtool("info", tmp_path / "m.h5", "--json")["options"]
    expected = {"iters": 2, "rank": 4, "lda_dim": 7, "length_norm": False, "centre": False}
    assert {name: used[name] for name in expected} == expected


@pytest.mark.parametrize("line", ["--ranks=3", "--rank=three", "--centre=maybe", "= 3", "--rank"])
def test_a_bad_line_of_an_option_file_is_named(tmp_path, line):
    conf = write(tmp_path / "a.conf", f"--iters=2\n{line}\n")
    assert "a.conf, line 2" in refusal("train-plda", "in.h5", tmp_path / "m.h5", "--config", conf)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["train-ubm", "a.h5"], "UBM.h5"),
        (["train-ubm", "a.h5", "b.h5"], "a.h5 does not exist"),
        (["train-ubm", "a.h5", "b.h5", "--components", 0], "--components must be at least 1"),
        (["train-ubm", "a.h5", "b.h5", "--components", 10**6], "--components can be at most"),
        (["train-ubm", "a.h5", "b.h5", "--prune", "nan"], "--prune"),
        (["train-ubm", "a.h5", "./a.h5"], "also an input"),
        (["train-umb"], "train-umb"),
    ],
)
def test_errors_are_short_and_name_the_cause(arguments, named):
    assert named in refusal(*arguments)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("train-u", "train-ubm"),
        ("train-ubm --comp", "--components"),
        ("extract-mfcc --cmn sl", "sliding"),
        ("recipe vox", "voxceleb1"),
    ],
)
def test_bash_completes(typed, offered):
    script = f"""eval "$(_SVTOOL_COMPLETE=bash_source svtool)"
    COMP_WORDS=(svtool {typed}) COMP_CWORD={len(typed.split())}
    _svtool_completion svtool && echo "${{COMPREPLY[@]}}\""""
    path = f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"
    completion = process("bash", "-c", script, env={**os.environ, "PATH": path})
    assert completion.stdout.split() == [offered]
