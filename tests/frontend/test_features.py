import numpy as np
import pytest
from scipy.stats import norm

from svtool.corpus.signal import Signal
from svtool.errors import SvtoolError
from svtool.frontend.features import Frontend
from svtool.frontend.options import FrontendOptions
from svtool.system.analysis import Frontends

RNG = np.random.default_rng(0)
NOISE = (0.1 * RNG.normal(size=40_000) * (1.1 + np.sin(np.arange(40_000) / 900))).astype(np.float32)


def features(samples=NOISE, **options):
    return Frontend(FrontendOptions(**{"vad": "none", **options}))([samples])


@pytest.mark.parametrize("snip", [True, False])
@pytest.mark.parametrize("shift", [10, 40])
def test_the_size_of_blocks_does_not_matter(snip, shift):
    frontend = Frontend(FrontendOptions(snip_edges=snip, frame_shift=shift))
    blocks = np.split(NOISE, [3, 3, 170, 900, 901, 930, 20_000, 39_990])
    np.testing.assert_allclose(frontend(blocks), frontend([NOISE]), atol=1e-3)


def test_utterance_normalisation_gives_zero_mean_and_unit_variance():
    normalised = features(cmn="utterance", norm_vars=True)
    np.testing.assert_allclose(normalised.mean(0), 0, atol=1e-5)
    np.testing.assert_allclose(normalised.std(0), 1, atol=1e-4)


@pytest.mark.parametrize("energy", [True, False])
def test_gain_normalisation_removes_the_gain_and_nothing_else(energy):
    normalised = features(cmn="gain", use_energy=energy)
    np.testing.assert_allclose(
        features(NOISE / 8, cmn="gain", use_energy=energy), normalised, atol=1e-3
    )
    np.testing.assert_array_equal(normalised[:, 1:], features(cmn="none", use_energy=energy)[:, 1:])


@pytest.mark.parametrize("energy", [True, False])
def test_gain_normalisation_of_bands_keeps_the_shape_of_the_spectrum(energy):
    bands = {"features": "fbank", "use_energy": energy, "delta_order": 0}
    normalised = features(cmn="gain", **bands)
    np.testing.assert_allclose(features(NOISE / 8, cmn="gain", **bands), normalised, atol=1e-3)
    raw = features(cmn="none", **bands)
    np.testing.assert_allclose(np.diff(normalised[:, 1:]), np.diff(raw[:, 1:]), atol=1e-4)


def test_warping_gives_the_normal_quantile_of_each_rank():
    raw, expected = features(cmn="none"), []
    for t, frame in enumerate(raw):
        start = min(max(t - 25, 0), len(raw) - 51)
        expected.append(norm.ppf(((raw[start : start + 51] < frame).sum(0) + 0.5) / 51))
    np.testing.assert_allclose(features(cmn="warp", cmn_window=51), expected, atol=1e-5)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: np.round(x / 100),
        lambda x: x + 3000,
        lambda x: np.clip(x, -0.3 * x.max(), 0.3 * x.max()),
    ],
    ids=["40 dB quieter", "DC offset", "clipped"],
)
def test_nearly_the_same_frames_are_voiced(speech, change):
    frontend = Frontend(FrontendOptions())
    clean, changed = (
        frontend([(x / 32768).astype("f4")]) for x in (speech, change(speech.astype(float)))
    )
    assert np.isfinite(changed).all()
    assert len(changed) == pytest.approx(len(clean), rel=0.07)


def test_noise_in_long_pauses_is_not_voiced(speech):
    samples = speech / 32768
    padded = np.concatenate([samples, 3e-4 * RNG.normal(size=16000 * 200)])
    frontend = Frontend(FrontendOptions())
    assert len(frontend([padded.astype("f4")])) == pytest.approx(
        len(frontend([samples.astype("f4")])), rel=0.3
    )


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"num_ceps": 50, "num_mel_bins": 40}, "--num-ceps"),
        ({"sample_frequency": 8000, "high_freq": 7600}, "--high-freq"),
        ({"num_mel_bins": 400}, "--num-mel-bins"),
        ({"cmn": "none", "norm_vars": True}, "--norm-vars"),
        ({"features": "fbank", "num_ceps": 13}, "--num-ceps has no meaning"),
    ],
)
def test_impossible_options_are_named(options, named):
    with pytest.raises(SvtoolError, match=named):
        features(**options)


def test_front_ends_that_share_their_work_give_what_each_gives_alone():
    changes = [
        {"cmn": "gain"},
        {"cmn": "sliding"},
        {"cmn": "utterance", "norm_vars": True},
        {"cmn": "warp"},
        {"cmn": "gain", "num_ceps": 12},
        {"cmn": "sliding"},
        {"cmn": "none"},
    ]
    options = [FrontendOptions(**change) for change in changes]
    together = Frontends(options).analyse(Signal.of_array(NOISE, 16000)).features
    for each, frames in zip(options, together, strict=True):
        np.testing.assert_array_equal(frames, Frontend(each)([NOISE]))
