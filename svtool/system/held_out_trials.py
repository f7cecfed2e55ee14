"""The trials that calibrate a branch: held-out speakers, in each kind of case that users bring."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Flags, Ints
from svtool.corpus.data import Utterance
from svtool.system.copies import Role
from svtool.system.examples import Examples
from svtool.system.holdout import held_out_trials, spread_over_sessions

NONTARGETS_PER_KIND = 10_000  # in a fold; more would be pairs of the same few speakers
MOST_KNOWN = 5  # recordings in an enrolment of several


@dataclass(frozen=True)
class TrialKind:
    """What the two sides of some trials are.

    Attributes:
        several: Whether the known side is several recordings pooled.
    """

    known: Role
    questioned: Role
    several: bool = False


AS_RECORDED = TrialKind(Role.RECORDED, Role.RECORDED)
BOTH_PERTURBED = TrialKind(Role.PERTURBED, Role.PERTURBED)
BOTH_CALLS = TrialKind(Role.CALL, Role.CALL)
ONE_CHANNEL = TrialKind(Role.SHARED, Role.SHARED)


def independent_kinds(has_calls: bool) -> list[TrialKind]:
    """The kinds whose two sides have channels of their own."""
    plain = Role.CALL if has_calls else Role.RECORDED
    kinds = [
        AS_RECORDED,
        TrialKind(Role.RECORDED, plain),
        TrialKind(plain, plain),
        TrialKind(Role.RECORDED, Role.PERTURBED),
        BOTH_PERTURBED,
        TrialKind(plain, Role.SHORT),
        TrialKind(Role.SHORT, Role.SHORT),
        TrialKind(Role.SHORT, Role.PERTURBED),
        TrialKind(Role.RECORDED, plain, several=True),
        TrialKind(Role.PERTURBED, Role.PERTURBED, several=True),
    ]
    return list(dict.fromkeys(kinds))


@dataclass(frozen=True)
class KindTrials:
    """The trials of one kind in one fold.

    Attributes:
        enrolments: The rows of the examples that each model is enrolled from.
        test_rows: The examples that are tests.
        models: Each trial's index into `enrolments`.
        tests: Each trial's index into `test_rows`.
    """

    kind: TrialKind
    enrolments: Sequence[Ints]
    test_rows: Ints
    models: Ints
    tests: Ints
    targets: Flags


class FoldTrials:
    """Makes the trials among one fold's speakers.

    Args:
        most: Recordings, or pieces of long ones, to take from each speaker.
    """

    def __init__(
        self, examples: Examples, speakers: set[str], most: int, rng: np.random.Generator
    ) -> None:
        self._examples = examples
        self._speakers = speakers
        self._rng = rng
        self._copies: dict[tuple[Role, str], list[int]] = defaultdict(list)  # by role and source
        for role in (Role.CALL, Role.PERTURBED, Role.SHORT):
            for row in examples.rows_of(role, speakers).tolist():
                self._copies[role, examples.table.sources[row]].append(row)
        recorded = examples.rows_of(Role.RECORDED, speakers)
        with_copies = {source for _, source in self._copies}
        recorded = recorded[[source in with_copies for source in examples.table.sources[recorded]]]
        row_of = dict(zip(examples.table.ids[recorded], recorded.tolist(), strict=True))
        self._tested = spread_over_sessions(examples.utterances(recorded), most)
        self._rows = [row_of[utterance.id] for utterance in self._tested]
        self._pairs = held_out_trials(self._tested)

    def __call__(self, has_calls: bool) -> Iterator[KindTrials]:
        """The trials of every kind."""
        yield from map(self._independent, independent_kinds(has_calls))
        yield self._on_shared_channels()

    def _versions(self, role: Role) -> Ints:
        """For each tested recording, one of its examples in this role, or itself if it has none."""
        sources = self._examples.table.sources
        return np.array(
            [self._rng.choice(self._copies.get((role, sources[row]), [row])) for row in self._rows]
        )

    def _companions(self, index: int) -> Ints:
        """A tested recording and a few more of its speaker's, from all but one of the other sessions."""
        first = self._tested[index]
        others = {
            position: utterance.session
            for position, utterance in enumerate(self._tested)
            if utterance.speaker == first.speaker and position != index
        }
        other_sessions = sorted(set(others.values()) - {first.session})
        reserved = self._rng.choice(other_sessions) if other_sessions else None
        allowed = np.array(
            [position for position, session in others.items() if session != reserved], int
        )
        return np.append(index, self._rng.permutation(allowed)[: self._rng.integers(1, MOST_KNOWN)])

    def _independent(self, kind: TrialKind) -> KindTrials:
        pairs, rng = self._pairs, self._rng
        assert pairs.targets is not None
        swapped = rng.random(len(pairs)) < 0.5
        models = np.where(swapped, pairs.test, pairs.enrol)
        tests = np.where(swapped, pairs.enrol, pairs.test)
        kept = pairs.targets | (
            rng.random(len(pairs)) * (~pairs.targets).sum() < NONTARGETS_PER_KIND
        )
        groups = list(np.arange(len(self._tested))[:, None])
        if kind.several:
            groups = [self._companions(index) for index in range(len(self._tested))]
            sessions = [{self._tested[index].session for index in group} for group in groups]
            for trial in np.flatnonzero(pairs.targets):
                kept[trial] = self._tested[tests[trial]].session not in sessions[models[trial]]
        known = self._versions(kind.known)
        enrolments = [known[group] for group in groups]
        test_rows = self._versions(kind.questioned)
        return KindTrials(
            kind, enrolments, test_rows, models[kept], tests[kept], pairs.targets[kept]
        )

    def _on_shared_channels(self) -> KindTrials:
        rows = self._examples.rows_of(Role.SHARED, self._speakers)
        utterances: list[Utterance] = self._examples.utterances(rows)
        channels = self._examples.channels[rows]
        models, tests, targets = [], [], []
        for channel in np.unique(channels):
            sharing = np.flatnonzero(channels == channel)
            pairs = held_out_trials([utterances[index] for index in sharing])
            assert pairs.targets is not None
            models.append(sharing[pairs.enrol])
            tests.append(sharing[pairs.test])
            targets.append(pairs.targets)
        return KindTrials(
            ONE_CHANNEL,
            list(rows[:, None]),
            rows,
            np.concatenate(models),
            np.concatenate(tests),
            np.concatenate(targets),
        )
