"""A system as format version 1 stored it, and its migration."""

from dataclasses import dataclass

from svtool.arrays import Floats
from svtool.backend.calibration import Calibration
from svtool.backend.plda import Plda
from svtool.embedders.gmm import GmmEmbedder
from svtool.embedders.options import VectorSettings
from svtool.frontend.options import FrontendOptions
from svtool.models.tvm import Tvm
from svtool.system import fusion, model
from svtool.system.branch import Branch
from svtool.system.degradation import Degradation
from svtool.system.options import ListeningSettings

# That format did not store these, and every system had them.
VECTOR_SETTINGS = VectorSettings(kind="ivector", prune=1e-3)


@dataclass(frozen=True)
class Member:
    """An i-vector extractor with its front end and its PLDA models."""

    frontend: FrontendOptions
    extractor: Tvm
    backends: tuple[Plda, ...]

    def upgraded(self) -> fusion.Member:
        embedder = GmmEmbedder(self.frontend, self.extractor, VECTOR_SETTINGS)
        return fusion.Member(embedder, (), self.extractor.subspace.rank, self.backends)


@dataclass(frozen=True)
class System:
    """Members, and one calibration over them."""

    members: tuple[Member, ...]
    degradation: Floats
    scales: Floats
    calibration: Calibration

    def upgraded(self) -> model.System:
        """A system of one branch, behind the speech detector."""
        members = tuple(member.upgraded() for member in self.members)
        conditions = Degradation(self.degradation, self.calibration.side_range[1, 0].item())
        branch = Branch(fusion.Fusion(members, self.scales), conditions, self.calibration)
        listening = ListeningSettings()
        if self.members[0].frontend.top_frequency < listening.least_wide_band:
            return model.System(listening, telephone=branch)
        return model.System(listening, wide=branch)
