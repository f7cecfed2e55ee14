"""What `svtool train` builds. docs/results.md has the search on held-out speakers behind it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svtool.backend.options import PldaSettings
from svtool.frontend.options import FrontendOptions

# For the recordings as they are, which are few, and for everything.
BACKENDS = (
    PldaSettings(iters=3, speaker_shrinkage=0.75, residual_shrinkage=0.5),
    PldaSettings(iters=3, speaker_shrinkage=0.75, residual_shrinkage=0.25),
)
TVM_ITERATIONS = 3
AUGMENTED_PER_SPEAKER = 20  # more copies of one speaker's utterances add time and little else


@dataclass(frozen=True)
class Plan:
    """A member of the system: its front end at 16 kHz, and its size beside the others'."""

    settings: FrontendOptions
    scale: float = 1

    def frontend(self, rate: int) -> FrontendOptions:
        """At telephone rate there is half the spectrum to divide, so fewer bands."""
        bands = self.settings.num_mel_bins if rate >= 16000 else self.settings.num_mel_bins * 3 // 4
        sizes: dict[str, Any] = {
            "num_mel_bins": bands,
            "num_ceps": min(bands, self.settings.num_ceps),
        }
        return replace(self.settings, sample_frequency=rate, high_freq=0.475 * rate, **sizes)


_USUAL = FrontendOptions(
    cmn="utterance",
    num_mel_bins=40,
    num_ceps=20,
    delta_order=2,
    delta_window=2,
    frame_length=25,
    frame_shift=10,
)
_SHORT = replace(_USUAL, frame_length=16, frame_shift=8, num_mel_bins=30, delta_window=1)
# Front ends that make different errors. The first one measures the net speech.
MEMBERS = (
    Plan(_USUAL),
    Plan(_SHORT, scale=2),
    Plan(replace(_SHORT, cmn="gain"), scale=2),
    # Long frames and narrow bands resolve the harmonics, and so carry the pitch.
    Plan(
        replace(_USUAL, cmn="gain", frame_length=50, num_mel_bins=100, num_ceps=80, delta_order=0),
        scale=0.5,
    ),
)


@dataclass(frozen=True)
class Sizes:
    components: int
    rank: int
    copies: int

    @classmethod
    def for_data(cls, hours: float, utterances: int) -> "Sizes":
        components = 2 ** int(np.clip(np.log2(24 * np.sqrt(hours)), 4, 9))
        examples = max(utterances, hours * 3600 / 20)  # long recordings are cut into several
        return cls(components, int(np.clip(examples / 8, 30, 200)), 6 if hours < 100 else 3)

    def of(self, member: int) -> "Sizes":
        scale = MEMBERS[member].scale
        return replace(
            self,
            components=int(self.components * max(scale, 1)),
            rank=max(2, int(self.rank * scale)),
        )
