"""Pretrained networks: their features, their files, and the commands that take them."""

import hashlib
import http.server
import json
import os
import threading

import numpy as np
import onnx
import pytest
import soundfile
import soxr
from numpy.testing import assert_allclose

from svtool.embedders.network_files import open_network
from svtool.embedders.options import NetworkSettings
from svtool.frontend.features import Frontend
from tests.networks import SHERPA, kaldi_bands, network, run_onnx
from tests.support import (
    SHARED,
    SVTOOL,
    dataset,
    process,
    refusal,
    require,
    results,
    save,
    svtool,
    write,
)

WESPEAKER = {"window": "hamming", "full_scale": 32768}
CAMPPLUS = SHARED / "networks/campplus.onnx"


def vector(path, samples, tmp_path, *options):
    save(tmp_path / "audio/a.wav", samples, subtype="FLOAT")
    svtool("extract-vectors", path, tmp_path / "audio", tmp_path / "a.h5", *options)
    return dataset(tmp_path / "a.h5", "vectors")[0]


@pytest.fixture
def small(tmp_path):
    return network(tmp_path / "small.onnx", **SHERPA)


@pytest.fixture
def quiet_speech(speech):
    """So quiet that the floor of the bands, which follows the full scale, shows."""
    return (np.asarray(speech) / np.abs(speech).max() / 100).astype("f4")


@pytest.mark.parametrize(
    ("form", "options", "convention"),
    [
        (SHERPA, [], {}),
        ({"names": ("feature", "embedding")}, [], {}),
        ({"names": ("feats", "embs")}, [], WESPEAKER),
        (
            {"framework": "wespeaker", "normalize_samples": "0", "bands": 64},
            [],
            WESPEAKER | {"bands": 64},
        ),
        (SHERPA, ["--network-convention=wespeaker"], WESPEAKER),
        (
            {},
            ["--network-convention=3d-speaker", "--network-window=hanning"],
            {"window": "hanning"},
        ),
    ],
)
def test_vectors_are_onnxruntimes_on_kaldis_features(
    quiet_speech, tmp_path, form, options, convention
):
    path = network(tmp_path / "small.onnx", **form)
    expected = run_onnx(path, kaldi_bands(quiet_speech, **convention))
    assert_allclose(
        vector(path, quiet_speech, tmp_path, "--vad=none", *options), expected, atol=2e-4
    )


@pytest.mark.parametrize(("name", "convention"), [("3d-speaker", {}), ("wespeaker", WESPEAKER)])
def test_the_features_are_kaldi_native_fbanks(quiet_speech, small, name, convention):
    frontend = open_network(small, NetworkSettings(network_convention=name)).model.frontend
    assert_allclose(
        Frontend(frontend)([quiet_speech]), kaldi_bands(quiet_speech, **convention), atol=5e-3
    )


def test_a_real_network_gives_onnxruntimes_vector(real_speech, tmp_path):
    require(CAMPPLUS.exists(), "the network in ../shared")
    samples = (real_speech / np.abs(real_speech).max() / 2).astype("f4")
    expected = run_onnx(CAMPPLUS, kaldi_bands(samples))
    assert_allclose(vector(CAMPPLUS, samples, tmp_path, "--vad=none"), expected, atol=2e-3)


def test_a_network_may_take_its_frames_last(quiet_speech, small, tmp_path):
    turned = network(tmp_path / "turned.onnx", frames_last=True, **SHERPA)
    assert_allclose(
        *(vector(path, quiet_speech, tmp_path, "--vad=none") for path in (turned, small)), atol=1e-5
    )


def test_a_long_recording_goes_through_in_windows(small):
    embedder = open_network(small, NetworkSettings()).model
    frames = np.random.default_rng(0).normal(size=(9000, 80)).astype("f4")
    seen = []
    graph = embedder._graph
    vars(embedder)["_graph"] = lambda window: seen.append(len(window)) or graph(window)
    vectors = embedder.embed([frames, frames[:3]], np.ones(2))
    assert seen == [3000, 3000, 3000, 20]
    assert_allclose(vectors[0], run_onnx(small, frames), atol=1e-4)


def test_a_ring_tone_is_not_heard(synthetic_speech, small, tmp_path):
    samples = (synthetic_speech / np.abs(synthetic_speech).max() / 2).astype("f4")
    ringing = np.append(0.3 * np.sin(np.arange(8 * 8192) * 0.17), samples)
    plain = vector(small, samples, tmp_path)
    errors = [
        np.linalg.norm(vector(small, ringing, tmp_path, f"--vad={vad}") - plain)
        for vad in ("speech", "none")
    ]
    assert errors[0] < errors[1] / 5


def with_external_weights(path):
    model = onnx.load(network(path, **SHERPA))
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda path: write(path, "<html>Not found</html>"), "not an ONNX file"),
        (lambda path: write(path, ""), "not an ONNX file"),
        (lambda path: write(path, network(path).read_bytes()[:9000]), "cut short"),
        (lambda path: write(path, "version https://git-lfs.github.com/spec/v1"), "git lfs pull"),
        (network, "--network-convention"),
        (lambda path: network(path, framework="nemo"), "is nemo's"),
        (lambda path: network(path, pooled=False, **SHERPA), "for each frame"),
        (with_external_weights, "another file"),
        (lambda path: None, "No such file"),
    ],
)
def test_what_is_no_speaker_network_is_refused(trained, tmp_path, monkeypatch, make, said):
    monkeypatch.chdir(tmp_path)
    make(tmp_path / "bad.onnx")
    assert said in refusal("extract-vectors", "bad.onnx", trained / "eval", "vectors.h5")


def test_verify_gives_a_similarity_and_says_what_it_is_not(trained, small, tmp_path):
    first, second = (trained / f"wav/voice02-0{take}.wav" for take in (0, 1))
    result = svtool("verify", small, first, second, "--json")
    a, b = (vector(small, soundfile.read(file)[0], tmp_path) for file in (first, second))
    assert result["similarity"] == pytest.approx(
        a @ b / np.linalg.norm(a) / np.linalg.norm(b), abs=1e-5
    )
    assert "llr" not in result and "no likelihood ratio" in result["warnings"][0]
    assert f"--extractor {small}" in result["warnings"][1]
    assert "--p-target" in refusal("verify", small, first, second, "--p-target=0.1")
    assert "no speech" in refusal("verify", small, first, save(tmp_path / "b.wav", np.zeros(32000)))


def test_shards_give_the_same_vectors_and_other_features_are_not_mixed(trained, small, tmp_path):
    extraction = "extract-vectors", small, trained / "eval"
    svtool(*extraction, tmp_path / "whole.h5")
    for shard in (1, 2):
        svtool(*extraction, tmp_path / f"parts/{shard}.h5", f"--shard={shard}/2")
    svtool("merge", tmp_path / "parts", tmp_path / "merged.h5")
    assert_allclose(*(dataset(tmp_path / name, "vectors") for name in ("whole.h5", "merged.h5")))
    svtool("train-plda", tmp_path / "whole.h5", tmp_path / "plda.h5")
    svtool(*extraction, tmp_path / "other.h5", "--network-window=hamming")
    scoring = tmp_path / "other.h5", trained / "eval/trials", tmp_path / "scores"
    assert "different" in refusal("score", *scoring, "--model", tmp_path / "plda.h5")


def test_a_network_is_fetched_from_a_hub_when_it_is_named(trained, small, tmp_path):
    content, asked = small.read_bytes(), []

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_response(200 if self.path == "/us/voices/resolve/v2/onnx/small.onnx" else 404)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(content)

    server = http.server.HTTPServer(("127.0.0.1", 0), Hub)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "HF_HOME": str(tmp_path / "hub"),
    }

    def verify(name):
        files = (trained / f"wav/voice02-0{take}.wav" for take in (0, 1))
        return process(*SVTOOL, "verify", name, *files, "--json", env=environment, check=False)

    local = json.loads(verify(small).stdout)
    assert not asked
    assert (
        json.loads(verify("hf://us/voices@v2/onnx/small.onnx").stdout)["similarity"]
        == local["similarity"]
    )
    assert "Cannot fetch" in verify("hf://us/voices/other.onnx").stderr
    assert "OWNER/REPOSITORY/FILE" in verify("hf://us").stderr
    server.shutdown()


ONE_MEMBER = """
[[scorer]]
train-plda = { iters = 2 }
[[network.scorer]]
train-cosine = { wccn = true }
[[network.scorer]]
train-cosine = {}
[network.calibration]
tested-per-speaker = 4
shared-copies = 1
[[wide.member]]
[[telephone.member]]
"""


@pytest.mark.parametrize("fuse", [False, True])
def test_a_system_holds_its_network_and_serves_both_bands(trained, small, tmp_path, fuse):
    options = [
        "--fuse",
        "--plan",
        write(tmp_path / "plan.toml", ONE_MEMBER),
        "--components=8",
    ] * fuse
    system = tmp_path / "system.h5"
    svtool("train", trained / "train", system, "--extractor", small, "--augment=2", *options)
    assert (
        dataset(system, f"telephone/fusion/members/{int(fuse)}/embedder/onnx").tobytes()
        == small.read_bytes()
    )
    if fuse:  # the calibration weighs the GMM's sum and each of the network's
        assert dataset(system, "wide/fusion/columns").tolist() == [0, 1, 2]
    small.unlink()

    trials = trained / "eval/trials"
    svtool("score", trained / "eval", trials, tmp_path / "scores", "--model", system)
    metrics = svtool("eval-eer", tmp_path / "scores", trials, "--json")
    assert metrics["eer"] < 0.35 and metrics["cllr"] < 1
    known = trained / "wav/voice02-00.wav"
    samples, _ = soundfile.read(known)
    call = save(tmp_path / "call.wav", soxr.resample(samples, 2, 1), 8000)
    result = svtool("verify", system, known, call, "--json")
    assert result["branch"] == "telephone" and result["llr"] > 0


@pytest.mark.parametrize("study", [[], ["--study=verification"]])
def test_a_recipe_adds_a_network_as_a_system(trained, small, tmp_path, study):
    write(tmp_path / "conf/ubm.conf", "--components=2\n")
    folders = trained / "train", trained / "eval", tmp_path / "work"
    recipe = [*SVTOOL, "recipe", "generic", *study, "--conf", tmp_path / "conf", *folders]
    assert "network-cosine" in process(*recipe, "--network", small, "--dry-run").stdout.replace(
        "/cosine", "-cosine"
    )
    assert "needs --network" in process(*recipe, "--systems=network-plda", check=False).stderr
    process(*recipe, "--systems=network-plda", "--network", small)
    assert results(tmp_path / "work")["network-plda", "eval", "eer"] < 0.35
