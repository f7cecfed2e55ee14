import numpy as np
import onnxruntime
import pytest
import soxr
from numpy.testing import assert_allclose, assert_array_equal

from svtool.frontend import silero
from svtool.frontend.options import SpeechSettings
from svtool.frontend.speech import cut, find_speech, speech_spans
from tests.sounds import NOT_SPEECH, RATE, by_telephone, without_speech
from tests.support import dataset, refusal, save, svtool


def seconds_found(samples):
    return np.diff(find_speech([samples.astype("f4")], SpeechSettings())).sum()


def test_the_probabilities_are_onnxruntimes_in_blocks_of_any_size(speech):
    samples = (speech[: 3 * RATE + 77] / 32768).astype("f4")
    session = onnxruntime.InferenceSession(silero.graph_path())
    padded = np.pad(samples, (64, -len(samples) % 512))
    state, expected = np.zeros((2, 1, 128), "f4"), []
    for start in range(0, len(samples), 512):
        inputs = {"input": padded[None, start : start + 576], "state": state, "sr": np.array(RATE)}
        probability, state = session.run(None, inputs)
        expected.append(probability.item())

    network = silero.Silero()
    for block in np.split(samples, [0, 5, 600, 20_000]):
        network.listen(block)
    assert_allclose(network.probabilities(), expected, atol=1e-4)
    assert min(expected) < 0.5 < max(expected)


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_no_speech_is_found_in(name):
    assert seconds_found(without_speech(name)) == 0


@pytest.mark.parametrize(
    "change", [lambda x: x / 100, lambda x: by_telephone(x, RATE)], ids=["40 dB down", "a call"]
)
def test_nearly_the_same_speech_is_found(real_speech, change):
    samples = real_speech / 32768
    assert seconds_found(samples) > 0.4 * len(samples) / RATE
    assert seconds_found(change(samples)) == pytest.approx(seconds_found(samples), rel=0.2)


def test_most_of_a_synthetic_voice_passes_for_speech(synthetic_speech):
    samples = synthetic_speech / 32768
    for version in (samples, samples / 100, by_telephone(samples, RATE)):
        assert seconds_found(version) > 0.6 * len(samples) / RATE


def test_spans_start_when_sure_bridge_short_pauses_and_drop_blips():
    runs = [
        (0.4, 10),
        (0.9, 10),
        (0.4, 5),
        (0, 5),
        (0.9, 10),
        (0, 20),
        (0.9, 3),
        (0, 20),
        (0.4, 20),
    ]
    probabilities = np.concatenate([np.full(length, value) for value, length in runs])
    assert_allclose(speech_spans(probabilities, SpeechSettings()), [[0.32 - 0.06, 1.28 + 0.06]])


def test_cutting_keeps_the_spans_and_fades_them_whatever_the_blocks():
    samples, spans = np.arange(1, 3001, dtype="f4"), np.array([[0.1, 0.5], [2.0, 2.2]])
    whole = np.concatenate(list(cut([samples], spans, 1000)))
    assert len(whole) == 600 and whole[0] == whole[399] == whole[400] == 0
    assert_array_equal(whole[10:390], samples[110:490])
    in_blocks = cut(np.split(samples, [50, 104, 495, 2100]), spans, 1000)
    assert_array_equal(np.concatenate(list(in_blocks)), whole)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_extract_mfcc_keeps_speech_and_drops_a_ring_tone(real_speech, tmp_path, rate):
    samples = real_speech / 32768
    rung = np.concatenate([without_speech("ringing", seconds=4), samples])
    for name, each in (("plain", samples), ("rung", rung)):
        save(tmp_path / f"data/{name}.wav", soxr.resample(each, RATE, rate), rate)
    extracting = (
        "extract-mfcc",
        tmp_path / "data",
        tmp_path / "feats.h5",
        "--sample-frequency",
        rate,
    )
    svtool(*extracting)
    plain, rung = dataset(tmp_path / "feats.h5", "durations")
    assert rung > plain + 1
    svtool(*extracting, "--vad", "speech")
    plain, rung = dataset(tmp_path / "feats.h5", "durations")
    assert rung == pytest.approx(plain, abs=0.4)

    save(tmp_path / "tone/tone.wav", without_speech("ringing"))
    assert "holds no speech" in refusal(
        "extract-mfcc", tmp_path / "tone", tmp_path / "x.h5", "--vad", "speech"
    )
