"""Compute a supervector, latent vector, or network's or system's vector for each utterance."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.embedders.options import NetworkSettings, VectorSettings, is_network
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import ShardedAudioReading


@dataclass(frozen=True, kw_only=True)
class VectorOptions(VectorSettings, NetworkSettings, ShardedAudioReading):
    """Options of `extract-vectors`."""

    by_speaker: bool = option(False, "One vector for each speaker, from all its utterances as one.")
    vad: str = option(
        "speech", "What a network hears: the detected speech, or all.", choices=("speech", "none")
    )


@command(
    usage="MODEL.h5|SYSTEM.h5|NETWORK.onnx FEATS.h5|DATA VECTORS.h5",
    writes="vectors",
    makes="vectors",
    example="exp/tvm.h5 exp/eval.feats.h5 exp/eval.ivector.h5",
)
def extract_vectors(
    model: PathLike, feats: PathLike, vectors: PathLike, options: VectorOptions = VectorOptions()
) -> None:
    """Writes one vector for each utterance.

    Args:
        model: A UBM, TVM, MFA, relevance or JFA model; an embedder or a network; or a whole system.
        feats: Features or statistics; or a data directory, which all but a model need.
        vectors: The archive to write.
    """
    from svtool.archives.hdf5 import read_header
    from svtool.archives.model_kinds import EMBEDDERS
    from svtool.pipeline.running import is_data

    options.require_network(model)
    kind = "network" if is_network(model) else read_header(model).kind
    if kind != "network":
        options.refuse(["vad"], "it is for a network, and other models hold their own")
    holds_its_settings = kind == "system" or kind in EMBEDDERS
    if not holds_its_settings and not is_data(feats):
        from svtool.pipeline.vectors import write_vectors

        options.refuse_audio_options(f"{feats} is no folder of audio")
        write_vectors(model, feats, vectors, options, options, options.by_speaker)
        return

    from svtool.embedders.files import open_embedder
    from svtool.pipeline.embedding import write_embedder_vectors, write_system_vectors

    settings = options.part(VectorSettings)
    if holds_its_settings:
        options.refuse(settings.changed(), f"{model} holds its own settings")
    options.refuse(["by_speaker"], "it pools the statistics of an archive, not audio")
    if kind == "system":
        write_system_vectors(model, feats, vectors, options)
    else:
        embedder_file = open_embedder(model, settings, options.part(NetworkSettings))
        only_speech = kind == "network" and options.vad == "speech"
        write_embedder_vectors(embedder_file, feats, vectors, options, only_speech)
