"""Every kind of vector, as a function of the statistics. Equations are Jiang and Leung's.

A new kind is one function and one line of KINDS. The function returns an array whose first axis
is the utterances; `vectors_of` flattens the others.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar, get_args

import numpy as np

from svtool.arrays import Floats
from svtool.errors import SvtoolError
from svtool.models.adaptation import Adapted, Background, HasUbm
from svtool.models.diagonal import Relevance
from svtool.models.gmm import Gmm
from svtool.models.jfa import Jfa
from svtool.models.mfa import Mfa
from svtool.models.options import KindSettings
from svtool.models.statistics import Statistics
from svtool.models.tvm import Tvm
from svtool.options import flag_name

# Every model that has an `aligner`, and so gives statistics and vectors.
AligningModel = Gmm | Tvm | Mfa | Relevance | Jfa
Model = TypeVar("Model", bound=AligningModel)

HAS_UBM: tuple[type[HasUbm], ...] = get_args(HasUbm)
BACKGROUNDS: tuple[type[Background], ...] = get_args(Background)


def wsv(adapted: Adapted) -> Floats:
    """The weight supervector: the adapted weights (eq. 14)."""
    return adapted.weights


def gsv(adapted: Adapted) -> Floats:
    """The Gaussian supervector: the adapted means (eq. 15)."""
    return adapted.means


def vsv(adapted: Adapted) -> Floats:
    """The variance supervector, which holds the adapted standard deviations (eq. 16)."""
    return np.sqrt(adapted.variances)


def mapsv(adapted: Adapted) -> Floats:
    """The MAP supervector: the adapted weights, means and deviations, joined (eq. 17)."""
    parts = [wsv(adapted), gsv(adapted), vsv(adapted)]
    return np.hstack([part.reshape(len(part), -1) for part in parts])


def ngsv(adapted: Adapted) -> Floats:
    """The adapted means, scaled by the UBM's weights and deviations (eq. 13)."""
    ubm = adapted.ubm
    return adapted.means * np.sqrt(ubm.weights[:, None] / 2 / ubm.variances, dtype=np.float32)


def nmsv(adapted: Adapted) -> Floats:
    """The adapted means, scaled by the adapted weights and deviations (eq. 18)."""
    return adapted.means * np.sqrt(adapted.weights[..., None] / 2 / adapted.variances)


def gumi(adapted: Adapted) -> Floats:
    """The GMM-UBM mean interval, which You et al. name in their section 2.2.

    It is the shift of the means, over the root of the mean of the adapted and the UBM's variances.
    """
    ubm_variances = adapted.ubm.variances.astype(np.float32)
    return adapted.shifts / np.sqrt((adapted.variances + ubm_variances) / 2)


def fisher(model: HasUbm, stats: Statistics, options: KindSettings) -> Floats:
    """The Fisher vector: (utterances, 2, components, dimension).

    It is the gradient of the log-likelihood per frame, in the means and then in the deviations,
    over the root of the diagonal Fisher information.
    """
    ubm = model.aligner
    counts = stats.counts[..., None]
    variances = ubm.variances.astype(np.float32)
    mean_gradients = stats.centred_sums / np.sqrt(variances)
    deviation_gradients = (stats.squares / variances - counts) / 2**0.5
    frames = counts.sum(axis=1, keepdims=True)
    scales = frames * np.sqrt(ubm.weights[:, None], dtype=np.float32)
    return np.stack([mean_gradients, deviation_gradients], axis=1) / scales[:, None]


def _mean_offsets(stats: Statistics, options: KindSettings) -> Floats:
    """Each component's mean frame less its mean. `count_offset` keeps an unvisited one finite."""
    return stats.centred_sums / (stats.counts[..., None] + options.count_offset)


def bwsv(model: Background, stats: Statistics, options: KindSettings) -> Floats:
    """The Baum-Welch supervector: the centred first-order statistics (eq. 41)."""
    if options.add_mean:
        return stats.centred_sums + model.aligner.means.astype(np.float32)
    return stats.centred_sums.copy()


def nbwsv(model: Background, stats: Statistics, options: KindSettings) -> Floats:
    """The Baum-Welch supervector, divided by the counts (eq. 44)."""
    offsets = _mean_offsets(stats, options)
    if options.add_mean:
        offsets += model.aligner.means.astype(np.float32)
    return offsets


def ivector(tvm: Tvm, stats: Statistics, options: KindSettings) -> Floats:
    """The i-vector: the posterior mean of the utterance's factor (eqs. 27 and 31)."""
    return tvm.subspace.factors(stats)


def fasv(tvm: Tvm, stats: Statistics, options: KindSettings) -> Floats:
    """The factor analysis supervector: the means that the i-vector stands for (eq. 32)."""
    return tvm.ubm.means + tvm.subspace.shifts(ivector(tvm, stats, options))


def _apply_per_component(matrices: Floats, vectors: Floats) -> Floats:
    """matrices[m] @ vectors[u, m], for each utterance u and component m."""
    return (vectors.swapaxes(0, 1) @ matrices.mT.astype(np.float32)).swapaxes(0, 1)


def mfalv(mfa: Mfa, stats: Statistics, options: KindSettings) -> Floats:
    """The MFA latent vector: each component's mean factor (eq. 57), linear in its mean frame."""
    return _apply_per_component(mfa.projections, _mean_offsets(stats, options))


def mfasv(mfa: Mfa, stats: Statistics, options: KindSettings) -> Floats:
    """The MFA supervector: the means that the latent vector stands for (eq. 59)."""
    return mfa.means + _apply_per_component(mfa.loadings, mfalv(mfa, stats, options))


@dataclass(frozen=True)
class Kind(Generic[Model]):
    """A kind of vector: its function, and what that needs.

    Attributes:
        compute: The function.
        models: The classes of model that it takes.
        options: The fields of `KindSettings` that it reads.
        second_order: Whether it reads the second-order statistics.
    """

    compute: Callable[[Model, Statistics, KindSettings], Floats]
    models: tuple[type[Model], ...]
    options: tuple[str, ...] = ()
    second_order: bool = False

    def vectors(self, model: AligningModel, stats: Statistics, options: KindSettings) -> Floats:
        """A float32 row for each utterance, from a model of one of this kind's classes."""
        assert isinstance(model, self.models)
        vectors = self.compute(model, stats, options)
        return vectors.reshape(len(stats), -1).astype(np.float32, copy=False)


def _map_kind(
    function: Callable[[Adapted], Floats], second_order: bool = False
) -> Kind[Background]:
    """The kind that a function of the MAP-adapted UBM gives."""

    def compute(model: Background, stats: Statistics, options: KindSettings) -> Floats:
        return function(Adapted.of(model, stats, options))

    return Kind(compute, BACKGROUNDS, ("relevance", "beta", "adaptive"), second_order)


KINDS: dict[str, Kind[Background] | Kind[HasUbm] | Kind[Tvm] | Kind[Mfa]] = {
    "wsv": _map_kind(wsv),
    "gsv": _map_kind(gsv),
    "vsv": _map_kind(vsv, second_order=True),
    "mapsv": _map_kind(mapsv, second_order=True),
    "ngsv": _map_kind(ngsv),
    "nmsv": _map_kind(nmsv, second_order=True),
    "gumi": _map_kind(gumi, second_order=True),
    "fisher": Kind[HasUbm](fisher, HAS_UBM, second_order=True),
    "bwsv": Kind[Background](bwsv, BACKGROUNDS, options=("add_mean",)),
    "nbwsv": Kind[Background](nbwsv, BACKGROUNDS, options=("add_mean", "count_offset")),
    "ivector": Kind[Tvm](ivector, (Tvm,)),
    "fasv": Kind[Tvm](fasv, (Tvm,)),
    "mfalv": Kind[Mfa](mfalv, (Mfa,), options=("count_offset",)),
    "mfasv": Kind[Mfa](mfasv, (Mfa,), options=("count_offset",)),
}
ALIASES = {"msv": "gsv", "falv": "ivector"}
DEFAULT_KINDS = {Tvm: "ivector", Mfa: "mfalv"}  # any other model gives "gsv"


def kind_name(model_class: type[AligningModel], options: KindSettings) -> str:
    """The key in KINDS that the options ask for, or else the default for this class of model.

    Refuses a kind that the model cannot give, and an option that the kind would ignore.
    """
    name = options.kind or DEFAULT_KINDS.get(model_class, "gsv")
    name = ALIASES.get(name, name)
    offered = [key for key, kind in KINDS.items() if issubclass(model_class, kind.models)]
    if name not in offered:
        raise SvtoolError(f"--kind {name} is not one that this model gives: {', '.join(offered)}.")
    meaningful = ("kind", *KINDS[name].options)
    for option, default in KindSettings().record().items():
        if option not in meaningful and getattr(options, option) != default:
            raise SvtoolError(
                f"{flag_name(option)} has no meaning for --kind {name}. Leave it out."
            )
    return name


def vectors_of(model: AligningModel, stats: Statistics, options: KindSettings) -> Floats:
    """The vectors of the kind that the options ask for, in float32: (utterances, size).

    `stats` must come from the model's aligner, with the second order if the kind reads it.
    """
    return KINDS[kind_name(type(model), options)].vectors(model, stats, options)


def working_bytes(model: AligningModel, name: str) -> int:
    """Memory for each utterance while its vector of the kind `name` is made, besides its statistics."""
    total = 0
    if isinstance(model, Tvm) and KINDS[name].models == (Tvm,):
        total += 2 * model.subspace.rank**2  # half of a float32 precision matrix
    if name != "ivector":
        total += 16 * model.aligner.means.size  # four float32 supervectors
    return total
