"""What `adapt` does with labelled recordings: their sessions, their trials, and the recalibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svtool.archives.models import ModelFile
from svtool.corpus.data import Utterance
from svtool.corpus.sessions import (
    are_single_sessions,
    repeated_speakers,
    speakers_across,
    with_sessions,
    with_sessions_across,
)
from svtool.errors import SvtoolError, examples
from svtool.paths import PathLike
from svtool.pipeline import flattery
from svtool.pipeline.embedding import EmbeddedData, embed_utterances
from svtool.pipeline.options import AudioReading
from svtool.system.case_fitting import LEAST_SPEAKERS, recalibrated
from svtool.system.caveats import SINGLE_SESSIONS
from svtool.system.embeddings import Embeddings
from svtool.system.examples import as_utterances
from svtool.system.familiar import Familiar
from svtool.system.holdout import held_out_trials
from svtool.system.model import System


@dataclass(frozen=True)
class Listed:
    """A data directory, and the utterances to take from it."""

    path: PathLike
    utterances: Sequence[Utterance]


def _require_speakers(sets: Sequence[Listed]) -> None:
    """Refuses one set, or a known and a questioned one, with too few speakers to recalibrate on."""
    if len(sets) == 1:
        count = len(repeated_speakers(sets[0].utterances))
        problem = (
            f"with two or more recordings, and {sets[0].path} has {count}. With --no-labels, the "
            "back end is adapted instead."
        )
    else:
        count = len(speakers_across(sets[0].utterances, sets[1].utterances))
        problem = (
            f"who are in both {sets[0].path} and {sets[1].path} under one name, from different "
            f"sessions; there are {count}."
        )
    if count < LEAST_SPEAKERS:
        raise SvtoolError(f"Recalibration needs at least {LEAST_SPEAKERS} speakers {problem}")


def _with_sessions(sets: Sequence[Listed]) -> tuple[list[Listed], bool]:
    """The sets with their sessions, and whether each recording had to count as one."""
    if len(sets) == 1:
        (only,) = sets
        _require_speakers([Listed(only.path, [replace(u, session="") for u in only.utterances])])
        utterances = with_sessions(only.utterances, LEAST_SPEAKERS)
        return [Listed(only.path, utterances)], are_single_sessions(utterances)
    known, questioned = sets
    *sides, are_assumed = with_sessions_across(
        known.utterances, questioned.utterances, LEAST_SPEAKERS
    )
    with_both = [Listed(known.path, sides[0]), Listed(questioned.path, sides[1])]
    _require_speakers(with_both)
    return with_both, are_assumed


def _require_unheard(system: ModelFile[System], heard: EmbeddedData) -> None:
    familiar = system.model.familiar
    if not familiar:
        return
    again = heard.table.ids[familiar.has_recordings(heard.recordings)]
    if len(again):
        raise SvtoolError(
            f"{len(again)} of these recordings trained or calibrated {system.path}: "
            f"{examples(again)}.\nThey would make its ratios too strong. Adapt on others, "
            "or start from a system that has not heard them."
        )


def adapted_with_labels(
    system: ModelFile[System], sets: Sequence[Listed], options: AudioReading, seed: int
) -> tuple[System, dict[str, Any]]:
    """Recalibrates on the pairs within one set, or on those between a known and a questioned one.

    Returns:
        The system, and what was measured, with the flag `SINGLE_SESSIONS`.
    """
    sets, has_single_sessions = _with_sessions(sets)
    heard, usable = [], []
    for each in sets:
        heard.append(embed_utterances(system.model, each.utterances, each.path, options))
        _require_unheard(system, heard[-1])
        usable.append(Listed(each.path, as_utterances(heard[-1].table, each.utterances)))
    _require_speakers(usable)

    is_across = len(sets) == 2
    trials = held_out_trials(*(each.utterances for each in usable))
    recordings = np.concatenate([each.recordings for each in heard])
    if is_across:  # one file is one occasion, whatever the two sets call it
        trials = trials[recordings[trials.enrol] != recordings[trials.test]]
    utterances = [utterance for each in usable for utterance in each.utterances]
    embeddings = Embeddings.join([each.embeddings for each in heard])
    model, result = recalibrated(system.model, utterances, embeddings, trials, is_across, seed)

    speakers, familiar = {each.speaker for each in utterances}, system.model.familiar
    result["recordings"] = len(utterances)
    result[SINGLE_SESSIONS] = result["recalibrated"] and has_single_sessions
    if familiar and familiar.has_speakers(speakers).any():
        result["warnings"] = flattery.warnings_of(flattery.marks_for(False, True))
    if result["recalibrated"]:
        model = replace(model, familiar=Familiar.of(recordings, speakers, familiar))
    return model, result
