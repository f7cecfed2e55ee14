"""train-jfa and train-relevance."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from svtool.archives.models import ModelFile, load_model, save_model
from svtool.archives.reader import Archive
from svtool.archives.scores import is_hdf5_name
from svtool.compute.em import Iteration, run_em
from svtool.errors import SvtoolError
from svtool.models.diagonal import Diagonal, Relevance
from svtool.models.gmm import Gmm
from svtool.models.jfa import Jfa
from svtool.models.subspace import Subspace, stacked, working_bytes
from svtool.options.base import PathLike
from svtool.options.models import JfaOptions, RelevanceOptions
from svtool.stages.base import stage
from svtool.stages.spilling import (
    em_blocks,
    pooled_by_speaker,
    speaker_parts,
    speaker_statistics,
    spill,
    stored,
)
from svtool.stages.statistics import Labelled, Source, pool_speakers
from svtool.stages.subspaces import require_feasible, start_by_svd
from svtool.stages.workspace import Workspace, workspace

RESIDUAL_START_RELEVANCE = 16


def _train_diagonal(
    name: str, start: Diagonal, archive: Archive, iters: int, space: Workspace
) -> Diagonal:
    blocks = em_blocks(archive, space, working_bytes(start.loadings.shape, 0))
    return run_em(name, lambda: start, [Iteration(blocks)] * iters, space.runner, space)


@stage(writes="relevance")
def train_relevance(
    ubm: PathLike,
    feats: PathLike,
    relevance: PathLike,
    options: RelevanceOptions = RelevanceOptions(),
) -> None:
    """Trains Φ, which gives each mean its own relevance factor, and sets θ₀."""
    given = load_model(ubm, "ubm")
    source, variances = (
        Source.open(given, feats, options.subset, options.prune),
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


def _residuals(
    source: Source, voices: Subspace, channels: Subspace | None, budget: float
) -> Iterator[Labelled]:
    """Each utterance's statistics without its speaker's voice and, if given, its own channel."""
    size = working_bytes(voices.variances.shape, max(voices.rank, channels.rank if channels else 0))
    blocks = partial(source.blocks, budget, size)
    factors: dict[str, np.ndarray] = {}
    for table, pooled in pool_speakers(blocks):
        factors.update(zip(table.speakers, voices.factors(pooled), strict=True))
    for table, stats in blocks():
        speakers, own = np.unique(table.speakers, return_inverse=True)
        stats = stats.without(voices.shifts(np.array([factors[name] for name in speakers]))[own])
        yield table, stats.without(channels.shifts(channels.factors(stats))) if channels else stats


def _repeated_speakers(source: Source) -> Source:
    """A speaker who is heard once shows nothing of how channels differ."""
    labels = source.archive.speaker_labels()[1]
    if not len(rows := np.flatnonzero(np.bincount(labels)[labels] > 1)):
        raise SvtoolError(
            f"JFA's channels need speakers with two or more utterances, and {source.archive.path} has none."
        )
    return replace(source, archive=source.archive[rows])


def _other_source(given: ModelFile, feats: PathLike, other: PathLike, prune: float) -> Source:
    """An archive of its own, or a list of utterances of the main one."""
    if is_hdf5_name(other) or Path(other).is_dir():
        return Source.open(given, other, None, prune)
    return Source.open(given, feats, other, prune)


@stage(writes="jfa")
def train_jfa(
    ubm: PathLike, feats: PathLike, jfa: PathLike, options: JfaOptions = JfaOptions()
) -> None:
    """Trains the voices V, then the channels U given V, then the residual D given both."""
    given = load_model(ubm, "ubm")
    gmm: Gmm = given.model
    require_feasible(gmm, options.voices, "--voices")
    require_feasible(gmm, sum(options.channels), "--channels")
    main = Source.open(given, feats, options.subset, options.prune)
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
            source: Source, channels: Subspace | None
        ) -> list[partial[Iterator[Labelled]]]:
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
