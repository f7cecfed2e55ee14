"""The examples of docs/architecture.md, added to a copy of the package as that page says."""

import json
import os
import re
import shutil
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support import CHECKOUT, SVTOOL, dataset, features, process, svtool, write

EXAMPLE = re.compile(r"```python\n# (\S+?)(?:, after: (.*?))?\n(.*?)```", re.DOTALL)


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs a program in a checkout that has the examples."""
    root = tmp_path_factory.mktemp("extended")
    for folder in ("svtool", "conf", "scripts"):
        shutil.copytree(CHECKOUT / folder, root / folder)
    examples = EXAMPLE.findall((CHECKOUT / "docs/architecture.md").read_text())
    assert len(examples) == 6
    for path, anchor, code in examples:
        if anchor:
            before, after = (root / path).read_text().split(anchor + "\n")
            assert code.count("\n") == 1
            code = f"{before}{anchor}\n{code}{after}"
        else:
            assert not (root / path).exists()
        write(root / path, code)
    environment = {**os.environ, "PYTHONPATH": str(root)}
    return lambda *command: process(*command, cwd=root, env=environment).stdout


def test_a_feature_extractor_is_one_class_and_one_line(extended, trained, tmp_path):
    static = "--delta-order", 0, "--cmn", "none"
    extended(
        *SVTOOL,
        "extract-mfcc",
        trained / "eval",
        tmp_path / "slopes.h5",
        "--features",
        "slopes",
        *static,
    )
    svtool("extract-mfcc", trained / "eval", tmp_path / "bands.h5", "--features", "fbank", *static)
    slopes, bands = (dataset(tmp_path / name, "frames") for name in ("slopes.h5", "bands.h5"))
    assert_allclose(slopes, np.diff(bands), atol=1e-4)


def test_an_embedder_is_one_class_and_one_line(extended, trained, tmp_path):
    embedder, system = tmp_path / "moments.h5", tmp_path / "system.h5"
    saving = f"""
from svtool.archives.models import save_model
from svtool.embedders.moments import Moments
from svtool.frontend.options import FrontendOptions
save_model({str(embedder)!r}, Moments(FrontendOptions(cmn="gain")))"""
    extended(sys.executable, "-c", saving)
    extended(*SVTOOL, "extract-vectors", embedder, trained / "eval", tmp_path / "vectors.h5")
    svtool("extract-mfcc", trained / "eval", tmp_path / "feats.h5", "--cmn", "gain")
    means = [frames.mean(axis=0) for frames in features(tmp_path / "feats.h5").values()]
    assert_allclose(dataset(tmp_path / "vectors.h5", "vectors")[:, :60], means, atol=1e-4)

    extended(*SVTOOL, "train", trained / "train", system, "--extractor", embedder, "--augment", 1)
    known = trained / "wav/voice02-00.wav"
    same, different = (
        json.loads(extended(*SVTOOL, "verify", system, known, trained / "wav" / name, "--json"))
        for name in ("voice02-01.wav", "voice05-01.wav")
    )
    assert same["llr"] > different["llr"]


def test_a_command_is_one_file_and_one_line(extended, trained, tmp_path):
    archive = trained / "eval.h5"
    durations = dataset(archive, "durations")
    median = float(np.median(durations))
    expected = {"utterances": int((durations >= median).sum())}
    assert (
        json.loads(extended(*SVTOOL, "count-long", archive, "--seconds", median, "--json"))
        == expected
    )
    assert "Count the long utterances" in extended(*SVTOOL, "--help")

    call = f"api.count_long({str(archive)!r}, api.CountOptions(seconds={median}))"
    assert (
        extended(sys.executable, "-c", f"from svtool import api; print({call})") == f"{expected}\n"
    )

    extended(sys.executable, "scripts/reference.py", tmp_path)
    assert "The least net speech." in (tmp_path / "docs/commands.md").read_text()
    assert "import count_long as count_long" in (tmp_path / "svtool/api.pyi").read_text()


def test_a_type_checker_sees_the_functions_of_the_api(tmp_path):
    program = 'from svtool import api\napi.train_ubm("a", "b", api.TvmOptions(rank="3"))\n'
    checked = process(
        sys.executable,
        "-m",
        "mypy",
        write(tmp_path / "program.py", program),
        cwd=CHECKOUT,
        check=False,
    )
    assert 'expected "UbmOptions"' in checked.stdout and 'expected "int"' in checked.stdout
