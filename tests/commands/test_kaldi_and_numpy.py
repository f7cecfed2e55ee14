"""Other toolkits' models and embeddings, as they leave them."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import dataset, process, refusal, require_program, scores, svtool, write

KALDIS_BACK_END = """set -eo pipefail
ivector-mean ark:train.ark mean.vec
ivector-subtract-global-mean ark:train.ark ark:- |
  ivector-compute-lda --binary=$1 --dim=8 ark:- ark:utt2spk transform.mat
prepared() {
  echo "ark:ivector-subtract-global-mean mean.vec ark:$1.ark ark:- |
    transform-vec transform.mat ark:- ark:- | ivector-normalize-length ark:- ark:- |"
}
ivector-compute-plda --binary=$1 ark:spk2utt "$(prepared train)" plda
ivector-plda-scoring plda "$(prepared eval)" "$(prepared eval)" "cut -d' ' -f1,2 trials |" kaldi.scores
"""


@pytest.mark.parametrize("binary", ["true", "false"])
def test_kaldis_plda_gives_kaldis_scores(trained, tmp_path, monkeypatch, binary):
    require_program("ivector-plda-scoring")
    monkeypatch.chdir(tmp_path)
    for name in ("train/utt2spk", "train/spk2utt", "eval/trials"):
        shutil.copy(trained / name, tmp_path)
    svtool("convert", trained / "train.ivector.h5", "ark:train.ark")
    svtool("convert", trained / "eval.ivector.h5", "ark,scp:eval.ark,eval.list")
    process("bash", "-c", KALDIS_BACK_END, "bash", binary)

    assert "convert" in refusal(
        "score", trained / "eval.ivector.h5", "trials", "scores", "--model", "plda"
    )
    svtool("convert", "plda", "plda.h5")
    svtool("convert", "scp,p:eval.list", "eval.h5")
    svtool("score", "eval.h5", "trials", "scores", "--model", "plda.h5")
    assert_allclose(scores("scores"), scores("kaldi.scores"), rtol=1e-3, atol=1e-2)


@pytest.mark.parametrize("token", ["<FullGMM>", "<DiagGMM>", "<IvectorExtractor>"])
def test_kaldis_other_models_are_named_as_unsupported(tmp_path, token):
    model = write(tmp_path / "final.ubm", f"\0B{token} ")
    assert f"{token}, which is not supported" in refusal("convert", model, tmp_path / "ubm.h5")
    assert "Kaldi" in refusal("info", model)


def test_embeddings_in_a_file_each_or_with_a_batch_axis(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(4, 16)).astype(np.float32)
    (tmp_path / "each").mkdir()
    for number, vector in enumerate(vectors):
        np.save(tmp_path / f"each/u{number}.npy", vector.reshape([1] * number + [-1]))
    np.save(tmp_path / "stacked.npy", vectors[:, None])
    ids = write(tmp_path / "ids", "u0\nu1\nu2\nu3\n")
    svtool("convert", tmp_path / "each", tmp_path / "each.h5")
    svtool("convert", tmp_path / "stacked.npy", tmp_path / "stacked.h5", "--ids", ids)
    for name in ("each.h5", "stacked.h5"):
        assert dataset(tmp_path / name, "ids") == ids.read_text().split()
        assert_array_equal(dataset(tmp_path / name, "vectors"), vectors)


@pytest.mark.parametrize("like", ["train.ivector.h5", "plda.h5"])
def test_exported_vectors_come_back_to_their_own_plda(trained, tmp_path, like):
    svtool("convert", trained / "eval.ivector.h5", tmp_path / "out.scp")
    scoring = ["score", tmp_path / "back.h5", trained / "eval/trials", tmp_path / "scores"]
    svtool("convert", tmp_path / "out.scp", tmp_path / "back.h5")
    assert "--like" in refusal(*scoring, "--model", trained / "plda.h5")
    svtool("convert", tmp_path / "out.scp", tmp_path / "back.h5", "--like", trained / like)
    svtool(*scoring, "--model", trained / "plda.h5")
    assert_array_equal(scores(tmp_path / "scores"), scores(trained / "scores"))
