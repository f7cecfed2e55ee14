"""train-tvm."""

from svtool.archives.reader import Archive
from svtool.arrays import keyed_random
from svtool.compute.memory import require_memory
from svtool.errors import SvtoolError
from svtool.models.gmm import Gmm
from svtool.models.subspace import Subspace, training_bytes, working_bytes
from svtool.models.subspace_start import svd_start
from svtool.pipeline.spilling import (
    em_blocks,
)
from svtool.pipeline.workspace import Workspace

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
