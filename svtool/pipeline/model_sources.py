"""Finding what each model of a trial list, or of a closed set, is enrolled from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic

import numpy as np

from svtool.arrays import Ints, groups_of
from svtool.backend.scorer import Items
from svtool.backend.scoring import LoadedItems, UtteranceLoader
from svtool.corpus.data import read_groups
from svtool.corpus.ids import require_ids
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.options import ScoringOptions
from svtool.pipeline.scoring_inputs import ScoringInput


@dataclass(frozen=True)
class Models(Generic[LoadedItems]):
    """Named models, each with the items that it is enrolled from.

    Attributes:
        names: The models' names.
        loader: Reads the items.
        groups: Each model's rows of `loader`.
    """

    names: Sequence[str]
    loader: UtteranceLoader[LoadedItems]
    groups: list[Ints]

    @staticmethod
    def of_single_rows(
        names: Sequence[str], loader: UtteranceLoader[Items], rows: Ints
    ) -> "Models[Items]":
        """Models that are each enrolled from one row."""
        return Models(names, loader, list(rows[:, None]))


@dataclass(frozen=True)
class ModelSources(Generic[LoadedItems]):
    """The places that a model may come from.

    Attributes:
        back_end_path: The back end's file.
        stored: The models that the back end holds, if it has any and no others were asked for.
        utterances: Those of --enrol, or else the tests.
        options: They give --enrol and --enrol-map.
    """

    back_end_path: PathLike
    stored: Models[LoadedItems] | None
    utterances: ScoringInput[LoadedItems]
    options: ScoringOptions

    def named(self, names: Sequence[str], named_in: PathLike) -> Models[LoadedItems]:
        """The models of these names: stored ones, lines of --enrol-map, or single utterances.

        Args:
            names: The models that are wanted.
            named_in: The file that names them, for errors.
        """
        if self.stored and not set(names).isdisjoint(self.stored.names):
            rows = require_ids(names, named_in, self.stored.names, self.back_end_path)
            return Models.of_single_rows(names, self.stored.loader, rows)
        if self.options.enrol_map is not None:
            return self._from_map(self.options.enrol_map, names, named_in)
        rows = self.utterances.rows_of(names, named_in)
        return Models.of_single_rows(names, self.utterances.loader, rows)

    def closed_set(self) -> Models[LoadedItems]:
        """Every model: the stored ones, those of --enrol-map, or the speakers of --enrol."""
        if self.stored:
            return self.stored
        if self.options.enrol_map:
            names = list(read_groups(self.options.enrol_map))
            return self._from_map(self.options.enrol_map, names, self.back_end_path)
        if not self.options.enrol:
            raise SvtoolError(
                f"{self.back_end_path} holds no speakers. Give their utterances with --enrol."
            )
        speakers, labels = self.utterances.table.speaker_labels(self.utterances.path)
        return Models(speakers.tolist(), self.utterances.loader, groups_of(labels))

    def _from_map(
        self, enrol_map: PathLike, names: Sequence[str], named_in: PathLike
    ) -> Models[LoadedItems]:
        """The models of these names, each from the utterances that the map lists for it."""
        members_by_model = read_groups(enrol_map)
        if not members_by_model:
            raise SvtoolError(f"{enrol_map} lists no models.")
        listed_names = list(members_by_model)
        positions = require_ids(names, named_in, listed_names, enrol_map)
        id_groups = [members_by_model[listed_names[position]] for position in positions]
        rows = self.utterances.rows_of([name for group in id_groups for name in group], enrol_map)
        group_ends = np.cumsum([len(group) for group in id_groups])
        groups = np.split(rows, group_ends)[:-1]  # nothing follows the last end
        return Models(names, self.utterances.loader, groups)
