"""Opening an ONNX speaker network, from a file or the Hugging Face hub, with the features that it takes."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from svtool import limits
from svtool.archives.fingerprints import frontend_fingerprint
from svtool.archives.header import Header
from svtool.archives.models import ModelFile, kind_of, model_fingerprint
from svtool.embedders.network import NetworkEmbedder
from svtool.embedders.onnx_graph import NoSpeakerNetwork, OnnxGraph, loaded_graph
from svtool.embedders.options import CONVENTIONS, HUB_PREFIX, NetworkSettings
from svtool.errors import SvtoolError
from svtool.frontend.options import FrontendOptions
from svtool.paths import PathLike

# The names of the input and the output in each toolkit's own exports, which have no metadata.
CONVENTIONS_BY_NAMES = {("feats", "embs"): "wespeaker", ("feature", "embedding"): "3d-speaker"}
KALDI_BANDS = {
    "features": "fbank",
    "num_mel_bins": 80,
    "high_freq": 0.0,
    "delta_order": 0,
    "vad": "none",
    "cmn": "utterance",
}
NORMALISATIONS: dict[str, dict[str, Any]] = {
    "mean": {"cmn": "utterance"},
    "variance": {"cmn": "utterance", "norm_vars": True},
    "none": {"cmn": "none"},
}
PROBE_FRAMES = (60, 90)
POINTER_OPENING = b"version https://git-lfs"


def _fetched(name: str) -> str:
    """The cached copy of `hf://OWNER/REPOSITORY[@REVISION]/FILE`, which is downloaded if need be."""
    from huggingface_hub import hf_hub_download

    owner, repository, *folders = [*HUB_PREFIX.sub("", name, count=1).split("/"), ""]
    file = "/".join(filter(None, folders))
    if not file.lower().endswith(".onnx"):
        raise SvtoolError(f"{name} names no network. Write hf://OWNER/REPOSITORY/FILE.onnx.")
    repository, _, revision = repository.partition("@")
    try:
        return hf_hub_download(f"{owner}/{repository}", file, revision=revision or None)
    except Exception as error:  # the hub's client passes on those of its HTTP library too
        reason = " ".join(str(error).split())
        raise SvtoolError(
            f"Cannot fetch {name}: {reason[:300]}\nA copy that you download yourself works as well."
        ) from None


def _content_of(path: PathLike) -> np.ndarray:
    name = os.fspath(path)
    file = Path(_fetched(name) if HUB_PREFIX.match(name) else name)
    if file.exists() and not file.is_file():
        raise NoSpeakerNetwork("is a folder or a device")
    if file.stat().st_size > limits.NETWORK_BYTES:
        raise NoSpeakerNetwork(f"is over the limit of {limits.NETWORK_BYTES >> 30} GiB")
    content = file.read_bytes()
    if content.startswith(POINTER_OPENING):
        raise NoSpeakerNetwork("is only Git LFS's pointer to the network. Run `git lfs pull`")
    return np.frombuffer(content, np.uint8)


def _convention_of(graph: OnnxGraph, settings: NetworkSettings) -> str:
    framework = graph.metadata.get("framework", "").lower()
    by_names = CONVENTIONS_BY_NAMES.get((graph.input_name, graph.output_name))
    convention = settings.network_convention or framework or by_names
    if convention not in CONVENTIONS:
        known = f"is {framework}'s" if framework else "does not say which features it takes"
        raise NoSpeakerNetwork(
            f"{known}. If they are Kaldi's mel bands, give the nearer --network-convention "
            f"({' or '.join(CONVENTIONS)}), and other --network options where it differs"
        )
    return str(convention)


def _stated_by(metadata: dict[str, str]) -> dict[str, Any]:
    """The options of a front end that sherpa-onnx's keys give.

    sherpa-onnx leaves the mean in for WeSpeaker's networks, but WeSpeaker itself removes it.
    """
    stated: dict[str, Any] = {}
    if metadata.get("sample_rate", "").isdecimal():
        stated["sample_frequency"] = int(metadata["sample_rate"])
    if "normalize_samples" in metadata:
        stated["full_scale"] = 32768.0 if metadata["normalize_samples"] == "0" else 1.0
    return stated


def _frontend_of(graph: OnnxGraph, settings: NetworkSettings) -> FrontendOptions:
    """By the user's options, then the file's own word, then its toolkit's convention."""
    options: dict[str, Any] = KALDI_BANDS | CONVENTIONS[_convention_of(graph, settings)]
    stated = _stated_by(graph.metadata)
    if settings.network_convention:
        stated.pop("full_scale", None)
    normalisation = graph.metadata.get("feature_normalize_type", "")
    if normalisation not in ("", "global-mean") and not settings.network_normalisation:
        raise NoSpeakerNetwork(f"is normalised by '{normalisation}'. Give --network-normalisation")
    chosen = {
        "sample_frequency": settings.network_rate,
        "num_mel_bins": settings.network_bands or graph.bands,
        "window_type": settings.network_window,
        "full_scale": settings.network_full_scale,
    }
    options |= stated | {name: value for name, value in chosen.items() if value}
    return FrontendOptions(**options | NORMALISATIONS[settings.network_normalisation or "mean"])


def _dimension_of(graph: OnnxGraph, bands: int) -> int:
    """Refuses a graph whose output grows with its input, as a speech detector's does."""
    noise = np.random.default_rng(0).standard_normal((max(PROBE_FRAMES), bands), np.float32)
    dimension, *others = {len(graph(noise[:count])) for count in PROBE_FRAMES}
    if others:
        raise NoSpeakerNetwork("gives a value for each frame, and not one vector for a recording")
    return dimension


def open_network(path: PathLike, settings: NetworkSettings) -> ModelFile[NetworkEmbedder]:
    """The network, with a header whose lineage is that of its vectors."""
    try:
        content = _content_of(path)
        graph = loaded_graph(content)
        frontend = _frontend_of(graph, settings)
        dimension = _dimension_of(graph, frontend.num_mel_bins)
    except NoSpeakerNetwork as reason:
        raise SvtoolError(f"Cannot use {path} as a speaker network: it {reason}.") from None
    embedder = NetworkEmbedder(frontend, content, dimension)
    embedder.load()
    fingerprint = model_fingerprint(embedder)
    lineage = {"frontend": frontend_fingerprint(frontend), "extractor": fingerprint}
    header = Header(kind_of(embedder), {}, frontend.record(), lineage, fingerprint=fingerprint)
    return ModelFile(path, header, embedder)
