"""Train joint factor analysis, which scores statistics."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from svtool import limits
from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.models.options import Pruning
from svtool.options import input_file, option
from svtool.paths import PathLike
from svtool.pipeline.options import Training


@dataclass(frozen=True, kw_only=True)
class JfaOptions(Pruning, Training):
    voices: int = option(100, "Rank of V.", low=1, high=limits.RANK)
    channels: tuple[int, ...] = option((50,), "Rank of U; once for each --channel-data.")
    channel_data: tuple[PathLike, ...] = input_file(
        "Train a part of U on this archive, or on this list of utterances of FEATS.h5.", default=()
    )
    residual_data: PathLike | None = input_file("The same for D. Other speakers than V's are best.")
    iters: int = option(5, "EM iterations of each of V, U and D.", low=1, high=1000)

    def check(self) -> None:
        if len(self.channels) != max(1, len(self.channel_data)):
            raise SvtoolError("Give --channels once for each --channel-data.")
        if min(self.channels) < 1 or sum(self.channels) > limits.RANK:
            raise SvtoolError(f"--channels must be at least 1, and at most {limits.RANK} in all.")


@command(
    usage="UBM.h5 FEATS.h5 JFA.h5",
    writes="jfa",
    example="exp/ubm.h5 exp/train.stats.h5 exp/jfa.h5 --voices 300 --channels 100",
)
def train_jfa(
    ubm: PathLike, feats: PathLike, jfa: PathLike, options: JfaOptions = JfaOptions()
) -> None:
    """Trains the voices V, then the channels U given V, then the residual D given both."""
    import numpy as np

    from svtool.archives.model_kinds import UBM
    from svtool.archives.models import load_model, save_model
    from svtool.archives.reader import Archive
    from svtool.compute.em import Iteration, run_em
    from svtool.models.diagonal import Diagonal
    from svtool.models.gmm import Gmm
    from svtool.models.jfa import Jfa
    from svtool.models.subspace import Subspace, stacked, working_bytes
    from svtool.pipeline.jfa import (
        RESIDUAL_START_RELEVANCE,
        _other_source,
        _repeated_speakers,
        _residuals,
        _train_diagonal,
    )
    from svtool.pipeline.spilling import (
        em_blocks,
        pooled_by_speaker,
        speaker_parts,
        speaker_statistics,
        spill,
        stored,
    )
    from svtool.pipeline.statistics import StatisticsBlock, StatisticsReader
    from svtool.pipeline.subspaces import require_feasible, start_by_svd
    from svtool.pipeline.workspace import workspace

    given = load_model(ubm, UBM)
    gmm: Gmm = given.model
    require_feasible(gmm, options.voices, "--voices")
    require_feasible(gmm, sum(options.channels), "--channels")
    main = StatisticsReader.open(given, feats, options.subset, options.prune)
    if len(main.archive.speaker_labels()[0]) < 2:
        raise SvtoolError(f"JFA needs at least two speakers, and {feats} has one.")
    channel_sources = [
        _other_source(given, feats, path, options.prune) for path in options.channel_data
    ] or [main]
    last = (
        _other_source(given, feats, options.residual_data, options.prune)
        if options.residual_data
        else main
    )
    for source in channel_sources:
        _repeated_speakers(source)
    sources = {id(source): source for source in (main, *channel_sources, last)}

    with workspace(
        jfa, options, [s.archive for s in sources.values()], given.header.fingerprint
    ) as space:
        aligned = {
            key: replace(source, archive=stored(source, space, f"statistics {n}")[0])
            for n, (key, source) in enumerate(sources.items(), 1)
        }

        def subspace(name: str, archive: Archive, rank: int) -> Subspace:
            blocks = em_blocks(archive, space, working_bytes(gmm.means.shape, rank))
            start = partial(start_by_svd, gmm, rank, options.seed, archive, space)
            return run_em(name, start, [Iteration(blocks)] * options.iters, space.runner, space)

        voices = subspace("JFA V", speaker_statistics(aligned[id(main)], space), options.voices)

        def residuals(
            source: StatisticsReader, channels: Subspace | None
        ) -> list[partial[Iterator[StatisticsBlock]]]:
            return [
                partial(_residuals, part, voices, channels, space.budget)
                for part in speaker_parts(source)
            ]

        sets = []
        for n, (source, rank) in enumerate(zip(channel_sources, options.channels, strict=True), 1):
            archive, _ = spill(
                space, f"channels {n}", residuals(_repeated_speakers(aligned[id(source)]), None)
            )
            sets.append(subspace(f"JFA U{n}", archive, rank))
        channels = stacked(sets)

        left = pooled_by_speaker(space, "residuals", residuals(aligned[id(last)], channels))
        start = Diagonal(np.sqrt(gmm.variances / RESIDUAL_START_RELEVANCE), gmm.variances)
        residual = _train_diagonal("JFA D", start, left, options.iters, space)
        save_model(
            jfa, Jfa(gmm, voices, channels, residual), given.header.derive("jfa", options.record())
        )
