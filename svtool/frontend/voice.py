"""Voice activity detection from frame energies."""

import numpy as np

from svtool.arrays import Flags, Floats
from svtool.frontend.options import FrontendOptions

NATS_PER_DB = np.log(10) / 10
SILENT_POWER = 0.5  # per sample, in 16-bit steps squared: the level of dither
LOUD_QUANTILE = 0.95
LOUD_SECONDS = 5  # in a long recording that is mostly silence, this much sets the loud level
QUIET_QUANTILE = 0.05


def voiced_frames(log_energies: Floats, frame_samples: int, options: FrontendOptions) -> Flags:
    """Which frames hold speech. None do in a recording that is silent throughout."""
    audible = log_energies > np.log(SILENT_POWER * frame_samples)
    if not audible.any():
        return audible
    if options.vad == "none":
        return np.ones_like(audible)
    if options.vad == "kaldi":
        mean = log_energies.mean(dtype=np.float64)
        return log_energies > options.vad_energy_threshold + options.vad_energy_mean_scale * mean
    levels = np.sort(log_energies[audible])
    louder = min((1 - LOUD_QUANTILE) * len(levels), LOUD_SECONDS * 1000 / options.frame_shift)
    loud, quiet = levels[-1 - int(louder)], levels[int(QUIET_QUANTILE * len(levels))]
    # Where noise comes within the range, stay a little above it, but never cut into the speech.
    above_noise = min(quiet + 3 * NATS_PER_DB, loud - 10 * NATS_PER_DB)
    return audible & (log_energies > max(loud - options.vad_range * NATS_PER_DB, above_noise))
