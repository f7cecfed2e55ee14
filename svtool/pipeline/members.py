"""Training a system's members, by the code of the single stages.

The examples' features would be too large to store. So each member keeps a summary of them from one
pass over the audio: statistics if its extractor is still to be trained, and else vectors.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import compress
from pathlib import Path
from typing import Protocol

import numpy as np

from svtool.archives.header import Header
from svtool.archives.heard import may_have_heard
from svtool.archives.model_kinds import TVM, UBM
from svtool.archives.models import ModelFile, load_model, save_model
from svtool.archives.reader import Archive, open_archive
from svtool.archives.statistics import append_statistics
from svtool.archives.utterances import Utterances
from svtool.archives.writer import ArchiveWriter
from svtool.arrays import Flags, Floats, Ints, slices, spread_runs
from svtool.backend.options import TransformSettings
from svtool.backend.scatter import LabelledVectors
from svtool.backend.transforms import apply_chain, train_chain
from svtool.compute.memory import require_memory
from svtool.embedders.embedder import Embedder
from svtool.embedders.files import open_embedder
from svtool.embedders.gmm import GmmEmbedder
from svtool.embedders.network import NetworkEmbedder
from svtool.embedders.options import VectorSettings
from svtool.frontend.options import FrontendOptions
from svtool.models.alignment import collect_statistics
from svtool.models.gmm import Gmm
from svtool.models.kinds import KINDS, kind_name
from svtool.models.options import MfaSettings, TvmSettings
from svtool.models.tvm import Tvm
from svtool.pipeline.mfa_training import write_mfa
from svtool.pipeline.options import DeviceTraining, Sharded, Training
from svtool.pipeline.tvm_training import write_tvm
from svtool.pipeline.ubm_training import write_ubm
from svtool.pipeline.vectors import write_vectors
from svtool.pipeline.workspace import is_kept
from svtool.system.fitting import Embedded
from svtool.system.plan import ExampleSettings, MemberPlan

log = logging.getLogger(__name__)

FINAL = "final"  # the name of the fit on all speakers


class MemberTraining(Protocol):
    """A member of a system, while the system is trained."""

    @property
    def frontend(self) -> FrontendOptions: ...

    @property
    def summary_header(self) -> Header:
        """Of the archive that `summarise` adds to."""

    def summarise(
        self,
        writer: ArchiveWriter,
        table: Utterances,
        features: Sequence[Floats],
        are_common: Flags,
    ) -> None:
        """Stores what it will need of some examples. Of those that are not common, it may store zeros."""

    def fit(self, training: Archive, wanted: Archive, name: str) -> tuple[Embedder, Archive]:
        """Its embedder, trained on one selection from the summary, and the vectors of another."""


@dataclass(frozen=True)
class FixedMember:
    """A member whose embedder is ready: the user's own, or one of a UBM or an MFA."""

    embedder: Embedder

    @property
    def frontend(self) -> FrontendOptions:
        return self.embedder.frontend

    @property
    def summary_header(self) -> Header:
        return Header("vectors")

    def summarise(
        self,
        writer: ArchiveWriter,
        table: Utterances,
        features: Sequence[Floats],
        are_common: Flags,
    ) -> None:
        writer.append(table, vectors=self.embedder.embed(features, table.durations))

    def fit(self, training: Archive, wanted: Archive, name: str) -> tuple[Embedder, Archive]:
        return self.embedder, wanted


@dataclass(frozen=True)
class NetworkMember(FixedMember):
    """A pretrained network, which hears only the common examples."""

    embedder: NetworkEmbedder

    def summarise(
        self,
        writer: ArchiveWriter,
        table: Utterances,
        features: Sequence[Floats],
        are_common: Flags,
    ) -> None:
        vectors = np.zeros((len(table), self.embedder.dimension), np.float32)
        if are_common.any():
            heard = list(compress(features, are_common))
            vectors[are_common] = self.embedder.embed(heard, table.durations[are_common])
        writer.append(table, vectors=vectors)


@dataclass(frozen=True)
class TvmMember:
    """A member whose TVM is trained for each fold, so that it has not heard the fold's speakers.

    Attributes:
        folder: Holds its models. One that a killed run finished is kept.
        final: The user's own TVM, if the folds' models only stand in for it.
        fold_examples: If given, a fold's TVM is trained on only so many, with approximate iterations.
    """

    frontend: FrontendOptions
    settings: TvmSettings
    vectors: VectorSettings
    ubm: ModelFile[Gmm]
    folder: Path
    run: Training
    final: Path | None = None
    fold_examples: int | None = None

    @property
    def summary_header(self) -> Header:
        return self.ubm.header.derive("stats", {})

    def summarise(
        self,
        writer: ArchiveWriter,
        table: Utterances,
        features: Sequence[Floats],
        are_common: Flags,
    ) -> None:
        kind = KINDS[kind_name(Tvm, self.vectors)]
        second_order = self.settings.update_variances or kind.second_order
        prune = self.vectors.prune
        stats = collect_statistics(self.ubm.model, features, table.durations, prune, second_order)
        append_statistics(writer, table, stats)

    def fit(self, training: Archive, wanted: Archive, name: str) -> tuple[Embedder, Archive]:
        tvm = self.folder / f"tvm-{name}.h5"
        if self.final and name == FINAL:
            tvm = self.final
        if tvm != self.final and not is_kept(tvm):
            settings = self.settings
            if self.fold_examples and name != FINAL:
                training = training[spread_runs(len(training), self.fold_examples)]
                settings = replace(settings, exact=False)
            write_tvm(self.ubm.path, training, tvm, settings, self.run)
        vectors = Path(wanted.path).with_suffix(".vectors.h5")
        write_vectors(tvm, wanted, vectors, self.vectors, self.run.part(Sharded))
        return open_embedder(tvm, self.vectors).model, open_archive(vectors)


def aligner_path(plan: MemberPlan, folder: Path) -> Path:
    """Where the model that aligns a planned member's frames is kept."""
    return folder / ("mfa.h5" if isinstance(plan.model, MfaSettings) else "ubm.h5")


def train_aligner(plan: MemberPlan, feats: Path, folder: Path, run: Training) -> None:
    """Trains a planned member's UBM, and its MFA if it has one. Neither uses labels."""
    write_ubm(feats, folder / "ubm.h5", plan.ubm, run.part(DeviceTraining))
    if isinstance(plan.model, MfaSettings):
        write_mfa(folder / "ubm.h5", feats, folder / "mfa.h5", plan.model, run)


def planned_member(
    plan: MemberPlan, examples: ExampleSettings, folder: Path, run: Training
) -> MemberTraining:
    """The member, once `train_aligner` has filled its folder."""
    aligner = aligner_path(plan, folder)
    if isinstance(plan.model, TvmSettings):
        ubm, most = load_model(aligner, UBM), examples.fold_examples_per_rank * plan.model.rank
        return TvmMember(
            plan.frontend, plan.model, plan.vectors, ubm, folder, run, fold_examples=most
        )
    return FixedMember(open_embedder(aligner, plan.vectors).model)


def given_member(
    file: ModelFile[Embedder],
    vectors: VectorSettings,
    names: Iterable[str],
    folder: Path,
    run: Training,
) -> MemberTraining:
    """A member round the user's own extractor.

    A TVM tells its training speakers apart far better than new ones. If it may have heard the
    speakers or utterances with these `names`, each fold gets a TVM of the same settings in its place.
    """
    path, embedder, header = file.path, file.model, file.header
    if isinstance(embedder, NetworkEmbedder):
        return NetworkMember(embedder)
    if header.kind != "tvm" or not may_have_heard(header, names):
        return FixedMember(embedder)
    log.info("%s may have heard these speakers, so TVMs like it are trained to calibrate it", path)
    tvm = load_model(path, TVM)
    save_model(folder / "ubm.h5", tvm.model.ubm, tvm.header)
    recorded = {
        f.name: header.options[f.name] for f in fields(TvmSettings) if f.name in header.options
    }
    settings = replace(TvmSettings(**recorded), rank=tvm.model.subspace.rank)
    ubm = load_model(folder / "ubm.h5", UBM)
    return TvmMember(embedder.frontend, settings, vectors, ubm, folder, run, final=Path(path))


def fit_member(
    member: MemberTraining,
    summary: Archive,
    rows: Ints,
    wanted: Ints,
    name: str,
    longest_vector: int,
) -> Embedded:
    """Trains a member on some rows of its summary, and embeds those that are wanted.

    Args:
        wanted: The rows that get a vector, which include `rows`. The others get zeros.
        name: Of this set of rows, for the files that are kept.
        longest_vector: A longer one is shortened by PCA, unless it is an i-vector or a network's.
    """
    embedder, archive = member.fit(summary[rows], summary[wanted], name)
    require_memory(
        3 * len(summary) * archive.row_bytes,
        f"A system on {len(summary):,} vectors of {archive.shapes['vectors'][0]:,} dimensions",
        "Use a --subset, a lower --augment or a smaller model.",
    )
    vectors = np.zeros((len(summary), *archive.shapes["vectors"]), np.float32)
    vectors[wanted] = archive.vectors()
    is_ivector = isinstance(embedder, GmmEmbedder) and embedder.settings.kind == "ivector"
    if is_ivector or isinstance(embedder, NetworkEmbedder) or vectors.shape[1] <= longest_vector:
        return Embedded(embedder, (), vectors)
    blocks = [rows[part] for part in slices(len(rows), 1024)]
    data = LabelledVectors(lambda: (vectors[block] for block in blocks), np.zeros(len(rows), int))
    transforms, _ = train_chain(data, TransformSettings(pca_dim=longest_vector, length_norm=False))
    shortened = [apply_chain(transforms, vectors[part]) for part in slices(len(vectors), 1024)]
    return Embedded(embedder, transforms, np.vstack(shortened, dtype=np.float32))
