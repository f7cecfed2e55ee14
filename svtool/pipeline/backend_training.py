"""Opening the vectors that a back end is trained on, and saving the back end."""

from dataclasses import dataclass

import numpy as np

from svtool.archives.heard import with_heard
from svtool.archives.model_kinds import VECTOR_BACK_END
from svtool.archives.models import load_model, require_vectors_of, save_model
from svtool.archives.reader import Archive
from svtool.arrays import Ints
from svtool.backend.options import TransformSettings
from svtool.backend.scatter import LabelledVectors
from svtool.backend.transforms import Chain, train_chain
from svtool.backend.vector_scorers import VectorScorer
from svtool.compute.memory import require_memory
from svtool.paths import PathLike
from svtool.pipeline.options import BackendTraining
from svtool.pipeline.subsets import open_subset

BLOCK_BYTES = 1 << 21
LEAST_BLOCK_VECTORS = 512

# Training on speaker labels holds about so many float64 matrices of each shape.
FLOAT_BYTES = 8
BASIS_COPIES = 3  # (dimension, span)
SCATTER_COPIES = 8  # (span, span)


def _in_blocks(archive: Archive, labels: Ints) -> LabelledVectors:
    blocks = archive.blocks(max(BLOCK_BYTES, LEAST_BLOCK_VECTORS * archive.row_bytes))
    return LabelledVectors(lambda: map(Archive.vectors, blocks), labels)


def unlabelled_vectors(archive: Archive) -> LabelledVectors:
    """An archive's vectors, as if all were of one speaker."""
    return _in_blocks(archive, np.zeros(len(archive), int))


def labelled_vectors(archive: Archive) -> LabelledVectors:
    """An archive's vectors and speakers. Refuses those whose scatter would not fit in memory."""
    (dimension,) = archive.shapes["vectors"]
    span = min(dimension, len(archive))
    require_memory(
        FLOAT_BYTES * span * (BASIS_COPIES * dimension + SCATTER_COPIES * span),
        f"Training on {len(archive):,} vectors of {dimension:,} dimensions",
        "Use a --subset, or smaller vectors.",
    )
    _, labels = archive.speaker_labels()
    return _in_blocks(archive, labels)


@dataclass(frozen=True)
class TrainingSet:
    """The vectors that a back end is trained on, with the transforms trained in front of it.

    Attributes:
        archive: Where the vectors lie.
        chain: The transforms of --transforms, then the newly trained ones.
        data: The vectors, after `chain`.
        options: The command's options, which the model's file records.
    """

    archive: Archive
    chain: Chain
    data: LabelledVectors
    options: BackendTraining

    @classmethod
    def open(
        cls, vectors: PathLike, options: BackendTraining, with_speakers: bool
    ) -> "TrainingSet":
        """Opens an archive of vectors, and trains the transforms on them.

        Args:
            vectors: The archive.
            options: The command's options. Those of `TransformSettings` choose the transforms.
            with_speakers: Whether the back end itself needs speaker labels.
        """
        settings = options.part(TransformSettings)
        archive = open_subset(vectors, options.subset, "vectors")
        if with_speakers or settings.needs_speakers:
            data = labelled_vectors(archive)
        else:
            data = unlabelled_vectors(archive)

        earlier_chain: Chain = ()
        if options.transforms:
            earlier_file = load_model(options.transforms, VECTOR_BACK_END)
            require_vectors_of(earlier_file, archive)
            earlier_chain = earlier_file.model.transforms
        chain, transformed_data = train_chain(data, settings, earlier_chain)
        return cls(archive, chain, transformed_data, options)

    def save(self, path: PathLike, model: VectorScorer) -> None:
        """Saves a back end, with the lineage and the dimension of the vectors that it takes."""
        header = self.archive.header.derive("", self.options.record())  # saving sets the kind
        header.details["dimension"] = self.archive.shapes["vectors"][0]
        if self.data.labels.any():  # a back end that used the speakers' labels fits those speakers
            header = with_heard(header, self.archive.utterances)
        save_model(path, model, header)
