"""Settings of the back ends."""

from dataclasses import dataclass

from svtool.options import Options, option


@dataclass(frozen=True, kw_only=True)
class TransformSettings(Options):
    """Which transforms stand in front of a back end. They apply in the order of these fields."""

    centre: bool = option(True, "Subtract the mean.")
    pca_dim: int = option(
        0, "Shorten longer vectors to so many half-whitened principal axes; 0 for no PCA.", low=0
    )
    nap_rank: int = option(0, "Remove so many nuisance directions by NAP.", low=0)
    lda_dim: int = option(0, "Project by LDA to this many dimensions; 0 for no LDA.", low=0)
    wccn: bool = option(False, "Whiten the covariance within speakers.")
    length_norm: bool = option(True, "Scale every vector to one length.")
    residual_shrinkage: float | None = option(
        None,
        "Share by which the covariance within speakers moves towards a sphere. Default: "
        "dimensions / (dimensions + vectors - speakers).",
        low=0,
        high=1,
    )

    @property
    def needs_speakers(self) -> bool:
        """Whether any of the transforms is trained on speaker labels."""
        return bool(self.nap_rank or self.lda_dim or self.wccn)


@dataclass(frozen=True, kw_only=True)
class SvmSettings(TransformSettings):
    """Settings of linear SVMs, and of the transforms in front of them."""

    cost: float = option(1.0, "LIBSVM's C.", low=1e-12)


@dataclass(frozen=True, kw_only=True)
class PldaSettings(TransformSettings):
    """Settings of PLDA, Gaussian or heavy-tailed, and of the transforms in front of it."""

    rank: int | None = option(
        None, "Size of the speaker subspace. Default: full, or half if heavy-tailed.", low=1
    )
    iters: int = option(10, "EM iterations.", low=0, high=10_000)
    speaker_shrinkage: float | None = option(
        None,
        "Share by which the speakers' covariance moves towards a sphere. Default: "
        "0.5 up to 512 dimensions, and 0 for supervectors, whose spread is far from even.",
        low=0,
        high=1,
    )
    channel_rank: int | None = option(
        None, "A channel subspace and a diagonal, in place of a full residual.", low=0
    )
    degrees: float | None = option(
        None, "Heavy-tailed PLDA with so many degrees of freedom.", low=0.1, metavar="NU"
    )
    shared_residual: float | None = option(
        None,
        "Score as if both sides of a trial had this share of the residual in common, as they do "
        "through one channel; Gaussian only.",
        low=0,
        high=0.99,
    )

    def check_effects(self) -> None:
        if self.degrees:
            self.refuse(["shared_residual"], "it is for Gaussian PLDA")


@dataclass(frozen=True, kw_only=True)
class PldaAdaptationSettings(Options):
    """How PLDA's two covariances share the excess variance of a new domain."""

    within_share: float = option(
        0.5, "Of the new domain's excess variance, for the residual.", low=0, high=1
    )
    between_share: float = option(0.5, "Of the same, for the speakers.", low=0, high=1)
