"""The record in which a recording's quality travels and is stored. quality.py measures it."""

import numpy as np

QUALITY_RATE = 16000  # at most, of the samples that are measured

QUALITY = np.dtype(
    [
        ("bandwidth_hz", np.float32),  # the highest frequency that the recording carries
        ("snr_db", np.float32),  # of its loud frames over its quiet ones
        ("decay_seconds", np.float32),  # for a fall of 60 dB, at the rate of its fastest falls
    ]
)
Qualities = np.ndarray  # with a record of QUALITY for each recording
