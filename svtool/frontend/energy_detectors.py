"""Voice activity detectors (VAD) that go by the frames' energies alone."""

import numpy as np

from svtool.arrays import Flags, Floats, offsets_of
from svtool.frontend.options import FrontendOptions

NATS_PER_DB = np.log(10) / 10


def audible_frames(log_energies: Floats, options: FrontendOptions) -> Flags:
    """Which frames are louder than dither."""
    return log_energies > np.log(options.silent_power * options.frame_samples)


class EveryFrame:
    """A `SpeechDetector` that keeps every frame, and the base of those that need no samples."""

    def __init__(self, options: FrontendOptions) -> None:
        self.options = options

    def listen(self, samples: Floats) -> None:
        """The energies are enough."""

    def voiced(self, log_energies: Floats) -> Flags:
        return np.ones(len(log_energies), bool)


class KaldiEnergy(EveryFrame):
    """Kaldi's compute-vad: a threshold that follows the recording's mean log energy."""

    def voiced(self, log_energies: Floats) -> Flags:
        options, mean = self.options, log_energies.mean(dtype=np.float64)
        passes = log_energies > options.vad_energy_threshold + options.vad_energy_mean_scale * mean
        context = options.vad_frames_context
        if not context:
            return passes
        frames, passed_before = np.arange(len(passes)), offsets_of(passes)
        starts, stops = (frames - context).clip(0), (frames + context + 1).clip(max=len(passes))
        # In float32, as Kaldi does: three of five must meet a threshold of 0.6.
        needed = (stops - starts).astype(np.float32) * np.float32(options.vad_proportion_threshold)
        return passed_before[stops] - passed_before[starts] >= needed


class RelativeEnergy(EveryFrame):
    """Keeps the frames within a range of the loud ones, so that the gain does not matter."""

    def voiced(self, log_energies: Floats) -> Flags:
        options = self.options
        audible = audible_frames(log_energies, options)
        levels = np.sort(log_energies[audible])
        # In a long recording that is mostly pauses, a quantile alone would fall among them.
        louder_frames = min(
            (1 - options.vad_loud_quantile) * len(levels),
            options.vad_loud_seconds * 1000 / options.frame_shift,
        )
        loud = levels[-1 - int(louder_frames)]
        noise = levels[int(options.vad_noise_quantile * len(levels))]
        # Where noise comes within the range, stay a little above it, but never cut into the speech.
        above_noise = min(
            noise + options.vad_noise_margin * NATS_PER_DB,
            loud - options.vad_least_range * NATS_PER_DB,
        )
        return audible & (log_energies > max(loud - options.vad_range * NATS_PER_DB, above_noise))
