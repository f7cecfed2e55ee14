"""The recipe for any two data directories."""

import os
import shutil

from tests.support import CHECKOUT, SVTOOL, process, refusal, results, svtool, write

NEW_KIND = """
def counts2(model, stats, options):
    return stats.counts**0.5


KINDS["counts2"] = Kind(counts2, HAS_UBM)
"""


def generic(train, test, tmp_path, *options, **settings):
    write(tmp_path / "conf/ubm.conf", "--components=8\n")
    write(tmp_path / "conf/tvm.conf", "--rank=10\n")
    arguments = ["--conf", tmp_path / "conf", *options, train, test, tmp_path / "work"]
    return process(*SVTOOL, "recipe", "generic", *arguments, **settings)


def test_any_kind_goes_with_any_back_end(trained, tmp_path):
    systems = ["ngsv-svm-ztnorm", "fasv-htplda", "mfa_gsv-plda", "mfasv-cosine", "jfa"]
    write(tmp_path / "conf/jfa.conf", "--voices=8\n--channels=4\n")
    generic(trained / "train", trained / "eval", tmp_path, "--systems", ",".join(systems))
    found = results(tmp_path / "work")
    trials = len((trained / "eval/trials").read_text().splitlines())
    assert all(found[system, "eval", "eer"] < 0.35 for system in systems)
    assert all(found[system, "eval", "trials"] == trials for system in systems)


def test_test_speakers_are_never_trained_on(trained, tmp_path):
    assert "problems" in generic(trained / "eval", trained / "eval", tmp_path, check=False).stderr
    assert not (tmp_path / "work/feats").exists()


def test_a_new_kind_reaches_the_summary_and_a_rerun_leaves_no_stale_figure(trained, tmp_path):
    for folder in ("svtool", "conf", "recipes"):
        shutil.copytree(CHECKOUT / folder, tmp_path / "copy" / folder)
    with (tmp_path / "copy/svtool/models/kinds.py").open("a") as kinds:
        kinds.write(NEW_KIND)
    extended = {**os.environ, "PYTHONPATH": str(tmp_path / "copy")}
    svtool("subset-data", trained / "eval", tmp_path / "a", "--per-speaker=5")
    svtool("subset-data", trained / "eval", tmp_path / "b", "--per-speaker=5", "--invert")
    write(tmp_path / "conf/recipe.conf", "--betas=0.1,1\n")
    figures = tmp_path / "work/figures"

    def study(systems):
        options = "--study=identification", "--systems", systems
        generic(tmp_path / "a", tmp_path / "b", tmp_path, *options, env=extended, cwd=tmp_path)
        return {path.stem for path in figures.glob("*.png")} - {"significance"}

    assert study("counts2-svm") == {"svm"}
    assert study("gsv-cosine") == {"svm", "cosine"}
    summary = (figures / "summary.md").read_text()
    assert "| counts2 |" in summary and "| gsv |" in summary
    model, vectors = (tmp_path / "work/sweeps/counts2" / name for name in ("svm.h5", "eval.h5"))
    assert "knows only" in refusal("classify", model, vectors, tmp_path / "r", "--enrol", vectors)

    write(tmp_path / "conf/mfcc.conf", "--num-ceps=12\n")
    assert study("gsv-cosine") == {"cosine"}
