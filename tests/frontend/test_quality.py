import numpy as np
import pytest
import soxr

from svtool.frontend.quality import measure_quality
from tests.sounds import RATE, by_telephone, in_a_hall, with_hiss


def quality(samples, rate=RATE):
    return measure_quality([(np.round(samples * 32768) / 32768).astype("f4")], rate)


def crudely_upsampled(samples):
    narrow = by_telephone(samples)
    return np.interp(np.arange(2 * len(narrow)) / 2, np.arange(len(narrow)), narrow)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: by_telephone(x, RATE),
        lambda x: by_telephone(x, RATE) / 50,
        lambda x: with_hiss(by_telephone(x, RATE), 35),
        lambda x: soxr.resample(soxr.resample(x, 2, 1), 1, 2),
        crudely_upsampled,
    ],
    ids=["call", "quiet call", "call with hiss", "once at 8 kHz", "linear interpolation"],
)
def test_the_band_is_narrow_of_a(speech, change):
    assert 2500 < quality(change(speech / 32768))["bandwidth_hz"] < 4500


@pytest.mark.parametrize(
    "change",
    [lambda x: x, lambda x: x / 30, in_a_hall, lambda x: with_hiss(x, 10)],
    ids=["as it is", "quiet", "in a hall", "in noise"],
)
def test_the_band_stays_wide(speech, change):
    assert quality(change(speech / 32768))["bandwidth_hz"] > 5000


def test_noise_lowers_the_snr_and_a_hall_lengthens_the_decay(speech):
    samples = speech / 32768
    ratios = [quality(with_hiss(samples, snr_db))["snr_db"] for snr_db in (0, 10, 20)]
    assert np.diff(ratios) == pytest.approx([10, 10], abs=2.5)
    decays = [
        quality(each)["decay_seconds"]
        for each in (samples, in_a_hall(samples, 0.3), in_a_hall(samples))
    ]
    assert decays == sorted(decays) and decays[2] > 1.5 * decays[0]


def test_the_core_band_measures_alike_at_either_rate(speech):
    wide, narrow = quality(speech / 32768), quality(soxr.resample(speech / 32768, 2, 1), 8000)
    assert narrow["snr_db"] == pytest.approx(wide["snr_db"], abs=1)
    assert narrow["decay_seconds"] == pytest.approx(wide["decay_seconds"], rel=0.05)
