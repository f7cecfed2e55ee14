"""Every kind of vector, as a function of the statistics. Equations are the first paper's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from svtool.arrays import Floats
from svtool.errors import SvtoolError
from svtool.models.gmm import Gmm
from svtool.models.mfa import Mfa
from svtool.models.statistics import Statistics
from svtool.models.tvm import Tvm
from svtool.options.models import KindOptions

DEFAULT_RELEVANCE = 16.0


def gsv(model: Gmm | Tvm, stats: Statistics, options: KindOptions) -> Floats:
    """Adapted means (6, 15)."""
    relevance = options.relevance or DEFAULT_RELEVANCE
    return model.aligner.means + stats.centred_sums / (stats.counts[..., None] + relevance)


def ivector(tvm: Tvm, stats: Statistics, options: KindOptions) -> Floats:
    """The posterior mean of the utterance's factor (27, 31)."""
    return tvm.subspace.factors(stats)


def mfalv(mfa: Mfa, stats: Statistics, options: KindOptions) -> Floats:
    """Each component's mean latent vector (57), which is linear in its mean frame."""
    offsets = stats.centred_sums / (stats.counts[..., None] + options.count_offset)
    return (offsets.swapaxes(0, 1) @ mfa.projections.mT.astype(offsets.dtype)).swapaxes(0, 1)


@dataclass(frozen=True)
class Kind:
    compute: Callable[[Any, Statistics, KindOptions], Floats]
    models: tuple[type, ...]
    second_order: bool = False


KINDS = {
    "gsv": Kind(gsv, (Gmm, Tvm)),
    "ivector": Kind(ivector, (Tvm,)),
    "mfalv": Kind(mfalv, (Mfa,)),
}
DEFAULT_KINDS = {Gmm: "gsv", Tvm: "ivector", Mfa: "mfalv"}


def kind_name(model: object, options: KindOptions) -> str:
    name = options.kind or DEFAULT_KINDS[type(model)]
    fitting = [key for key, kind in KINDS.items() if isinstance(model, kind.models)]
    if name not in fitting:
        raise SvtoolError(f"--kind {name} is not one that this model gives: {', '.join(fitting)}.")
    return name


def vectors_of(model: object, stats: Statistics, options: KindOptions) -> Floats:
    vectors = KINDS[kind_name(model, options)].compute(model, stats, options)
    return vectors.reshape(len(stats), -1).astype("float32", copy=False)


def working_bytes(model: object) -> int:
    """Memory for each utterance while its vector is made, besides its statistics."""
    return (
        2 * model.subspace.rank**2 if isinstance(model, Tvm) else 16 * cast(Gmm, model).means.size
    )
