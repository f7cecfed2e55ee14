"""Train the data-dependent and adaptive relevance factors."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.models.options import Pruning
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import Training


@dataclass(frozen=True, kw_only=True)
class RelevanceOptions(Pruning, Training):
    """Options of `train-relevance`."""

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

    def check_effects(self) -> None:
        if self.theta:
            self.refuse(["mean_duration"], "--theta is given")


@command(
    usage="UBM.h5 FEATS.h5 RELEVANCE.h5",
    writes="relevance",
    makes="relevance",
    example="exp/ubm.h5 exp/train.stats.h5 exp/relevance.h5",
)
def train_relevance(
    ubm: PathLike,
    feats: PathLike,
    relevance: PathLike,
    options: RelevanceOptions = RelevanceOptions(),
) -> None:
    """Trains Φ, which gives each mean its own relevance factor, and sets θ₀.

    The data-dependent factor is Σ / Φ² (You et al., eq. 6). The adaptive one is that times θ₀
    times an utterance's duration (eq. 7).

    Args:
        ubm: The model file of the UBM whose means are to be adapted.
        feats: An archive of features, or of their statistics under that UBM.
        relevance: The model file to write.
        options: How and where Φ is trained, and how θ₀ is set.
    """
    from svtool.archives.model_kinds import UBM
    from svtool.archives.models import load_model, save_model
    from svtool.models.diagonal import Diagonal, Relevance
    from svtool.pipeline.spilling import store_statistics
    from svtool.pipeline.statistics import StatisticsReader
    from svtool.pipeline.subspaces import train_diagonal
    from svtool.pipeline.workspace import workspace

    ubm_file = load_model(ubm, UBM)
    reader = StatisticsReader.open(ubm_file, feats, options.subset, options.prune)
    mean_seconds = options.mean_duration or reader.archive.utterances.durations.mean()
    if not mean_seconds and not options.theta:
        raise SvtoolError(f"{feats} has no durations. Give --mean-duration or --theta.")

    variances = ubm_file.model.variances
    exponent = 0.5 if options.start == "deviation" else -0.5
    start = Diagonal(variances**exponent, variances)
    with workspace(relevance, options, [reader.archive], ubm_file.header.fingerprint) as work:
        statistics = store_statistics(reader, work).archive
        phi = train_diagonal("Phi", start, statistics, options.iters, work)
        theta = options.theta or float((1 / phi.relevance).mean() / mean_seconds)
        header = ubm_file.header.derive("relevance", options.record())
        header.details["theta"] = theta
        save_model(relevance, Relevance(ubm_file.model, phi, theta), header)
