"""Every kind of vector, as a function of the statistics. Equations are Jiang and Leung's.

A new kind is one function and one line of KINDS. It may return any shape for each utterance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from svtool.arrays import Floats
from svtool.errors import SvtoolError
from svtool.models.adaptation import Adapted, HasUbm
from svtool.models.mfa import Mfa
from svtool.models.options import KindSettings
from svtool.models.statistics import Statistics
from svtool.models.tvm import Tvm
from svtool.options import flag_name

HAS_UBM = get_args(HasUbm)


def wsv(adapted: Adapted) -> Floats:
    """Adapted weights (14)."""
    return adapted.weights


def gsv(adapted: Adapted) -> Floats:
    """Adapted means (15)."""
    return adapted.means


def vsv(adapted: Adapted) -> Floats:
    """Adapted standard deviations (16)."""
    return np.sqrt(adapted.variances)


def mapsv(adapted: Adapted) -> Floats:
    """The three joined (17)."""
    return np.hstack([part(adapted).reshape(len(adapted.stats), -1) for part in (wsv, gsv, vsv)])


def ngsv(adapted: Adapted) -> Floats:
    """Means scaled by the UBM's weights and deviations (13)."""
    return adapted.means * np.sqrt(
        adapted.ubm.weights[:, None] / 2 / adapted.ubm.variances, dtype=np.float32
    )


def nmsv(adapted: Adapted) -> Floats:
    """Means scaled by the adapted weights and deviations (18)."""
    return adapted.means * np.sqrt(adapted.weights[..., None] / 2 / adapted.variances)


def gumi(adapted: Adapted) -> Floats:
    """The shift of the means, over the root of the mean of the two variances (You et al., 2.2)."""
    return adapted.shifts / np.sqrt(
        (adapted.variances + adapted.ubm.variances.astype(np.float32)) / 2
    )


def fisher(model: HasUbm, stats: Statistics, options: KindSettings) -> Floats:
    """The gradient per frame in the means, then the deviations, over the Fisher information's root."""
    counts, variances = stats.counts[..., None], model.aligner.variances.astype(np.float32)
    gradients = (
        stats.centred_sums / np.sqrt(variances),
        (stats.squares / variances - counts) / 2**0.5,
    )
    scale = counts.sum(axis=1, keepdims=True) * np.sqrt(
        model.aligner.weights[:, None], dtype=np.float32
    )
    return np.stack(gradients, axis=1) / scale[:, None]


def _mean_offsets(stats: Statistics, options: KindSettings) -> Floats:
    return stats.centred_sums / (stats.counts[..., None] + options.count_offset)


def bwsv(model: HasUbm, stats: Statistics, options: KindSettings) -> Floats:
    """Centred first-order statistics (41)."""
    return stats.centred_sums + options.add_mean * model.aligner.means.astype(np.float32)


def nbwsv(model: HasUbm, stats: Statistics, options: KindSettings) -> Floats:
    """The same, divided by the counts (44)."""
    return _mean_offsets(stats, options) + options.add_mean * model.aligner.means.astype(np.float32)


def ivector(tvm: Tvm, stats: Statistics, options: KindSettings) -> Floats:
    """The posterior mean of the utterance's factor (27, 31)."""
    return tvm.subspace.factors(stats)


def fasv(tvm: Tvm, stats: Statistics, options: KindSettings) -> Floats:
    """The means that the i-vector stands for (32)."""
    return tvm.ubm.means + tvm.subspace.shifts(ivector(tvm, stats, options))


def _per_component(matrices: Floats, vectors: Floats) -> Floats:
    return (vectors.swapaxes(0, 1) @ matrices.mT.astype(np.float32)).swapaxes(0, 1)


def mfalv(mfa: Mfa, stats: Statistics, options: KindSettings) -> Floats:
    """Each component's mean latent vector (57), which is linear in its mean frame."""
    return _per_component(mfa.projections, _mean_offsets(stats, options))


def mfasv(mfa: Mfa, stats: Statistics, options: KindSettings) -> Floats:
    """The means that those latent vectors stand for (59)."""
    return mfa.means + _per_component(mfa.loadings, mfalv(mfa, stats, options))


@dataclass(frozen=True)
class Kind:
    compute: Callable[[Any, Statistics, KindSettings], Floats]
    models: tuple[type, ...]
    options: tuple[str, ...] = ()  # the ones that it reads
    second_order: bool = False


def _map_kind(function: Callable[[Adapted], Floats], second_order: bool = False) -> Kind:
    return Kind(
        lambda *given: function(Adapted.of(*given)),
        HAS_UBM,
        ("relevance", "beta", "adaptive"),
        second_order,
    )


KINDS = {
    "wsv": _map_kind(wsv),
    "gsv": _map_kind(gsv),
    "vsv": _map_kind(vsv, second_order=True),
    "mapsv": _map_kind(mapsv, second_order=True),
    "ngsv": _map_kind(ngsv),
    "nmsv": _map_kind(nmsv, second_order=True),
    "gumi": _map_kind(gumi, second_order=True),
    "fisher": Kind(fisher, HAS_UBM, second_order=True),
    "bwsv": Kind(bwsv, HAS_UBM, ("add_mean",)),
    "nbwsv": Kind(nbwsv, HAS_UBM, ("add_mean", "count_offset")),
    "ivector": Kind(ivector, (Tvm,)),
    "fasv": Kind(fasv, (Tvm,)),
    "mfalv": Kind(mfalv, (Mfa,), ("count_offset",)),
    "mfasv": Kind(mfasv, (Mfa,), ("count_offset",)),
}
ALIASES = {"msv": "gsv", "falv": "ivector"}
DEFAULT_KINDS = {Tvm: "ivector", Mfa: "mfalv"}


def kind_name(model: object, options: KindSettings) -> str:
    """Refuses a kind that the model cannot give, and an option that the kind would ignore."""
    name = options.kind or DEFAULT_KINDS.get(type(model), "gsv")
    name = ALIASES.get(name, name)
    fitting = [key for key, kind in KINDS.items() if isinstance(model, kind.models)]
    if name not in fitting:
        raise SvtoolError(f"--kind {name} is not one that this model gives: {', '.join(fitting)}.")
    for option, default in KindSettings().record().items():
        if option not in ("kind", *KINDS[name].options) and getattr(options, option) != default:
            raise SvtoolError(
                f"{flag_name(option)} has no meaning for --kind {name}. Leave it out."
            )
    return name


def vectors_of(model: object, stats: Statistics, options: KindSettings) -> Floats:
    vectors = KINDS[kind_name(model, options)].compute(model, stats, options)
    return vectors.reshape(len(stats), -1).astype(np.float32, copy=False)


def working_bytes(model: Any, name: str) -> int:
    """Memory for each utterance while its vector is made, besides its statistics."""
    latent = 2 * model.subspace.rank**2 if KINDS[name].models == (Tvm,) else 0
    return latent + 16 * model.aligner.means.size * (name != "ivector")
