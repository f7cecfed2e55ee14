"""Options of whole systems: training and adapting one, and asking it questions."""

from dataclasses import dataclass

from svtool import limits
from svtool.errors import SvtoolError
from svtool.options.backend import AdaptationOptions
from svtool.options.base import Options, Seeded, option
from svtool.options.cluster import Training
from svtool.options.evaluation import NAMED_COSTS, OperatingPoint
from svtool.options.frontend import Augmenting, Extraction


@dataclass(frozen=True, kw_only=True)
class TrainOptions(Augmenting, Extraction, Training):
    augment: int | None = option(
        None,
        "Perturbed copies of an utterance. Default: more for less data.",
        low=1,
        high=99,
        metavar="N",
    )
    components: int | None = option(
        None,
        "Of a UBM; two of the four have twice as many. Default: by the data.",
        low=1,
        high=limits.COMPONENTS,
    )
    rank: int | None = option(
        None,
        "Of an i-vector; two have twice, and one half, as many. Default: by the data.",
        low=2,
        high=limits.RANK,
    )
    sample_frequency: int | None = option(
        None, "Default: 16000, or 8000 if most of the audio is narrow-band.", low=8000, high=48000
    )


@dataclass(frozen=True, kw_only=True)
class AdaptOptions(AdaptationOptions, Extraction, Seeded):
    labels: bool = option(
        True, "Recalibrate if the data have speaker labels; else adapt the back end."
    )


@dataclass(frozen=True, kw_only=True)
class Hearing(Options):
    channel: str | None = option(
        None, "Of recordings that name none: 1, 2, A, B, ... or mix.", metavar="WHICH"
    )


@dataclass(frozen=True, kw_only=True)
class Decision(OperatingPoint, Hearing):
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
class Identifying(Hearing):
    top: int = option(3, "Matches to list.", low=1)
    p_known: float = option(
        0.5, "Prior that the speaker is in the gallery; 1 for a closed set.", low=1e-12, high=1
    )


@dataclass(frozen=True, kw_only=True)
class EnrolOptions(Extraction):
    speaker: str | None = option(
        None, "Whose the recordings are. Default: the labels of a DATA folder.", metavar="NAME"
    )
    replace: bool = option(False, "Drop these speakers' earlier recordings.")
    remove: tuple[str, ...] = option((), "A speaker to remove; may be repeated.", metavar="NAME")

    def check(self) -> None:
        if self.speaker is not None and (
            not self.speaker.strip() or not self.speaker.isprintable()
        ):
            raise SvtoolError("--speaker needs a name that can be printed.")
