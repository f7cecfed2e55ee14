"""Files that each released format version wrote keep opening, and keep giving the same scores.

`released/N` holds tiny models of synthetic voices, and in `few` the recordings that they are tried on.
To add a version, run this file with its folder:
`python -m tests.archives.test_released_files tests/archives/released/N`.
"""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from svtool.archives.header import FORMAT_VERSION
from svtool.archives.models import load_model, save_model
from svtool.system import listener
from svtool.system.model import SYSTEM
from svtool.system.options import ListeningSettings
from tests.networks import SHERPA, network
from tests.support import scores, svtool, write

RELEASED = Path(__file__).with_name("released")
FRONTEND = "--num-ceps 2 --delta-order 0 --frame-shift 100"
SMALL_PLAN = """
calibration = { cohort = 20 }
scorer = [{ train-plda = {} }]
every-member = { extract-mfcc = { num-ceps = 8, delta-order = 0, cmn = "gain" } }
wide = { member = [{}] }
telephone = { member = [{}] }
"""
MAKING = f"""
extract-mfcc few feats.h5 {FRONTEND}
train-ubm feats.h5 ubm.h5 --components 2
extract-stats ubm.h5 feats.h5 stats.h5
train-tvm ubm.h5 stats.h5 tvm.h5 --rank 3
train-mfa ubm.h5 feats.h5 mfa.h5 --rank 1
train-relevance ubm.h5 stats.h5 relevance.h5
train-jfa ubm.h5 stats.h5 jfa.h5 --voices 1 --channels 1
extract-vectors tvm.h5 stats.h5 vectors.h5
train-plda vectors.h5 plda.h5 --wccn
train-plda vectors.h5 heavy.h5 --degrees 4
train-cosine vectors.h5 cosine.h5 --lda-dim 2
train-svm vectors.h5 svm.h5 --background
make-trials few trials --same-session
score vectors.h5 trials scores.h5 --model plda.h5
train-calibration scores.h5 trials calibration.h5 --durations vectors.h5
train voices/train system.h5 --components 1 --rank 2 --augment 1 --plan small.toml
enrol system.h5 few gallery.h5
train-svm vectors.h5 votes.h5 --one-against-one --pca-dim 2
train voices/train fused.h5 --components 1 --rank 2 --augment 1 --plan small.toml --extractor net.onnx --fuse
adapt system.h5 voices/eval case.h5 --questioned later
"""
USING = f"""
extract-mfcc few new.h5 {FRONTEND}
score new.h5 trials ubm.out --model ubm.h5
score feats.h5 trials relevance.out --model relevance.h5 --adaptive
score stats.h5 trials jfa.out --model jfa.h5
extract-vectors mfa.h5 feats.h5 new-vectors.h5
score new-vectors.h5 trials mfa.out
extract-vectors tvm.h5 stats.h5 new-vectors.h5
score new-vectors.h5 trials plda.out --model plda.h5 --enrol vectors.h5
score vectors.h5 trials heavy.out --model heavy.h5
score vectors.h5 trials cosine.out --model cosine.h5
score vectors.h5 trials svm.out --model svm.h5
calibrate calibration.h5 scores.h5 calibration.out --durations vectors.h5
score few trials system.out --model system.h5
"""
USING_SINCE_3 = """
score vectors.h5 speaker-trials votes.out --model votes.h5
score few trials fused.out --model fused.h5
score few trials case.out --model case.h5
"""


def run(lines):
    for line in lines:
        svtool(*line.split())


def used(version):
    run(USING.strip().splitlines())
    if version >= 3:
        pairs = [line.split() for line in Path("few/utt2spk").read_text().splitlines()]
        write(Path("speaker-trials"), "".join(f"{pairs[0][1]} {name}\n" for name, _ in pairs))
        run(USING_SINCE_3.strip().splitlines())
    return {path.stem: scores(path).tolist() for path in sorted(Path().glob("*.out"))}


def without_listening(path, monkeypatch):
    """Has a system take all of any recording, unfaded, as those of format 1 were scored."""
    monkeypatch.setattr(listener, "cut", lambda blocks, spans, rate: blocks)
    stored = load_model(path, SYSTEM)
    deaf = ListeningSettings(speech_threshold=0, speech_release=0, least_wide_band=0)
    save_model(path, replace(stored.model, listening=deaf), stored.header)
    return stored.model


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def version(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED / str(request.param), tmp_path / "files"))
    return request.param


def test_released_files_give_their_scores(version, monkeypatch):
    expected = json.loads(Path("expected.json").read_text())
    if version == 1:
        supported = without_listening("system.h5", monkeypatch).wide.calibration.llr_range
        expected["system"] = np.clip(expected["system"], *supported)
    found = used(version)
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        assert_allclose(found[name], values, rtol=1e-2, atol=1e-2, err_msg=name)


def test_a_released_gallery_serves_as_a_new_one_and_is_added_to(version, monkeypatch):
    if version == 1:
        without_listening("system.h5", monkeypatch)
    svtool("enrol", "system.h5", "few", "fresh.h5")
    first, second = sorted(Path("few").glob("*.flac"))[:2]
    for addition in ([], [first, "--speaker", "new"]):
        answers = []
        for gallery in ("gallery.h5", "fresh.h5"):
            svtool("enrol", "system.h5", *addition, gallery)
            found = svtool("identify", "system.h5", gallery, second, "--top", 9, "--json")
            answers.append({match["speaker"]: match["llr"] for match in found["matches"]})
        assert answers[0] == pytest.approx(answers[1], abs=2e-2)
    assert len(answers[0]) == 4


def make_few():
    """A data directory that can be moved, of two recordings from each of three voices."""
    svtool("make-voices", "voices", "--speakers", 18, "--utterances", 7)
    svtool("subset-data", "voices/eval", "later", "--per-speaker", 3)
    svtool("subset-data", "voices/eval", "few", "--per-speaker", 2, "--speakers", 3)
    names = [line.split()[0] for line in Path("few/wav.scp").read_text().splitlines()]
    for name in names:
        soundfile.write(
            f"few/{name}.flac", *soundfile.read(f"voices/wav/{name}.wav", dtype="int16")
        )
    write(Path("few/wav.scp"), "".join(f"{name} {name}.flac\n" for name in names))


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        make_few()
        write(Path("small.toml"), SMALL_PLAN)
        network("net.onnx", bands=8, **SHERPA)
        run(MAKING.strip().splitlines())
        stored = [*Path().glob("*.h5"), "trials"]
        write(target / "expected.json", json.dumps(used(FORMAT_VERSION)) + "\n")
        shutil.copytree("few", target / "few")
        for path in stored:
            shutil.copy(path, target)
