"""Sizes past which input is refused at once. All lie well above real use."""

RECORDING_HOURS = 24
SAMPLE_RATE = 768_000
CHANNELS = 64
LINE_CHARACTERS = 65_536
COMPONENTS = 16_384
RANK = 8_192
TRIALS = 500_000_000
