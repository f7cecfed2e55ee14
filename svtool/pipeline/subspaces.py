"""Training steps that the TVM, JFA and relevance factors share. All work on stored statistics."""

from functools import partial

from svtool.archives.reader import Archive
from svtool.archives.writer import bytes_per_row
from svtool.arrays import keyed_random, spread_runs
from svtool.compute.em import Iteration, run_em
from svtool.compute.memory import require_memory
from svtool.compute.runner import Block, HeldBlock
from svtool.errors import SvtoolError
from svtool.models.diagonal import Diagonal
from svtool.models.gmm import Gmm
from svtool.models.statistics import Statistics
from svtool.models.subspace import Subspace, training_bytes, working_bytes
from svtool.models.subspace_start import LEAST_PASSES, even_out_noise, svd_start
from svtool.pipeline.spilling import em_blocks
from svtool.pipeline.workspace import Workspace

SVD_UTTERANCES_PER_RANK = 8
ITERATED_UTTERANCES_PER_RANK = 4  # further passes make up for the smaller sample
LEAST_SVD_UTTERANCES = 800
LEAST_ITERATED_SHARE = 0.25  # of the utterances, so that iterations gain from a larger corpus


def require_feasible(shape: tuple[int, ...], rank: int, flag: str) -> None:
    """Refuses a rank that exceeds a supervector's size or the memory.

    `shape` is the UBM's (components, dimension), and `flag` the rank's option.
    """
    components, dimension = shape
    if rank > components * dimension:
        raise SvtoolError(
            f"{flag} can be at most {components * dimension}, the size of a supervector; not {rank}."
        )
    what = f"A rank of {rank} on {components} components"
    require_memory(training_bytes(components, dimension, rank), what, f"Lower {flag}.")


def _read_evened(block: Block[Statistics]) -> Statistics:
    stats = block()
    even_out_noise(stats)
    return stats


def start_by_svd(
    ubm: Gmm, rank: int, seed: int, archive: Archive, work: Workspace, iterations: int = 0
) -> Subspace:
    """A subspace for EM to start from: a randomised SVD of evenly spaced utterances' statistics.

    Args:
        iterations: Of EM, for each of which a pass of the SVD stands in.
    """
    per_rank = (
        ITERATED_UTTERANCES_PER_RANK if iterations > LEAST_PASSES else SVD_UTTERANCES_PER_RANK
    )
    wanted_utterances = max(per_rank * rank, LEAST_SVD_UTTERANCES)
    if iterations:
        wanted_utterances = max(wanted_utterances, round(LEAST_ITERATED_SHARE * len(archive)))
        sample = archive[spread_runs(len(archive), wanted_utterances)]
    else:
        sample = archive[:: max(1, len(archive) // wanted_utterances)]
    blocks: list[Block[Statistics]] = [
        partial(_read_evened, block)
        for block in em_blocks(sample, work, working_bytes(ubm.means.shape, rank))
    ]
    if len(sample) * bytes_per_row(ubm.means.shape) < work.budget / 2:
        blocks = [HeldBlock(block) for block in blocks]
    return svd_start(
        ubm.variances,
        rank,
        keyed_random(seed, "subspace"),
        lambda accumulator: work.runner.reduce(accumulator, blocks, "SVD start"),
        passes=iterations,
    )


def train_diagonal(
    name: str, start: Diagonal, archive: Archive, iters: int, work: Workspace
) -> Diagonal:
    """Trains a diagonal loading by EM. `name` is for the log and the checkpoint."""
    blocks = em_blocks(archive, work, working_bytes(start.loadings.shape, 0))
    return run_em(name, lambda: start, [Iteration(blocks)] * iters, work.runner, work)
