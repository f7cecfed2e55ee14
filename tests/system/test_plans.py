"""Plans, systems round the user's own extractors, and vectors straight from audio."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import svtool as package
from svtool.backend.cosine import Cosine
from svtool.models.gmm import Gmm
from svtool.models.mfa import Mfa
from svtool.pipeline import tvm_training
from tests.support import CHECKOUT, dataset, editing, refusal, scores, svtool, write

SMALL_PLAN = """
[examples]
longest-vector = 50

[[scorer]]
train-cosine = { wccn = true }

[[wide.member]]
model = "mfa"
extract-mfcc = { num-ceps = 10, delta-order = 0 }
train-ubm = { components = 4 }
train-mfa = { rank = 3 }

[[wide.member]]
model = "ubm"
extract-mfcc = { features = "fbank", num-mel-bins = 16, delta-order = 0, cmn = "gain" }
extract-vectors = { kind = "ngsv", relevance = 4 }
"""


def evaluated(system, trained, folder):
    trials = trained / "eval/trials"
    svtool("score", trained / "eval", trials, folder / "scores", "--model", system)
    return svtool("eval-eer", folder / "scores", trials, "--json")


def test_a_changed_plan_is_followed_and_kept(trained, tmp_path):
    plan, system = write(tmp_path / "plan.toml", SMALL_PLAN), tmp_path / "system.h5"
    svtool("train", trained / "train", system, "--plan", plan, "--augment", 1)
    latent, supervector = package.load(system).system.wide.fusion.members
    assert isinstance(latent.embedder.model, Mfa) and latent.dimension == 4 * 3
    assert isinstance(supervector.embedder.model, Gmm) and supervector.dimension == 50
    assert supervector.embedder.settings.relevance == 4
    assert [type(scorer) for scorer in latent.scorers] == [Cosine]
    assert evaluated(system, trained, tmp_path)["eer"] < 0.3
    svtool("copy-plan", tmp_path / "kept.toml", "--system", system)
    assert (tmp_path / "kept.toml").read_text() == SMALL_PLAN


def test_the_default_plan_is_copied_but_never_over_a_file(tmp_path):
    svtool("copy-plan", tmp_path / "plan.toml")
    assert (tmp_path / "plan.toml").read_text() == (CHECKOUT / "conf/system.toml").read_text()
    assert "exists" in refusal("copy-plan", write(tmp_path / "plan.toml", SMALL_PLAN))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("rank = 3", "ranks = 3", "train-mfa: there is no ranks"),
        ("rank = 3", 'rank = "3"', "rank is a whole number"),
        ("rank = 3", "rank = 0", "--rank must be at least 1"),
        ("rank = 3", "rank 3", "line 12"),
        ('model = "mfa"', "", 'train-mfa needs model = "mfa"'),
        ("[examples]", "[example]", "there is no example"),
        ("[[scorer]]", "[scorer]", "double brackets"),
        ("train-cosine = { wccn = true }", "", "either a train-plda or a train-cosine"),
        ('kind = "ngsv"', 'kind = "ivector"', "not one that this model gives"),
    ],
)
def test_a_mistake_in_a_plan_is_named_before_any_training(trained, tmp_path, old, new, named):
    plan = write(tmp_path / "plan.toml", SMALL_PLAN.replace(old, new))
    message = refusal("train", trained / "train", tmp_path / "system.h5", "--plan", plan)
    assert named in message and "plan.toml" in message
    assert [path.name for path in tmp_path.iterdir()] == ["plan.toml"]


@pytest.mark.parametrize("models", [["tvm"], ["mfa"], ["ubm", "tvm"]], ids="+".join)
def test_a_system_is_built_round_the_stages_models(trained, tmp_path, models):
    extractors = [f"--extractor={trained / name}.h5" for name in models]
    svtool("train", trained / "train", tmp_path / "system.h5", "--augment", 1, *extractors)
    errors = evaluated(tmp_path / "system.h5", trained, tmp_path)
    assert errors["eer"] < 0.3 and errors["cllr"] < errors["min_cllr"] + 0.25


def test_a_tvm_is_not_calibrated_on_speakers_that_it_has_heard(trained, tmp_path):
    other = tmp_path / "other.h5"
    svtool("train-tvm", trained / "ubm.h5", trained / "eval.h5", other, "--rank", 12)
    for tvm, stands_in in ((trained / "tvm.h5", True), (other, False)):
        system = tmp_path / "system.h5"
        log = svtool("train", trained / "train", system, "--augment", 1, "--extractor", tvm)
        assert ("TVMs like it are trained" in log) == stands_in
        kept = dataset(system, "wide/fusion/members/0/embedder/model/subspace/loadings")
        assert np.array_equal(kept, dataset(tvm, "subspace/loadings"))


def test_what_cannot_be_an_extractor_is_refused(trained, tmp_path):
    training = "train", trained / "train", tmp_path / "system.h5", "--extractor"
    assert "kind 'plda'" in refusal(*training, trained / "plda.h5")
    assert "--rank has no meaning" in refusal(*training, trained / "tvm.h5", "--rank", 5)
    svtool("convert", trained / "eval.h5", tmp_path / "feats.ark")
    svtool("convert", tmp_path / "feats.ark", tmp_path / "feats.h5")
    svtool("train-ubm", tmp_path / "feats.h5", tmp_path / "ubm.h5", "--components", 2)
    assert "imported features" in refusal(*training, tmp_path / "ubm.h5")


def test_a_models_vectors_from_audio_are_those_from_features(trained, tmp_path):
    svtool("extract-vectors", trained / "tvm.h5", trained / "eval", tmp_path / "vectors.h5")
    trials = trained / "eval/trials"
    svtool(
        "score",
        tmp_path / "vectors.h5",
        trials,
        tmp_path / "scores",
        "--model",
        trained / "plda.h5",
    )
    assert_allclose(scores(tmp_path / "scores"), scores(trained / "scores"), atol=1e-2)


def test_a_systems_vectors_score_as_its_audio_does_whole_or_in_shards(trained, system, tmp_path):
    svtool("extract-vectors", system, trained / "eval", tmp_path / "whole.h5")
    for shard in (1, 2):
        part = tmp_path / f"parts/{shard}.h5"
        svtool("extract-vectors", system, trained / "eval", part, "--shard", f"{shard}/2")
    evaluated(system, trained, tmp_path)
    for vectors in ("whole.h5", "parts"):
        svtool(
            "score",
            tmp_path / vectors,
            trained / "eval/trials",
            tmp_path / "again",
            "--model",
            system,
        )
        assert_allclose(scores(tmp_path / "again"), scores(tmp_path / "scores"), atol=1e-3)
    embedding = package.load(system).embed(trained / "wav/voice02-00.wav")
    assert_allclose(dataset(tmp_path / "whole.h5", "vectors")[0], embedding[:-5], atol=1e-3)
    svtool("train-plda", tmp_path / "whole.h5", tmp_path / "plda.h5")
    assert "holds its own settings" in refusal(
        "extract-vectors", system, trained / "eval", tmp_path / "x.h5", "--kind", "gsv"
    )


def test_a_systems_pruning_is_read_from_its_file(trained, system, tmp_path):
    changed = shutil.copy(system, tmp_path / "changed.h5")
    with editing(changed) as file:
        settings = file["wide/fusion/members/0/embedder/settings"].attrs
        assert '"prune": 0.001' in settings["options"]
        settings["options"] = settings["options"].replace('"prune": 0.001', '"prune": 0.9')
    wav = trained / "wav/voice02-00.wav"
    assert not np.allclose(
        package.load(changed).embed(wav), package.load(system).embed(wav), atol=1e-2
    )


def test_no_tvm_is_trained_on_the_copies_that_only_calibrate(trained, tmp_path, monkeypatch):
    heard = []

    def noting(ubm, reader, *arguments):
        heard.append(reader.archive.utterances.ids)
        return train_subspace(ubm, reader, *arguments)

    train_subspace = tvm_training._train_subspace
    monkeypatch.setattr(tvm_training, "_train_subspace", noting)
    plan = write(tmp_path / "plan.toml", "[[scorer]]\ntrain-cosine = {}\n[[wide.member]]\n")
    svtool("train", trained / "train", tmp_path / "system.h5", "--plan", plan, "--augment", 1)
    assert len(heard) == 4
    for ids in heard:
        assert {name.partition("#")[2] for name in ids} == {"", "01"}
