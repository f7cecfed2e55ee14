"""The package as users get it: built from the checkout, and run from elsewhere."""

import os
import site
import sys

import pytest

from tests.support import CHECKOUT, SVTOOL, process, require, results, write


def environment(folder):
    """A new virtual environment that borrows the dependencies, but not svtool, from this one."""
    process(sys.executable, "-m", "venv", "--without-pip", folder)
    write(
        next(folder.glob("lib/*/site-packages")) / "borrowed.pth", "\n".join(site.getsitepackages())
    )
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_installed_package(tmp_path, source):
    if source == "wheel":
        process(sys.executable, "-m", "build", "--outdir", tmp_path, CHECKOUT)
        (package,) = tmp_path.glob("*.whl")
    else:
        require((CHECKOUT / ".git").exists(), "a git checkout")
        package = f"git+{CHECKOUT.as_uri()}"
    programs = environment(tmp_path / "venv")
    process(programs / "python", "-m", "pip", "install", "--no-deps", "--ignore-installed", package)
    found = process(
        programs / "python", "-c", "import svtool; print(svtool.__file__)", cwd=tmp_path
    ).stdout
    assert found.startswith(str(tmp_path))
    done = process(
        programs / "svtool", "recipe", "demo", cwd=tmp_path, env={**os.environ, "PATH": os.defpath}
    )
    assert "synthetic" in done.stderr
    eers = {
        system: value
        for (system, _, metric), value in results(tmp_path / "svtool-demo").items()
        if metric == "eer"
    }
    assert {"gsv-plda", "ivector-plda", "mfalv-plda"} <= eers.keys() and max(eers.values()) < 0.3


def test_a_copied_recipe_follows_its_own_conf(tmp_path):
    script = process(*SVTOOL, "recipe", "demo", "--copy", tmp_path / "mine").stdout.strip()
    write(tmp_path / "mine/conf/demo/voices.conf", "--speakers=6\n--seconds=1\n")
    process(
        script,
        "--stop-stage",
        0,
        tmp_path / "work",
        env={**os.environ, "SVTOOL_PYTHON": sys.executable},
    )
    assert len(list((tmp_path / "work/data/wav").iterdir())) == 6 * 12
    write(tmp_path / "mine/conf/demo/ubm.conf", "--components=2\n")
    assert (
        "differs"
        in process(*SVTOOL, "recipe", "demo", "--copy", tmp_path / "mine", check=False).stderr
    )
