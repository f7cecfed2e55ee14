"""Blind measures of a recording's quality: its bandwidth, its noise and its reverberation."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from svtool.arrays import Floats
from svtool.frontend.bands import LogBands
from svtool.frontend.framing import stretches
from svtool.frontend.options import BandOptions
from svtool.frontend.quality_record import QUALITY

BAND_HERTZ = 250
FRAME_MS, SHIFT_MS = 32, 16
TELEPHONE_TOP = 4000
CORE = slice(1, 13)  # the bands from 500 to 3,250 Hz, which every channel has
UPPER_CORE = slice(7, 13)
EDGE = slice(9, 13)  # the last of them
BANDS_PER_GROUP = 4
LOUD, QUIET = 0.97, 0.05  # quantiles of the frames' levels
DECAY_FRAMES = 3
GREATEST_RANGE_DB = 90

# A group of bands is carried if it is loud in itself, or if it rises with the speech.
PLAINLY_CARRIED_DB = 28  # below the core's loud level
LEAST_CLIFF_DB = 12  # below the edge's: speech that only sinks into noise shows no limit
INAUDIBLE_DB = 60
ROUNDING_DB = 21  # a band's level in the noise of 16-bit samples
RISE_DB = 8  # above the group's own quiet level
RISING_SHARE = 0.015  # of the frames
DISTORTION_DB = 15  # what stays further below the same frame's upper core is only its distortion
MIRRORED_DEVIATION_DB = 2


@cache
def _analyser(rate: int) -> tuple[BandOptions, LogBands]:
    options = BandOptions(
        sample_frequency=rate,
        frame_length=FRAME_MS,
        frame_shift=SHIFT_MS,
        window_type="hanning",
        preemphasis_coefficient=0,
        filter_bank="linear",
        num_mel_bins=rate // 2 // BAND_HERTZ - 1,
        low_freq=0,
        high_freq=rate // 2 // BAND_HERTZ * BAND_HERTZ,
    )
    return options, LogBands(options)


def _band_powers(blocks: Iterable[Floats], rate: int) -> Floats:
    """Each frame's power in bands that are centred on 250, 500, ... Hz: (frames, bands)."""
    options, log_bands = _analyser(rate)
    pieces = [np.exp(log_bands(samples)[0]) for samples in stretches(blocks, options)]
    powers = np.vstack([np.empty((0, options.num_mel_bins), np.float32), *pieces])
    # Digital silence would count as an endless range of levels.
    return np.maximum(powers, powers.max(initial=0) * 10 ** (-GREATEST_RANGE_DB / 10))


def _level(powers: Floats) -> Floats:
    """In dB, of the mean over the last axis."""
    return 10 * np.log10(powers.mean(axis=-1))


def _quantile(values: Floats, shares: float | list[float]) -> Floats:
    """As `np.quantile` of all the values, whose overhead would be most of a short recording's time."""
    places = np.multiply(shares, values.size - 1)
    return np.interp(places, np.arange(values.size), np.sort(values, axis=None))


def _is_mirrored(powers: Floats) -> bool:
    """Whether what lies above 4 kHz is the image of what lies below, as crude upsampling leaves."""
    middle = TELEPHONE_TOP // BAND_HERTZ - 1
    distances = np.arange(3, 7)
    if powers.shape[1] <= middle + distances[-1]:
        return False
    below, above = powers[:, middle - distances], powers[:, middle + distances]
    louder = _level(below) >= _quantile(_level(below), 0.75)
    ratios = 10 * np.log10(above[louder] / below[louder])
    return bool(ratios.std(axis=0).mean() < MIRRORED_DEVIATION_DB)


def _bandwidth(powers: Floats, core: float) -> float:
    """The start of the highest group of bands that is carried. `core` is the core's loud level."""
    if _is_mirrored(powers):
        return TELEPHONE_TOP
    least_undistorted = _level(powers[:, UPPER_CORE]) - DISTORTION_DB
    edge = _quantile(_level(powers[:, EDGE]), LOUD)
    plainly_carried = min(core - PLAINLY_CARRIED_DB, edge - LEAST_CLIFF_DB)
    groups = sliding_window_view(powers, BANDS_PER_GROUP, axis=1)
    for first_band in reversed(range(groups.shape[1])):
        levels = _level(groups[:, first_band])
        quiet, loud = _quantile(levels, [QUIET, LOUD])
        floor = max(quiet, core - INAUDIBLE_DB, ROUNDING_DB)
        rises = np.count_nonzero((levels > floor + RISE_DB) & (levels > least_undistorted))
        if loud > plainly_carried or rises > max(1, RISING_SHARE * len(levels)):
            is_top = first_band == groups.shape[1] - 1
            return BAND_HERTZ * (powers.shape[1] + 1 if is_top else first_band + 1)
    return BAND_HERTZ


def _decay_seconds(powers: Floats) -> float:
    """Speech stops faster than a room lets its sound die away, so the fastest falls show the room."""
    levels = _level(powers[:, CORE].reshape(len(powers), -1, BANDS_PER_GROUP))
    fall_db = _quantile(levels[:-DECAY_FRAMES] - levels[DECAY_FRAMES:], LOUD)
    return 60 * DECAY_FRAMES * SHIFT_MS / 1000 / max(float(fall_db), 1)


def measure_quality(blocks: Iterable[Floats], rate: int) -> np.void:
    """A record of `QUALITY`, which is all zeros for less than about a tenth of a second.

    Args:
        blocks: A recording's speech, with its short pauses.
        rate: Of those samples: `QUALITY_RATE` or less.
    """
    powers = _band_powers(blocks, rate)
    quality = np.zeros(1, QUALITY)[0]
    if len(powers) <= 2 * DECAY_FRAMES:
        return quality
    quiet, loud = _quantile(_level(powers[:, CORE]), [QUIET, LOUD])
    quality["bandwidth_hz"] = _bandwidth(powers, loud)
    quality["snr_db"] = min(loud - quiet, INAUDIBLE_DB)
    quality["decay_seconds"] = _decay_seconds(powers)
    return quality
