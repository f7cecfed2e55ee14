"""Train a total variability model, the i-vector extractor."""

from dataclasses import dataclass, replace

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.models.options import TvmSettings
from svtool.options import input_file
from svtool.paths import PathLike
from svtool.pipeline.options import Training


@dataclass(frozen=True, kw_only=True)
class TvmOptions(TvmSettings, Training):
    """Options of `train-tvm`."""

    init: PathLike | None = input_file("Go on from this TVM, in place of --start.", "TVM.h5")


@command(
    usage="UBM.h5 FEATS.h5 TVM.h5",
    writes="tvm",
    example="exp/ubm.h5 exp/train.stats.h5 exp/tvm.h5 --rank 200",
)
def train_tvm(
    ubm: PathLike, feats: PathLike, tvm: PathLike, options: TvmOptions = TvmOptions()
) -> None:
    """Trains an i-vector extractor on features or their statistics."""
    from svtool.archives.hdf5 import require_same_lineage
    from svtool.archives.model_kinds import TVM, UBM
    from svtool.archives.models import load_model, save_model
    from svtool.compute.em import Iteration, run_em
    from svtool.models.gmm import Gmm
    from svtool.models.subspace import Subspace, working_bytes
    from svtool.models.subspace_start import identity_start
    from svtool.models.tvm import Tvm
    from svtool.pipeline.spilling import em_blocks, speaker_statistics, stored
    from svtool.pipeline.statistics import StatisticsReader
    from svtool.pipeline.subspaces import RESCALING_ITERATIONS, require_feasible, start_by_svd
    from svtool.pipeline.workspace import workspace

    given = load_model(ubm, UBM)
    gmm: Gmm = given.model
    require_feasible(gmm, options.rank, "--rank")
    source = StatisticsReader.open(given, feats, options.subset, options.prune)
    earlier = load_model(options.init, TVM) if options.init else given
    require_same_lineage(earlier.header, earlier.path, given.header, ubm)
    if options.init and earlier.model.subspace.rank != options.rank:
        raise SvtoolError(
            f"{options.init} has rank {earlier.model.subspace.rank}. Give the same --rank."
        )
    with workspace(tvm, options, [source.archive], earlier.header.fingerprint) as space:
        archive, squares = stored(replace(source, second_order=options.update_variances), space)
        size = working_bytes(gmm.means.shape, options.rank)
        blocks = singles = em_blocks(archive, space, size)
        if options.evector:
            archive = speaker_statistics(replace(source, archive=archive), space)
            blocks = em_blocks(archive, space, size)

        def start() -> Subspace:
            if options.init:
                return earlier.model.subspace
            if options.start == "identity":
                return identity_start(gmm.means.shape, options.rank)
            return start_by_svd(gmm, options.rank, options.seed, archive, space)

        iterations = [Iteration(blocks, {"min_divergence": options.min_divergence})] * options.iters
        if options.evector:
            iterations += [
                Iteration(singles, {"refit": False}, " (rescaling)")
            ] * RESCALING_ITERATIONS
        subspace = run_em("TVM", start, iterations, space.runner, space, squares)
        save_model(tvm, Tvm(gmm, subspace), given.header.derive("tvm", options.record()))
