"""Loading a back end for scoring: each type of model, paired with the input that it takes."""

import logging
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from svtool.archives.model_kinds import VECTOR_BACK_END, Accepted
from svtool.archives.models import ModelFile, load_model
from svtool.arrays import Floats
from svtool.backend.cosine import Cosine
from svtool.backend.one_against_one import OneAgainstOne
from svtool.backend.scorer import PreparedSide
from svtool.backend.scoring import UtteranceLoader
from svtool.backend.svm import StoredSpeakers, Svm
from svtool.backend.vector_scorers import VectorScorer
from svtool.errors import SvtoolError
from svtool.models.options import MapSettings
from svtool.paths import PathLike
from svtool.pipeline.model_sources import Models
from svtool.pipeline.options import ScoringOptions
from svtool.pipeline.scoring import BackEnd, LoadedBackEnd
from svtool.pipeline.scoring_inputs import frame_input, statistics_input, system_input, vector_input
from svtool.pipeline.subsets import open_subset
from svtool.system.caveats import caveats_of

if TYPE_CHECKING:
    from svtool.models.diagonal import Relevance
    from svtool.models.gmm import Gmm
    from svtool.models.jfa import Jfa
    from svtool.system.model import System

log = logging.getLogger(__name__)

SCORING_MODEL: "Accepted[VectorScorer | Jfa | System | Gmm | Relevance]" = Accepted(
    (*VECTOR_BACK_END.kinds, "jfa", "system", "ubm", "relevance")
)


def load_back_end(path: PathLike, options: ScoringOptions) -> BackEnd:
    """Loads any model that can score: a back end of vectors, JFA, a UBM or a whole system."""
    model_file = load_model(path, SCORING_MODEL)
    header = model_file.header
    model = model_file.model
    if isinstance(model, VectorScorer):
        return _vector_back_end(ModelFile(path, header, model), options)

    # These load SciPy, which scoring vectors does without.
    from svtool.models.diagonal import Relevance
    from svtool.models.gmm import Gmm
    from svtool.models.jfa import Jfa
    from svtool.system.cases import InSomeCase

    if isinstance(model, Gmm | Relevance):
        return _gmm_ubm_back_end(ModelFile(path, header, model), options)
    _refuse_relevance(options)
    if isinstance(model, Jfa):
        _refuse_audio_options(options)
        jfa_file = ModelFile(path, header, model)
        return LoadedBackEnd(jfa_file, model, partial(statistics_input, jfa_file), options)
    options.refuse(["prune"], "a system holds its own settings")
    system_file = ModelFile(path, header, model)
    for caveat in caveats_of(header):
        log.warning(caveat)
    open_input = partial(system_input, system_file)
    least_speech = model.listening.least_speech
    return LoadedBackEnd(
        system_file,
        model,
        open_input,
        options,
        least_speech=least_speech,
        unbounded=model.unbounded(),
        familiar=model.familiar,
        in_some_case=InSomeCase(model.case_fits, least_speech) if model.cases else None,
    )


def plain_cosine(vectors: PathLike, options: ScoringOptions) -> BackEnd:
    """A cosine back end with no transforms, for vectors of the same kind as this archive's."""
    archive = open_subset(vectors, None, "vectors")
    details = {"dimension": archive.shapes["vectors"][0]}
    header = replace(archive.header, kind="cosine", details=details)
    return _vector_back_end(ModelFile(vectors, header, Cosine()), options)


def _vector_back_end(model_file: ModelFile[VectorScorer], options: ScoringOptions) -> BackEnd:
    _refuse_relevance(options)
    _refuse_audio_options(options)
    options.refuse(["prune"], "vectors are aligned already")
    model = model_file.model
    open_vectors = partial(vector_input, model_file)
    if isinstance(model, Svm | OneAgainstOne):
        return LoadedBackEnd[Floats | StoredSpeakers, PreparedSide](
            model_file, model, open_vectors, options, _stored_speakers(model)
        )
    return LoadedBackEnd(model_file, model, open_vectors, options)


def _stored_speakers(svm: Svm | OneAgainstOne) -> Models[StoredSpeakers] | None:
    if svm.speakers is None:
        return None
    indices = np.arange(len(svm.speakers))
    loader = UtteranceLoader.of(StoredSpeakers(indices))
    return Models.of_single_rows(svm.speakers.tolist(), loader, indices)


def _gmm_ubm_back_end(ubm_file: "ModelFile[Gmm | Relevance]", options: ScoringOptions) -> BackEnd:
    from svtool.models.gmm_ubm import GmmUbm

    _refuse_audio_options(options)
    scorer = GmmUbm(ubm_file.model, options.part(MapSettings), options.prune)
    return LoadedBackEnd(ubm_file, scorer, partial(frame_input, ubm_file), options)


def _refuse_audio_options(options: ScoringOptions) -> None:
    options.refuse_audio_options("this back end reads no audio")


def _refuse_relevance(options: ScoringOptions) -> None:
    """Refuses the options of MAP adaptation, for a back end that adapts no GMM."""
    if options.part(MapSettings) != MapSettings():
        raise SvtoolError(
            "A relevance factor has a meaning here only for a UBM as the model. Leave it out."
        )
