"""Adapt PLDA to unlabelled vectors from a new domain."""

from dataclasses import dataclass, replace

from svtool.backend.options import PldaAdaptationSettings
from svtool.commands.declaration import command
from svtool.paths import PathLike
from svtool.pipeline.options import Reading


@dataclass(frozen=True, kw_only=True)
class AdaptationOptions(PldaAdaptationSettings, Reading):
    """Options of `adapt-plda`."""


@command(
    usage="PLDA.h5 VECTORS.h5 ADAPTED.h5",
    writes="adapted",
    makes="plda",
    example="exp/plda.h5 exp/calls.ivector.h5 exp/calls.plda.h5",
)
def adapt_plda(
    plda: PathLike,
    vectors: PathLike,
    adapted: PathLike,
    options: AdaptationOptions = AdaptationOptions(),
) -> None:
    """Adapts Gaussian PLDA to unlabelled vectors from another domain.

    Args:
        plda: The model to adapt.
        vectors: An archive of the new domain's vectors, from the same extractor as the model's.
        adapted: The model file to write.
        options: How the two covariances share the new domain's excess variance.
    """
    from svtool.archives.model_kinds import PLDA
    from svtool.archives.models import load_model, require_vectors_of, save_model
    from svtool.backend.plda_adaptation import adapted_plda
    from svtool.pipeline.backend_training import unlabelled_vectors
    from svtool.pipeline.subsets import open_subset

    original = load_model(plda, PLDA)
    archive = open_subset(vectors, options.subset, "vectors")
    require_vectors_of(original, archive)
    model = adapted_plda(original.model, unlabelled_vectors(archive), options)
    header = original.header.derive("plda", options.record(), original=original.header.fingerprint)
    save_model(adapted, model, replace(header, details=original.header.details))
