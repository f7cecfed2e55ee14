"""Settings of the embedders."""

import os
import re
from dataclasses import dataclass

from svtool import limits
from svtool.frontend.options import WINDOWS
from svtool.models.options import KindSettings, Pruning
from svtool.options import Options, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class VectorSettings(KindSettings, Pruning):
    """How a GMM-based model turns frames into a vector: its alignment, and the kind."""


# What each toolkit's own code does to a recording, besides Kaldi's log mel bands less their mean.
CONVENTIONS = {
    "wespeaker": {"window_type": "hamming", "full_scale": 32768.0},
    "3d-speaker": {"window_type": "povey", "full_scale": 1.0},
}
HUB_PREFIX = re.compile(r"hf:/+")  # a Path keeps only one of the slashes


def is_network(path: PathLike) -> bool:
    """Whether the name is that of an ONNX file, here or on the Hugging Face hub."""
    name = os.fspath(path)
    return name.lower().endswith(".onnx") or bool(HUB_PREFIX.match(name))


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Options):
    """The features that a network takes, where its file does not say or is wrong."""

    network_convention: str | None = option(
        None,
        "The toolkit whose features the network takes. Default: by its file.",
        choices=CONVENTIONS,
    )
    network_rate: int | None = option(
        None, "Its sample rate.", low=8000, high=limits.SAMPLE_RATE, metavar="HZ"
    )
    network_bands: int | None = option(None, "Its mel bands.", low=3, high=512)
    network_window: str | None = option(None, "Its window.", choices=WINDOWS)
    network_full_scale: float | None = option(None, "Of its samples: 1 or 32768.", low=1)
    network_normalisation: str | None = option(
        None, "Of each of its bands, over the recording.", choices=("mean", "variance", "none")
    )

    def require_network(self, *paths: PathLike) -> None:
        """Refuses these options unless one of the models is a network."""
        if not any(map(is_network, paths)):
            self.refuse(self.part(NetworkSettings).changed(), "no model is an ONNX network")
