"""Comparing recordings by a network alone, with no training and so no likelihood ratio."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from svtool.archives.models import ModelFile
from svtool.backend.cosine import Cosine
from svtool.compute.threads import thread_map
from svtool.embedders.network import NetworkEmbedder
from svtool.errors import SvtoolError
from svtool.system.analysis import Frontends
from svtool.system.hearing import hear_audio
from svtool.system.listener import Listener
from svtool.system.options import Hearing, ListeningSettings
from svtool.system.recordings import Recording, named
from svtool.system.results import RecordingFacts
from svtool.system.second_voice import require_one_voice
from svtool.system.voice_grouping import VoiceJudge


@dataclass(frozen=True)
class Similarity:
    """The result of `verify` with a network.

    Attributes:
        similarity: The cosine of the questioned vector and the known ones' mean direction.
        warnings: That it is no likelihood ratio, and how to get one.
    """

    similarity: float
    known: list[RecordingFacts]
    questioned: RecordingFacts
    model_fingerprint: str
    warnings: list[str]


def compare_by_network(
    network: ModelFile[NetworkEmbedder],
    known: Sequence[Recording],
    questioned: Recording,
    options: Hearing,
) -> Similarity:
    """Hears the recordings' speech as a system would, and compares their vectors."""
    if not known:
        raise SvtoolError("No known recording was given.")
    listener = Listener(ListeningSettings(), Frontends([network.model.frontend]), telephone=None)
    check_voices = partial(require_one_voice, VoiceJudge.of_network(network.model))
    recordings = named(known, "known") | {"questioned": questioned}
    heard = list(
        thread_map(
            lambda item: hear_audio(listener, check_voices, *item, options), recordings.items()
        )
    )
    facts = [recording_facts for _, recording_facts in heard]
    features = [recording.wide.features[0] for recording, _ in heard if recording.wide]
    vectors = network.model.embed(features, np.array([each.speech_seconds for each in facts]))

    cosine = Cosine()
    scores = cosine.matrix(
        cosine.enrol(vectors[:-1], np.array([len(known)])), cosine.test(vectors[-1:])
    )
    training = shlex.join(
        ["svtool", "train", "VOICES", "system.h5", "--extractor", str(network.path)]
    )
    warnings = [
        "This similarity is no likelihood ratio, and no one threshold suits all recordings.",
        f"For a ratio, run `{training}`, and verify with system.h5.",
    ]
    return Similarity(scores.item(), facts[:-1], facts[-1], network.header.fingerprint, warnings)
