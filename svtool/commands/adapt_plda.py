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
    example="exp/plda.h5 exp/calls.ivector.h5 exp/calls.plda.h5",
)
def adapt_plda(
    plda: PathLike,
    vectors: PathLike,
    adapted: PathLike,
    options: AdaptationOptions = AdaptationOptions(),
) -> None:
    """Adapts Gaussian PLDA to unlabelled vectors from another domain."""
    from svtool.archives.model_kinds import PLDA
    from svtool.archives.models import load_model, require_vectors_of, save_model
    from svtool.backend.plda_adaptation import adapted_plda
    from svtool.pipeline.backends import labelled
    from svtool.pipeline.subsets import open_subset

    given, archive = load_model(plda, PLDA), open_subset(vectors, options.subset, "vectors")
    require_vectors_of(given, archive)
    model = adapted_plda(given.model, labelled(archive, with_speakers=False), options)
    header = given.header.derive("plda", options.record(), original=given.header.fingerprint)
    save_model(adapted, model, replace(header, details=given.header.details))
