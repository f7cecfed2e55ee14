"""Sizes past which input is refused at once. All lie well above real use."""

RECORDING_HOURS = 24
RECORDING_SECONDS = RECORDING_HOURS * 3600
SAMPLE_RATE = 768_000
CHANNELS = 64
LINE_CHARACTERS = 65_536
COMPONENTS = 16_384
RANK = 8_192
TRIALS = 500_000_000
NETWORK_BYTES = 2 << 30  # what one protobuf message can hold
SPEAKERS_IN_A_RECORDING = 100
CLUSTERED = 1_000_000  # recordings
