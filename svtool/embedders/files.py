"""Opening any file that can embed recordings."""

from dataclasses import replace

from svtool.archives import hdf5
from svtool.archives.fingerprints import extractor_fingerprint
from svtool.archives.model_kinds import ALIGNING_MODEL
from svtool.archives.models import ModelFile, load_model
from svtool.embedders.embedder import EMBEDDER, Embedder
from svtool.embedders.gmm import GmmEmbedder
from svtool.embedders.network_files import open_network
from svtool.embedders.options import NetworkSettings, VectorSettings, is_network
from svtool.errors import SvtoolError
from svtool.frontend.options import FrontendOptions
from svtool.models.kinds import kind_name
from svtool.models.options import KindSettings
from svtool.paths import PathLike


def open_embedder(
    path: PathLike, settings: VectorSettings, network: NetworkSettings = NetworkSettings()
) -> ModelFile[Embedder]:
    """A stored embedder, an ONNX network, or one round a model that the single stages trained.

    Args:
        path: The embedder's or the model's file.
        settings: For a model, the vector to take from it. An embedder holds its own.
        network: For a network, what its file does not say.

    Returns:
        The embedder, with a header whose lineage is that of its vectors.
    """
    if is_network(path):
        return open_network(path, network)
    header = hdf5.read_header(path)
    header.require_kind(path, ALIGNING_MODEL.kinds + EMBEDDER.kinds)
    if header.kind in EMBEDDER.kinds:
        embedder: Embedder = load_model(path, EMBEDDER).model
        extractor = header.fingerprint
    else:
        if not header.frontend:
            raise SvtoolError(
                f"{path} was trained on imported features, so svtool cannot compute them from "
                "audio. Train it on features from extract-mfcc."
            )
        model = load_model(path, ALIGNING_MODEL).model
        embedder = GmmEmbedder.of(FrontendOptions(**header.frontend), model, settings)
        kind = settings.part(KindSettings, kind=kind_name(type(model), settings))
        extractor = extractor_fingerprint(header.fingerprint, kind)
    return ModelFile(
        path, replace(header, lineage=header.lineage | {"extractor": extractor}), embedder
    )
