"""Train a mixture of factor analysers."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.models.options import MfaSettings
from svtool.options import input_file
from svtool.paths import PathLike
from svtool.pipeline.options import Training


@dataclass(frozen=True, kw_only=True)
class MfaOptions(MfaSettings, Training):
    """Options of `train-mfa`."""

    init: PathLike | None = input_file("Go on from this MFA, in place of --start.", "MFA.h5")


@command(
    usage="UBM.h5 FEATS.h5 MFA.h5",
    writes="mfa",
    example="exp/ubm.h5 exp/train.feats.h5 exp/mfa.h5 --rank 20",
)
def train_mfa(
    ubm: PathLike, feats: PathLike, mfa: PathLike, options: MfaOptions = MfaOptions()
) -> None:
    """Trains a mixture of factor analysers, which starts from the UBM and then aligns for itself."""
    from svtool.archives.hdf5 import require_same_lineage
    from svtool.archives.model_kinds import MFA, UBM
    from svtool.archives.models import load_model, model_fingerprint, save_model
    from svtool.compute.em import Iteration, run_em
    from svtool.compute.memory import require_memory
    from svtool.models.mfa import FullMoments, Mfa
    from svtool.pipeline.frame_models import FrameSample
    from svtool.pipeline.subsets import open_subset
    from svtool.pipeline.workspace import workspace

    given = load_model(ubm, UBM)
    archive = open_subset(feats, options.subset, "features")
    require_same_lineage(given.header, ubm, archive.header, feats)
    components, dimension = given.model.means.shape
    if options.rank > dimension:
        raise SvtoolError(
            f"--rank is each component's, so at most the features' {dimension} dimensions; not {options.rank}."
        )
    require_memory(
        100 * components * dimension**2, "This MFA", "Train the UBM with fewer --components."
    )
    earlier = load_model(options.init, MFA) if options.init else given
    if options.init and (earlier.header.frontend, earlier.model.loadings.shape) != (
        given.header.frontend,
        (components, dimension, options.rank),
    ):
        raise SvtoolError(f"{options.init} has another front end, size or --rank than this MFA.")
    with workspace(mfa, options, [archive], earlier.header.fingerprint) as space:
        blocks = FrameSample.draw(archive, components, options, options.seed, space).blocks()

        def start() -> Mfa:
            if options.init:
                return earlier.model
            if options.start == "identity":
                return Mfa.identity_start(given.model, options.rank)
            sums = space.runner.reduce(FullMoments(given.model), blocks, "MFA start")
            return Mfa.svd_start(given.model, options.rank, sums)

        model = run_em("MFA", start, [Iteration(blocks)] * options.iters, space.runner, space)
        save_model(
            mfa,
            model,
            given.header.derive("mfa", options.record(), aligner=model_fingerprint(model)),
        )
