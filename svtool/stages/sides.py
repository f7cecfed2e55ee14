"""Opening a back end with the enrolments, tests and cohorts that it needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svtool.archives.hdf5 import require_same_lineage
from svtool.archives.models import ModelFile, load_model
from svtool.archives.reader import Archive
from svtool.arrays import Ints, Strings, groups_of
from svtool.backend.cosine import Cosine
from svtool.backend.normalisation import Cohort, Normalised
from svtool.backend.scorer import Scorer
from svtool.backend.scoring import Pool
from svtool.compute.memory import require_memory
from svtool.corpus.data import read_groups
from svtool.corpus.ids import require_ids
from svtool.errors import SvtoolError
from svtool.options.backend import Enrolling
from svtool.options.base import PathLike
from svtool.options.models import Adapting
from svtool.stages.base import open_subset

VECTOR_BACK_ENDS = ("plda", "heavy-tailed-plda", "cosine", "svm")
FRAME_BACK_ENDS = ("ubm", "relevance")
COPIES_WHILE_SCORING = 10  # of a vector or a frame: widened, transformed, squared or aligned


def require_vectors_of(model: ModelFile, archive: Archive) -> None:
    """Refuses vectors from another extractor than the back end was trained on."""
    require_same_lineage(model.header, model.path, archive.header, archive.path)
    if (found := archive.shapes["vectors"][0]) != (size := model.header.details["dimension"]):
        raise SvtoolError(
            f"{archive.path} has vectors of {found} dimensions, and {model.path} of {size}."
        )


@dataclass(frozen=True)
class Material:
    """Utterances in the form that a back end takes."""

    archive: Archive
    pool: Pool

    @classmethod
    def open(
        cls, model: ModelFile, path: PathLike, subset: PathLike | None, prune: float
    ) -> "Material":
        if model.header.kind not in VECTOR_BACK_ENDS:
            return cls._of_frames(model, path, subset, prune)
        archive = open_subset(path, subset, "vectors")
        require_vectors_of(model, archive)
        costs = np.full(len(archive), COPIES_WHILE_SCORING * archive.row_bytes)
        return cls(archive, Pool(lambda rows: archive[rows].vectors(), costs))

    @classmethod
    def _of_frames(
        cls, model: ModelFile, path: PathLike, subset: PathLike | None, prune: float
    ) -> "Material":
        from svtool.stages.statistics import Source

        source = Source.open(model, path, subset, prune)
        archive, stored = source.archive, source.archive.lengths * source.archive.row_bytes
        if model.header.kind == "jfa":
            rank = model.model.voices.rank + model.model.channels.rank
            costs = stored + 4 * source.dense_bytes + 2 * rank**2
            return cls(archive, Pool(lambda rows: source.read(archive[rows]), costs))
        archive.header.require_kind(path, ["features"])
        costs = COPIES_WHILE_SCORING * stored + 4 * source.dense_bytes
        return cls(
            archive,
            Pool(lambda rows: (archive[rows].frames(), archive.utterances.durations[rows]), costs),
        )

    @property
    def ids(self) -> Strings:
        return self.archive.utterances.ids

    def find(self, wanted: Sequence[str], named_in: PathLike) -> Ints:
        return require_ids(
            wanted, named_in, self.ids.tolist(), self.archive.path, self.archive.skipped
        )


def _plain_cosine(vectors: PathLike) -> ModelFile:
    archive = open_subset(vectors, None, "vectors")
    header = replace(
        archive.header, kind="cosine", details={"dimension": archive.shapes["vectors"][0]}
    )
    return ModelFile(vectors, header, Cosine())


def _cohort(model: ModelFile, path: PathLike | None, prune: float) -> Cohort | None:
    if path is None:
        return None
    material = Material.open(model, path, None, prune)
    if len(table := material.archive.utterances) < 2:
        raise SvtoolError(f"A cohort needs many utterances, and {path} has one.")
    require_memory(material.pool.costs.sum() / 2, f"The cohort {path}", "Use a smaller one.")
    return Cohort(material.pool, np.where(table.speakers == "", table.ids, table.speakers))


@dataclass(frozen=True)
class Sides:
    model: ModelFile
    enrol: Material
    test: Material
    options: Enrolling

    @classmethod
    def open(cls, model: PathLike | None, test: PathLike, options: Enrolling) -> "Sides":
        given = (
            load_model(model, *VECTOR_BACK_ENDS, "jfa", *FRAME_BACK_ENDS)
            if model
            else _plain_cosine(test)
        )
        if given.header.kind not in FRAME_BACK_ENDS and options.part(Adapting) != Adapting():
            raise SvtoolError(
                "A relevance factor has a meaning here only for a UBM as the model. Leave it out."
            )
        enrol = tests = Material.open(given, test, options.subset, options.prune)
        if options.enrol:
            enrol = Material.open(given, options.enrol, None, options.prune)
        return cls(given, enrol, tests, options)

    def scorer(self) -> Scorer:
        """The back end, with the normalisation that was asked for."""
        scorer, options = self.model.model, self.options
        if self.model.header.kind in FRAME_BACK_ENDS:
            from svtool.models.gmm_ubm import GmmUbm

            scorer = GmmUbm(scorer, options.part(Adapting), options.prune)
        if not options.norm:
            return scorer
        z, t = (_cohort(self.model, path, options.prune) for path in options.cohorts)
        return Normalised(scorer, options.norm, z, t, options.cohort_top, options.memory_bytes / 2)

    @property
    def _stored(self) -> list[str]:
        """The speakers that the model itself holds, unless others are to be enrolled."""
        names = getattr(self.model.model, "speakers", None)
        return (
            [] if names is None or self.options.enrol or self.options.enrol_map else names.tolist()
        )

    def models(self, names: Sequence[str], named_in: PathLike) -> tuple[Pool, list[Ints]]:
        """What each named model is enrolled from: its line of the map, or the utterance of its name."""
        if not set(names).isdisjoint(stored := self._stored):
            return Pool.of(np.arange(len(stored))), list(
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

    def speakers(self) -> tuple[Strings, Pool, list[Ints]]:
        """Every model of a closed set: the stored ones, the map's, or the speakers of --enrol."""
        if self._stored or self.options.enrol_map:
            names = self._stored or list(read_groups(self.options.enrol_map or ""))
            return np.array(names, object), *self.models(names, self.model.path)
        if not self.options.enrol:
            raise SvtoolError(
                f"{self.model.path} holds no speakers. Give their utterances with --enrol."
            )
        speakers, labels = self.enrol.archive.speaker_labels()
        return speakers, self.enrol.pool, groups_of(labels)
