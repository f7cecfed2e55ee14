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


@command(
    usage="UBM.h5 FEATS.h5 RELEVANCE.h5",
    writes="relevance",
    example="exp/ubm.h5 exp/train.stats.h5 exp/relevance.h5",
)
def train_relevance(
    ubm: PathLike,
    feats: PathLike,
    relevance: PathLike,
    options: RelevanceOptions = RelevanceOptions(),
) -> None:
    """Trains Φ, which gives each mean its own relevance factor, and sets θ₀."""
    import numpy as np

    from svtool.archives.model_kinds import UBM
    from svtool.archives.models import load_model, save_model
    from svtool.models.diagonal import Diagonal, Relevance
    from svtool.pipeline.jfa import _train_diagonal
    from svtool.pipeline.spilling import stored
    from svtool.pipeline.statistics import StatisticsReader
    from svtool.pipeline.workspace import workspace

    given = load_model(ubm, UBM)
    source, variances = (
        StatisticsReader.open(given, feats, options.subset, options.prune),
        given.model.variances,
    )
    seconds = options.mean_duration or source.archive.utterances.durations.mean()
    if not seconds and not options.theta:
        raise SvtoolError(f"{feats} has no durations. Give --mean-duration or --theta.")
    with workspace(relevance, options, [source.archive], given.header.fingerprint) as space:
        start = Diagonal(variances ** (0.5 if options.start == "deviation" else -0.5), variances)
        phi = _train_diagonal("Phi", start, stored(source, space)[0], options.iters, space)
        theta = options.theta or float(np.mean(1 / phi.relevance) / seconds)
        header = given.header.derive("relevance", options.record())
        header.details["theta"] = theta
        save_model(relevance, Relevance(given.model, phi, theta), header)
