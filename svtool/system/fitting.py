"""From each member's i-vectors to a system's back ends and calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svtool.archives.utterances import Utterances
from svtool.arrays import Flags, Floats, Ints, keyed_random
from svtool.backend.calibration import Calibration, train_calibration
from svtool.backend.options import PldaSettings
from svtool.backend.plda import Plda
from svtool.backend.plda_training import fit_plda
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.backend.transforms import train_chain
from svtool.corpus.data import Utterance
from svtool.frontend.options import FrontendOptions
from svtool.models.tvm import Tvm
from svtool.system import design
from svtool.system.fusion import Member, System
from svtool.system.holdout import held_out_trials, spread_over_sessions

TESTED_PER_SPEAKER = 20
CALIBRATION_PENALTY = 1e-4
UNCALIBRATED = Calibration(np.zeros((1, 1)), np.zeros((2, 0)), np.zeros(2))


@dataclass(frozen=True)
class Examples:
    """What a system is trained on: recordings, pieces of long ones, and perturbed copies."""

    table: Utterances
    perturbed: Flags
    recordings: dict[str, Utterance]  # by source

    def originals(self) -> list[Utterance]:
        """The examples that were not perturbed, each with its gender and session."""
        table, found = self.table[np.flatnonzero(~self.perturbed)], []
        for name, speaker, source in zip(table.ids, table.speakers, table.sources, strict=True):
            # With --channel each, a source is a listed id and a side.
            known = self.recordings.get(source) or self.recordings[source.rpartition("-")[0]]
            found.append(Utterance(name, speaker, known.audio, known.gender, known.session))
        return found


def _backend(vectors: Floats, speakers: np.ndarray, options: PldaSettings) -> Plda:
    plda = fit_plda(*train_chain(LabelledVectors.of(vectors, speakers), options), options)
    assert isinstance(plda, Plda)
    return plda


def _degradation(vectors: Floats, perturbed: Flags) -> Floats:
    """The linear discriminant between the perturbed copies and the recordings as they are."""
    scatter = Scatter.of(LabelledVectors.of(vectors, perturbed))
    means = scatter.sums / scatter.counts[:, None]
    direction = np.linalg.solve(scatter.shrunk(scatter.within, None)[0], means[1] - means[0])
    lifted = scatter.lift(direction)
    return np.append(lifted, -lifted @ scatter.mean - direction @ means.mean(axis=0))


def assemble(
    frontends: Sequence[FrontendOptions],
    extractors: Sequence[Tvm],
    vectors: Sequence[Floats],
    examples: Examples,
    rows: Ints,
) -> System:
    """An uncalibrated system from these rows. One PLDA knows only clean speech, the other all of it."""
    speakers, clean = examples.table.speakers, rows[~examples.perturbed[rows]]
    members = tuple(
        Member(
            frontend,
            extractor,
            tuple(
                _backend(own[r], speakers[r], options)
                for r, options in zip((clean, rows), design.BACKENDS, strict=True)
            ),
        )
        for frontend, extractor, own in zip(frontends, extractors, vectors, strict=True)
    )
    return System(
        members,
        _degradation(np.hstack(vectors)[rows], examples.perturbed[rows]),
        np.ones((len(members), 2)),
        UNCALIBRATED,
    )


@dataclass(frozen=True)
class Evidence:
    """Held-out trials, ready for calibration."""

    scores: Floats
    side: Floats
    targets: Flags
    perturbed_sides: Ints  # of each trial: 0, 1 or 2

    @classmethod
    def join(cls, parts: Sequence["Evidence"]) -> "Evidence":
        return cls(
            *map(
                np.concatenate,
                zip(
                    *((p.scores, p.side, p.targets, p.perturbed_sides) for p in parts), strict=True
                ),
            )
        )


def held_out_evidence(
    system: System, vectors: Sequence[Floats], examples: Examples, speakers: set[str], seed: int
) -> Evidence:
    """Each trial three times: as recorded, with one side perturbed, and with both."""
    table, rng = examples.table, keyed_random(seed, "evidence")
    copies: dict[str, list[int]] = {}
    for row in np.flatnonzero(
        examples.perturbed & (table.speakers == table.source_speakers)
    ).tolist():
        copies.setdefault(table.sources[row], []).append(row)
    row_of = {name: row for row, name in enumerate(table.ids)}
    usable = [
        u
        for u in examples.originals()
        if u.speaker in speakers and table.sources[row_of[u.id]] in copies
    ]
    tested = spread_over_sessions(usable, TESTED_PER_SPEAKER)
    trials, clean = held_out_trials(tested), [row_of[u.id] for u in tested]
    rows = np.array(clean + [rng.choice(copies[table.sources[row]]) for row in clean])
    embeddings = np.column_stack([*(own[rows] for own in vectors), table.durations[rows]])
    sides = system.enrol(embeddings, np.ones(len(rows), int)), system.test(embeddings)
    assert trials.targets is not None
    parts = []
    for first, second in ((0, 0), (0, 1), (1, 1)):
        found = system.evidence(
            *sides, trials.enrol + first * len(clean), trials.test + second * len(clean)
        )
        parts.append(Evidence(*found, trials.targets, np.full(len(trials), first + second)))
    return Evidence.join(parts)


def calibrated(system: System, evidence: Evidence) -> System:
    """Members weigh equally: a few dozen speakers are too few to learn a weight for each."""
    scales = 1 / evidence.scores.std(axis=0)
    summed = (evidence.scores * scales).sum(axis=1)
    calibration = train_calibration(
        summed, evidence.targets, evidence.side, penalty=CALIBRATION_PENALTY
    )
    return replace(system, scales=scales, calibration=calibration)
