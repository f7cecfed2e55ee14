"""A telephone line: its band, and a speech codec."""

import io
from dataclasses import dataclass
from functools import cache

import numpy as np
import soundfile
import soxr
from scipy import signal

from svtool.arrays import Floats

TELEPHONE_RATE = 8000
BAND_STEP = 25  # Hz, so that a filter can be designed once for many lines
OPUS_BITS_PER_SECOND = 6000  # as low as the vocoders of mobile calls
OPUS_PACKET_MS = 60


def _encode_opus(samples: Floats, file: io.BytesIO) -> None:
    """At a low complexity, as a phone would. libsndfile has only the highest, five times as slow."""
    import av

    # libsndfile refuses some short streams that end in part of a packet.
    whole = np.pad(samples, (0, -len(samples) % (OPUS_PACKET_MS * TELEPHONE_RATE // 1000)))
    frame = av.AudioFrame.from_ndarray(whole[None].astype(np.float32), "flt", "mono")
    frame.sample_rate = TELEPHONE_RATE
    options = {
        "b": str(OPUS_BITS_PER_SECOND),
        "compression_level": "2",
        "frame_duration": str(OPUS_PACKET_MS),
    }
    with av.open(file, "w", format="ogg") as container:
        stream = container.add_stream("libopus", TELEPHONE_RATE, options, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])


@cache
def _band_pass(order: int, band: tuple[float, float]) -> Floats:
    return signal.butter(order, band, "bandpass", fs=TELEPHONE_RATE, output="sos")


@dataclass(frozen=True)
class Codec:
    """A codec as libsndfile names it, and how often it is drawn. The slow ones are drawn less."""

    container: str
    subtype: str
    chance: float
    compression: float | None = None  # from 0 to 1, where the codec has a choice of bit rates

    def encode(self, samples: Floats, file: io.BytesIO) -> None:
        """Writes samples of the telephone's rate."""
        if self.subtype == "OPUS":
            _encode_opus(samples, file)
        else:
            form = {"format": self.container, "compression_level": self.compression}
            soundfile.write(file, samples, TELEPHONE_RATE, self.subtype, **form)


CODECS = (
    Codec("WAV", "ULAW", 0.15),
    Codec("WAV", "ALAW", 0.1),
    Codec("WAV", "IMA_ADPCM", 0.1),
    Codec("WAV", "NMS_ADPCM_16", 0.15),
    Codec("WAV", "GSM610", 0.3),
    Codec("OGG", "OPUS", 0.1),
    Codec("MP3", "MPEG_LAYER_III", 0.1, compression=0.95),
)


@dataclass(frozen=True)
class Telephone:
    """One line. `band` has its lowest and highest frequency, in Hz."""

    band: tuple[float, float]
    order: int
    codec: Codec

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Telephone":
        """A random line, from an old network's narrow band to an internet call's."""
        edges = rng.uniform(100, 350), rng.uniform(3200, 3900)
        low, high = (BAND_STEP * round(edge / BAND_STEP) for edge in edges)
        codec = CODECS[rng.choice(len(CODECS), p=[codec.chance for codec in CODECS])]
        return cls((low, high), int(rng.integers(2, 6)), codec)

    def __call__(self, samples: Floats, rate: int) -> Floats:
        """The samples as they arrive, at their own rate again. Under 0.1 s pass unchanged."""
        if len(samples) < rate // 10:
            return samples
        sections = _band_pass(self.order, self.band)
        narrow = signal.sosfilt(sections, soxr.resample(samples, rate, TELEPHONE_RATE))
        gain = 0.5 / (np.abs(narrow).max() + 1e-9)
        coded = io.BytesIO()
        self.codec.encode(narrow * gain, coded)
        coded.seek(0)
        decoded, _ = soundfile.read(coded, len(narrow), dtype="float32")
        return soxr.resample(decoded / np.float32(gain), TELEPHONE_RATE, rate)
