"""A telephone line: its band, and one of the speech codecs that libsndfile has."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile
import soxr
from scipy import signal

from svtool.arrays import Floats

TELEPHONE_RATE = 8000


@dataclass(frozen=True)
class Codec:
    """A codec as libsndfile names it, and how often it is drawn. The slow ones are drawn less."""

    container: str
    subtype: str
    chance: float
    compression: float | None = None  # from 0 to 1, where the codec has a choice of bit rates


CODECS = (
    Codec("WAV", "ULAW", 0.15),
    Codec("WAV", "ALAW", 0.1),
    Codec("WAV", "IMA_ADPCM", 0.1),
    Codec("WAV", "NMS_ADPCM_16", 0.15),
    Codec("WAV", "GSM610", 0.3),
    Codec("OGG", "OPUS", 0.1, compression=1.0),  # 6 kbit/s, for the vocoders of mobile calls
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
        band = rng.uniform(100, 350), rng.uniform(3200, 3900)
        codec = CODECS[rng.choice(len(CODECS), p=[codec.chance for codec in CODECS])]
        return cls(band, int(rng.integers(2, 6)), codec)

    def __call__(self, samples: Floats, rate: int) -> Floats:
        """The samples as they arrive, at their own rate again. Under 0.1 s pass unchanged."""
        if len(samples) < rate // 10:
            return samples
        sections = signal.butter(self.order, self.band, "bandpass", fs=TELEPHONE_RATE, output="sos")
        narrow = signal.sosfilt(sections, soxr.resample(samples, rate, TELEPHONE_RATE))
        gain = 0.5 / (np.abs(narrow).max() + 1e-9)
        coded = io.BytesIO()
        soundfile.write(
            coded,
            narrow * gain,
            TELEPHONE_RATE,
            self.codec.subtype,
            format=self.codec.container,
            compression_level=self.codec.compression,
        )
        coded.seek(0)
        decoded, _ = soundfile.read(coded, len(narrow), dtype="float32")
        return soxr.resample(decoded / np.float32(gain), TELEPHONE_RATE, rate)
