"""Opening enrolments, tests or a cohort in the form that each kind of back end takes.

What only statistics, frames or audio need is imported where it is used, so that scoring vectors
does not load SciPy.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic

import numpy as np

from svtool.archives.models import ModelFile, require_vectors_of
from svtool.archives.utterances import Utterances
from svtool.arrays import Floats, Ints
from svtool.backend.scoring import LoadedItems, UtteranceLoader
from svtool.corpus.channels import EACH
from svtool.corpus.data import read_data
from svtool.corpus.ids import require_ids
from svtool.paths import PathLike
from svtool.pipeline.options import ScoringOptions
from svtool.pipeline.running import is_data
from svtool.pipeline.subsets import open_subset

if TYPE_CHECKING:
    from svtool.models.diagonal import Relevance
    from svtool.models.gmm import Gmm
    from svtool.models.jfa import Jfa
    from svtool.models.statistics import Statistics
    from svtool.system.embeddings import Embeddings
    from svtool.system.model import System

# While an utterance is prepared and scored, memory holds about so many copies of each thing.
VECTOR_COPIES = 10  # widened, transformed and squared
STATISTICS_COPIES = 4
FRAME_COPIES = 3


@dataclass(frozen=True)
class InputRequest:
    """Some utterances to be opened for scoring.

    Attributes:
        path: An archive or, for a whole system, a folder of audio.
        options: How to read it. Their --subset applies.
        needed_ids: The only ids that will be used, if that is known. Other audio is not read.
    """

    path: PathLike
    options: ScoringOptions
    needed_ids: Sequence[str] | None = None


@dataclass(frozen=True)
class ScoringInput(Generic[LoadedItems]):
    """Utterances that are ready to be read in the form that a back end takes.

    Attributes:
        path: Where they come from.
        table: Their ids and speakers.
        skipped: For each id that extraction left out, the reason.
        loader: Reads them, by their rows of `table`.
        recordings: For a system, the `recording_hash` of each, where that is known.
    """

    path: PathLike
    table: Utterances
    skipped: dict[str, str]
    loader: UtteranceLoader[LoadedItems]
    recordings: Ints | None = None

    def rows_of(self, ids: Sequence[str], named_in: PathLike) -> Ints:
        """The row of each id. A missing one is an error that blames the file `named_in`."""
        return require_ids(ids, named_in, self.table.ids.tolist(), self.path, self.skipped)


def listed_ids(path: PathLike, options: ScoringOptions) -> list[str]:
    """The ids of an archive or of a folder of audio."""
    if is_data(path):
        return [utterance.id for utterance in read_data(path, options.allow_commands)]
    return open_subset(path, None).utterances.ids.tolist()


def vector_input(model_file: ModelFile[object], request: InputRequest) -> ScoringInput[Floats]:
    """Opens an archive of vectors, which must be of the kind that the model was trained on."""
    archive = open_subset(request.path, request.options.subset, "vectors")
    require_vectors_of(model_file, archive)
    costs = np.full(len(archive), VECTOR_COPIES * archive.row_bytes)
    loader = UtteranceLoader(lambda rows: archive[rows].vectors(), costs)
    return ScoringInput(request.path, archive.utterances, archive.skipped, loader)


def statistics_input(
    jfa_file: "ModelFile[Jfa]", request: InputRequest
) -> "ScoringInput[Statistics]":
    """Opens an archive of statistics, or of features to collect them from, for JFA."""
    from svtool.pipeline.statistics import StatisticsReader

    options = request.options
    reader = StatisticsReader.open(jfa_file, request.path, options.subset, options.prune)
    archive = reader.archive
    rank = jfa_file.model.voices.rank + jfa_file.model.channels.rank
    precision_bytes = 2 * rank**2  # a float32 triangle, for the factors' posterior
    stored_bytes = archive.lengths * archive.row_bytes
    costs = stored_bytes + STATISTICS_COPIES * reader.dense_bytes + precision_bytes
    loader = UtteranceLoader(lambda rows: reader.read(archive[rows]), costs)
    return ScoringInput(request.path, archive.utterances, archive.skipped, loader)


def frame_input(
    ubm_file: "ModelFile[Gmm | Relevance]", request: InputRequest
) -> ScoringInput[tuple[Sequence[Floats], Floats]]:
    """Opens an archive of features for GMM-UBM, which takes utterances' frames and seconds."""
    from svtool.pipeline.statistics import StatisticsReader

    options = request.options
    reader = StatisticsReader.open(ubm_file, request.path, options.subset, options.prune)
    archive = reader.archive
    archive.header.require_kind(request.path, ["features"])
    stored_bytes = archive.lengths * archive.row_bytes
    costs = FRAME_COPIES * stored_bytes + STATISTICS_COPIES * reader.dense_bytes
    seconds = archive.utterances.durations
    loader = UtteranceLoader(lambda rows: (archive[rows].frames(), seconds[rows]), costs)
    return ScoringInput(request.path, archive.utterances, archive.skipped, loader)


def system_input(
    system_file: "ModelFile[System]", request: InputRequest
) -> "ScoringInput[Embeddings]":
    """Opens a whole system's embeddings: an archive of them, or a folder of audio to embed."""
    if is_data(request.path):
        return _embedded_audio(system_file.model, request)

    from svtool.system.stored_embeddings import read_embeddings, require_embeddings_of

    archive = open_subset(request.path, request.options.subset, "vectors")
    require_embeddings_of(system_file, archive)
    costs = np.full(len(archive), VECTOR_COPIES * archive.row_bytes)
    loader = UtteranceLoader(lambda rows: read_embeddings(system_file.model, archive[rows]), costs)
    recordings = archive.read("recordings")[0] if "recordings" in archive.shapes else None
    return ScoringInput(request.path, archive.utterances, archive.skipped, loader, recordings)


def _embedded_audio(system: "System", request: InputRequest) -> "ScoringInput[Embeddings]":
    from svtool.pipeline.embedding import Screening, embed_utterances
    from svtool.pipeline.recordings import chosen_utterances

    path, options = request.path, request.options
    utterances = chosen_utterances(path, options)
    # With --channel each, the ids that trials use are known only once the audio is read.
    if request.needed_ids is not None and options.channel != EACH:
        ids = [utterance.id for utterance in utterances]
        rows = np.unique(require_ids(request.needed_ids, "the trials", ids, path))
        utterances = [utterances[row] for row in rows]
    heard = embed_utterances(system, utterances, path, options, Screening(without_speech=False))
    costs = np.full(len(heard.table), VECTOR_COPIES * heard.embeddings.vectors[0].nbytes)
    loader = UtteranceLoader(lambda rows: heard.embeddings[rows], costs)
    return ScoringInput(path, heard.table, heard.skipped, loader, heard.recordings)
