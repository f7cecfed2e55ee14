"""What `train` copies and stores follows the hours of speech."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from svtool.corpus.audio import Audio
from svtool.corpus.data import Utterance
from svtool.corpus.signal import Signal
from svtool.pipeline.speech_store import PackedSpeech
from svtool.system.copies import CopyPlanner
from svtool.system.plan import Sizes, read_plan

PLAN = read_plan(None, Sizes.for_data(hours=5, recordings=3000))


def planned(speakers, each, seconds):
    utterances = [
        Utterance(f"{speaker}-{take}", str(speaker), Audio("none"), session=str(take % 2))
        for speaker in range(speakers)
        for take in range(each)
    ]
    lengths = {utterance.id: seconds for utterance in utterances}
    return CopyPlanner(PLAN, PLAN.wide, lengths, seed=0).all_copies(utterances, folds=[])


@pytest.mark.parametrize(
    ("speakers", "each", "seconds", "copied_each"),
    [(100, 30, 15, 20), (100, 30, 3, 10), (30, 30, 1, 20), (900, 3, 1, 2)],
)
def test_short_recordings_get_fewer_copies_but_every_speaker_some(
    speakers, each, seconds, copied_each
):
    assert len(planned(speakers, each, seconds)) == speakers * copied_each


def test_only_a_copy_at_its_own_speed_is_of_a_whole_long_recording():
    copies = [copy for of_one in planned(5, 4, seconds=20).values() for copy in of_one]
    assert {copy.speed for copy in copies if copy.span is None} == {1}
    longest = max(np.diff(copy.span)[0] for copy in copies if copy.span)
    assert longest == pytest.approx(PLAN.examples.longest_at_other_speed)


def test_stored_speech_keeps_16_bits_at_any_level(tmp_path):
    rng = np.random.default_rng(0)
    signals = [level * rng.uniform(-1, 1, 600_000).astype("f4") for level in (1e-4, 1, 30_000)]
    stored = [
        PackedSpeech.of(Signal.of_array(samples, 8000)).append_to(tmp_path / "new/speech.pcm")
        for samples in signals
    ]
    for samples, place in zip(signals, stored, strict=True):
        read = np.concatenate(list(place.signal().blocks()))
        assert_allclose(read, samples, atol=samples.max() / 2**15, rtol=0)
