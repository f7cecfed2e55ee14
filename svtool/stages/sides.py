"""Opening a back end with the enrolments and tests that it needs, for score and classify."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool.archives.hdf5 import Header, require_same_lineage
from svtool.archives.models import ModelFile, load_model
from svtool.archives.reader import Archive
from svtool.arrays import Ints, Strings, groups_of
from svtool.backend.cosine import Cosine
from svtool.backend.scorer import Scorer
from svtool.backend.scoring import Pool
from svtool.corpus.data import read_groups
from svtool.corpus.ids import require_ids
from svtool.errors import SvtoolError
from svtool.options.backend import Enrolling
from svtool.options.base import PathLike
from svtool.stages.base import open_subset

VECTOR_BACK_ENDS = ("plda", "cosine", "svm")
COPIES_WHILE_SCORING = 10  # of a float32 vector: transformed, in float64, and with its squares


@dataclass(frozen=True)
class Material:
    """Utterances in the form that a back end takes."""

    archive: Archive
    pool: Pool

    @classmethod
    def open(cls, model: ModelFile, path: PathLike, subset: PathLike | None) -> "Material":
        archive = open_subset(path, subset, "vectors")
        require_same_lineage(model.header, model.path, archive.header, path)
        if archive.shapes["vectors"] != (size := model.header.details["dimension"],):
            raise SvtoolError(
                f"{path} has vectors of {archive.shapes['vectors'][0]} dimensions, and {model.path} of {size}."
            )
        costs = np.full(len(archive), COPIES_WHILE_SCORING * archive.row_bytes)
        return cls(archive, Pool(lambda rows: archive[rows].vectors(), costs))

    @property
    def ids(self) -> Strings:
        return self.archive.utterances.ids

    def find(self, wanted: Sequence[str], named_in: PathLike) -> Ints:
        return require_ids(
            wanted, named_in, self.ids.tolist(), self.archive.path, self.archive.skipped
        )


def _plain_cosine(vectors: PathLike) -> ModelFile:
    archive = open_subset(vectors, None, "vectors")
    header = Header(
        "cosine",
        {},
        archive.header.frontend,
        archive.header.lineage,
        {"dimension": archive.shapes["vectors"][0]},
    )
    return ModelFile(vectors, header, Cosine())


@dataclass(frozen=True)
class Sides:
    model: ModelFile
    enrol: Material
    test: Material
    options: Enrolling

    @classmethod
    def open(cls, model: PathLike | None, test: PathLike, options: Enrolling) -> "Sides":
        given = load_model(model, *VECTOR_BACK_ENDS) if model else _plain_cosine(test)
        tests = Material.open(given, test, options.subset)
        return cls(
            given,
            Material.open(given, options.enrol, None) if options.enrol else tests,
            tests,
            options,
        )

    @property
    def scorer(self) -> Scorer:
        return self.model.model

    @property
    def _stored(self) -> list[str]:
        """The speakers that the model itself holds, unless others are to be enrolled."""
        names = getattr(self.scorer, "speakers", None)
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
        return self.enrol.pool, np.split(rows, np.cumsum([len(group) for group in chosen])[:-1])

    def speakers(self) -> tuple[Strings, Pool, list[Ints]]:
        """Every model of a closed set: the stored ones, the map's, or the speakers of --enrol."""
        if self._stored or self.options.enrol_map:
            names = self._stored or list(read_groups(self.options.enrol_map or ""))
            return np.array(names, object), *self.models(names, self.model.path)
        if not self.options.enrol:
            raise SvtoolError(
                f"{self.model.path} holds no speakers. Give their vectors with --enrol."
            )
        speakers, labels = self.enrol.archive.speaker_labels()
        return speakers, self.enrol.pool, groups_of(labels)
