"""The kinds of model that a file may hold, and the class of each.

Classes are named as text, so that a command imports only the models that it meets.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from svtool.backend.calibration import Calibration
    from svtool.backend.cosine import Cosine
    from svtool.backend.heavy_tailed import HeavyTailedPlda
    from svtool.backend.plda import Plda
    from svtool.backend.svm import Svm
    from svtool.models.diagonal import Relevance
    from svtool.models.gmm import Gmm
    from svtool.models.jfa import Jfa
    from svtool.models.mfa import Mfa
    from svtool.models.tvm import Tvm
    from svtool.system.fusion import System

CLASSES = {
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
    "member": "svtool.system.fusion:Member",
    "system": "svtool.system.fusion:System",
    "centre": "svtool.backend.transforms:Centre",
    "project": "svtool.backend.transforms:Project",
    "rescale": "svtool.backend.transforms:Rescale",
    "length-norm": "svtool.backend.transforms:LengthNorm",
    "cosine": "svtool.backend.cosine:Cosine",
    "plda": "svtool.backend.plda:Plda",
    "svm": "svtool.backend.svm:Svm",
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
SYSTEM: "Accepted[System]" = Accepted(("system",))
ALIGNING_MODEL: "Accepted[Gmm | Tvm | Mfa | Relevance | Jfa]" = Accepted(
    ("ubm", "tvm", "mfa", "relevance", "jfa")
)
VECTOR_BACK_END: "Accepted[Plda | HeavyTailedPlda | Cosine | Svm]" = Accepted(
    ("plda", "heavy-tailed-plda", "cosine", "svm")
)
