"""train-tvm."""

from dataclasses import replace

from svtool.archives.hdf5 import require_same_lineage
from svtool.archives.models import load_model, save_model
from svtool.archives.reader import Archive
from svtool.arrays import keyed_random
from svtool.compute.em import Iteration, run_em
from svtool.compute.memory import require_memory
from svtool.errors import SvtoolError
from svtool.models.gmm import Gmm
from svtool.models.subspace import Subspace, training_bytes, working_bytes
from svtool.models.subspace_start import identity_start, svd_start
from svtool.models.tvm import Tvm
from svtool.options.base import PathLike
from svtool.options.models import TvmOptions
from svtool.stages.base import stage
from svtool.stages.spilling import (
    em_blocks,
    speaker_statistics,
    stored,
)
from svtool.stages.statistics import Source
from svtool.stages.workspace import Workspace, workspace

RESCALING_ITERATIONS = 3
SVD_UTTERANCES_PER_RANK = 8


def require_feasible(ubm: Gmm, rank: int, flag: str) -> None:
    if rank > ubm.means.size:
        raise SvtoolError(
            f"{flag} can be at most {ubm.means.size}, the size of a supervector; not {rank}."
        )
    components, dimension = ubm.means.shape
    what = f"A rank of {rank} on {components} components"
    require_memory(training_bytes(components, dimension, rank), what, f"Lower {flag}.")


def start_by_svd(ubm: Gmm, rank: int, seed: int, archive: Archive, space: Workspace) -> Subspace:
    """From evenly spaced utterances: EM goes on to see them all."""
    sample = archive[:: max(1, len(archive) // (SVD_UTTERANCES_PER_RANK * max(rank, 100)))]
    blocks, rng = (
        em_blocks(sample, space, working_bytes(ubm.means.shape, rank)),
        keyed_random(seed, "subspace"),
    )
    return svd_start(
        ubm.variances, rank, rng, lambda step: space.runner.reduce(step, blocks, "SVD start")
    )


@stage(writes="tvm")
def train_tvm(
    ubm: PathLike, feats: PathLike, tvm: PathLike, options: TvmOptions = TvmOptions()
) -> None:
    """Trains an i-vector extractor on features or their statistics."""
    given = load_model(ubm, "ubm")
    gmm: Gmm = given.model
    require_feasible(gmm, options.rank, "--rank")
    source = Source.open(given, feats, options.subset, options.prune)
    earlier = load_model(options.init, "tvm") if options.init else given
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
