"""Opening a back end with the enrolments, tests and cohorts that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from svtool.archives.model_kinds import (
    VECTOR_BACK_END,
    Accepted,
)
from svtool.archives.models import ModelFile, load_model, require_vectors_of
from svtool.archives.utterances import Utterances
from svtool.arrays import Ints, Strings, groups_of
from svtool.backend.cosine import Cosine
from svtool.backend.normalisation import Cohort, Normalised
from svtool.backend.scorer import Scorer
from svtool.backend.scoring import UtteranceLoader
from svtool.compute.memory import require_memory
from svtool.corpus.channels import EACH
from svtool.corpus.data import read_groups
from svtool.corpus.ids import require_ids
from svtool.corpus.trials import Trials
from svtool.errors import SvtoolError
from svtool.models.options import MapSettings
from svtool.paths import PathLike
from svtool.pipeline.options import ScoringOptions
from svtool.pipeline.running import holds_only_parts
from svtool.pipeline.subsets import open_subset

VECTOR_BACK_ENDS = VECTOR_BACK_END.kinds
FRAME_BACK_ENDS = ("ubm", "relevance")
COPIES_WHILE_SCORING = 10  # of a vector: widened, transformed and squared


@dataclass(frozen=True)
class ScoringInput:
    """Utterances in the form that a back end takes."""

    path: PathLike
    table: Utterances
    skipped: dict[str, str]
    pool: UtteranceLoader

    @classmethod
    def open(
        cls,
        model: ModelFile,
        path: PathLike,
        options: ScoringOptions,
        needed: Sequence[str] | None = None,
    ) -> "ScoringInput":
        """Of audio, only the `needed` ids are read, if they are given."""
        if (
            model.header.kind == "system"
            and Path(path).is_dir()
            and not holds_only_parts(Path(path))
        ):
            return cls._of_audio(model, path, options, needed)
        if model.header.kind in (*VECTOR_BACK_ENDS, "system"):
            require_vectors_of(model, archive := open_subset(path, options.subset, "vectors"))
            costs = np.full(len(archive), COPIES_WHILE_SCORING * archive.row_bytes)
            return cls(
                path,
                archive.utterances,
                archive.skipped,
                UtteranceLoader(lambda rows: archive[rows].vectors(), costs),
            )
        from svtool.pipeline.statistics import StatisticsReader

        source = StatisticsReader.open(model, path, options.subset, options.prune)
        archive, stored = source.archive, source.archive.lengths * source.archive.row_bytes
        if model.header.kind == "jfa":
            rank = model.model.voices.rank + model.model.channels.rank
            pool = UtteranceLoader(
                lambda rows: source.read(archive[rows]),
                stored + 4 * source.dense_bytes + 2 * rank**2,
            )
        else:
            archive.header.require_kind(path, ["features"])
            costs, seconds = (
                3 * stored + 4 * source.dense_bytes,
                archive.utterances.durations,
            )
            pool = UtteranceLoader(lambda rows: (archive[rows].frames(), seconds[rows]), costs)
        return cls(path, archive.utterances, archive.skipped, pool)

    @classmethod
    def _of_audio(
        cls, model: ModelFile, path: PathLike, options: ScoringOptions, needed: Sequence[str] | None
    ) -> "ScoringInput":
        from svtool.pipeline.embedding import embed_utterances
        from svtool.pipeline.extraction import chosen_utterances

        utterances = chosen_utterances(path, options)
        if needed is not None and options.channel != EACH:
            rows = np.unique(require_ids(needed, "the trials", [u.id for u in utterances], path))
            utterances = [utterances[row] for row in rows]
        table, embeddings, skipped = embed_utterances(model.model, utterances, path, options)
        costs = np.full(len(table), COPIES_WHILE_SCORING * embeddings[0].nbytes)
        return cls(path, table, skipped, UtteranceLoader(embeddings.__getitem__, costs))

    def find(self, wanted: Sequence[str], named_in: PathLike) -> Ints:
        return require_ids(wanted, named_in, self.table.ids.tolist(), self.path, self.skipped)


def _plain_cosine(vectors: PathLike) -> ModelFile:
    archive = open_subset(vectors, None, "vectors")
    header = replace(
        archive.header, kind="cosine", details={"dimension": archive.shapes["vectors"][0]}
    )
    return ModelFile(vectors, header, Cosine())


def _cohort(model: ModelFile, path: PathLike | None, options: ScoringOptions) -> Cohort | None:
    if path is None:
        return None
    material = ScoringInput.open(model, path, replace(options, subset=None))
    if len(table := material.table) < 2:
        raise SvtoolError(f"A cohort needs many utterances, and {path} has one.")
    require_memory(material.pool.costs.sum() / 2, f"The cohort {path}", "Use a smaller one.")
    return Cohort(material.pool, np.where(table.speakers == "", table.ids, table.speakers))


@dataclass(frozen=True)
class ScoringJob:
    model: ModelFile
    enrol: ScoringInput
    test: ScoringInput
    options: ScoringOptions

    @classmethod
    def open(
        cls,
        model: PathLike | None,
        test: PathLike,
        options: ScoringOptions,
        trials: Trials | None = None,
    ) -> "ScoringJob":
        given = (
            load_model(model, Accepted((*VECTOR_BACK_ENDS, "jfa", "system", *FRAME_BACK_ENDS)))
            if model
            else _plain_cosine(test)
        )
        if given.header.kind not in FRAME_BACK_ENDS and options.part(MapSettings) != MapSettings():
            raise SvtoolError(
                "A relevance factor has a meaning here only for a UBM as the model. Leave it out."
            )
        models = trials.enrol_ids if trials and not options.enrol_map else None
        if options.enrol:
            tests = ScoringInput.open(given, test, options, trials.test_ids if trials else None)
            enrol = ScoringInput.open(given, options.enrol, replace(options, subset=None), models)
        else:
            needed = [*models, *trials.test_ids] if trials and models else None
            enrol = tests = ScoringInput.open(given, test, options, needed)
        return cls(given, enrol, tests, options)

    def scorer(self) -> Scorer:
        """The back end, with the normalisation that was asked for."""
        scorer, options = self.model.model, self.options
        if self.model.header.kind in FRAME_BACK_ENDS:
            from svtool.models.gmm_ubm import GmmUbm

            scorer = GmmUbm(scorer, options.part(MapSettings), options.prune)
        if not options.norm:
            return scorer
        z, t = (_cohort(self.model, path, options) for path in options.cohorts)
        return Normalised(scorer, options.norm, z, t, options.cohort_top, options.memory_bytes / 2)

    @property
    def _stored(self) -> list[str]:
        """The speakers that the model itself holds, unless others are to be enrolled."""
        names = getattr(self.model.model, "speakers", None)
        return (
            [] if names is None or self.options.enrol or self.options.enrol_map else names.tolist()
        )

    def models(
        self, names: Sequence[str], named_in: PathLike
    ) -> tuple[UtteranceLoader, list[Ints]]:
        """What each named model is enrolled from: its line of the map, or the utterance of its name."""
        if not set(names).isdisjoint(stored := self._stored):
            return UtteranceLoader.of(np.arange(len(stored))), list(
                require_ids(names, named_in, stored, self.model.path)[:, None]
            )
        if (enrol_map := self.options.enrol_map) is None:
            return self.enrol.pool, list(self.enrol.find(names, named_in)[:, None])
        if not (listed := read_groups(enrol_map)):
            raise SvtoolError(f"{enrol_map} lists no models.")
        members = list(listed.values())
        chosen = [members[at] for at in require_ids(names, named_in, list(listed), enrol_map)]
        rows = self.enrol.find([name for group in chosen for name in group], enrol_map)
        return self.enrol.pool, np.split(rows, np.cumsum([len(group) for group in chosen]))[:-1]

    def speakers(self) -> tuple[Strings, UtteranceLoader, list[Ints]]:
        """Every model of a closed set: the stored ones, the map's, or the speakers of --enrol."""
        if self._stored or self.options.enrol_map:
            names = self._stored or list(read_groups(self.options.enrol_map or ""))
            return np.array(names, object), *self.models(names, self.model.path)
        if not self.options.enrol:
            raise SvtoolError(
                f"{self.model.path} holds no speakers. Give their utterances with --enrol."
            )
        speakers, labels = self.enrol.table.speaker_labels(self.enrol.path)
        return speakers, self.enrol.pool, groups_of(labels)
