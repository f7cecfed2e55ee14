"""Settings of the models of frames, and of the vectors that they give."""

from dataclasses import dataclass

from svtool import limits
from svtool.errors import SvtoolError
from svtool.options import Options, option

SAMPLE_HELP = "Train on a random sample of this many frames per component; 0 for all."


@dataclass(frozen=True, kw_only=True)
class Pruning(Options):
    """How many of a frame's posteriors are kept when it is aligned."""

    prune: float = option(
        1e-4,
        "Drop a frame's posteriors below this fraction of its largest; 0 keeps all.",
        low=0,
        high=1,
    )


@dataclass(frozen=True, kw_only=True)
class FrameSampling(Pruning):
    """How many frames train a model of frames."""

    frames_per_component: int = option(1000, SAMPLE_HELP, low=0)


@dataclass(frozen=True, kw_only=True)
class UbmSettings(FrameSampling):
    """The size of a UBM, and how it is grown and trained."""

    frames_per_component: int = option(400, SAMPLE_HELP, low=0)
    components: int = option(128, "Gaussians.", low=1, high=limits.COMPONENTS, metavar="M")
    iters: int = option(3, "EM iterations on the whole sample, at full size.", low=1, high=1000)
    split_iters: int = option(3, "EM iterations after each split.", low=1, high=1000)
    variance_floor: float = option(
        1e-3, "Least variance, as a fraction of the data's.", low=1e-9, high=1
    )


@dataclass(frozen=True, kw_only=True)
class TvmSettings(Pruning):
    """The rank of a total variability model, and how it is started and trained."""

    rank: int = option(200, "Dimension of the i-vector.", low=1, high=limits.RANK, metavar="H")
    iters: int = option(5, "EM iterations.", low=0, high=1000)
    exact: bool = option(
        False,
        "Make every iteration exact EM. Else, from an SVD start, only the last fifth are, and the "
        "others refine the SVD on a sample.",
    )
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

    @property
    def approximate_iters(self) -> int:
        """How many of the iterations from `start` are not exact."""
        return 0 if self.exact or self.start != "svd" else self.iters * 4 // 5


@dataclass(frozen=True, kw_only=True)
class MfaSettings(FrameSampling):
    """The rank of a mixture of factor analysers, and how it is started and trained."""

    rank: int | None = option(
        None,
        "Factors of each component. Default: two thirds of the features' dimension.",
        low=1,
        high=limits.RANK,
        metavar="R",
    )
    iters: int = option(3, "EM iterations.", low=0, high=1000)
    start: str = option(
        "svd",
        "Start from the principal axes of each UBM component's frames, from identities, or from "
        "identities in units of the features' deviations.",
        choices=("svd", "identity", "standardised"),
    )


@dataclass(frozen=True, kw_only=True)
class MapSettings(Options):
    """The rule for the relevance factor of MAP adaptation."""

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
        """Refuses more than one rule."""
        rules = [self.relevance is not None, self.beta is not None, self.adaptive]
        if sum(rules) > 1:
            raise SvtoolError(
                "--relevance, --beta and --adaptive are rules for one factor. Give one."
            )


@dataclass(frozen=True, kw_only=True)
class KindSettings(MapSettings):
    """The kind of vector to compute, and the settings that some kinds read."""

    kind: str | None = option(
        None,
        "With a UBM: gsv (the default), wsv, vsv, mapsv, ngsv, nmsv, gumi, fisher, bwsv or nbwsv. "
        "With a TVM also ivector (the default) or fasv. With an MFA: mfalv (the default), "
        "mfasv, or a UBM's kind other than fisher.",
        metavar="KIND",
    )
    add_mean: bool = option(False, "Add the UBM's means to bwsv or nbwsv.")
    count_offset: float = option(0.01, "Added to a count before dividing by it.", low=1e-30)
