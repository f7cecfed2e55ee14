"""What every recipe gets from recipes/common: `run`, `--dry-run`, and the checks of its settings."""

import os
import shutil
import sys

import pytest

from svtool.cli.recipes import NAMES
from tests.support import CHECKOUT, SVTOOL, dataset, own_recipe, process, results, write

SMALL = {
    "voices": "--speakers=18\n--utterances=6\n--seconds=2",
    "ubm": "--components=4",
    "tvm": "--rank=8\n--iters=2",
}


@pytest.fixture
def conf(tmp_path):
    for name, text in SMALL.items():
        write(tmp_path / "conf" / f"{name}.conf", text + "\n")
    return tmp_path / "conf"


@pytest.fixture
def demo(conf, tmp_path):
    def run(*options, **settings):
        work = tmp_path / "it's work"
        return process(*SVTOOL, "recipe", "demo", "--conf", conf, *options, work, **settings)

    return run


@pytest.fixture
def copied(tmp_path):
    """A copy of the demo, and the function that runs it."""
    script = process(*SVTOOL, "recipe", "demo", "--copy", tmp_path / "mine").stdout.strip()
    environment = {**os.environ, "SVTOOL_PYTHON": sys.executable}
    return lambda *options: process(
        script, *options, tmp_path / "work", env=environment, check=False
    )


def commands(dry_run):
    return [line for line in dry_run.stdout.splitlines() if not line.startswith("#")]


def systems(work):
    return {system for system, _, _ in results(work)}


def test_a_command_runs_where_it_is_written(trained, tmp_path):
    body = f"""
cd "$work"
run svtool extract-mfcc {trained}/eval a.h5
mkdir inner && mv a.h5 inner/b.h5 && cd inner
run svtool train-ubm --components 2 b.h5 ubm.h5
export AUDIO={trained}/wav/voice02-00.wav
mkdir data && echo 'u cat $AUDIO |' > data/wav.scp
run svtool extract-mfcc --allow-commands data c.h5 &
run svtool extract-mfcc --allow-commands data d.h5
wait
run svtool info c.h5 | grep -c features
run svtool info missing.h5 || echo went on
run svtool info missing.h5
echo never"""
    done = process(*own_recipe(tmp_path, body), check=False)
    assert done.stdout.split("\n")[1:] == ["went on", ""] and done.returncode == 1, done.stderr
    assert len(dataset(tmp_path / "inner/ubm.h5", "weights")) == 2
    assert dataset(tmp_path / "inner/d.h5", "ids") == ["u"]


def test_a_dry_run_writes_nothing_and_its_commands_give_the_same_models(demo, conf, tmp_path):
    work = tmp_path / "it's work"
    listed = commands(demo("--dry-run", "--systems=ivector-plda", "--stop-stage=6"))
    assert not work.exists() and all(line.startswith("svtool ") for line in listed)
    programs = {**os.environ, "PATH": f"{os.path.dirname(sys.executable)}:{os.defpath}"}
    process("bash", "-e", input="\n".join(listed), env=programs)
    pasted = dataset(work / "ivector-plda/model.h5", "speaker_variances")
    shutil.rmtree(work)

    demo("--systems=ivector-plda")
    assert dataset(work / "ivector-plda/model.h5", "speaker_variances") == pytest.approx(pasted)
    assert (work / "log/tvm.h5.log").read_text().splitlines()[0] in listed
    assert commands(demo("--dry-run", "--systems=ivector-plda")) == []
    write(conf / "tvm.conf", "--rank=6\n")
    redone = [line.split()[1] for line in commands(demo("--dry-run", "--systems=ivector-plda"))]
    assert redone[:5] == ["train-tvm", "extract-vectors", "extract-vectors", "train-plda", "score"]


@pytest.mark.parametrize(
    "arguments",
    [
        *(name for name in NAMES if name != "sre08"),
        "voxceleb1 --conf voxceleb1-full",
        *(f"generic --study {study}" for study in ("identification", "verification", "comparison")),
        "librispeech --systems fisher-svm-tnorm,mfa_ngsv-htplda,jfa-asnorm",
    ],
)
def test_every_command_of_a_recipe_is_sound(tmp_path, arguments):
    name, *options = arguments.split()
    folders = [tmp_path] * {"demo": 0, "generic": 2}.get(name, 1)
    done = process(*SVTOOL, "recipe", name, *options, "--dry-run", *folders, tmp_path / "work")
    assert "svtool train-ubm --config" in done.stdout and not list(tmp_path.iterdir())
    assert "run svtool train-ubm" in (CHECKOUT / "recipes" / name / "run.sh").read_text()


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("ubn.conf", "--components=2", "would not read"),
        ("ubm.conf.txt", "--components=2", "would not read"),
        ("plda.conf", "\n--ranks=2", "plda.conf, line 2: train-plda has no option --ranks"),
        ("fisher.conf", "--rank=2", "extract-vectors has no option --rank"),
        ("recipe.conf", "--sistems=jfa", "recipe.conf, line 1: there is no setting --sistems"),
        ("recipe.conf", "--systems=$(touch x)", "There is no system $(touch"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_work(demo, conf, tmp_path, name, text, said):
    write(conf / name, text + "\n")
    assert said in demo(check=False).stderr
    assert list(tmp_path.iterdir()) == [conf]


def test_a_missing_or_unused_file_of_the_recipe_is_refused(copied, tmp_path):
    (tmp_path / "mine/conf/demo/htplda.conf").rename(tmp_path / "mine/conf/demo/ht.conf")
    assert "htplda.conf is missing" in copied().stderr
    write(tmp_path / "mine/conf/demo/htplda.conf", "")
    assert "would not read" in copied().stderr


def test_an_edited_command_holds_for_the_later_loops(copied, conf, tmp_path):
    script = tmp_path / "mine/recipes/demo/run.sh"
    script.write_text(script.read_text().replace("train-plda ", "train-plda --lda-dim 3 "))
    for options in ([], ["--stage=8"]):
        assert not copied("--conf", conf, "--systems=ivector-plda-znorm", *options).returncode
        assert len(dataset(tmp_path / "work/ivector-plda/model.h5", "mean")) == 3


def test_other_results_are_kept_until_their_models_change(demo, conf, tmp_path):
    work = tmp_path / "it's work"
    demo("--systems=ivector-cosine,gsv-cosine")
    demo("--systems=fisher-svm")
    assert systems(work) == {"ivector-cosine", "gsv-cosine", "fisher-svm"}
    plotted = (work / "log/figures.det-eval.png.log").read_text()
    assert all(f"--label {system}" in plotted for system in systems(work))

    write(conf / "tvm.conf", "--rank=6\n")
    assert "left out" in demo("--systems=ivector-htplda").stderr
    assert systems(work) == {"ivector-htplda", "gsv-cosine", "fisher-svm"}
    assert dataset(work / "ivector-htplda/model.h5", "axes").shape == (6, 6)


def test_another_version_of_svtool_redoes_a_step(demo, tmp_path):
    demo("--stop-stage=0")
    write(tmp_path / "site/sitecustomize.py", "import svtool.version as v; v.__version__ = '9'")
    assert commands(demo("--stop-stage=0", "--dry-run")) == []
    later = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    assert len(commands(demo("--stop-stage=0", "--dry-run", env=later))) == 1
