"""The stages that train a back end on vectors."""

from dataclasses import dataclass, replace

import numpy as np

from svtool.archives.models import load_model, require_vectors_of, save_model
from svtool.archives.reader import Archive
from svtool.backend import plda_training
from svtool.backend.cosine import Cosine
from svtool.backend.plda_adaptation import adapted_plda
from svtool.backend.scatter import Labelled
from svtool.backend.svm import Svm
from svtool.backend.transforms import Chain, train_chain
from svtool.compute.memory import require_memory
from svtool.errors import SvtoolError
from svtool.options.backend import AdaptationOptions, PldaOptions, SvmOptions, TransformOptions
from svtool.options.base import PathLike
from svtool.stages.base import open_subset, stage
from svtool.stages.sides import VECTOR_BACK_ENDS

BLOCK_BYTES = 1 << 21


def labelled(archive: Archive, with_speakers: bool = True) -> Labelled:
    if with_speakers:
        span = min(dimension := archive.shapes["vectors"][0], len(archive))
        what = f"Training on {len(archive):,} vectors of {dimension:,} dimensions"
        require_memory(
            8 * span * (3 * dimension + 8 * span), what, "Use a --subset, or smaller vectors."
        )
    blocks = archive.blocks(max(BLOCK_BYTES, 512 * archive.row_bytes))
    labels = archive.speaker_labels()[1] if with_speakers else np.zeros(len(archive), int)
    return Labelled(lambda: map(Archive.vectors, blocks), labels)


@dataclass(frozen=True)
class TrainingSet:
    """Vectors, after the transforms that the options ask for have been trained on them."""

    archive: Archive
    chain: Chain
    data: Labelled
    options: TransformOptions

    @classmethod
    def open(
        cls, vectors: PathLike, options: TransformOptions, with_speakers: bool
    ) -> "TrainingSet":
        archive = open_subset(vectors, options.subset, "vectors")
        data = labelled(archive, with_speakers or options.needs_speakers)
        given: Chain = ()
        if options.transforms:
            earlier = load_model(options.transforms, *VECTOR_BACK_ENDS)
            require_vectors_of(earlier, archive)
            given = earlier.model.transforms
        return cls(archive, *train_chain(data, options, given), options)

    def save(self, path: PathLike, model: object) -> None:
        header = self.archive.header.derive("", self.options.record())
        header.details["dimension"] = self.archive.shapes["vectors"][0]
        save_model(path, model, header)


@stage(writes="plda")
def train_plda(vectors: PathLike, plda: PathLike, options: PldaOptions = PldaOptions()) -> None:
    """Trains PLDA and the transforms in front of it, and saves them as one model."""
    given = TrainingSet.open(vectors, options, with_speakers=True)
    given.save(plda, plda_training.fit_plda(given.chain, given.data, options))


@stage(writes="cosine")
def train_cosine(
    vectors: PathLike, cosine: PathLike, options: TransformOptions = TransformOptions()
) -> None:
    """Trains a chain of transforms, and saves it as a back end that scores by cosine."""
    given = TrainingSet.open(vectors, options, with_speakers=False)
    given.save(cosine, Cosine(given.chain))


@stage(writes="svm")
def train_svm(vectors: PathLike, svm: PathLike, options: SvmOptions = SvmOptions()) -> None:
    """Trains an SVM for each speaker against the others, and keeps the vectors as a background."""
    given = TrainingSet.open(vectors, options, with_speakers=not options.background)
    count, size = len(given.archive), given.archive.row_bytes
    require_memory(
        count * (24 * count + 2 * size), f"An SVM on {count:,} vectors", "Use a --subset."
    )
    model = Svm.of_background(given.chain, given.data, options.cost)
    if not options.background:
        if len((speakers := given.archive.speaker_labels())[0]) < 2:
            raise SvtoolError(f"An SVM needs at least two speakers, and {vectors} has one.")
        model = model.with_speakers(*speakers)
    given.save(svm, model)


@stage(writes="adapted")
def adapt_plda(
    plda: PathLike,
    vectors: PathLike,
    adapted: PathLike,
    options: AdaptationOptions = AdaptationOptions(),
) -> None:
    """Adapts Gaussian PLDA to unlabelled vectors from another domain."""
    given, archive = load_model(plda, "plda"), open_subset(vectors, options.subset, "vectors")
    require_vectors_of(given, archive)
    model = adapted_plda(given.model, labelled(archive, with_speakers=False), options)
    header = given.header.derive("plda", options.record(), original=given.header.fingerprint)
    save_model(adapted, model, replace(header, details=given.header.details))
