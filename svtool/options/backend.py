"""Options of the back ends and of scoring."""

from dataclasses import dataclass

from svtool.errors import SvtoolError
from svtool.options.base import Options, PathLike, Reading, Sharded, input_file, option
from svtool.options.frontend import Extraction
from svtool.options.models import Adapting, Aligning


@dataclass(frozen=True, kw_only=True)
class TransformOptions(Reading):
    """The transforms apply in the order of these fields."""

    transforms: PathLike | None = input_file(
        "First apply the transforms of this back end.", "MODEL.h5"
    )
    centre: bool = option(True, "Subtract the mean.")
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
        return bool(self.nap_rank or self.lda_dim or self.wccn)


@dataclass(frozen=True, kw_only=True)
class SvmOptions(TransformOptions):
    cost: float = option(1.0, "LIBSVM's C.", low=1e-12)
    background: bool = option(
        False, "Train no SVM now: `score` trains one for each enrolment against these vectors."
    )


@dataclass(frozen=True, kw_only=True)
class PldaOptions(TransformOptions):
    rank: int | None = option(
        None, "Size of the speaker subspace. Default: full, or half if heavy-tailed.", low=1
    )
    iters: int = option(10, "EM iterations.", low=0, high=10_000)
    speaker_shrinkage: float | None = option(
        None,
        "Share by which the speakers' covariance moves towards a sphere; Gaussian only. Default: "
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


@dataclass(frozen=True, kw_only=True)
class Enrolling(Adapting, Aligning, Extraction):
    enrol: PathLike | None = input_file("Take the enrolment side from here.", "ENROL.h5")
    enrol_map: PathLike | None = input_file("Lines of `model utterance ...`, as in spk2utt.")
    norm: str | None = option(
        None, "Normalise the scores by a cohort.", choices=("z", "t", "zt", "s", "as")
    )
    cohort: PathLike | None = input_file("Impostors, in the same form as the tests.", "COHORT.h5")
    z_cohort: PathLike | None = input_file(
        "The cohort of tests, in place of --cohort.", "COHORT.h5"
    )
    t_cohort: PathLike | None = input_file(
        "The cohort of models, in place of --cohort.", "COHORT.h5"
    )
    cohort_top: int = option(
        200, "Adaptive S-norm uses so many of the highest cohort scores.", low=2
    )

    @property
    def cohorts(self) -> tuple[PathLike | None, PathLike | None]:
        """The Z and the T cohort, each None if the normalisation has no use for it."""
        z, t = self.z_cohort or self.cohort, self.t_cohort or self.cohort
        return None if self.norm == "t" else z, None if self.norm == "z" else t

    def check(self) -> None:
        if not self.norm and any(self.cohorts):
            raise SvtoolError("A cohort is used only with --norm. Say which.")
        if self.norm and sum(map(bool, self.cohorts)) < (1 if self.norm in ("z", "t") else 2):
            raise SvtoolError(f"--norm {self.norm} needs --cohort.")


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Enrolling, Sharded):
    model: PathLike | None = input_file(
        "The back end, which decides what is scored: vectors (PLDA, cosine, SVM), statistics or "
        "features (JFA), features (a UBM, for GMM-UBM) or DATA (a system). Default: plain cosine.",
        "MODEL.h5",
    )


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(Enrolling):
    top: int = option(5, "Speakers to write for each utterance.", low=1)


@dataclass(frozen=True, kw_only=True)
class AdaptationOptions(Reading):
    within_share: float = option(
        0.5, "Of the new domain's excess variance, for the residual.", low=0, high=1
    )
    between_share: float = option(0.5, "Of the same, for the speakers.", low=0, high=1)


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions(Options):
    durations: tuple[PathLike, ...] = input_file(
        "Side information: an archive, or lines of `id seconds`; may be repeated.", default=()
    )
    enrol_map: PathLike | None = input_file("Gives each model the duration of its utterances.")


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions(CalibrateOptions):
    prior: float = option(0.5, "Weight of the targets in the fit.", low=1e-6, high=1 - 1e-6)
