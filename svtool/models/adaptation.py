"""MAP adaptation of a UBM to each utterance (Jiang and Leung, eqs. 5-8)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats
from svtool.errors import SvtoolError
from svtool.models.diagonal import Relevance
from svtool.models.gmm import Gmm
from svtool.models.jfa import Jfa
from svtool.models.mfa import Mfa
from svtool.models.options import MapSettings
from svtool.models.statistics import Statistics
from svtool.models.tvm import Tvm

HasUbm = Gmm | Tvm | Relevance | Jfa
Background = HasUbm | Mfa  # an MFA may take the UBM's place (Jiang and Leung, sections II-D and VI)
DEFAULT_RELEVANCE = 16.0
VARIANCE_FLOOR = 1e-3  # of an adapted variance, as a fraction of the UBM's


def _relevance_factors(model: Background, stats: Statistics, options: MapSettings) -> Floats:
    """r by the rule that the options choose. It broadcasts to (utterances, components, dimension)."""
    if options.beta is not None:  # β T / M (Jiang and Leung, eq. 19)
        return options.beta * stats.counts.mean(axis=1)[:, None, None]
    if isinstance(model, Relevance) and options.relevance is None:
        trained = model.diagonal.relevance[None]  # Σ / Φ² (You et al., eq. 6)
        if not options.adaptive:
            return trained
        scales = (model.theta * stats.seconds).astype(np.float32)  # θ₀ κ (You et al., eq. 7)
        return trained * scales[:, None, None]
    if options.adaptive:
        raise SvtoolError("--adaptive needs a model from train-relevance.")
    return np.full((1, 1, 1), options.relevance or DEFAULT_RELEVANCE)


@dataclass(frozen=True)
class Adapted:
    """A UBM adapted to each of several utterances. A parameter is computed when it is asked for.

    Attributes:
        ubm: The prior.
        stats: The utterances' statistics. Only `variances` needs the second order.
        relevance: r, which broadcasts to (utterances, components, dimension).
    """

    ubm: Gmm
    stats: Statistics
    relevance: Floats

    @classmethod
    def of(cls, model: Background, stats: Statistics, options: MapSettings) -> "Adapted":
        """The model's UBM, adapted with the relevance factor that the options choose."""
        relevance = _relevance_factors(model, stats, options)
        prior = model.marginals if isinstance(model, Mfa) else model.aligner
        return cls(prior, stats, relevance.astype(np.float32, copy=False))

    @cached_property
    def _counts_with_prior(self) -> Floats:
        """N + r."""
        return self.stats.counts[..., None] + self.relevance

    @cached_property
    def shifts(self) -> Floats:
        """The adapted means less the UBM's: (utterances, components, dimension)."""
        return self.stats.centred_sums / self._counts_with_prior

    @property
    def means(self) -> Floats:
        """The adapted means (eq. 6): (utterances, components, dimension)."""
        return self.ubm.means.astype(np.float32) + self.shifts

    @property
    def variances(self) -> Floats:
        """The adapted variances (eq. 7), floored: (utterances, components, dimension)."""
        prior = self.ubm.variances.astype(np.float32)
        variances = (self.stats.squares + self.relevance * prior) / self._counts_with_prior
        variances -= self.shifts**2
        return np.maximum(variances, VARIANCE_FLOOR * prior, out=variances)

    @property
    def weights(self) -> Floats:
        """The adapted weights (eq. 5): (utterances, components).

        Where r differs by dimension, they use its mean over the component.
        """
        counts = self.stats.counts
        frames = counts.sum(axis=1, keepdims=True)
        alpha = counts / (counts + self.relevance.mean(axis=2))  # eq. 8
        weights = alpha * counts / frames + (1 - alpha) * self.ubm.weights
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
