"""From each member's vectors of the training examples to a branch's scorers and its cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from svtool.arrays import Floats, Ints, Strings, keyed_random
from svtool.backend.cosine import Cosine
from svtool.backend.options import PldaSettings
from svtool.backend.plda_training import fit_plda
from svtool.backend.scatter import LabelledVectors
from svtool.backend.transforms import Chain, train_chain
from svtool.backend.vector_scorers import VectorScorer
from svtool.compute.threads import thread_map
from svtool.embedders.embedder import Embedder
from svtool.embedders.network import NetworkEmbedder
from svtool.system.channel_axes import ChannelAxes
from svtool.system.conditions import Gauge
from svtool.system.copies import Role
from svtool.system.embeddings import Embeddings
from svtool.system.examples import Examples
from svtool.system.fusion import Fusion, Member
from svtool.system.plan import CalibrationSettings, Plan, ScorerPlan
from svtool.system.population import Cohort, UsualLength

SCALING_PAIRS = 20_000


@dataclass(frozen=True)
class Embedded:
    """A member that has no scorers yet, with a row for every example: (examples, dimension)."""

    embedder: Embedder
    transforms: Chain
    vectors: Floats

    @property
    def is_network(self) -> bool:
        return isinstance(self.embedder, NetworkEmbedder)


@dataclass(frozen=True)
class Fitted:
    """A branch without its calibration, and its embedding of each of `Examples.needed_rows`, among all rows."""

    fusion: Fusion
    gauge: Gauge
    embeddings: Embeddings


def _scorer(plan: ScorerPlan, vectors: Floats, examples: Examples, rows: Ints) -> VectorScorer:
    if not plan.with_perturbed:
        rows = rows[examples.roles[rows] != Role.PERTURBED]
    data = LabelledVectors.of(vectors[rows], examples.table.speakers[rows])
    chain, transformed = train_chain(data, plan.settings)
    if isinstance(plan.settings, PldaSettings):
        return fit_plda(chain, transformed, plan.settings)
    return Cosine(chain)


def _cohort(
    vectors: Floats, speakers: Strings, settings: CalibrationSettings, rng: np.random.Generator
) -> Cohort:
    """Drawn so that a speaker with many examples has no more chance than one with few."""
    _, labels, counts = np.unique(speakers, return_inverse=True, return_counts=True)
    size = min(settings.cohort, len(vectors))
    drawn = rng.choice(len(vectors), size, replace=False, p=1 / counts[labels] / len(counts))
    return Cohort(vectors[drawn], min(size, max(2, round(settings.cohort_share * size))))


def _with_even_scales(fusion: Fusion, vectors: Floats, rng: np.random.Generator) -> Fusion:
    """Members weigh equally: a few dozen speakers are too few to learn a weight for each."""
    models = rng.integers(len(vectors), size=SCALING_PAIRS)
    tests = (models + rng.integers(1, len(vectors), SCALING_PAIRS)) % len(vectors)
    enrol, test = fusion.prepare(vectors, enrolling=True), fusion.prepare(vectors, enrolling=False)
    return replace(fusion, scales=1 / fusion.member_scores(enrol, test, models, tests).std(axis=0))


def _member(embedded: Embedded, examples: Examples, rows: Ints, plan: Plan) -> Member:
    scorer_plans = plan.scorers
    if embedded.is_network:
        scorer_plans, rows = plan.network_scorers, rows[examples.are_common[rows]]
    scorers = tuple(_scorer(each, embedded.vectors, examples, rows) for each in scorer_plans)
    return Member(embedded.embedder, embedded.transforms, embedded.vectors.shape[1], scorers)


def _columns(embedded: Sequence[Embedded], plan: Plan) -> Ints:
    """The GMM-based members share a sum for each scorer. Each network has its own, after those."""
    shared = np.arange(len(plan.scorers))
    taken = 0 if all(member.is_network for member in embedded) else len(shared)
    columns = []
    for member in embedded:
        if member.is_network:
            columns.append(taken + np.arange(len(plan.network_scorers)))
            taken += len(plan.network_scorers)
        else:
            columns.append(shared)
    return np.concatenate(columns)


def fit_branch(
    embedded: Sequence[Embedded],
    examples: Examples,
    rows: Ints,
    plan: Plan,
    seed: int,
) -> Fitted:
    """Trains the scorers, and draws the cohort, on these rows of the examples."""
    members = tuple(thread_map(lambda member: _member(member, examples, rows, plan), embedded))
    rows = rows[examples.are_common[rows]]
    vectors = np.hstack([member.vectors for member in embedded])
    embeddings = Embeddings.of(vectors, examples.table.durations, examples.quality)

    rng = keyed_random(seed, "cohorts")
    training = embeddings[rows]
    cohort = _cohort(training.vectors, examples.table.speakers[rows], plan.calibration, rng)
    columns = _columns(embedded, plan)
    fusion = Fusion(members, np.ones(len(columns)), columns)
    table = examples.table[rows]
    is_perturbed = examples.roles[rows] == Role.PERTURBED
    same_voice = table.speakers == table.source_speakers  # a change of speed is no channel
    channel_axes = ChannelAxes.train(
        fusion,
        training.vectors[~is_perturbed],
        training.vectors[is_perturbed & same_voice],
        plan.calibration.channel_share,
    )
    gauge = Gauge(cohort, UsualLength.train(training), channel_axes)
    return Fitted(_with_even_scales(fusion, cohort.vectors, rng), gauge, embeddings)
