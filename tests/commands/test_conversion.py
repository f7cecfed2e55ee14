"""`convert`, against Kaldi's own programs and NumPy."""

import pickle
import struct

import kaldiio
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import dataset, features, process, refusal, require_program, svtool, write


def assert_same_vectors(actual, expected):
    assert dataset(actual, "ids") == dataset(expected, "ids")
    assert_allclose(dataset(actual, "vectors"), dataset(expected, "vectors"), rtol=1e-5)


@pytest.mark.parametrize(
    ("wspecifier", "kaldi_file"),
    [("ark:k.ark", "k.ark"), ("ark,t:k.ark", "k.ark"), ("ark,scp:k.ark,k.scp", "k.scp")],
)
def test_kaldi_reads_our_vectors_and_we_read_its(
    trained, tmp_path, monkeypatch, wspecifier, kaldi_file
):
    require_program("copy-vector")
    monkeypatch.chdir(tmp_path)
    svtool("convert", trained / "eval.ivector.h5", "ours.scp")
    process("copy-vector", "scp:ours.scp", wspecifier)
    svtool("convert", kaldi_file, "back.h5", "--utt2spk", trained / "eval/utt2spk")
    assert_same_vectors("back.h5", trained / "eval.ivector.h5")
    assert dataset("back.h5", "speakers") == dataset(trained / "eval.ivector.h5", "speakers")


@pytest.mark.parametrize(
    ("options", "wspecifier", "tolerance"),
    [([], "ark:k.ark", 0), ([], "ark,t:k.ark", 1e-3), (["--compress"], "ark:k.ark", 2)],
)
def test_features_go_both_ways_too(trained, tmp_path, monkeypatch, options, wspecifier, tolerance):
    require_program("copy-feats")
    monkeypatch.chdir(tmp_path)
    svtool("convert", trained / "eval.h5", "ours.ark")
    process("copy-feats", *options, "ark:ours.ark", wspecifier)
    svtool("convert", "k.ark", "back.h5")
    imported = features("back.h5")
    for name, frames in features(trained / "eval.h5").items():
        assert_allclose(imported[name], frames, atol=tolerance)
    svtool("train-ubm", "back.h5", "ubm.h5", "--components", 2)
    message = refusal("extract-vectors", "ubm.h5", trained / "eval.h5", "v.h5")
    assert "different front ends" in message


@pytest.mark.parametrize("name", ["v.npz", "v.npy"])
def test_numpy_files_go_both_ways(trained, tmp_path, name):
    svtool("convert", trained / "eval.ivector.h5", tmp_path / name)
    lists = []
    if name == "v.npy":
        lists = ["--ids", tmp_path / "v.ids", "--utt2spk", tmp_path / "v.ids"]
    svtool("convert", tmp_path / name, tmp_path / "back.h5", *lists)
    assert_same_vectors(tmp_path / "back.h5", trained / "eval.ivector.h5")
    svtool("train-plda", tmp_path / "back.h5", tmp_path / "plda.h5")


def test_an_npz_with_a_vector_for_each_id_and_text_that_starts_with_an_integer(tmp_path):
    np.savez(tmp_path / "v.npz", a=[[1, 0.5]], b=[[0, 2.0]])
    text_ark = write(tmp_path / "v.ark", "a  [ 1 0.5 ]\r\nb  [ 0 2e0 ]\r\n")
    for source in (tmp_path / "v.npz", text_ark):
        svtool("convert", source, tmp_path / "v.h5")
        assert_array_equal(dataset(tmp_path / "v.h5", "vectors"), [[1, 0.5], [0, 2]])


class CreatesFile:
    """Unpickling it creates a file, which shows that code ran."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_importing_runs_nothing(tmp_path):
    mark = tmp_path / "ran"
    np.save(tmp_path / "objects.npy", np.array([CreatesFile(mark)]))
    ark = write(tmp_path / "pickled.ark", b"a PKL" + pickle.dumps(CreatesFile(mark)))
    pipe = write(tmp_path / "pipe.scp", f"a touch {mark} |\n")
    for source in (ark, pipe, tmp_path / "objects.npy"):
        assert source.name in refusal("convert", source, tmp_path / "v.h5")
    assert not mark.exists()
    dict(kaldiio.load_ark(str(ark)))["a"].close()
    assert mark.exists(), "kaldiio's own loader does unpickle, which is why it is not used"


@pytest.mark.parametrize(
    "content",
    [
        b"a \0BFV \4" + struct.pack("<i", 2**31 - 1),
        b"a \0BFV \4\2\0\0\0abcd",
        b"a [ 1 2 ]\na [ 1 2 ]",
        b"a [ 1 ]\nb [ 1 2 ]",
        b"a [ nan ]",
        b"a [ one ]",
        b"a [ 1 2 ]\nb [\n 1 2 ]",
    ],
    ids=["huge", "cut short", "repeated", "ragged", "NaN", "words", "vector and matrix"],
)
def test_a_bad_archive_is_named(tmp_path, content):
    assert "bad.ark" in refusal("convert", write(tmp_path / "bad.ark", content), tmp_path / "v.h5")
