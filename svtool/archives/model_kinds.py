"""The kinds of model that a file may hold, and the class of each.

Classes are named as text, so that a command imports only the models that it meets.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from svtool.backend.calibration import Calibration
    from svtool.backend.plda import Plda
    from svtool.backend.vector_scorers import VectorScorer
    from svtool.models.gmm import Gmm
    from svtool.models.kinds import AligningModel
    from svtool.models.mfa import Mfa
    from svtool.models.tvm import Tvm

# What `train --extractor` and `extract-vectors` can run on audio. See embedders/embedder.py.
EMBEDDERS = {
    "gmm-embedder": "svtool.embedders.gmm:GmmEmbedder",
    "network": "svtool.embedders.network:NetworkEmbedder",
}
CLASSES = {
    **EMBEDDERS,
    "vector-settings": "svtool.embedders.options:VectorSettings",
    "ubm": "svtool.models.gmm:Gmm",
    "subspace": "svtool.models.subspace:Subspace",
    "tvm": "svtool.models.tvm:Tvm",
    "mfa": "svtool.models.mfa:Mfa",
    "diagonal": "svtool.models.diagonal:Diagonal",
    "relevance": "svtool.models.diagonal:Relevance",
    "jfa": "svtool.models.jfa:Jfa",
    "heavy-tailed-plda": "svtool.backend.heavy_tailed:HeavyTailedPlda",
    "calibration": "svtool.backend.calibration:Calibration",
    "frontend": "svtool.frontend.options:FrontendOptions",
    "listening": "svtool.system.options:ListeningSettings",
    "member": "svtool.system.fusion:Member",
    "fusion": "svtool.system.fusion:Fusion",
    "cohort": "svtool.system.population:Cohort",
    "usual-length": "svtool.system.population:UsualLength",
    "channel-axes": "svtool.system.channel_axes:ChannelAxes",
    "gauge": "svtool.system.conditions:Gauge",
    "coverage": "svtool.system.conditions:Coverage",
    "measured-conditions": "svtool.system.conditions:MeasuredConditions",
    "degradation": "svtool.system.degradation:Degradation",
    "branch": "svtool.system.branch:Branch",
    "validation": "svtool.evaluation.validation:Validation",
    "profile": "svtool.system.cases:Profile",
    "case": "svtool.system.cases:Case",
    "familiar": "svtool.system.familiar:Familiar",
    "system": "svtool.system.model:System",
    "centre": "svtool.backend.transforms:Centre",
    "project": "svtool.backend.transforms:Project",
    "rescale": "svtool.backend.transforms:Rescale",
    "length-norm": "svtool.backend.transforms:LengthNorm",
    "cosine": "svtool.backend.cosine:Cosine",
    "plda": "svtool.backend.plda:Plda",
    "svm": "svtool.backend.svm:Svm",
    "one-against-one-svm": "svtool.backend.one_against_one:OneAgainstOne",
}
# By format version, the kinds whose layout has changed since. These classes have `upgraded()`.
EARLIER_CLASSES = {
    1: {
        "member": "svtool.system.format_1:Member",
        "system": "svtool.system.format_1:System",
    },
}

Model = TypeVar("Model", covariant=True)


@dataclass(frozen=True)
class Accepted(Generic[Model]):
    """The kinds of file that an argument takes. `Model` is the type that they load as."""

    kinds: tuple[str, ...]


ANY_MODEL: Accepted[object] = Accepted(tuple(CLASSES))
UBM: "Accepted[Gmm]" = Accepted(("ubm",))
TVM: "Accepted[Tvm]" = Accepted(("tvm",))
MFA: "Accepted[Mfa]" = Accepted(("mfa",))
PLDA: "Accepted[Plda]" = Accepted(("plda",))
CALIBRATION: "Accepted[Calibration]" = Accepted(("calibration",))
ALIGNING_MODEL: "Accepted[AligningModel]" = Accepted(("ubm", "tvm", "mfa", "relevance", "jfa"))
VECTOR_BACK_END: "Accepted[VectorScorer]" = Accepted(
    ("plda", "heavy-tailed-plda", "cosine", "svm", "one-against-one-svm")
)
