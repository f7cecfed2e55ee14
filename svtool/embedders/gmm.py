"""Supervectors, i-vectors and MFA latent vectors, straight from features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svtool.arrays import Floats, slices
from svtool.embedders.options import VectorSettings
from svtool.frontend.options import FrontendOptions
from svtool.models import kinds
from svtool.models.adaptation import DEFAULT_RELEVANCE
from svtool.models.alignment import collect_statistics
from svtool.models.diagonal import Relevance
from svtool.models.options import MapSettings

WORKING_BYTES = 1 << 27  # for the statistics and posteriors of the recordings done at once


@dataclass(frozen=True)
class GmmEmbedder:
    """An `Embedder` for any kind of vector of any GMM-based model (Jiang and Leung).

    Attributes:
        frontend: That of the features on which the model was trained.
        model: A UBM, TVM, MFA, relevance or JFA model.
        settings: The kind of vector, which is named, and the pruning of the alignment.
    """

    frontend: FrontendOptions
    model: kinds.AligningModel
    settings: VectorSettings

    @classmethod
    def of(
        cls, frontend: FrontendOptions, model: kinds.AligningModel, settings: VectorSettings
    ) -> "GmmEmbedder":
        """Refuses settings that the model cannot follow, and spells out their defaults."""
        kind = kinds.kind_name(type(model), settings)
        settings = replace(settings, kind=kind)
        has_a_rule = isinstance(model, Relevance) or settings.part(MapSettings).changed()
        if "relevance" in kinds.KINDS[kind].options and not has_a_rule:
            settings = replace(settings, relevance=DEFAULT_RELEVANCE)
        return cls(frontend, model, settings)

    def embed(self, features: Sequence[Floats], speech_seconds: Floats) -> Floats:
        kind = kinds.kind_name(type(self.model), self.settings)
        bytes_each = kinds.working_bytes(self.model, kind) + 8 * self.model.aligner.means.size
        vectors = []
        for rows in slices(len(features), max(1, WORKING_BYTES // bytes_each)):
            stats = collect_statistics(
                self.model.aligner,
                features[rows],
                speech_seconds[rows],
                self.settings.prune,
                kinds.KINDS[kind].second_order,
            )
            vectors.append(kinds.vectors_of(self.model, stats, self.settings))
        return np.vstack(vectors)
