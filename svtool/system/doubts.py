"""Reasons to doubt a result: recordings unlike the calibration's, and known ones that disagree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svtool.arrays import Ints
from svtool.backend.scoring import UtteranceLoader
from svtool.system.embeddings import Embeddings
from svtool.system.hearing import RecordingFacts
from svtool.system.model import ROWS_PER_BLOCK, System

DISAGREEING_LLR = -np.log(10)  # against the speaker's other recordings
MOST_COMPARED = 50  # of one speaker's recordings, as the others


def with_coverage(
    system: System, band: str, embeddings: Embeddings, facts: Sequence[RecordingFacts]
) -> list[RecordingFacts]:
    """The recordings' facts, with how each compares with those that calibrated this band's branch."""
    conditions = system.branches[band].conditions
    own_part = system.part_for(band, embeddings)
    distances = conditions.distance(own_part)
    outside = conditions.outside(own_part)
    return [
        replace(
            recording,
            distance=None if distances is None else round(float(distances[row]), 2),
            outside_calibration=tuple(outside[row]),
        )
        for row, recording in enumerate(facts)
    ]


def coverage_warnings(facts: Sequence[RecordingFacts]) -> list[str]:
    """A sentence for each recording that lies outside the calibration."""
    return [
        f"{recording.name} is {' and '.join(recording.outside_calibration)} than the calibration covers."
        for recording in facts
        if recording.outside_calibration
    ]


def disagreeing(system: System, embeddings: Embeddings, speakers: Sequence[Ints]) -> list[int]:
    """The rows that seem to be of somebody else than the rest of their speaker's.

    Args:
        speakers: The rows of each speaker's known recordings.
    """
    suspects, others = [], []
    for rows in speakers:
        compared = rows[:MOST_COMPARED]
        for row in rows.tolist() if len(rows) > 1 else ():
            suspects.append(row)
            others.append(compared[compared != row])
    odd_ones = []
    for block, models in UtteranceLoader.of(embeddings).enrolments(system, others, ROWS_PER_BLOCK):
        rows, trials = np.array(suspects[block]), np.arange(len(models))
        # A small system's bound may lie above the threshold.
        _, unbounded = system.ratios(models, system.test(embeddings[rows]), trials, trials)
        odd_ones += rows[unbounded < DISAGREEING_LLR].tolist()
    return odd_ones


def disagreement_warning(name: str) -> str:
    """The sentence for a recording that `disagreeing` found."""
    return f"{name} disagrees with the speaker's other known recordings. Check that it is of that speaker."
