"""Training a mixture of factor analysers (MFA), from a features archive to a model file."""

from svtool.archives.header import require_same_lineage
from svtool.archives.model_kinds import MFA, UBM
from svtool.archives.models import ModelFile, load_model, model_fingerprint, save_model
from svtool.compute.em import Iteration, run_em
from svtool.compute.memory import require_memory
from svtool.errors import SvtoolError
from svtool.models.gmm import Gmm
from svtool.models.mfa import FullMoments, Mfa
from svtool.models.options import MfaSettings
from svtool.paths import PathLike
from svtool.pipeline.frame_sample import FrameSample
from svtool.pipeline.options import Training
from svtool.pipeline.subsets import open_subset
from svtool.pipeline.workspace import workspace

# Training needs about so much memory for each entry of each component's full covariance.
BYTES_PER_COVARIANCE_ENTRY = 100
DEFAULT_RANK_SHARE = 2 / 3  # a speaker also shifts a component along its weaker axes


def write_mfa(
    ubm: PathLike,
    feats: PathLike,
    output: PathLike,
    settings: MfaSettings,
    run: Training,
    init: PathLike | None = None,
) -> None:
    """Trains a mixture of factor analysers, and saves it.

    An MFA aligns the frames with its own covariances (Jiang and Leung, eq. 52), so it trains on
    frames and not on statistics.

    Args:
        ubm: The model file of the UBM that the mixture starts from.
        feats: The features archive to train on.
        output: The model file to write.
        settings: Each component's rank, and how the model is trained.
        run: The subset, seed, threads, memory and cluster.
        init: An MFA's file to go on from, in place of `settings.start`.
    """
    ubm_file = load_model(ubm, UBM)
    gmm = ubm_file.model
    archive = open_subset(feats, run.subset, "features")
    require_same_lineage(ubm_file.header, ubm, archive.header, feats)
    rank = settings.rank or max(1, round(DEFAULT_RANK_SHARE * gmm.means.shape[1]))
    _require_feasible(gmm, rank)
    init_file = _load_init(init, ubm_file, rank) if init else None
    start_fingerprint = (init_file or ubm_file).header.fingerprint

    with workspace(output, run, [archive], start_fingerprint, settings=settings) as work:
        blocks = FrameSample.draw(archive, len(gmm.means), settings, run.seed, work).blocks()

        def start() -> Mfa:
            if init_file:
                return init_file.model
            if settings.start != "svd":
                return Mfa.identity_start(gmm, rank, standardised=settings.start == "standardised")
            moments = work.runner.reduce(FullMoments(gmm), blocks, "MFA start")
            return Mfa.svd_start(gmm, rank, moments)

        mfa = run_em("MFA", start, [Iteration(blocks)] * settings.iters, work.runner, work)
        recorded_options = run.record() | settings.record()
        header = ubm_file.header.derive("mfa", recorded_options, aligner=model_fingerprint(mfa))
        save_model(output, mfa, header)


def _require_feasible(ubm: Gmm, rank: int) -> None:
    """Refuses a rank above the features' dimension, and a model that memory cannot hold."""
    components, dimension = ubm.means.shape
    if rank > dimension:
        raise SvtoolError(
            f"--rank is each component's, so at most the features' {dimension} dimensions; "
            f"not {rank}."
        )
    needed_bytes = BYTES_PER_COVARIANCE_ENTRY * components * dimension**2
    require_memory(needed_bytes, "This MFA", "Train the UBM with fewer --components.")


def _load_init(path: PathLike, ubm_file: ModelFile[Gmm], rank: int) -> ModelFile[Mfa]:
    """The MFA to go on from. One of another front end or shape is refused."""
    init_file = load_model(path, MFA)
    components, dimension = ubm_file.model.means.shape
    same_frontend = init_file.header.frontend == ubm_file.header.frontend
    same_shape = init_file.model.loadings.shape == (components, dimension, rank)
    if not (same_frontend and same_shape):
        raise SvtoolError(f"{path} has another front end, size or --rank than this MFA.")
    return init_file
