"""Training a total variability model (TVM), from features or statistics to a model file."""

import logging
from dataclasses import replace

from svtool.archives.header import require_same_lineage
from svtool.archives.heard import with_heard
from svtool.archives.model_kinds import TVM, UBM
from svtool.archives.models import ModelFile, load_model, save_model
from svtool.archives.reader import Archive
from svtool.compute.em import Iteration, run_em
from svtool.errors import SvtoolError
from svtool.models.gmm import Gmm
from svtool.models.options import TvmSettings
from svtool.models.subspace import Subspace, working_bytes
from svtool.models.subspace_start import identity_start
from svtool.models.tvm import Tvm
from svtool.paths import PathLike
from svtool.pipeline.options import Training
from svtool.pipeline.spilling import em_blocks, speaker_statistics, store_statistics
from svtool.pipeline.statistics import StatisticsReader
from svtool.pipeline.subspaces import require_feasible, start_by_svd
from svtool.pipeline.workspace import Workspace, workspace

log = logging.getLogger(__name__)

EVECTOR_RESCALING_ITERATIONS = 3


def write_tvm(
    ubm: PathLike,
    feats: PathLike | Archive,
    output: PathLike,
    settings: TvmSettings,
    run: Training,
    init: PathLike | None = None,
) -> None:
    """Trains an i-vector extractor, and saves it together with its UBM.

    Args:
        ubm: The model file of the UBM that aligns the frames.
        feats: An archive of features, or of their statistics under that UBM.
        output: The model file to write.
        settings: The rank, and how the model is trained.
        run: The subset, seed, threads, memory and cluster.
        init: A TVM's file to go on from, in place of `settings.start`.
    """
    ubm_file = load_model(ubm, UBM)
    require_feasible(ubm_file.model.means.shape, settings.rank, "--rank")
    reader = StatisticsReader.open(ubm_file, feats, run.subset, settings.prune)
    init_file = _load_init(init, ubm_file, settings.rank) if init else None
    start_fingerprint = (init_file or ubm_file).header.fingerprint

    with workspace(output, run, [reader.archive], start_fingerprint, settings=settings) as work:
        initial = init_file.model.subspace if init_file else None
        subspace = _train_subspace(ubm_file.model, reader, initial, settings, run.seed, work)
        header = ubm_file.header.derive("tvm", run.record() | settings.record())
        if init is None:  # else it has also heard whatever the first model did
            header = with_heard(header, reader.archive.utterances)
        save_model(output, Tvm(ubm_file.model, subspace), header)


def _load_init(path: PathLike, ubm_file: ModelFile[Gmm], rank: int) -> ModelFile[Tvm]:
    """The TVM to go on from. One of another UBM or rank is refused."""
    init_file = load_model(path, TVM)
    require_same_lineage(init_file.header, path, ubm_file.header, ubm_file.path)
    init_rank = init_file.model.subspace.rank
    if init_rank != rank:
        raise SvtoolError(f"{path} has rank {init_rank}. Give the same --rank.")
    return init_file


def _train_subspace(
    ubm: Gmm,
    reader: StatisticsReader,
    initial: Subspace | None,
    settings: TvmSettings,
    seed: int,
    work: Workspace,
) -> Subspace:
    """Runs EM on the utterances or, for e-vectors, on the speakers and then the utterances."""
    reader = replace(reader, second_order=settings.update_variances)
    utterance_stats, total_squares = store_statistics(reader, work)
    training_stats = utterance_stats
    if settings.evector:
        first_order = replace(reader, archive=utterance_stats, second_order=False)
        training_stats = speaker_statistics(first_order, work)

    bytes_per_utterance = working_bytes(ubm.means.shape, settings.rank)
    blocks = em_blocks(training_stats, work, bytes_per_utterance)
    approximate = settings.approximate_iters if initial is None else 0
    exact = Iteration(blocks, {"min_divergence": settings.min_divergence})
    iterations = [exact] * (settings.iters - approximate)
    if settings.evector:
        utterance_blocks = em_blocks(utterance_stats, work, bytes_per_utterance)
        rescaling = Iteration(utterance_blocks, {"refit": False}, " (rescaling)")
        iterations += [rescaling] * EVECTOR_RESCALING_ITERATIONS

    def start() -> Subspace:
        if initial is not None:
            return initial
        if settings.start == "identity":
            return identity_start(ubm.means.shape, settings.rank)
        if approximate:
            log.info("TVM: %d approximate iterations first. --exact has none", approximate)
        return start_by_svd(ubm, settings.rank, seed, training_stats, work, approximate)

    return run_em("TVM", start, iterations, work.runner, work, total_squares)
