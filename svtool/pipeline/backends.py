"""The stages that train a back end on vectors."""

from dataclasses import dataclass

import numpy as np

from svtool.archives.model_kinds import (
    VECTOR_BACK_END,
)
from svtool.archives.models import load_model, require_vectors_of, save_model
from svtool.archives.reader import Archive
from svtool.backend.scatter import LabelledVectors
from svtool.backend.transforms import Chain, train_chain
from svtool.commands.train_cosine import TransformOptions
from svtool.compute.memory import require_memory
from svtool.paths import PathLike
from svtool.pipeline.subsets import open_subset

BLOCK_BYTES = 1 << 21


def labelled(archive: Archive, with_speakers: bool = True) -> LabelledVectors:
    if with_speakers:
        span = min(dimension := archive.shapes["vectors"][0], len(archive))
        what = f"Training on {len(archive):,} vectors of {dimension:,} dimensions"
        require_memory(
            8 * span * (3 * dimension + 8 * span), what, "Use a --subset, or smaller vectors."
        )
    blocks = archive.blocks(max(BLOCK_BYTES, 512 * archive.row_bytes))
    labels = archive.speaker_labels()[1] if with_speakers else np.zeros(len(archive), int)
    return LabelledVectors(lambda: map(Archive.vectors, blocks), labels)


@dataclass(frozen=True)
class TrainingSet:
    """Vectors, after the transforms that the options ask for have been trained on them."""

    archive: Archive
    chain: Chain
    data: LabelledVectors
    options: TransformOptions

    @classmethod
    def open(
        cls, vectors: PathLike, options: TransformOptions, with_speakers: bool
    ) -> "TrainingSet":
        archive = open_subset(vectors, options.subset, "vectors")
        data = labelled(archive, with_speakers or options.needs_speakers)
        given: Chain = ()
        if options.transforms:
            earlier = load_model(options.transforms, VECTOR_BACK_END)
            require_vectors_of(earlier, archive)
            given = earlier.model.transforms
        return cls(archive, *train_chain(data, options, given), options)

    def save(self, path: PathLike, model: object) -> None:
        header = self.archive.header.derive("", self.options.record())
        header.details["dimension"] = self.archive.shapes["vectors"][0]
        save_model(path, model, header)
