"""Settings of the embedders."""

from dataclasses import dataclass

from svtool.models.options import KindSettings, Pruning


@dataclass(frozen=True, kw_only=True)
class VectorSettings(KindSettings, Pruning):
    """How a GMM-based model turns frames into a vector: its alignment, and the kind."""
