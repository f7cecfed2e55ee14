"""Train joint factor analysis, which scores statistics."""

from dataclasses import dataclass

from svtool import limits
from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.models.options import Pruning
from svtool.options import input_file, option
from svtool.paths import PathLike
from svtool.pipeline.options import Training


@dataclass(frozen=True, kw_only=True)
class JfaOptions(Pruning, Training):
    """Options of `train-jfa`."""

    voices: int = option(100, "Rank of V.", low=1, high=limits.RANK)
    channels: tuple[int, ...] = option((50,), "Rank of U; once for each --channel-data.")
    channel_data: tuple[PathLike, ...] = input_file(
        "Train a part of U on this archive, or on this list of utterances of FEATS.h5.", default=()
    )
    residual_data: PathLike | None = input_file(
        "The same for D, with other speakers than V's. Without it, D is not trained."
    )
    relevance: float = option(1.0, "The relevance factor that gives D, or its start.", low=1e-9)
    iters: int = option(5, "EM iterations of each of V, U and D.", low=1, high=1000)

    def check(self) -> None:
        """Refuses ranks of U that do not fit its data or the limit."""
        if len(self.channels) != max(1, len(self.channel_data)):
            raise SvtoolError("Give --channels once for each --channel-data.")
        if min(self.channels) < 1 or sum(self.channels) > limits.RANK:
            raise SvtoolError(f"--channels must be at least 1, and at most {limits.RANK} in all.")


@command(
    usage="UBM.h5 FEATS.h5 JFA.h5",
    writes="jfa",
    makes="jfa",
    example="exp/ubm.h5 exp/train.stats.h5 exp/jfa.h5 --voices 300 --channels 100",
)
def train_jfa(
    ubm: PathLike, feats: PathLike, jfa: PathLike, options: JfaOptions = JfaOptions()
) -> None:
    """Trains the voices V, then the channels U given V, then perhaps the residual D given both.

    Args:
        ubm: The model file of the UBM that aligns the frames.
        feats: An archive of features, or of their statistics under that UBM, with speakers.
        jfa: The model file to write.
        options: The ranks, any other data for U and D, and how and where they are trained.
    """
    from svtool.archives.model_kinds import UBM
    from svtool.archives.models import load_model, save_model
    from svtool.pipeline.jfa_training import JfaData, JfaTrainer
    from svtool.pipeline.subspaces import require_feasible
    from svtool.pipeline.workspace import workspace

    ubm_file = load_model(ubm, UBM)
    require_feasible(ubm_file.model.means.shape, options.voices, "--voices")
    require_feasible(ubm_file.model.means.shape, sum(options.channels), "--channels")
    data = JfaData.open(
        ubm_file,
        feats,
        subset=options.subset,
        channel_data=options.channel_data,
        residual_data=options.residual_data,
        prune=options.prune,
    )
    with workspace(jfa, options, data.archives, ubm_file.header.fingerprint) as work:
        trainer = JfaTrainer(ubm_file.model, options.iters, options.relevance, options.seed, work)
        model = trainer.train(data, options.voices, options.channels)
        save_model(jfa, model, ubm_file.header.derive("jfa", options.record()))
