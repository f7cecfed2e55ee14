"""From each member's vectors to a system's scorers and calibration."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svtool.arrays import Flags, Floats, Ints, keyed_random
from svtool.backend.calibration import Calibration, train_calibration
from svtool.backend.cosine import Cosine
from svtool.backend.options import PldaSettings
from svtool.backend.plda_training import fit_plda
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.backend.transforms import Chain, train_chain
from svtool.backend.vector_scorers import VectorScorer
from svtool.embedders.embedder import Embedder
from svtool.evaluation.detection import Roc
from svtool.system.embeddings import Embeddings
from svtool.system.examples import Examples
from svtool.system.holdout import held_out_trials, spread_over_sessions
from svtool.system.model import Member, System, side_information
from svtool.system.plan import CalibrationSettings, Plan, ScorerPlan

UNCALIBRATED = Calibration(np.zeros((1, 1)), np.zeros((2, 0)), np.zeros(2))


@dataclass(frozen=True)
class Embedded:
    """A member that has no scorers yet, with its vector of every example: (examples, dimension)."""

    embedder: Embedder
    transforms: Chain
    vectors: Floats


def _scorer(plan: ScorerPlan, vectors: Floats, examples: Examples, rows: Ints) -> VectorScorer:
    if not plan.with_perturbed:
        rows = rows[~examples.is_augmented[rows]]
    data = LabelledVectors.of(vectors[rows], examples.table.speakers[rows])
    chain, transformed = train_chain(data, plan.settings)
    if isinstance(plan.settings, PldaSettings):
        return fit_plda(chain, transformed, plan.settings)
    return Cosine(chain)


def _degradation(vectors: Floats, is_augmented: Flags) -> Floats:
    """The linear discriminant of perturbed copies from recordings, as weights of [vector, 1]."""
    scatter = Scatter.of(LabelledVectors.of(vectors, is_augmented))
    recorded, perturbed = scatter.sums / scatter.counts[:, None]
    within, _ = scatter.shrunk(scatter.within, None)
    direction = np.linalg.solve(within, perturbed - recorded)
    weights = scatter.lift(direction)
    return np.append(weights, -weights @ scatter.mean - direction @ (recorded + perturbed) / 2)


def assemble(embedded: Sequence[Embedded], examples: Examples, rows: Ints, plan: Plan) -> System:
    """An uncalibrated system whose scorers are trained on these rows of the examples."""
    members = tuple(
        Member(
            member.embedder,
            member.transforms,
            member.vectors.shape[1],
            tuple(_scorer(scorer, member.vectors, examples, rows) for scorer in plan.scorers),
        )
        for member in embedded
    )
    vectors = np.hstack([member.vectors[rows] for member in embedded])
    degradation = _degradation(vectors, examples.is_augmented[rows])
    scales = np.ones((len(members), len(plan.scorers)))
    return System(members, degradation, scales, UNCALIBRATED, plan.text)


@dataclass(frozen=True)
class HeldOutScores:
    """Trials of speakers whom the scorers have not heard, ready for calibration.

    Attributes:
        raw_scores: (trials, members, scorers).
        side: The side information: (trials, 3).
        perturbed_sides: Of each trial: 0, 1 or 2.
    """

    raw_scores: Floats
    side: Floats
    targets: Flags
    perturbed_sides: Ints

    @classmethod
    def join(cls, parts: Sequence["HeldOutScores"]) -> "HeldOutScores":
        """The trials of them all."""
        return cls(
            np.concatenate([part.raw_scores for part in parts]),
            np.concatenate([part.side for part in parts]),
            np.concatenate([part.targets for part in parts]),
            np.concatenate([part.perturbed_sides for part in parts]),
        )


def score_held_out(
    system: System,
    embeddings: Embeddings,
    examples: Examples,
    speakers: set[str],
    settings: CalibrationSettings,
    seed: int,
) -> HeldOutScores:
    """Scores each trial among these speakers as recorded, with one side perturbed, and with both.

    Args:
        system: Trained without the speakers.
        embeddings: That system's, of every example.
    """
    table = examples.table
    copies = defaultdict(list)  # at the recording's own speed, and so of its own speaker
    for row in np.flatnonzero(examples.is_augmented & (table.speakers == table.source_speakers)):
        copies[table.sources[row]].append(row)
    row_of = {name: row for row, name in enumerate(table.ids)}
    usable = [
        original
        for original in examples.originals()
        if original.speaker in speakers and table.sources[row_of[original.id]] in copies
    ]
    tested = spread_over_sessions(usable, settings.tested_per_speaker)
    trials = held_out_trials(tested)
    assert trials.targets is not None

    rng = keyed_random(seed, "evidence")
    recorded = [row_of[utterance.id] for utterance in tested]
    perturbed = [rng.choice(copies[table.sources[row]]) for row in recorded]
    both = embeddings[np.array(recorded + perturbed)]
    enrol, test = system.enrol(both, np.ones(len(both), int)), system.test(both)
    parts = []
    for perturbed_sides in range(3):
        models = trials.enrol + (len(recorded) if perturbed_sides == 2 else 0)
        tests = trials.test + (len(recorded) if perturbed_sides else 0)
        parts.append(
            HeldOutScores(
                system.raw_scores(enrol, test, models, tests),
                side_information(enrol, test, models, tests),
                trials.targets,
                np.full(len(trials), perturbed_sides),
            )
        )
    return HeldOutScores.join(parts)


def calibrated(system: System, held_out: HeldOutScores, settings: CalibrationSettings) -> System:
    """The system with its calibration.

    Members weigh equally: a few dozen speakers are too few to learn a weight for each.
    """
    scales = 1 / held_out.raw_scores.std(axis=0)
    summed = (held_out.raw_scores * scales).sum(axis=1)
    calibration = train_calibration(
        summed, held_out.targets, held_out.side, penalty=settings.penalty
    )
    return replace(system, scales=scales, calibration=calibration)


def expected_errors(system: System, held_out: HeldOutScores) -> dict[str, float]:
    """The EER and Cllr of the held-out trials, as recorded and with both sides perturbed."""
    llrs = system.fuse(held_out.raw_scores, held_out.side)
    errors = {}
    for suffix, perturbed_sides in (("", 0), ("_if_degraded", 2)):
        chosen = held_out.perturbed_sides == perturbed_sides
        roc = Roc.of(llrs[chosen], held_out.targets[chosen])
        errors[f"expected_eer{suffix}"] = roc.eer
        errors[f"expected_cllr{suffix}"] = roc.cllr
    return errors
