"""The stages that train a back end on vectors."""

from svtool.archives.models import save_model
from svtool.archives.reader import Archive
from svtool.backend import plda_training
from svtool.backend.cosine import Cosine
from svtool.backend.scatter import Labelled
from svtool.backend.transforms import train_chain
from svtool.compute.memory import require_memory
from svtool.options.backend import PldaOptions, TransformOptions
from svtool.options.base import PathLike
from svtool.stages.base import open_subset, stage

BLOCK_BYTES = 1 << 21


def labelled(archive: Archive, what: str) -> Labelled:
    (dimension,) = archive.shapes["vectors"]
    span = min(dimension, len(archive))
    require_memory(
        8 * span * (3 * dimension + 8 * span), what, "Use a --subset, or smaller vectors."
    )
    blocks = archive.blocks(max(BLOCK_BYTES, 512 * archive.row_bytes))
    return Labelled(lambda: map(Archive.vectors, blocks), archive.speaker_labels()[1])


@stage(writes="plda")
def train_plda(vectors: PathLike, plda: PathLike, options: PldaOptions = PldaOptions()) -> None:
    """Trains PLDA and the transforms in front of it, and saves them as one model."""
    archive = open_subset(vectors, options.subset, "vectors")
    model = plda_training.train_plda(labelled(archive, "This PLDA"), options)
    save_model(plda, model, archive.header.derive("plda", options.record()))


@stage(writes="cosine")
def train_cosine(
    vectors: PathLike, cosine: PathLike, options: TransformOptions = TransformOptions()
) -> None:
    """Trains a chain of transforms, and saves it as a back end that scores by cosine."""
    archive = open_subset(vectors, options.subset, "vectors")
    chain, _ = train_chain(labelled(archive, "These transforms"), options)
    save_model(cosine, Cosine(chain), archive.header.derive("cosine", options.record()))
