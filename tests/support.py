"""What many tests need: running commands, finding optional things, and reading outputs."""

import contextlib
import io
import json
import logging
import os
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile

from svtool.cli.main import run

CHECKOUT = Path(__file__).parents[1]
SHARED = CHECKOUT.parent / "shared"
SVTOOL = [sys.executable, "-m", "svtool"]


def require(present, what):
    """Skips on a user's machine, and fails in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require_program(name):
    require(shutil.which(name), name)


def attempt(*arguments):
    """Runs a command in this process: its status, standard output and standard error."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        status = run([str(argument) for argument in arguments])
    logging.getLogger("svtool").handlers.clear()
    return status, out.getvalue(), err.getvalue()


def svtool(*arguments):
    """Runs a command that must succeed. Returns its JSON result, or else its log."""
    status, out, err = attempt(*arguments)
    assert status == 0, err
    return json.loads(out) if "--json" in arguments else out + err


def refusal(*arguments):
    """Runs a command that must fail with an error of one or two lines, and returns the error."""
    status, _, err = attempt(*arguments)
    assert status != 0
    message = err[err.index("Error: ") :]
    assert len(message.splitlines()) <= 2, message
    return message


def save(path, samples, rate=16000, **settings):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **settings)
    return path


def process(*command, check=True, **settings):
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **settings
    )
    assert not check or done.returncode == 0, done.stdout[-500:] + done.stderr[-600:]
    return done


def dataset(path, name):
    with h5py.File(path) as file:
        return file[name].asstr()[()].tolist() if file[name].dtype.kind in "SO" else file[name][()]


def features(path):
    offsets = dataset(path, "offsets")
    return dict(
        zip(dataset(path, "ids"), np.split(dataset(path, "frames"), offsets[1:-1]), strict=True)
    )


def scores(path):
    return np.array([float(line.split()[-1]) for line in Path(path).read_text().splitlines()])


def results(work):
    """A recipe's results.tsv, as {(system, set, metric): value}."""
    header, *rows = (line.split("\t") for line in (work / "results.tsv").read_text().splitlines())
    assert header == ["system", "set", "metric", "value"]
    return {tuple(row[:3]): float(row[3]) for row in rows}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def readers(part, speakers, chapters=2, each=3):
    """{speaker: [the files of one chapter, ...]} for the first speakers who have enough."""
    require((SHARED / "librispeech").is_dir(), "../shared/librispeech")
    found = {}
    for folder in sorted(
        path for path in (SHARED / "librispeech" / part).iterdir() if path.is_dir()
    ):
        grouped = defaultdict(list)
        for file in sorted(folder.glob("*.opus")):
            grouped[file.stem.split("-")[1]].append(file)
        full = [files[:each] for files in grouped.values() if len(files) >= each]
        if len(full) >= chapters and len(found) < speakers:
            found[folder.name] = full[:chapters]
    assert len(found) == speakers
    return found


@contextlib.contextmanager
def editing(path):
    """Opens a model to change it in place. Its checksums are dropped, as a user's program would."""
    with h5py.File(path, "r+") as file:
        file.attrs.pop("checksum")
        file.visititems(lambda _, item: item.attrs.pop("checksum", None) and None)
        yield file


def own_recipe(folder, body):
    """The command that runs these lines of shell as a recipe, whose WORK is `folder`."""
    root = folder / ".recipe"
    shutil.copytree(CHECKOUT / "recipes/common", root / "recipes/common", dirs_exist_ok=True)
    write(root / "conf/own/recipe.conf", "")
    script = write(
        root / "recipes/own/run.sh",
        f'SVTOOL_PYTHON={shlex.quote(sys.executable)}\nsource "$(dirname "$0")/../common/lib.sh"\n'
        f'read_arguments WORK "$@"\nuse_conf own\n{body}\n',
    )
    return ["bash", script, folder]


def one_step(folder, *words):
    """The command that runs `svtool WORDS` as the only step of a recipe."""
    return own_recipe(folder, shlex.join(["run", "svtool", *map(str, words)]))
