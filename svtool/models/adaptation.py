"""MAP adaptation of a UBM to each utterance (Jiang and Leung, eqs. 5-8)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats
from svtool.errors import SvtoolError
from svtool.models.diagonal import Relevance
from svtool.models.gmm import Gmm
from svtool.models.jfa import Jfa
from svtool.models.options import MapSettings
from svtool.models.statistics import Statistics
from svtool.models.tvm import Tvm

HasUbm = Gmm | Tvm | Relevance | Jfa
DEFAULT_RELEVANCE = 16.0
VARIANCE_FLOOR = 1e-3  # of an adapted variance, as a fraction of the UBM's


@dataclass(frozen=True)
class Adapted:
    ubm: Gmm
    stats: Statistics
    relevance: Floats  # r: broadcasts to (utterances, components, dimension)

    @classmethod
    def of(cls, model: HasUbm, stats: Statistics, options: MapSettings) -> "Adapted":
        if options.beta is not None:
            relevance = options.beta * stats.counts.mean(axis=1)[:, None, None]  # β T / M (19)
        elif isinstance(model, Relevance) and options.relevance is None:
            relevance = model.diagonal.relevance[None]
            if options.adaptive:  # θ₀ κ Σ / Φ² (You et al., eq. 7)
                relevance = (
                    relevance * (model.theta * stats.seconds).astype(np.float32)[:, None, None]
                )
        elif options.adaptive:
            raise SvtoolError("--adaptive needs a model from train-relevance.")
        else:
            relevance = np.full((1, 1, 1), options.relevance or DEFAULT_RELEVANCE)
        return cls(model.aligner, stats, relevance.astype(np.float32, copy=False))

    @cached_property
    def _weight(self) -> Floats:
        return self.stats.counts[..., None] + self.relevance

    @cached_property
    def shifts(self) -> Floats:
        """The adapted means less the UBM's."""
        return self.stats.centred_sums / self._weight

    @property
    def means(self) -> Floats:
        return self.ubm.means.astype(np.float32) + self.shifts

    @property
    def variances(self) -> Floats:
        prior = self.ubm.variances.astype(np.float32)
        variances = (self.stats.squares + self.relevance * prior) / self._weight - self.shifts**2
        return np.maximum(variances, VARIANCE_FLOOR * prior, out=variances)

    @property
    def weights(self) -> Floats:
        counts = self.stats.counts
        alpha = counts / (counts + self.relevance.mean(axis=2))
        weights = (
            alpha * counts / counts.sum(axis=1, keepdims=True) + (1 - alpha) * self.ubm.weights
        )
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
