"""Options of the questions that are put to a whole system."""

from dataclasses import dataclass

from svtool.evaluation.options import NAMED_COSTS, OperatingPoint
from svtool.frontend.options import SpeechSettings
from svtool.options import Options, option

WIDE, TELEPHONE = "wide", "telephone"  # the bands
TELEPHONE_RATE = 8000


@dataclass(frozen=True, kw_only=True)
class ListeningSettings(SpeechSettings):
    """What a system takes for speech, for enough of it, and for a telephone's band."""

    least_speech: float = option(0.5, "Less, in seconds, is no evidence.", low=0.05)
    least_wide_band: float = option(4500.0, "A lower bandwidth, in Hz, is narrow.", low=0)


@dataclass(frozen=True, kw_only=True)
class OneSpeaker(Options):
    """Of the commands that refuse a recording with several voices."""

    one_speaker: bool = option(
        False, "Take every recording to be of one speaker, and do not listen for a second."
    )


@dataclass(frozen=True, kw_only=True)
class Hearing(OneSpeaker):
    """Of the commands that take single recordings."""

    channel: str | None = option(
        None, "Of recordings that name none: 1, 2, A, B, ... or mix.", metavar="WHICH"
    )


@dataclass(frozen=True, kw_only=True)
class Decision(OperatingPoint, Hearing):
    """Options of `verify`: the prior and the costs at which it decides."""

    p_target: float | None = option(
        None,
        "Prior that the speakers are the same. Default: 0.5, or that of --costs.",
        low=1e-12,
        high=1 - 1e-12,
    )
    costs: str = option(
        "equal", "(P_target, C_miss, C_fa) by name, as in eval-eer.", choices=tuple(NAMED_COSTS)
    )


@dataclass(frozen=True, kw_only=True)
class GalleryPrior(Options):
    """Of the commands that name the speakers of a gallery."""

    p_known: float = option(
        0.5, "Prior that the speaker is in the gallery; 1 for a closed set.", low=1e-12, high=1
    )


@dataclass(frozen=True, kw_only=True)
class Identifying(GalleryPrior, Hearing):
    """How a gallery is searched."""

    top: int = option(3, "Matches to list.", low=1)
