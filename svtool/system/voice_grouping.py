"""Grouping the windows of one recording by voice.

The Bayesian HMM alone finds more speakers the longer a recording is, because it takes a change of
manner for another voice. So groups are joined wherever the calibration takes them for one speaker.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, divide_up
from svtool.backend.bayesian_hmm import BayesianHmm
from svtool.backend.cosine import Cosine
from svtool.backend.transforms import unit_length
from svtool.embedders.network import NetworkEmbedder
from svtool.system.branch import Branch
from svtool.system.embeddings import Embeddings
from svtool.system.fusion import Fusion, Member
from svtool.system.voice_space import VoiceSpace
from svtool.system.windows import WINDOW_SECONDS, GroupEmbedder, Windows

# These were chosen on conversations of held-out training speakers.
ACOUSTIC_SCALE = 1.3  # for a second of speech whose windows vary as much as PLDA's residual
SPEAKER_COST = 6.5
TURN_SECONDS = 3
# Above 0, because one voice is more alike within a recording than across sessions.
ONE_VOICE_LLR = 2.5
ONE_VOICE_COSINE = 0.55  # for a network that has no calibration
AMPLE_SECONDS = 12  # of a group, from which it is held to that ratio
BRIEF_TURN_SECONDS = 2  # on average
LEAST_VOICE_SECONDS = 3  # less is taken for a cough or a shout of another speaker

FIRST_GROUPS = 10  # and one more for every so many seconds of speech, up to a limit
SECONDS_PER_FURTHER_GROUP = 60
MOST_FIRST_GROUPS = 40
LEAST_FIRST_GROUP_SECONDS = 2
MOST_LINKED = 2000  # windows
LEAST_NOISE = 0.1  # a recording may repeat itself exactly


@dataclass(frozen=True)
class VoiceJudge:
    """What tells the voices of a recording apart.

    Attributes:
        fusion: Embeds the windows.
        scores: Of each pair of some groups of windows.
        even_score: At which one voice is as likely as two.
        sure_score: From which two groups are one voice, however much they hold.
    """

    fusion: Fusion
    scores: Callable[[Embeddings], Floats]
    even_score: float
    sure_score: float

    @classmethod
    def of_branch(cls, branch: Branch) -> "VoiceJudge":
        def llrs(groups: Embeddings) -> Floats:
            sides = branch.prepare(groups, enrolling=True), branch.prepare(groups, enrolling=False)
            return branch.matrix(*sides)

        return cls(branch.fusion, llrs, even_score=0, sure_score=ONE_VOICE_LLR)

    @classmethod
    def of_network(cls, network: NetworkEmbedder) -> "VoiceJudge":
        def cosines(groups: Embeddings) -> Floats:
            directions = unit_length(groups.vectors)
            return directions @ directions.T

        member = Member(network, (), network.dimension, (Cosine(),))
        return cls(Fusion((member,), np.ones(1)), cosines, ONE_VOICE_COSINE, ONE_VOICE_COSINE)


def _renumbered(labels: Ints) -> Ints:
    """From 0, in the order in which they first speak."""
    _, firsts, numbers = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers]


def _shares(labels: Ints) -> Floats:
    """(windows, groups), with a 1 where a window is in a group."""
    return np.eye(labels.max() + 1, dtype=np.float32)[labels]


def _first_groups(directions: Floats, count: int) -> Ints:
    """Ward's clusters of some of the unit vectors, with each of them all given to the nearest."""
    from scipy.cluster.hierarchy import fcluster, linkage

    some = directions[:: divide_up(len(directions), MOST_LINKED)]
    labels = fcluster(linkage(some, "ward"), count, "maxclust") - 1
    centres = unit_length(_shares(labels).T @ some)
    return _renumbered((directions @ centres.T).argmax(axis=1))


def _hmm(space: VoiceSpace, coordinates: Floats, windows: Windows) -> BayesianHmm:
    """Scaled to how much this recording's windows vary within a voice, so that it suits any system."""
    apart = min(int(np.ceil(WINDOW_SECONDS / windows.shift)), len(windows) - 1)
    steps = coordinates[apart:] - coordinates[:-apart]
    noise = max(float(np.median(np.vecdot(steps, steps))) / steps.shape[1] / 2, LEAST_NOISE)
    stay = np.exp(-windows.shift / TURN_SECONDS)
    return BayesianHmm(
        space.speaker_variances, ACOUSTIC_SCALE * windows.worth / noise, SPEAKER_COST, stay
    )


def _closest_groups(
    judge: VoiceJudge, groups: Embeddings, windows: Windows, labels: Ints
) -> tuple[int, int, bool]:
    """The two groups to join next, and whether they should be even if the speakers are not counted."""
    counts = np.bincount(labels)
    seconds = counts * windows.worth
    scores = judge.scores(groups)
    np.fill_diagonal(scores, -np.inf)

    # In a long recording, odd sounds and the windows that span two turns add up to groups.
    turns = np.bincount(labels[np.flatnonzero(np.diff(labels, prepend=-1))])
    is_brief = counts * windows.shift / turns < BRIEF_TURN_SECONDS
    # Little speech gives weak ratios, so less is asked of it.
    strictness = np.where(is_brief, 0, np.minimum(groups.speech_seconds / AMPLE_SECONDS, 1))
    thresholds = judge.even_score + strictness * (judge.sure_score - judge.even_score)
    margins = scores - np.minimum.outer(thresholds, thresholds)
    if margins.max() >= 0:
        scores[margins < 0] = -np.inf
    elif seconds.min() < LEAST_VOICE_SECONDS:
        return int(seconds.argmin()), int(scores[seconds.argmin()].argmax()), True
    first, second = divmod(int(scores.argmax()), len(counts))
    return first, second, margins.max() >= 0


def group_by_voice(
    judge: VoiceJudge, windows: Windows, quality: np.void, speakers: int | None = None
) -> Ints:
    """Each window's speaker, numbered from 0 in the order in which they first speak.

    Args:
        quality: Of the whole recording.
        speakers: How many there are, if that is known. Too few windows may give fewer.
    """
    if len(windows) < 2 or speakers == 1:
        return np.zeros(len(windows), int)
    space = VoiceSpace.of(judge.fusion)
    coordinates = space.coordinates(windows.vectors)
    hmm = _hmm(space, coordinates, windows)

    def refined(labels: Ints) -> Ints:
        """The HMM's labels, unless it would drop speakers who are known to be there."""
        better = _renumbered(hmm.responsibilities(coordinates, _shares(labels)).argmax(axis=1))
        return better if better.max() + 1 >= (speakers or 1) else labels

    seconds = round(len(windows) * windows.worth)
    count = min(
        FIRST_GROUPS + seconds // SECONDS_PER_FURTHER_GROUP,
        MOST_FIRST_GROUPS,
        divide_up(seconds, LEAST_FIRST_GROUP_SECONDS),
    )
    count = min(max(count, 2 * (speakers or 0)), len(windows))
    labels = refined(_first_groups(space.directions(windows.vectors), count))
    embed_groups = GroupEmbedder(judge.fusion, windows, quality)
    while labels.max() + 1 > (speakers or 1):
        first, second, are_one = _closest_groups(judge, embed_groups(labels), windows, labels)
        if not (are_one or speakers):
            break
        labels = refined(_renumbered(np.where(labels == first, second, labels)))
    return labels
