"""A system as format version 1 stored it, and its migration."""

from dataclasses import dataclass

from svtool.arrays import Floats
from svtool.backend.calibration import Calibration
from svtool.backend.plda import Plda
from svtool.embedders.gmm import GmmEmbedder
from svtool.embedders.options import VectorSettings
from svtool.frontend.options import FrontendOptions
from svtool.models.tvm import Tvm
from svtool.system import model

# That format did not store these, and every system had them.
VECTOR_SETTINGS = VectorSettings(kind="ivector", prune=1e-3)


@dataclass(frozen=True)
class Member:
    """An i-vector extractor with its front end and its PLDA models."""

    frontend: FrontendOptions
    extractor: Tvm
    backends: tuple[Plda, ...]

    def upgraded(self) -> model.Member:
        embedder = GmmEmbedder(self.frontend, self.extractor, VECTOR_SETTINGS)
        return model.Member(embedder, (), self.extractor.subspace.rank, self.backends)


@dataclass(frozen=True)
class System:
    """Members, and one calibration over them."""

    members: tuple[Member, ...]
    degradation: Floats
    scales: Floats
    calibration: Calibration

    def upgraded(self) -> model.System:
        members = tuple(member.upgraded() for member in self.members)
        return model.System(members, self.degradation, self.scales, self.calibration)
