"""The copies that a branch makes of its recordings: some to train on, and some to calibrate on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from svtool.arrays import keyed_random
from svtool.corpus.data import Utterance
from svtool.frontend.augment import Copy
from svtool.system.holdout import spread_over_sessions
from svtool.system.plan import BandPlan, Plan

SPEAKERS_PER_CHANNEL = 5  # of one gender, as far as they go
RECORDINGS_PER_CHANNEL = 5  # of each of those speakers
SHORT_CALL_CHANCE = 0.6
LEAST_COPIED_PER_SPEAKER = 2  # recordings, so that there are targets to calibrate on


class Role(IntEnum):
    """What an example is. Only the first three are trained on."""

    RECORDED = 0
    CALL = 1  # through a telephone alone
    PERTURBED = 2  # through a channel of its own, perhaps cropped or at another speed
    SHORT = 3  # only cropped
    SHARED = 4  # through a channel that other speakers' recordings go through too


TRAINED_ROLES = (Role.RECORDED, Role.CALL, Role.PERTURBED)


def network_copies(copies: Mapping[Copy, Role]) -> dict[Copy, Role]:
    """Those of a recording's copies that a network hears: not the ones that only add a speaker."""
    return {
        copy: role for copy, role in copies.items() if role != Role.PERTURBED or copy.speed == 1
    }


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True)
class CopyPlanner:
    """Decides every copy from the seed and the ids, so that the order of the work does not matter.

    Attributes:
        seconds: Of each recording's spans of speech, by id.
    """

    plan: Plan
    band: BandPlan
    seconds: Mapping[str, float]
    seed: int

    def all_copies(
        self, utterances: Sequence[Utterance], folds: Sequence[set[str]]
    ) -> dict[str, dict[Copy, Role]]:
        """The copies of each recording that gets any, by its id."""
        copies: dict[str, dict[Copy, Role]] = defaultdict(dict)
        chosen = self._to_copy(utterances)
        for utterance in chosen:
            for number in range(1, self.plan.sizes.copies + 1):
                copies[utterance.id][self.perturbed(utterance, number)] = Role.PERTURBED
            if self.band.has_calls:
                call = Copy(f"{utterance.id}#call", utterance.speaker, is_call=True)
                copies[utterance.id][call] = Role.CALL
        settings = self.plan.calibration
        for number, fold in enumerate(folds):
            in_fold = [utterance for utterance in chosen if utterance.speaker in fold]
            tested = spread_over_sessions(in_fold, settings.tested_per_speaker)
            for utterance in tested:
                copies[utterance.id][self._short(utterance)] = Role.SHORT
            for turn in range(settings.shared_copies + settings.harsh_copies):
                is_harsh = turn >= settings.shared_copies
                for utterance, channel in self._shared_channels(tested, f"shared-{number}-{turn}"):
                    copy = replace(self._shared(utterance, channel), is_harsh=is_harsh)
                    copies[utterance.id][copy] = Role.SHARED
        return dict(copies)

    def for_network(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """The recordings that a network hears. They include all that `all_copies` tests."""
        chosen = self._to_copy(utterances)
        return spread_over_sessions(chosen, self.plan.calibration.tested_per_speaker)

    def _to_copy(self, utterances: Sequence[Utterance]) -> list[Utterance]:
        """As many of each speaker's as the hours allow: a short copy costs nearly as much as a long one."""
        settings = self.plan.examples
        hours = sum(self.seconds[utterance.id] for utterance in utterances) / 3600
        allowed = max(settings.perturbed_per_hour * hours, settings.least_perturbed)
        counts = np.array(list(Counter(utterance.speaker for utterance in utterances).values()))
        each = settings.perturbed_per_speaker
        while each > LEAST_COPIED_PER_SPEAKER and np.minimum(counts, each).sum() > allowed:
            each -= 1
        return spread_over_sessions(utterances, each)

    def perturbed(self, utterance: Utterance, number: int) -> Copy:
        """The recording's training copy with this number, from 1."""
        copy = Copy.numbered(utterance.id, utterance.speaker, number, self.plan.examples.speeds)
        rng = keyed_random(self.seed, "crop", copy.id)
        if rng.random() < self.plan.examples.crop_chance:
            return replace(copy, span=self._span(utterance, self._crop_seconds(rng), rng))
        if copy.speed != 1:
            longest = self.plan.examples.longest_at_other_speed
            return replace(copy, span=self._span(utterance, longest, rng))
        return copy

    def _crop_seconds(self, rng: np.random.Generator) -> float:
        return _log_uniform(rng, self.plan.examples.shortest_crop, self.plan.examples.longest_crop)

    def _span(
        self, utterance: Utterance, length: float, rng: np.random.Generator
    ) -> tuple[float, float] | None:
        """A random part of the recording's speech, or None if it has no more than `length`."""
        spare = self.seconds[utterance.id] - length
        if spare <= 0:
            return None
        start = rng.uniform(0, spare)
        return start, start + length

    def _short(self, utterance: Utterance) -> Copy:
        rng = keyed_random(self.seed, "short", utterance.id)
        span = self._span(utterance, self._crop_seconds(rng), rng)
        is_call = self.band.has_calls and rng.random() < SHORT_CALL_CHANCE
        return Copy(f"{utterance.id}#short", utterance.speaker, is_call=is_call, span=span)

    def _shared_channels(
        self, tested: Sequence[Utterance], name: str
    ) -> Iterator[tuple[Utterance, str]]:
        """Deals the recordings among channels, so that each has a few from each of a few speakers."""
        rng = keyed_random(self.seed, name)
        by_speaker = defaultdict(list)
        for utterance in tested:
            by_speaker[utterance.speaker].append(utterance)
        speakers = sorted(
            by_speaker.values(), key=lambda recordings: (recordings[0].gender, rng.random())
        )
        groups = max(1, len(speakers) // SPEAKERS_PER_CHANNEL)
        for place, recordings in enumerate(speakers):
            group = place * groups // len(speakers)
            channels = max(1, len(recordings) // RECORDINGS_PER_CHANNEL)
            for utterance, turn in zip(recordings, rng.permutation(len(recordings)), strict=True):
                yield utterance, f"{name}-{group}-{turn % channels}"

    def _shared(self, utterance: Utterance, channel: str) -> Copy:
        """A channel also fixes a length, and perhaps a speed: its voices are then a population apart."""
        settings = self.plan.calibration
        common = keyed_random(self.seed, "population", channel)
        speed = 1.0
        if common.random() < settings.other_population_chance:
            speed = _log_uniform(common, settings.least_speed, settings.greatest_speed)
        length = self.plan.examples.longest_piece
        if common.random() < self.plan.examples.crop_chance:
            length = self._crop_seconds(common) * speed
        span = self._span(utterance, length, keyed_random(self.seed, channel, utterance.id))
        return Copy(f"{utterance.id}#{channel}", utterance.speaker, speed, channel, span=span)
