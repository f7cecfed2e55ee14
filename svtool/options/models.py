"""Options of the stages that train models of frames and extract vectors with them."""

from dataclasses import dataclass

from svtool import limits
from svtool.errors import SvtoolError
from svtool.options.base import Options, PathLike, Reading, Sharded, input_file, option
from svtool.options.cluster import Training


@dataclass(frozen=True, kw_only=True)
class Aligning(Options):
    prune: float = option(
        1e-4,
        "Drop a frame's posteriors below this fraction of its largest; 0 keeps all.",
        low=0,
        high=1,
    )


@dataclass(frozen=True, kw_only=True)
class FrameTraining(Aligning, Training):
    frames_per_component: int = option(
        1000, "Train on a random sample of this many frames per component; 0 for all.", low=0
    )


@dataclass(frozen=True, kw_only=True)
class UbmOptions(FrameTraining):
    components: int = option(128, "Gaussians.", low=1, high=limits.COMPONENTS, metavar="M")
    iters: int = option(3, "EM iterations on the whole sample, at full size.", low=1, high=1000)
    split_iters: int = option(3, "EM iterations after each split.", low=1, high=1000)
    variance_floor: float = option(
        1e-3, "Least variance, as a fraction of the data's.", low=1e-9, high=1
    )


@dataclass(frozen=True, kw_only=True)
class StatsOptions(Aligning, Sharded):
    second_order: bool = option(
        True, "Also store the sums of squares, which adapted variances and the TVM's Ψ need."
    )


@dataclass(frozen=True, kw_only=True)
class TvmOptions(Aligning, Training):
    rank: int = option(200, "Dimension of the i-vector.", low=1, high=limits.RANK, metavar="H")
    iters: int = option(5, "EM iterations.", low=0, high=1000)
    start: str = option(
        "svd",
        "Start V from a randomised SVD of the statistics, or V and Ψ from identities.",
        choices=("svd", "identity"),
    )
    min_divergence: bool = option(True, "Rescale V at each iteration to fit the prior.")
    update_variances: bool = option(True, "Train Ψ too; else it keeps its start.")
    evector: bool = option(
        False, "Train on each speaker's pooled statistics, then rescale on single utterances."
    )
    init: PathLike | None = input_file("Go on from this TVM, in place of --start.", "TVM.h5")


@dataclass(frozen=True, kw_only=True)
class MfaOptions(FrameTraining):
    rank: int = option(10, "Factors of each component.", low=1, high=limits.RANK, metavar="R")
    iters: int = option(3, "EM iterations.", low=0, high=1000)
    start: str = option(
        "svd",
        "Start from the principal axes of each UBM component's frames, or from identities.",
        choices=("svd", "identity"),
    )
    init: PathLike | None = input_file("Go on from this MFA, in place of --start.", "MFA.h5")


@dataclass(frozen=True, kw_only=True)
class RelevanceOptions(Aligning, Training):
    iters: int = option(10, "EM iterations.", low=0, high=10_000)
    start: str = option(
        "deviation",
        "Start Φ at the UBM's deviations, or at their inverse.",
        choices=("deviation", "inverse"),
    )
    theta: float | None = option(
        None, "θ₀, per second. Default: mean(Φ²/Σ) / the mean duration.", low=1e-12
    )
    mean_duration: float | None = option(
        None,
        "Seconds of speech in the application's utterances. Default: the data's mean.",
        low=1e-3,
    )


@dataclass(frozen=True, kw_only=True)
class JfaOptions(Aligning, Training):
    voices: int = option(100, "Rank of V.", low=1, high=limits.RANK)
    channels: tuple[int, ...] = option((50,), "Rank of U; once for each --channel-data.")
    channel_data: tuple[PathLike, ...] = input_file(
        "Train a part of U on this archive, or on this list of utterances of FEATS.h5.", default=()
    )
    residual_data: PathLike | None = input_file("The same for D. Other speakers than V's are best.")
    iters: int = option(5, "EM iterations of each of V, U and D.", low=1, high=1000)

    def check(self) -> None:
        if len(self.channels) != max(1, len(self.channel_data)):
            raise SvtoolError("Give --channels once for each --channel-data.")
        if min(self.channels) < 1 or sum(self.channels) > limits.RANK:
            raise SvtoolError(f"--channels must be at least 1, and at most {limits.RANK} in all.")


@dataclass(frozen=True, kw_only=True)
class Adapting(Options):
    relevance: float | None = option(
        None,
        "Fixed relevance factor of MAP adaptation. Default: that of a train-relevance model, or 16.",
        low=1e-9,
        metavar="R",
    )
    beta: float | None = option(
        None, "A relevance factor of β × frames / components.", low=1e-9, metavar="B"
    )
    adaptive: bool = option(False, "Scale a train-relevance model's factor by θ₀ × the duration.")

    def check(self) -> None:
        if (self.relevance is not None) + (self.beta is not None) + self.adaptive > 1:
            raise SvtoolError(
                "--relevance, --beta and --adaptive are rules for one factor. Give one."
            )


@dataclass(frozen=True, kw_only=True)
class KindOptions(Adapting):
    kind: str | None = option(
        None,
        "With a UBM: gsv (the default), wsv, vsv, mapsv, ngsv, nmsv, gumi, fisher, bwsv or nbwsv. "
        "With a TVM also ivector (the default) or fasv. With an MFA: mfalv (the default) or mfasv.",
        metavar="KIND",
    )
    add_mean: bool = option(False, "Add the UBM's means to bwsv or nbwsv.")
    count_offset: float = option(0.01, "Added to a count before dividing by it.", low=1e-30)


@dataclass(frozen=True, kw_only=True)
class VectorOptions(KindOptions, Aligning, Sharded):
    by_speaker: bool = option(False, "One vector for each speaker, from all its utterances as one.")


@dataclass(frozen=True, kw_only=True)
class JoinOptions(Reading):
    length_norm: bool = option(False, "Scale each part to unit length first.")
